// mrpipe: a plugin as a filter from stdin to stdout, for Spark or Hadoop.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <limits>

#include "base/environment.h"
#include "base/log.h"
#include "cli/options.h"
#include "engine/format/pair_lines.h"
#include "engine/task/fit_job.h"
#include "engine/task/group_sorter.h"
#include "engine/task/local_task.h"
#include "program/builtin_reducer.h"
#include "program/plugin/plugin.h"
#include "records/format/split_reader.h"

namespace millrace {
namespace {

struct PipeOptions {
  bool is_map = false;
  std::string plugin;
  JobSpec job;
  uint64_t memory = 512 << 20;
  std::string scratch_dir = TemporaryFolder();
  std::string name = Environment("mapreduce_map_input_file", "stdin");
  int input = 0;  // From 1; 0 if not given.
  bool escape = false;
};

class BufferedOutput : public ByteSink {
 public:
  explicit BufferedOutput(File file) : file_(std::move(file)) {}

  absl::Status Write(std::string_view bytes) override {
    constexpr size_t kEnough = 64 << 10;
    if (buffer_.size() + bytes.size() > kEnough) MR_RETURN_IF_ERROR(Flush());
    if (bytes.size() > kEnough) return file_.Write(bytes);
    buffer_ += bytes;
    return absl::OkStatus();
  }

  absl::Status Flush() {
    absl::Status status = file_.Write(buffer_);
    buffer_.clear();
    return status;
  }

 private:
  const File file_;
  std::string buffer_;
};

// Marks each chunk as coming from one of the plugin's inputs.
class NumberedInput : public ChunkSource {
 public:
  NumberedInput(std::unique_ptr<ChunkSource> source, uint32_t input)
      : source_(std::move(source)), input_(input) {}

  absl::StatusOr<const Chunk*> Next() override {
    MR_ASSIGN_OR_RETURN(const Chunk* next, source_->Next());
    if (next == nullptr) return next;
    chunk_ = *next;
    chunk_.input = input_;
    return &chunk_;
  }

 private:
  const std::unique_ptr<ChunkSource> source_;
  const uint32_t input_;
  Chunk chunk_;
};

class PipeFilter {
 public:
  PipeFilter(const PipeOptions& options, Program& program, File out)
      : options_(options),
        program_(program),
        traits_(program.traits()),
        workspace_(options.memory),
        out_(std::move(out)) {
    task_.set_phase(options.is_map ? PHASE_MAP : PHASE_REDUCE);
    task_.set_partitions(traits_.has_reduce() ? 1 : 0);
  }

  absl::Status Run() {
    MR_RETURN_IF_ERROR(options_.is_map ? Map() : Reduce());
    for (const std::string& warning : context_.warnings) LogWarning(warning);
    for (const auto& [name, value] : context_.counters) {
      // The form in which Hadoop collects them.
      fmt::print(stderr, "reporter:counter:millrace,{},{}\n", Printable(name),
                 value);
    }
    return out_.Flush();
  }

 private:
  absl::Status Map() {
    room_ = RoomForStream(workspace_);
    const uint32_t input = std::max(options_.input - 1, 0);
    MapInput records(
        options_.job, task_,
        std::make_unique<NumberedInput>(
            ReadStream(options_.job.input_format(), in_, &room_), input));
    return RunLocalTask(program_, context_, &records,
                        [&] { return MapRecords(records, input); });
  }

  absl::Status MapRecords(ChunkSource& records, uint32_t input) {
    if (!traits_.has_reduce()) return program_.MapToOutput(records, Result());

    PairLineWriter lines(traits_, input, out_);
    if (traits_.combiner() == Traits::NO_COMBINER) {
      return program_.Map(records, lines);
    }
    MR_ASSIGN_OR_RETURN(const auto shuffle, MakeShuffle());
    MR_RETURN_IF_ERROR(program_.Map(records, *shuffle));
    if (!IsBuiltIn(traits_.combiner())) {
      return program_.Combine(*shuffle, lines);
    }
    while (true) {
      MR_ASSIGN_OR_RETURN(const Groups combined, shuffle->Next());
      if (combined.count == 0) return absl::OkStatus();
      MR_RETURN_IF_ERROR(lines.Add({combined.pairs, combined.count}));
    }
  }

