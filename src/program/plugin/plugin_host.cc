#include "program/plugin/plugin_host.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "millrace/decimal.h"
#include "program/plugin/pairs_as_lines.h"
#include "program/plugin/row_host.h"
#include "program/plugin/word_host.h"
#include "store/attempt_files.h"
#include "text/scan.h"

namespace millrace {
namespace {

class PluginProgram;

// The ABI's functions take no context, since a process runs one task at a time.
PluginProgram* running = nullptr;
MrBytes current_key = {};

std::optional<std::string_view> KeyInHand() {
  if (current_key.data == nullptr) return std::nullopt;
  return View(current_key);
}

int64_t ValueIn(
    const google::protobuf::RepeatedPtrField<CounterValue>& counters,
    std::string_view name) {
  const auto found = std::ranges::find(counters, name, &CounterValue::name);
  return found != counters.end() ? found->value() : 0;
}

class PluginProgram : public Program {
 public:
  PluginProgram(const MrPlugin& plugin, ProgramIdentity identity)
      : plugin_(plugin), identity_(std::move(identity)) {}

  const ProgramIdentity& identity() const override { return identity_; }

  absl::Status BeginTask(TaskContext& context) override {
    running = this;
    context_ = &context;
    context.progress.Watch(plugin_.pulse);
    current_key = {};
    in_map_ = false;
    host_error_ = absl::OkStatus();
    asked_too_early_ = false;
    rows_.emplace(traits(), context);
    const absl::Status status = Check(plugin_.begin(&state_), "set-up");
    rows_->Close();
    begun_ = status.ok();
    return asked_too_early_ ? absl::OkStatus() : status;
  }

  void EndTask() override {
    current_key = {};
    if (std::exchange(begun_, false)) plugin_.end(state_);
    // An idle worker is killed without warning.
    std::cout.flush();
    std::clog.flush();
    std::fflush(stdout);
    saved_ = {};
    context_ = nullptr;
    running = nullptr;
  }

  absl::Status Map(ChunkSource& input, PairSink& out) override {
    pairs_ = &out;
    in_reduce_ = false;
    while (true) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, input.Next());
      if (chunk == nullptr) break;
      const absl::Status status = MapChunk(*chunk);
      MR_RETURN_IF_ERROR(host_error_);
      if (!status.ok()) MR_RETURN_IF_ERROR(input.OnFault(status));
      in_map_ = false;
    }
    return Check(plugin_.finish_map(state_), "FinishMap");
  }

  absl::Status MapToOutput(ChunkSource& input, ByteSink& out) override {
    PairsAsLines lines(out);
    bytes_ = &out;
    return Map(input, lines);
  }

  absl::Status Reduce(GroupSource& input, ByteSink& out) override {
    groups_ = &input;
    bytes_ = &out;
    return Check(plugin_.reduce(state_), "Reduce");
  }

  absl::Status ReduceToPairs(GroupSource& input, PairSink& out) override {
    groups_ = &input;
    pairs_ = &out;
    in_reduce_ = true;
    return Check(plugin_.reduce(state_), "Reduce");
  }

  absl::Status Combine(GroupSource& input, PairSink& out) override {
    groups_ = &input;
    pairs_ = &out;
    return Check(plugin_.combine(state_), "Combine");
  }

  absl::Status Merge(std::span<char> held, std::string_view later,
                     bool& merged) override {
    int result = 0;
    const int failed =
        plugin_.merge(state_, held.data(), held.size(), Bytes(later), &result);
    merged = result != 0;
    return failed == 0 ? absl::OkStatus() : Check(failed, "Merge");
  }

  absl::Status Partition(std::span<const Pair> pairs, uint32_t partitions,
                         uint32_t* out) override {
    const MrBytes outer_key = current_key;
    MR_RETURN_IF_ERROR(Check(
        plugin_.partition(state_, pairs.data(), pairs.size(), partitions, out),
        "Partition"));
    current_key = outer_key;
    return absl::OkStatus();
  }

  bool MapsInStep() const override { return in_map_; }

  std::optional<std::string_view> CurrentKey() const override {
    if (failed_key_) return failed_key_;
    return KeyInHand();
  }

  // The functions of MrHost.

  int Emit(std::span<const Pair> pairs) {
    if (!host_error_.ok()) return 1;
    if (absl::Status status = Conform(pairs); !status.ok()) {
      failure_ = MessageOf(status);
      rejected_pair_ = true;
      return 1;
    }
    // What goes wrong further on is not the fault of the record being mapped.
    const bool was_in_map = std::exchange(in_map_, false);
    host_error_ = pairs_->Add(pairs);
    if (++emits_ % kEmitsPerTick == 0) Remember(context_->progress.Tick());
    in_map_ = was_in_map && host_error_.ok();
    return !host_error_.ok();
  }

  int NextGroups(Groups& groups) {
    if (!host_error_.ok()) return 1;
    const absl::StatusOr<Groups> next = groups_->Next();
    if (next.ok()) groups = *next;
    return Remember(next.status());
  }

