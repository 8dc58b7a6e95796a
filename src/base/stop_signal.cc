#include "base/stop_signal.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace millrace {
namespace {

sem_t arrived;
std::atomic<int> stop_signal = 0;
pid_t listening_process = 0;

void NoteSignal(int signal_number) {
  // A child forked by the user's code has no thread that listens.
  if (getpid() != listening_process) _exit(128 + signal_number);
  stop_signal = signal_number;
  sem_post(&arrived);
}

}  // namespace

void OnStopSignal(std::initializer_list<int> signals,
                  std::function<void(int)> stop) {
  sem_init(&arrived, 0, 0);
  listening_process = getpid();
  for (const int number : signals) {
    if (std::signal(number, NoteSignal) == SIG_IGN)
      std::signal(number, SIG_IGN);
  }
  std::thread([stop = std::move(stop)] {
    while (sem_wait(&arrived) != 0) continue;
    stop(stop_signal);
  }).detach();
}

}  // namespace millrace