  absl::Status Reduce() {
    MR_ASSIGN_OR_RETURN(const auto shuffle, MakeShuffle());
    MR_RETURN_IF_ERROR(
        ReadPairLines(traits_, in_, options_.scratch_dir, *shuffle));
    return RunLocalTask(program_, context_, nullptr,
                        [&] { return program_.Reduce(*shuffle, Result()); });
  }

  absl::StatusOr<std::unique_ptr<GroupSorter>> MakeShuffle() {
    MR_ASSIGN_OR_RETURN(const Memory memory, workspace_.Get(room_.bytes));
    Traits traits = traits_;
    if (options_.is_map)
      traits.clear_key_prefix();  // Combine takes whole keys.
    return GroupSorter::Create(traits, context_, memory, options_.scratch_dir);
  }

  // Where the job's final output goes.
  ByteSink& Result() {
    if (options_.escape) return escaper_;
    return out_;
  }

  const PipeOptions& options_;
  Program& program_;
  const Traits& traits_;
  Workspace workspace_;
  WindowRoom room_ = {.bytes = 0};
  const File in_{STDIN_FILENO, options_.name};
  BufferedOutput out_;
  LineEscaper escaper_{out_};
  Task task_ = TaskForStream(options_.name);
  Progress progress_;
  TaskContext context_{options_.job, task_, progress_};
};

absl::Status CheckFit(const PipeOptions& options, const Traits& traits) {
  if (!options.is_map && !traits.has_reduce()) {
    return absl::InvalidArgumentError(fmt::format(
        "{} has no Reduce: what mrpipe map writes is its final output",
        options.plugin));
  }
  const int inputs = static_cast<int>(traits.inputs());
  if (options.is_map && inputs > 0 &&
      (options.input == 0 || options.input > inputs)) {
    return absl::InvalidArgumentError(
        fmt::format("{} has {} inputs: say which this is, with --input 1 to {}",
                    options.plugin, inputs, inputs));
  }
  return absl::OkStatus();
}

absl::Status RunFilter(PipeOptions& options) {
  // What the plugin itself prints must not get in among the pairs.
  File out(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "stdout");
  dup2(STDERR_FILENO, STDOUT_FILENO);

  MR_RETURN_IF_ERROR(CompleteJobSpec(options.job));
  MR_ASSIGN_OR_RETURN(const auto program, LoadPlugin(options.plugin));
  MR_RETURN_IF_ERROR(CheckFit(options, program->traits()));
  MR_RETURN_IF_ERROR(FitJob(program->identity(), options.job));
  return PipeFilter(options, *program, std::move(out)).Run();
}

void AddSharedOptions(CommandLine& command_line, PipeOptions& options) {
  command_line.Text("PLUGIN", "", "A .so file or a bundled app",
                    options.plugin);
  command_line.Require("PLUGIN");
  AddSettingOptions(command_line, options.job);
  AddMemoryOption(command_line, Workspace::kSmallest, options.memory);
  command_line.Text("--scratch", "DIR", "Spill here (default $TMPDIR or /tmp)",
                    options.scratch_dir);
  command_line.Flag("--escape",
                    "Escape the final output too, so that it is valid UTF-8",
                    options.escape);
}

int Main(int argc, char** argv) {
  InitLog("mrpipe");
  const std::string example = "  mrpipe map wc < book.txt | mrpipe reduce wc";
  PipeOptions options;
  CommandLine command_line(
      "mrpipe", "Runs a plugin as a filter, for Spark or Hadoop.", example);

  CommandLine map = command_line.Subcommand(
      "map", "Reads records, and writes KEY<TAB>VALUE lines.", example);
  AddSharedOptions(map, options);
  AddRecordOptions(map, options.job);
  map.Text("--name", "NAME", "The file name that Map sees (default stdin)",
           options.name);
  map.Number("--input", "Which of the plugin's inputs this is, from 1", 1,
             std::numeric_limits<int>::max(), options.input);

  CommandLine reduce = command_line.Subcommand(
      "reduce", "Reads what map wrote, in any order, and writes the result.",
      example);
  AddSharedOptions(reduce, options);

  if (const auto status = command_line.Parse(argc, argv)) return *status;
  options.is_map = map.chosen();
  int processes = 1;
  FitToMachine(options.is_map ? map : reduce, processes, options.memory);
  const absl::Status status = RunFilter(options);
  if (!status.ok()) LogError(MessageOf(status));
  return status.ok() ? 0 : kExitFailure;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::Main(argc, argv); }
