// mrsequential: a job in one process, done in the most obvious way. It is the
// reference for the engine, so it shares no sorting, combining or scheduling
// with it, and gives Map one record at a time.

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "cli/options.h"
#include "coordinator/state/commit.h"
#include "coordinator/state/journal.h"
#include "engine/task/fit_job.h"
#include "engine/task/local_task.h"
#include "program/plugin/plugin.h"
#include "records/format/split_reader.h"
#include "records/listing/splits.h"
#include "records/output/output_writer.h"
#include "store/folders.h"
#include "store/job_lock.h"

namespace millrace {
namespace {

struct SequentialOptions {
  std::string plugin;
  std::string output_dir = ".";
  bool overwrite = false;
  InputList inputs;
  JobSpec job;
};

// Every value of every key, given back in key order, one at a time.
class ValuesByKey : public PairSink, public GroupSource {
 public:
  explicit ValuesByKey(const KeyPrefix& prefix) : prefix_(prefix) {}

  absl::Status Add(std::span<const Pair> pairs) override {
    for (const Pair& pair : pairs) {
      values_[std::string(KeyOf(pair))].push_back(
          IsNumber(pair) ? std::to_string(pair.number)
                         : std::string(ValueOf(pair)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Groups> Next() override {
    if (!values_.empty() && next_value_ == values_.begin()->second.size()) {
      values_.erase(values_.begin());
      next_value_ = 0;
    }
    if (values_.empty()) return Groups{};
    const auto& [key, values] = *values_.begin();
    const std::string& value = values[next_value_++];
    bytes_.assign(key).append(value).append(MR_PADDING, '\0');
    pair_.key = bytes_.data();
    pair_.key_size = key.size();
    pair_.value = bytes_.data() + key.size();
    pair_.value_size = value.size();
    starts_ = group_ != GroupOf(key);
    group_ = GroupOf(key);
    return Groups{&pair_, &starts_, 1};
  }

 private:
  std::string GroupOf(const std::string& key) const {
    if (prefix_.fields() > 0)
      return key.substr(0, key.find(prefix_.separator()));
    return prefix_.bytes() > 0 ? key.substr(0, prefix_.bytes()) : key;
  }

  const KeyPrefix& prefix_;
  std::map<std::string, std::vector<std::string>> values_;
  size_t next_value_ = 0;
  std::optional<std::string> group_;
  std::string bytes_;
  Pair pair_ = {};
  uint8_t starts_ = 0;
};

// Lists the input, and makes the job's folder ready, by the rules of mrrun.
absl::StatusOr<Listing> SetUp(SequentialOptions& options, const JobLock& lock) {
  const std::string& dir = options.inputs.output_dir = options.output_dir;
  MR_ASSIGN_OR_RETURN(const std::vector<std::string> old_output,
                      OutputToReplace(dir, options.overwrite));
  MR_ASSIGN_OR_RETURN(Listing listing,
                      ListInputs(options.inputs, SpoolFolder(dir)));
  if (listing.hidden > 0) {
    LogInfo(
        fmt::format("hidden files and folders skipped: {}", listing.hidden));
  }
  JobRequest request;
  *request.mutable_job() = options.job;
  request.mutable_files()->Add(listing.files.begin(), listing.files.end());
  MR_RETURN_IF_ERROR(RefuseToReplaceInput(request, dir, old_output));
  lock.Clear();
  MR_RETURN_IF_ERROR(MakeFolder(AttemptFolder(dir)));
  return listing;
}

absl::Status MapAndReduce(const JobSpec& job, const Task& task,
                          Program& program, ByteSink& out) {
  Progress progress;
  TaskContext context = {job, task, progress};
  MapInput input(job, task, ReadSplit(job, task.split(), progress));
  const auto as_task = [&](const std::function<absl::Status()>& body) {
    return RunLocalTask(program, context, &input, body);
  };

  if (program.traits().has_reduce()) {
    ValuesByKey values(program.traits().key_prefix());
    MR_RETURN_IF_ERROR(as_task([&] { return program.Map(input, values); }));
    MR_RETURN_IF_ERROR(as_task([&] { return program.Reduce(values, out); }));
  } else {
    MR_RETURN_IF_ERROR(
        as_task([&] { return program.MapToOutput(input, out); }));
  }
  for (const std::string& warning : context.warnings) LogWarning(warning);
  for (const auto& [name, value] : context.counters) {
    LogInfo(fmt::format("counter {}: {}", name, value));
  }
  return absl::OkStatus();
}

absl::Status RunSequentially(SequentialOptions& options) {
  JobSpec& job = options.job;
  MR_ASSIGN_OR_RETURN(const auto program, LoadPlugin(options.plugin));
  MR_RETURN_IF_ERROR(CompleteJobSpec(job));
  MR_RETURN_IF_ERROR(FitJob(program->identity(), job));

  // The user's code may change the working directory.
  const std::string& dir = options.output_dir =
      std::filesystem::path(job.working_dir()) / options.output_dir;
  MR_ASSIGN_OR_RETURN(JobLock lock, JobLock::Acquire(dir));
  MR_ASSIGN_OR_RETURN(const bool committed, RecoverCommit(dir));
  if (!committed && !options.overwrite) {
    MR_ASSIGN_OR_RETURN(const JobHistory earlier,
                        ReadJournal(JournalPath(dir)));
    MR_RETURN_IF_ERROR(RefuseToClearWork(earlier, dir));
  }
  // The job's folder stays while it holds another job's work, or the only copy
  // of a result.
  const auto tidy_up = [&] {
    if (access(JournalPath(dir).c_str(), F_OK) != 0 &&
        !HasUnfinishedCommit(dir))
      lock.Remove();
  };
  static std::mutex ending;  // Whoever takes it ends the job, and keeps it.
  std::unique_lock end(ending, std::defer_lock);
  const absl::Cleanup at_return = [&] {
    if (!end.owns_lock()) end.lock();
    end.release();
    tidy_up();
  };
  OnStopSignal({SIGINT, SIGTERM, SIGHUP}, [tidy_up](int number) {
    ending.lock();
    tidy_up();
    _exit(128 + number);
  });

  MR_ASSIGN_OR_RETURN(const Listing listing, SetUp(options, lock));
  MR_ASSIGN_OR_RETURN(const std::vector<Split> splits,
                      PlanSplits(listing, program->traits(), job.input_format(),
                                 /*split_bytes=*/uint64_t{1} << 60));
  Task task;
  task.set_phase(PHASE_MAP);
  task.set_narrow(true);
  for (const Split& split : splits) task.mutable_split()->MergeFrom(split);

  const JobResult result = {
      .files = {"output"},
      .extension = std::string(ExtensionOf(job.output_codec())),
      .folders_above = lock.FoldersAbove()};
  MR_ASSIGN_OR_RETURN(
      const auto out,
      OutputWriter::Create(AttemptFolder(dir) + "/" + result.files[0],
                           job.output_codec()));
  MR_RETURN_IF_ERROR(MapAndReduce(job, task, *program, *out));
  MR_RETURN_IF_ERROR(out->Commit(Durability::kSynced));
  end.lock();
  return CommitJob(dir, result, options.overwrite,
                   [&] { return lock.CheckStillOurs(); });
}

int SequentialMain(int argc, char** argv) {
  InitLog("mrsequential");
  SequentialOptions options;
  CommandLine command_line(
      "mrsequential",
      "Runs a job in one process, holding all of it in memory, and writes "
      "mr-out-0.",
      "  mrsequential wc books/*.txt\n"
      "  mrsequential -o expected ./my_job.so logs/");
  command_line.Text("PLUGIN", "", "A plugin's path, or a bundled app's name",
                    options.plugin);
  command_line.Require("PLUGIN");
  AddInputOptions(command_line, options.inputs.inputs,
                  options.inputs.list_files);
  AddOutputOptions(command_line, options.output_dir, options.job);
  command_line.Flag("--overwrite", "Replace existing mr-out-* files",
                    options.overwrite);
  AddSettingOptions(command_line, options.job);
  AddRecordOptions(command_line, options.job);
  if (const auto exit_status = command_line.Parse(argc, argv)) {
    return *exit_status;
  }
  if (options.inputs.inputs.empty() && options.inputs.list_files.empty()) {
    return command_line.UsageError("there is no INPUT");
  }
  const absl::Status status = RunSequentially(options);
  if (!status.ok()) LogError(MessageOf(status));
  return status.ok() ? 0 : kExitFailure;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::SequentialMain(argc, argv); }
