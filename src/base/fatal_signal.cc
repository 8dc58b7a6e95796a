#include "base/fatal_signal.h"

#include <fmt/core.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <exception>
#include <thread>

namespace millrace {
namespace {

// A crash can damage the process enough to hang the report.
constexpr unsigned kSecondsToReport = 5;

constexpr std::array kFatalSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

std::string NameOfSignal(int number) {
  return fmt::format("SIG{} ({})", sigabbrev_np(number), sigdescr_np(number));
}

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

thread_local sigjmp_buf* escape = nullptr;

void Escape(int signal_number) {
  if (escape == nullptr) _exit(128 + signal_number);  // Another thread's crash.
  siglongjmp(*escape, signal_number);
}

// Empty unless an exception is being handled.
std::string DescribeException() {
  try {
    if (std::current_exception()) throw;
    return "";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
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
    report(NameOfSignal(crash_signal));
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
  for (const int number : kFatalSignals) {
    sigaction(number, &action, nullptr);
  }
}

absl::Status SurviveCrash(const std::function<void()>& body) {
  std::array<struct sigaction, kFatalSignals.size()> before;
  struct sigaction action = {};
  action.sa_handler = Escape;
  for (size_t i = 0; i < before.size(); ++i) {
    sigaction(kFatalSignals[i], &action, &before[i]);
  }
  const std::terminate_handler terminate = std::set_terminate(std::abort);
  sigjmp_buf here;
  escape = &here;
  const int signal_number = sigsetjmp(here, /*savemask=*/1);
  if (signal_number == 0) [&]() noexcept { body(); }();
  escape = nullptr;
  std::set_terminate(terminate);
  for (size_t i = 0; i < before.size(); ++i) {
    sigaction(kFatalSignals[i], &before[i], nullptr);
  }
  if (signal_number == 0) return absl::OkStatus();
  const std::string thrown = DescribeException();
  return absl::AbortedError(thrown.empty() ? "it crashed with " +
                                                 NameOfSignal(signal_number)
                                           : "it threw: " + thrown);
}

}  // namespace millrace
