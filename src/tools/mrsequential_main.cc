// mrsequential: a whole job in one process.

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "base/environment.h"
#include "base/log.h"
#include "base/start.h"
#include "base/status.h"
#include "base/stop_signal.h"
#include "coordinator/setup/job_setup.h"
#include "coordinator/setup/output_options.h"
#include "coordinator/state/commit.h"
#include "coordinator/state/delivery.h"
#include "records/output/result_writer.h"
#include "store/folders.h"
#include "store/one_output.h"
#include "store/places.h"
#include "tools/sequential_job.h"

namespace millrace {
namespace {

absl::Status RunJob(JobOptions& options) {
  MR_ASSIGN_OR_RETURN(const std::vector<Programs> programs, LoadSteps(options));
  options.split_bytes = uint64_t{1} << 60;
  std::optional<PrintedOutput> printed;
  if (IsPrinted(options)) {
    MR_ASSIGN_OR_RETURN(printed, PrintedOutput::Create(TemporaryFolder()));
    options.output_dir = printed->folder();
  }
  // The user's code may change the working directory.
  std::error_code ignored;
  options.output_dir = std::filesystem::absolute(options.output_dir, ignored);
  const Places places(options.output_dir);
  MR_ASSIGN_OR_RETURN(JobLock lock, JobLock::Acquire(places));
  // The job's folder stays while it holds another job's work, or the only copy
  // of a result.
  const auto tidy_up = [&] {
    if (!Exists(places.journal()) && !HasUnfinishedCommit(places))
      lock.Remove();
  };
  static std::mutex ending;  // Whoever takes it ends the job, and keeps it.
  std::unique_lock end(ending, std::defer_lock);
  const absl::Cleanup at_return = [&] {
    if (!end.owns_lock()) end.lock();
    end.release();
    tidy_up();
  };
  OnStopSignal({SIGINT, SIGTERM, SIGHUP}, [tidy_up, &options](int number) {
    ending.lock();
    tidy_up();
    RemoveStandIn(options);
    _exit(128 + number);
  });

  MR_ASSIGN_OR_RETURN(const JobSetup setup, SetUpJob(options, programs, lock));
  if (setup.hidden_inputs > 0) {
    LogInfo(fmt::format("hidden files and folders skipped: {}",
                        setup.hidden_inputs));
  }
  std::vector<Program*> steps;
  for (const Programs& parts : programs) {
    for (const auto& part : parts) steps.push_back(part.get());
  }
  const StepSpec& last = setup.new_plan->steps().rbegin()->spec();
  const JobResult result = {.files = {"output"},
                            .extension = ResultExtension(last),
                            .folders_above = lock.FoldersAbove()};
  MR_ASSIGN_OR_RETURN(
      const auto out,
      ResultWriter::Create(last, 0, places.attempts() + "/" + result.files[0]));
  MR_RETURN_IF_ERROR(RunSequentially(*setup.new_plan, steps, *out));
  Success unused;
  MR_RETURN_IF_ERROR(out->Commit(Durability::kSynced, unused));

  end.lock();
  MR_RETURN_IF_ERROR(Destination(places, last.delivery())
                         .Deliver(result, options.overwrite,
                                  [&] { return lock.CheckStillOurs(); }));
  end.unlock();
  return printed ? printed->Print() : absl::OkStatus();
}

int SequentialMain(int argc, char** argv) {
  StartProgram("mrsequential");
  JobOptions options;
  JobCommandLine command_line(
      {.program = "mrsequential",
       .description =
           "Runs a job in one process, holding all of it in memory. Each step "
           "writes one file, whatever its -r.",
       .examples = "  mrsequential wc books/*.txt\n"
                   "  mrsequential -o expected ./my_job.so logs/ --then sort",
       .has_scheduler = false},
      options);
  if (const auto exit = command_line.Parse(argc, argv)) return *exit;
  const absl::Status status = RunJob(options);
  RemoveStandIn(options);
  if (!status.ok()) LogError(MessageOf(status));
  return status.ok() ? 0 : kExitFailure;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::SequentialMain(argc, argv); }
