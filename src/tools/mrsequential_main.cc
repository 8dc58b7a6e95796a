// mrsequential: a job in one process, done in the most obvious way. It is the
// reference for the engine, so it shares no sorting, combining or scheduling
// with it, and gives Map one record at a time.

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "cli/options.h"
#include "coordinator/core/commit.h"
#include "engine/local_task.h"
#include "program/plugin.h"
#include "records/output_writer.h"
#include "records/split_reader.h"
#include "records/splits.h"

namespace millrace {
namespace {

namespace fs = std::filesystem;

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

// The mr-out-* files that the job is to replace.
absl::StatusOr<std::vector<std::string>> FindOldOutput(
    const SequentialOptions& options, const Listing& listing) {
  MR_ASSIGN_OR_RETURN(std::vector<std::string> names,
                      OutputToReplace(options.output_dir, options.overwrite));
  JobRequest request;
  *request.mutable_job() = options.job;
  request.mutable_files()->Add(listing.files.begin(), listing.files.end());
  MR_RETURN_IF_ERROR(RefuseToReplaceInput(request, options.output_dir, names));
  return names;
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
  MR_ASSIGN_OR_RETURN(*job.mutable_input_format(),
                      FormatFor(program->traits(), job.input_format()));

  std::error_code ignored;  // The next step says what is wrong.
  fs::create_directories(options.output_dir, ignored);
  std::string scratch =
      fs::absolute(options.output_dir) / ".mrsequential-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) {
    return ErrnoError("write to", options.output_dir);
  }
  const absl::Cleanup remove_scratch = [&] {
    fs::remove_all(scratch, ignored);
  };

  OnStopSignal({SIGINT, SIGTERM, SIGHUP}, [scratch](int number) {
    std::error_code gone;
    fs::remove_all(scratch, gone);
    _exit(128 + number);
  });

  MR_ASSIGN_OR_RETURN(const Listing listing,
                      ListInputs(options.inputs, scratch));
  MR_ASSIGN_OR_RETURN(const auto old_output, FindOldOutput(options, listing));
  MR_ASSIGN_OR_RETURN(const std::vector<Split> splits,
                      PlanSplits(listing, program->traits(), job.input_format(),
                                 /*split_bytes=*/uint64_t{1} << 60));
  Task task;
  task.set_phase(PHASE_MAP);
  task.set_narrow(true);
  for (const Split& split : splits) task.mutable_split()->MergeFrom(split);

  const std::string name =
      fmt::format("mr-out-0{}", ExtensionOf(job.output_codec()));
  const fs::path staged = fs::path(scratch) / name;
  const fs::path result = fs::path(options.output_dir) / name;
  MR_ASSIGN_OR_RETURN(const auto out,
                      OutputWriter::Create(staged, job.output_codec()));
  MR_RETURN_IF_ERROR(MapAndReduce(job, task, *program, *out));
  MR_RETURN_IF_ERROR(out->Commit(Durability::kSynced));
  if (rename(staged.c_str(), result.c_str()) != 0) {
    return ErrnoError("create", result.string());
  }
  for (const std::string& old_name : old_output) {
    const fs::path path = fs::path(options.output_dir) / old_name;
    if (path != result && unlink(path.c_str()) != 0) {
      return ErrnoError("remove", path.string());
    }
  }
  return SyncDirectory(options.output_dir);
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
