// mrpipe: a plugin as a filter from stdin to stdout, for Spark or Hadoop.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <limits>

#include "base/environment.h"
#include "base/log.h"
#include "base/start.h"
#include "cli/options.h"
#include "engine/format/pair_lines.h"
#include "engine/task/fit_step.h"
#include "engine/task/local_task.h"
#include "program/plugin/plugin.h"
#include "records/format/split_reader.h"

namespace millrace {
namespace {

struct PipeOptions {
  bool is_map = false;
  std::string plugin;
  StepSpec spec;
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

absl::StatusOr<Success> RunTask(const PipeOptions& options, Program& program,
                                ByteSink& out) {
  const Traits& traits = program.traits();
  const File in(STDIN_FILENO, options.name);
  LineEscaper escaper(out);
  TaskEnds ends = {.spill_dir = options.scratch_dir};
  if (!options.is_map || !traits.has_reduce()) {
    ends.text_sink = options.escape ? &escaper : &out;
  }
  if (!options.is_map) {
    ends.pairs = [&](PairSink& sorter) {
      return ReadPairLines(traits, in, options.scratch_dir, sorter);
    };
    TaskRunner runner(options.memory);
    return RunLocalTask(runner, options.spec, program, ReduceTask(), ends);
  }

  WindowRoom room = RoomForStream(Workspace(options.memory));
  const uint32_t input = std::max(options.input - 1, 0);
  NumberedInput records(ReadStream(options.spec.input_format(), in, &room),
                        input);
  PairLineWriter lines(traits, input, out);
  ends.records = &records;
  ends.pair_sink = &lines;
  ends.combines = true;
  TaskRunner runner(options.memory - room.bytes);
  return RunLocalTask(runner, options.spec, program, MapTaskFor(options.name),
                      ends);
}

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

  MR_RETURN_IF_ERROR(CompleteStepSpec(options.spec));
  MR_ASSIGN_OR_RETURN(const auto program,
                      LoadPlugin(options.plugin, options.spec));
  MR_RETURN_IF_ERROR(CheckFit(options, program->traits()));
  MR_RETURN_IF_ERROR(FitStep(program->identity(), options.spec));
  BufferedOutput buffered(std::move(out));
  MR_ASSIGN_OR_RETURN(const Success success,
                      RunTask(options, *program, buffered));
  for (const std::string& warning : success.warnings()) LogWarning(warning);
  for (const CounterValue& counter : success.counters()) {
    if (!IsShownCounter(counter.name())) continue;
    // The form in which Hadoop collects them.
    fmt::print(stderr, "reporter:counter:millrace,{},{}\n",
               Printable(counter.name()), counter.value());
  }
  return buffered.Flush();
}

void AddSharedOptions(CommandLine& command_line, PipeOptions& options) {
  command_line.Text("PLUGIN", "", "A .so file or a bundled app",
                    options.plugin);
  command_line.Require("PLUGIN");
  AddSettingOptions(command_line, options.spec);
  AddMemoryOption(command_line, Workspace::kSmallest, options.memory);
  command_line.Text("--scratch", "DIR", "Spill here (default $TMPDIR or /tmp)",
                    options.scratch_dir);
  command_line.Flag("--escape",
                    "Escape the final output too, so that it is valid UTF-8",
                    options.escape);
}

int Main(int argc, char** argv) {
  StartProgram("mrpipe");
  const std::string example = "  mrpipe map wc < book.txt | mrpipe reduce wc";
  PipeOptions options;
  CommandLine command_line(
      "mrpipe", "Runs a plugin as a filter, for Spark or Hadoop.", example);

  CommandLine map = command_line.Subcommand(
      "map", "Reads records, and writes KEY<TAB>VALUE lines.", example);
  AddSharedOptions(map, options);
  AddRecordOptions(map, options.spec);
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
  FitToMachine({options.is_map ? map : reduce}, processes, options.memory);
  const absl::Status status = RunFilter(options);
  if (!status.ok()) LogError(MessageOf(status));
  return status.ok() ? 0 : kExitFailure;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::Main(argc, argv); }