  int Write(std::string_view bytes) {
    if (!host_error_.ok()) return 1;
    Remember(bytes_->Write(bytes));
    return Remember(context_->progress.Tick());
  }

  const StepSpec& spec() const { return context_->spec; }

  void Count(std::string_view counter, int64_t amount) {
    auto& counters = context_->counters;
    auto found = counters.find(counter);
    if (found == counters.end()) found = counters.emplace(counter, 0).first;
    found->second += amount;
  }

  uint32_t round_number() const {
    return std::max(context_->task.round().number(), 1U);
  }

  // In a set-up task no counter is known yet, and a made-up 0 could make the
  // constructor fail. So it is stopped here, and counts as having passed.
  int Counted(std::string_view name, bool so_far, int64_t& value) {
    asked_too_early_ = IsSetUp(context_->task);
    const Round& round = context_->task.round();
    value =
        ValueIn(so_far ? round.counters_so_far() : round.last_counters(), name);
    return asked_too_early_;
  }

  void ReportProgress(MrBytes status) {
    if (status.data != nullptr) context_->progress.set_status(View(status));
    Remember(context_->progress.Tick());
  }

  void Fail(std::string_view message) { failure_ = message; }

  void Refuse(std::string_view message) {
    Remember(absl::InvalidArgumentError(std::string(message)));
  }

  const TaskContext& context() const { return *context_; }
  void NameFirstColumn(std::string_view name) { bytes_->NameFirstColumn(name); }
  RowHost& rows() { return *rows_; }

  template <typename Value>
  int Answer(const absl::StatusOr<Value>& answer, Value& out) {
    if (answer.ok()) out = *answer;
    return Remember(answer.status());
  }

  // As with counters, a set-up task cannot know them.
  int InputColumns(uint32_t input, const MrBytes*& names, size_t& count) {
    asked_too_early_ = IsSetUp(context_->task) &&
                       traits().column_need() == Traits::ALL_COLUMNS;
    std::span<const MrBytes> all;
    if (asked_too_early_ || Answer(rows_->ColumnNames(input), all) != 0)
      return 1;
    names = all.data();
    count = all.size();
    return 0;
  }

  absl::StatusOr<uint64_t> Save(std::string_view bytes) {
    if (!saved_.is_open()) {
      MR_ASSIGN_OR_RETURN(saved_, CreateSpillFile(context_->spill_dir));
    }
    MR_ASSIGN_OR_RETURN(const uint64_t offset, saved_.Size());
    MR_RETURN_IF_ERROR(saved_.Write(bytes));
    return offset;
  }

  int Load(uint64_t offset, char* buffer, size_t size) {
    size_t count = 0;
    if (Answer(saved_.ReadAt(offset, buffer, size), count) != 0) return 1;
    return Remember(count == size
                        ? absl::OkStatus()
                        : absl::DataLossError(saved_.name() + " is cut short"));
  }

 private:
  static constexpr uint64_t kEmitsPerTick = 16;

  absl::Status MapChunk(const Chunk& chunk) {
    in_map_ = true;
    const ChunkWords words(View(chunk.text));
    MR_RETURN_IF_ERROR(Check(plugin_.map(state_, &chunk), "Map"));
    const InputFormat& format = spec().input_format();
    if (format.encoding() == "raw" || format.records() == InputFormat::FIXED ||
        !words.WereMisread()) {
      return absl::OkStatus();
    }
    return absl::AbortedError(
        "the text is not UTF-8, so its words would be cut apart. If only a few "
        "bytes of the input are like that, let words end at them with "
        "--encoding raw; if all of it has another encoding, name that, as in "
        "--encoding windows-1252");
  }

  // Makes `pairs` keep the promises in the plugin's traits, or says why not.
  absl::Status Conform(std::span<const Pair>& pairs) {
    if (in_reduce_) return absl::OkStatus();
    if (plugin_.group_separator >= 0) {
      for (const Pair& pair : pairs) {
        if (KeyOf(pair).find(plugin_.group_separator) != std::string::npos) {
          continue;
        }
        return absl::AbortedError(fmt::format(
            "the key {} lacks the kGroupSeparator", Quoted(KeyOf(pair))));
      }
    }
    if (plugin_.builtin_combiner == MR_COMBINE_NONE ||
        plugin_.mixed_values != 0)
      return absl::OkStatus();
    if (AreAllNumbers(pairs)) return absl::OkStatus();

    numbers_.assign(pairs.begin(), pairs.end());
    for (Pair& pair : numbers_) {
      if (IsNumber(pair)) continue;
      const std::optional<int64_t> number = ParseInteger(ValueOf(pair));
      if (!number) {
        // Earlier plugins were promised integers.
        if (plugin_.abi_version >= 4 && sdk::Decimal::Parse(ValueOf(pair)))
          continue;
        return absl::AbortedError(fmt::format(
            "the value {} is not {}, as kCombiner needs", Quoted(ValueOf(pair)),
            plugin_.abi_version >= 4 ? "a number" : "an integer"));
      }
      pair.number = *number;
      pair.value_size = MR_NUMBER;
    }
    pairs = numbers_;
    return absl::OkStatus();
  }

