// The journal's reader, and a scheduler that resumes from whatever it read.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "coordinator/schedule/scheduler.h"
#include "coordinator/state/journal.h"
#include "store/log_file.h"

namespace millrace {
namespace {

// A fuzzer cannot guess checksums, so this reads its input as entries, each
// after a byte that gives its size, and frames them.
std::string AsSoundJournal(std::string_view input) {
  std::string journal = "millrace journal 2\n";
  while (!input.empty()) {
    const std::string_view body =
        input.substr(1, static_cast<uint8_t>(input[0]));
    journal += FrameHeader(body, journal.size()).append(body);
    input.remove_prefix(1 + body.size());
  }
  return journal;
}

void ResumeFrom(std::string_view journal) {
  const absl::StatusOr<JobHistory> history = ParseJournal(journal);
  if (!history.ok()) return;
  if (history->intact_bytes > journal.size()) std::abort();
  if (history->plan == nullptr) return;
  Scheduler scheduler(history->plan, {.skip_bad_records = 2});
  for (const JournalEntry& entry : history->entries) scheduler.Restore(entry);
  for (CallId lease = 0; lease < 4; ++lease) {
    AttemptEnded success;
    success.attempt.set_serial(lease);
    success.outcome.mutable_success();
    std::ignore = scheduler.Step(WorkerWaiting{lease}, Seconds(lease));
    std::ignore = scheduler.Step(success, Seconds(lease));
  }
  scheduler.Snapshot(/*detailed=*/true);
}

}  // namespace
}  // namespace millrace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  millrace::ResumeFrom(input);
  millrace::ResumeFrom(millrace::AsSoundJournal(input));
  return 0;
}
