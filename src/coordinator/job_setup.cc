#include "coordinator/job_setup.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/random/random.h"
#include "cli/options.h"
#include "coordinator/state/changes.h"
#include "coordinator/state/commit.h"
#include "coordinator/state/plan.h"
#include "program/plugin/plugin.h"
#include "store/folders.h"
#include "store/job_folder.h"
#include "store/receipt.h"

namespace millrace {
namespace {

// Enough for every worker to stay busy to the end of the phase.
uint32_t WantedSplits(const JobOptions& options) {
  constexpr int kForACluster = 128;
  return std::max(options.listen.empty() ? 8 : kForACluster,
                  4 * options.expected_workers);
}

absl::StatusOr<JobRequest> MakeRequest(const JobOptions& options,
                                       uint64_t& hidden_inputs) {
  JobRequest request;
  JobSpec& job = *request.mutable_job() = options.job;
  MR_RETURN_IF_ERROR(CompleteJobSpec(job));
  absl::BitGen random;
  job.set_job_id(fmt::format("{:016x}", absl::Uniform<uint64_t>(random)));
  StampScripts(request);
  request.set_reducers(options.reducers);
  request.set_split_bytes(options.split_bytes);
  request.set_wanted_splits(WantedSplits(options));
  InputList inputs = options.inputs;
  inputs.output_dir = options.output_dir;
  inputs.report = options.display.report;
  MR_ASSIGN_OR_RETURN(Listing listing,
                      ListInputs(inputs, SpoolFolder(options.output_dir)));
  hidden_inputs = listing.hidden;
  request.set_walks_output_dir(listing.walks_output_dir);
  for (Piece& file : listing.files) *request.add_files() = std::move(file);
  request.set_inputs(listing.inputs);
  return request;
}

std::optional<std::string> ChangeSince(const JobHistory& history,
                                       const JobRequest& request,
                                       const JobOptions& options) {
  if (auto change = FindChange(*history.request, request)) return change;
  if (history.plan != nullptr && options.program &&
      !MayCarryOn(history.plan->program(), *options.program)) {
    return fmt::format("the plugin has changed (it was {})",
                       history.plan->program().name());
  }
  return std::nullopt;
}

// Whether the result in the output folder is whole, and is what the job would
// write. mrcoordinator knows no plugin yet, so it looks at the one last used.
bool IsAlreadyDone(const Receipt& receipt, const JobRequest& request,
                   const JobOptions& options) {
  std::vector<FileStamp> stamps;
  for (const std::string& name :
       ListNames(options.output_dir).value_or(std::vector<std::string>())) {
    if (!name.starts_with(kOutputPrefix)) continue;
    stamps.push_back(
        StampOf(options.output_dir + "/" + name).value_or(FileStamp()));
  }
  if (receipt.request_hash() != HashOf(request) ||
      receipt.output_hash() != HashOf(stamps)) {
    return false;
  }
  const ProgramIdentity& program = receipt.program();
  if (options.program)
    return options.program->content_hash() == program.content_hash();
  const absl::StatusOr<std::string> plugin = ReadFile(program.path());
  return !plugin.ok() || PluginHash(*plugin) == program.content_hash();
}

void KeepOnlySpoolsOf(const JobRequest& request,
                      const std::string& output_dir) {
  RemoveFrom(SpoolFolder(output_dir), [&](const std::string& name) {
    return std::ranges::none_of(request.files(), [&](const Piece& file) {
      return file.spooled() && file.path().ends_with(name);
    });
  });
}

// Makes `setup` carry on from `earlier`, if that is the same job. Returns
// whether it is.
absl::StatusOr<bool> Resume(JobHistory& earlier, const JobOptions& options,
                            JobSetup& setup) {
  if (const auto change = ChangeSince(earlier, setup.request, options)) {
    if (earlier.done.empty()) return false;
    KeepOnlySpoolsOf(*earlier.request, options.output_dir);
    return absl::FailedPreconditionError(
        fmt::format("cannot resume the job in {}: {}; to start again, give "
                    "--overwrite and not --resume",
                    options.output_dir, *change));
  }
  setup.request.mutable_job()->set_job_id(earlier.request->job().job_id());
  // With no work to keep, there is no reason to insist on the same plugin.
  if (!earlier.done.empty()) setup.history = std::move(earlier);
  return true;
}

}  // namespace

absl::StatusOr<JobSetup> SetUpJob(const JobOptions& options,
                                  const JobLock& lock) {
  const std::string& dir = options.output_dir;
  MR_ASSIGN_OR_RETURN(const bool committed, RecoverCommit(dir));
  JobHistory earlier;
  if (options.resume || !(options.overwrite || committed)) {
    MR_ASSIGN_OR_RETURN(earlier, ReadJournal(JournalPath(dir)));
    if (!options.resume) MR_RETURN_IF_ERROR(RefuseToClearWork(earlier, dir));
  }
  const bool may_resume = options.resume && earlier.request;
  // Unfinished work is that of a later job than the result's. With --overwrite
  // the user may know of a change that no stamp shows.
  const std::optional<Receipt> receipt =
      options.resume &&
              (committed || (!options.overwrite && earlier.done.empty()))
          ? ReadReceipt(dir)
          : std::nullopt;
  const auto old_output = OutputToReplace(dir, options.overwrite);
  // Refuse before reading a pipe, unless the output may be this very job's.
  if (!receipt && !(committed && may_resume))
    MR_RETURN_IF_ERROR(old_output.status());

  JobSetup setup;
  MR_ASSIGN_OR_RETURN(setup.request, MakeRequest(options, setup.hidden_inputs));
  MR_RETURN_IF_ERROR(lock.CheckStillOurs());
  if (receipt) {
    setup.finished = IsAlreadyDone(*receipt, setup.request, options);
    if (setup.finished) {
      setup.request.mutable_job()->set_job_id(receipt->job_id());
      return setup;
    }
    MR_RETURN_IF_ERROR(
        WithContext(old_output.status(),
                    "the options, the code, the input or the result has "
                    "changed since the last job here"));
  }
  bool same_job = false;
  if (may_resume && committed) {
    setup.finished = !receipt && !ChangeSince(earlier, setup.request, options);
    if (setup.finished) return setup;
  } else if (may_resume) {
    MR_ASSIGN_OR_RETURN(same_job, Resume(earlier, options, setup));
  }
  MR_RETURN_IF_ERROR(old_output.status());
  MR_RETURN_IF_ERROR(RefuseToReplaceInput(setup.request, dir, *old_output));
  if (setup.history.plan == nullptr && options.program) {
    MR_ASSIGN_OR_RETURN(Plan plan, MakePlan(setup.request, *options.program));
    setup.new_plan = std::make_shared<const Plan>(std::move(plan));
  }

  MR_RETURN_IF_ERROR(lock.CheckStillOurs());
  if (!same_job) lock.Clear();
  KeepOnlySpoolsOf(setup.request, dir);
  // On its own it vouches for nothing, and might be taken to mean this job.
  if (old_output->empty()) unlink(SuccessMark(dir).c_str());
  MR_RETURN_IF_ERROR(MakeFolder(AttemptFolder(dir)));
  return setup;
}

}  // namespace millrace