  int Remember(const absl::Status& status) {
    host_error_.Update(status);
    return !host_error_.ok();
  }

  // Turns what a call into the plugin returned into a status.
  absl::Status Check(int result, std::string_view function) {
    const bool failed = std::exchange(rejected_pair_, false) || result != 0;
    if (!failed && host_error_.ok()) failed_key_.reset();
    if (!host_error_.ok() || !failed) return host_error_;
    failed_key_ = KeyInHand();
    return absl::AbortedError(fmt::format(
        "{} of {} failed: {}", function, identity_.name(),
        failure_.empty() ? "no reason given" : std::exchange(failure_, {})));
  }

  const MrPlugin plugin_;
  const ProgramIdentity identity_;
  TaskContext* context_ = nullptr;
  void* state_ = nullptr;
  bool begun_ = false;
  bool in_map_ = false;
  bool in_reduce_ = false;
  bool asked_too_early_ = false;

  PairSink* pairs_ = nullptr;
  GroupSource* groups_ = nullptr;
  ByteSink* bytes_ = nullptr;
  std::optional<RowHost> rows_;
  File saved_;
  std::vector<Pair> numbers_;
  uint64_t emits_ = 0;

  // These two hold even if the user's code swallows the exception.
  absl::Status host_error_;
  bool rejected_pair_ = false;
  std::string failure_;
  std::optional<std::string> failed_key_;
};

MrBytes HostSetting(MrBytes name) {
  MrBytes value = {};
  if (running == nullptr) return value;
  for (const auto& setting : running->spec().settings()) {
    if (setting.name() == View(name)) value = Bytes(setting.value());
  }
  return value;
}

MrBytes HostSideFilePath(MrBytes name) {
  if (running == nullptr) return {};
  for (const auto& file : running->spec().side_files()) {
    if (file.name() == View(name)) return Bytes(file.path());
  }
  return {};
}

}  // namespace

const MrHost* HostFunctions() {
  static constexpr MrHost kHost = {
      .scan_words =
          [](MrBytes text, uint32_t* offsets, size_t* used) {
            int respell = 0;
            return HostScanWords(text, offsets, used, &respell);
          },
      .scan_byte =
          [](MrBytes text, char byte, uint32_t* offsets, size_t* used) {
            return ScanBytes(View(text), byte, byte, offsets, used);
          },
      .find = [](MrBytes text,
                 MrBytes needle) { return FindText(View(text), View(needle)); },
      .emit = [](const Pair* pairs,
                 size_t count) { return running->Emit({pairs, count}); },
      .next_groups = [](Groups* out) { return running->NextGroups(*out); },
      .write = [](MrBytes bytes) { return running->Write(View(bytes)); },
      .setting = HostSetting,
      .side_file_path = HostSideFilePath,
      .count =
          [](MrBytes counter, int64_t amount) {
            if (running != nullptr) running->Count(View(counter), amount);
          },
      .progress = [](MrBytes status) { running->ReportProgress(status); },
      .fail = [](MrBytes message) { running->Fail(View(message)); },
      .current_key = &current_key,
      .scan_spelled_words = HostScanWords,
      .usual_spelling = HostUsualSpelling,
      .round_number = [] { return running->round_number(); },
      .counted =
          [](MrBytes counter, int so_far, int64_t* value) {
            return running->Counted(View(counter), so_far != 0, *value);
          },
      .counted_in_map =
          [](MrBytes counter) {
            return ValueIn(running->context().task.round().map_counters(),
                           View(counter));
          },
      .refuse = [](MrBytes message) { running->Refuse(View(message)); },
      .task_number = [] { return running->context().task.index(); },
      .record_ending = [] { return Bytes(running->context().record_ending); },
      .save =
          [](MrBytes bytes, uint64_t* offset) {
            return running->Answer(running->Save(View(bytes)), *offset);
          },
      .load = [](uint64_t offset, char* buffer,
                 size_t size) { return running->Load(offset, buffer, size); },
      .want_field =
          [](MrBytes name, uint32_t input, uint32_t* index) {
            return running->Answer(running->rows().WantField(View(name), input),
                                   *index);
          },
      .want_cells =
          [](uint32_t input, const MrColumn* columns, size_t count,
             uint32_t* index) {
            return running->Answer(
                running->rows().WantCells(input, columns, count), *index);
          },
      .input_columns =
          [](uint32_t input, const MrBytes** names, size_t* count) {
            return running->InputColumns(input, *names, *count);
          },
      .find_column =
          [](uint32_t input, MrBytes name) {
            return running->rows().FindColumn(input, View(name));
          },
      .row_format = [] { return AbiRowFormat(running->spec().rows()); },
      .name_first_column =
          [](MrBytes name) { running->NameFirstColumn(View(name)); },
  };
  return &kHost;
}

std::unique_ptr<Program> HostPlugin(const MrPlugin& plugin,
                                    ProgramIdentity identity) {
  return std::make_unique<PluginProgram>(plugin, std::move(identity));
}

}  // namespace millrace
