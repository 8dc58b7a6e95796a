#include "coordinator/setup/job_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "absl/random/random.h"
#include "cli/options.h"
#include "coordinator/setup/plan.h"
#include "coordinator/setup/python_steps.h"
#include "coordinator/state/changes.h"
#include "coordinator/state/commit.h"
#include "coordinator/state/delivery.h"
#include "program/forms.h"
#include "program/load/load_program.h"
#include "program/plugin/plugin.h"
#include "records/listing/listing.h"
#include "store/atomic_file.h"
#include "store/folders.h"
#include "store/places.h"
#include "store/receipt.h"

namespace millrace {
namespace {

// Enough for every worker to stay busy to the end of a stage.
uint32_t WantedSplits(const JobOptions& options) {
  constexpr int kForACluster = 128;
  return std::max(options.listen.empty() ? 8 : kForACluster,
                  4 * options.expected_workers);
}

// A side file serves its own step, and the later ones that have none of its
// name.
void InheritSideFiles(const StepSpec& before, StepSpec& spec) {
  for (const SideFile& file : before.side_files()) {
    if (std::ranges::count(spec.side_files(), file.name(), &SideFile::name) ==
        0) {
      *spec.add_side_files() = file;
    }
  }
}

absl::Status AddStepRequest(const JobOptions& options, const StepOptions& step,
                            JobSetup& setup) {
  const int index = setup.request.steps_size();
  StepRequest& request = *setup.request.add_steps();
  StepSpec& spec = *request.mutable_spec() = step.spec;
  spec.MergeFrom(options.for_all_steps);
  MR_RETURN_IF_ERROR(CompleteStepSpec(spec));
  if (index > 0) InheritSideFiles(setup.request.steps(index - 1).spec(), spec);
  // The workers are started with the first step's plugin, and load the others.
  if (index > 0 && !step.plugin.empty()) {
    const ProgramIdentity& plugin = setup.programs[index][0];
    spec.mutable_program()->set_plugin(plugin.bundled() ? step.plugin
                                                        : plugin.path());
    if (!plugin.bundled())
      spec.mutable_program()->set_content_hash(plugin.content_hash());
  }
  StampScripts(request);
  request.set_reducers(step.reducers);
  request.set_repeat_while(step.repeat_while);
  request.set_max_rounds(step.max_rounds);
  request.set_split_bytes(options.split_bytes);
  request.set_wanted_splits(WantedSplits(options));

  MR_ASSIGN_OR_RETURN(
      Listing listing,
      ListInputs({step.inputs, step.list_files, options.output_dir,
                  options.display.report, step.filter},
                 Places(options.output_dir).spool()));
  setup.hidden_inputs += listing.hidden;
  request.set_walks_output_dir(listing.walks_output_dir);
  for (Piece& file : listing.files) *request.add_files() = std::move(file);
  request.set_inputs(listing.inputs);
  if (!spec.program().has_python()) return absl::OkStatus();
  MR_RETURN_IF_ERROR(
      SettlePythonStep(Places(options.output_dir), setup.request));
  MR_ASSIGN_OR_RETURN(const Programs parts, LoadProgram(spec.program()));
  setup.programs[index] = IdentitiesOf(parts);
  return absl::OkStatus();
}

void SetJobId(const std::string& id, JobRequest& request) {
  for (StepRequest& step : *request.mutable_steps())
    step.mutable_spec()->set_job_id(id);
}

absl::StatusOr<JobSetup> ListJob(const JobOptions& options,
                                 const std::vector<Programs>& programs) {
  JobSetup setup;
  for (const Programs& parts : programs)
    setup.programs.push_back(IdentitiesOf(parts));
  for (const StepOptions& step : options.steps) {
    MR_RETURN_IF_ERROR(AddStepRequest(options, step, setup));
  }
  SetJobId(fmt::format("{:016x}", absl::Uniform<uint64_t>(absl::BitGen())),
           setup.request);
  return setup;
}

std::optional<std::string> ChangeSince(const JobHistory& history,
                                       const JobSetup& setup) {
  if (auto change = FindChange(*history.request, setup.request)) return change;
  if (history.plan == nullptr) return std::nullopt;
  const ProgramIdentity& first = history.plan->steps(0).program();
  if (!setup.programs[0].empty() && !MayCarryOn(first, setup.programs[0][0])) {
    return fmt::format("the plugin has changed (it was {})", first.name());
  }
  // A bundled app may have gained steps since.
  size_t parts = 0;
  for (const auto& program : setup.programs) parts += program.size();
  if (!setup.programs[0].empty() &&
      std::cmp_not_equal(parts, history.plan->steps_size())) {
    return "a plugin has other steps than it had";
  }
  if (!HasSameRounds(*history.request, setup.request, *history.plan)) {
    return "--max-rounds has changed";
  }
  return std::nullopt;
}

// Whether the result in the output folder is whole, and is what the job would
// write. mrcoordinator knows no plugin yet, so it looks at the one last used.
bool IsAlreadyDone(const Receipt& receipt, const JobSetup& setup,
                   const Destination& destination) {
  if (receipt.request_hash() != HashOf(setup.request) ||
      receipt.output_hash() != destination.HashResult()) {
    return false;
  }
  const ProgramIdentity& program = receipt.program();
  if (!setup.programs[0].empty()) {
    return setup.programs[0][0].content_hash() == program.content_hash();
  }
  const absl::StatusOr<std::string> plugin = ReadFile(program.path());
  return !plugin.ok() || PluginHash(*plugin) == program.content_hash();
}

void KeepOnlySpoolsOf(const JobRequest& request, const Places& places) {
  RemoveFrom(places.spool(), [&](const std::string& name) {
    for (const StepRequest& step : request.steps()) {
      for (const Piece& file : step.files()) {
        if (file.spooled() && file.path().ends_with(name)) return false;
      }
    }
    return true;
  });
}

// Makes `setup` carry on from `earlier`, if that is the same job. Returns
// whether it is.
absl::StatusOr<bool> Resume(JobHistory& earlier, const JobOptions& options,
                            JobSetup& setup) {
  if (const auto change = ChangeSince(earlier, setup)) {
    if (!earlier.HasWork()) return false;
    KeepOnlySpoolsOf(*earlier.request, Places(options.output_dir));
    return absl::FailedPreconditionError(
        fmt::format("cannot resume the job in {}: {}; to start again, give "
                    "--overwrite and not --resume",
                    options.output_dir, *change));
  }
  SetJobId(JobIdOf(*earlier.request), setup.request);
  // With no work to keep, there is no reason to insist on the same plugin.
  if (!earlier.HasWork()) return true;
  setup.history = std::move(earlier);
  setup.history.plan = WithRoundLimits(setup.request, setup.history.plan);
  return true;
}

}  // namespace

absl::StatusOr<std::vector<Programs>> LoadSteps(const JobOptions& options) {
  std::vector<Programs> programs;
  for (const StepOptions& step : options.steps) {
    ProgramSpec spec = step.spec.program();
    spec.set_plugin(step.plugin);
    absl::StatusOr<Programs> parts = Programs();
    if (!IsPlugin(spec) || !step.plugin.empty()) parts = LoadProgram(spec);
    if (!parts.ok() && options.steps.size() > 1) {
      return WithContext(parts.status(),
                         fmt::format("step {}", programs.size() + 1));
    }
    MR_RETURN_IF_ERROR(parts.status());
    programs.push_back(ChooseForm(*std::move(parts), step.spec));
  }
  return programs;
}

// The folder may hold a result, an unfinished job, or a job whose commit got to
// its end but was not tidied up. Until the last lines, only spools are added to
// it. Whatever can be refused without the input is, before a pipe is read.
absl::StatusOr<JobSetup> SetUpJob(const JobOptions& options,
                                  const std::vector<Programs>& programs,
                                  const JobLock& lock) {
  const Places& places = lock.places();
  const Destination destination(places, options.for_all_steps.delivery());
  MR_ASSIGN_OR_RETURN(const bool committed, destination.Recover());
  JobHistory earlier;
  if (options.resume || !(options.overwrite || committed)) {
    MR_ASSIGN_OR_RETURN(earlier, ReadJournal(places.journal()));
    if (!options.resume) MR_RETURN_IF_ERROR(RefuseToClearWork(earlier, places));
  }
  const bool may_resume = options.resume && earlier.request;
  // Unfinished work is that of a later job than the result's. With --overwrite
  // the user may know of a change that no stamp shows.
  const std::optional<Receipt> receipt =
      options.resume &&
              (committed || (!options.overwrite && !earlier.HasWork()))
          ? destination.FindReceipt()
          : std::nullopt;
  const auto old_output = destination.FilesToReplace(options.overwrite);
  // Refuse before reading a pipe, unless the output may be this very job's.
  if (!receipt && !(committed && may_resume))
    MR_RETURN_IF_ERROR(old_output.status());

  MR_ASSIGN_OR_RETURN(JobSetup setup, ListJob(options, programs));
  MR_RETURN_IF_ERROR(lock.CheckStillOurs());
  if (receipt) {
    setup.finished = IsAlreadyDone(*receipt, setup, destination);
    if (setup.finished) {
      SetJobId(receipt->job_id(), setup.request);
      return setup;
    }
    MR_RETURN_IF_ERROR(
        WithContext(old_output.status(),
                    "the options, the code, the input or the result has "
                    "changed since the last job here"));
  }
  bool same_job = false;
  if (may_resume && committed) {
    setup.finished = !receipt && !ChangeSince(earlier, setup);
    if (setup.finished) return setup;
  } else if (may_resume) {
    MR_ASSIGN_OR_RETURN(same_job, Resume(earlier, options, setup));
  }
  MR_RETURN_IF_ERROR(old_output.status());
  MR_RETURN_IF_ERROR(RefuseToReplaceInput(setup.request, *old_output));
  if (setup.history.plan == nullptr && !setup.programs[0].empty()) {
    MR_ASSIGN_OR_RETURN(Plan plan, MakePlan(setup.request, setup.programs));
    setup.new_plan = std::make_shared<const Plan>(std::move(plan));
  }

  MR_RETURN_IF_ERROR(lock.CheckStillOurs());
  if (!same_job) lock.Clear();
  KeepOnlySpoolsOf(setup.request, places);
  // On its own it vouches for nothing, and might be taken to mean this job.
  if (old_output->empty()) RemoveFile(places.success_mark());
  MR_RETURN_IF_ERROR(MakeFolder(places.attempts()));
  if (!options.python_code.empty()) {
    MR_RETURN_IF_ERROR(WriteFileAtomically(places.python_code(),
                                           options.python_code,
                                           Durability::kUnsynced, 0600));
  }
  return setup;
}

}  // namespace millrace
