#include "base/fatal_signal.h"

#include <fmt/core.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <thread>

namespace millrace {
namespace {

// A crash can damage the process enough to hang the report.
constexpr unsigned kSecondsToReport = 5;

sem_t crashed;
std::atomic<int> crash_signal = 0;
pid_t reporting_process = 0;

void ParkCrashedThread(int signal_number) {
  // A child forked by the user's code has no reporting thread.
  if (getpid() != reporting_process) _exit(128 + signal_number);
  crash_signal = signal_number;
  sem_post(&crashed);
  sleep(kSecondsToReport);
  _exit(1);
}

}  // namespace

void ReportFatalSignals(std::function<void(const std::string&)> report) {
  sem_init(&crashed, 0, 0);
  reporting_process = getpid();
  std::thread([report = std::move(report)] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (sem_wait(&crashed) != 0) continue;
    report(fmt::format("SIG{} ({})", sigabbrev_np(crash_signal),
                       sigdescr_np(crash_signal)));
    _exit(1);
  }).detach();

  static char handler_stack[64 << 10];
  const stack_t stack = {.ss_sp = handler_stack,
                         .ss_size = sizeof(handler_stack)};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = ParkCrashedThread;
  action.sa_flags = SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    sigaction(number, &action, nullptr);
  }
}

}  // namespace millrace
