#include "program/python/python_program.h"

#include <array>
#include <functional>
#include <string>
#include <utility>

#include "base/status.h"
#include "program/python/interpreter.h"
#include "program/python/python_input.h"
#include "program/python/row_writer.h"

namespace millrace {
namespace {

using wire::Signal;

// Null until it is needed, and after it has failed.
std::unique_ptr<Interpreter>& SharedInterpreter() {
  static auto* const interpreter = new std::unique_ptr<Interpreter>;
  return *interpreter;
}

ProgramIdentity IdentityOf(const PythonStep& step) {
  ProgramIdentity identity;
  identity.set_name("Python");
  identity.set_content_hash(step.fingerprint());
  identity.mutable_traits()->set_maps_whole_chunks(true);
  return identity;
}

void DescribeStep(const PythonStep& step, Traits& traits) {
  static_assert(int{PythonStep::SUM} == Traits::SUM &&
                int{PythonStep::MIN} == Traits::MIN &&
                int{PythonStep::MAX} == Traits::MAX);
  traits.set_takes_pairs(!step.reads().empty());
  traits.set_takes_rows(step.records() == PythonStep::ROWS);
  traits.set_has_reduce(step.shuffle() != PythonStep::NO_SHUFFLE);
  traits.set_total_order(step.shuffle() == PythonStep::SORT);
  if (traits.has_reduce() && step.shuffle() <= PythonStep::MAX) {
    traits.set_combiner(static_cast<Traits::Combiner>(step.shuffle()));
    traits.set_folds_first_numbers(true);
  }
  traits.set_gives_pairs(step.output() == PythonStep::PAIRS ||
                         step.writes_in_two_parts());
  traits.set_finds_columns(step.output() == PythonStep::TEXT);
}

absl::Status PassPairsOn(ChunkSource& input, PairSink& out) {
  for (;;) {
    MR_ASSIGN_OR_RETURN(const Chunk* chunk, input.Next());
    if (chunk == nullptr) return absl::OkStatus();
    MR_RETURN_IF_ERROR(out.Add({chunk->pairs, chunk->pair_count}));
  }
}

class PythonProgram final : public Program {
 public:
  explicit PythonProgram(const PythonStep& step) : identity_(IdentityOf(step)) {
    DescribeStep(step, *identity_.mutable_traits());
  }

  const ProgramIdentity& identity() const override { return identity_; }

  // Otherwise, in a small job, one worker's would start after another's.
  void WarmUp(const StepSpec& spec) override {
    if (SharedInterpreter() != nullptr) return;
    if (auto started = Interpreter::Start(spec); started.ok())
      SharedInterpreter() = *std::move(started);
  }

  absl::Status BeginTask(TaskContext& context) override {
    context_ = &context;
    context.wanted = FieldsWantedBy(step());
    records_ = nullptr;
    blames_chunk_ = false;
    fault_place_.reset();
    columns_.reset();
    return absl::OkStatus();
  }

  void EndTask() override { context_ = nullptr; }

  absl::Status Map(ChunkSource& input, PairSink& out) override {
    if (step().passes_pairs_on()) return PassPairsOn(input, out);
    if (!traits().has_reduce()) FindColumnsIfRows();
    return Converse(RecordsOf(input), PairsFor(out));
  }
  absl::Status MapToOutput(ChunkSource& input, ByteSink& out) override {
    return Converse(RecordsOf(input), BytesFor(out));
  }
  absl::Status Reduce(GroupSource& input, ByteSink& out) override {
    return Converse(GroupsOf(input), BytesFor(out));
  }
  absl::Status ReduceToPairs(GroupSource& input, PairSink& out) override {
    FindColumnsIfRows();
    return Converse(GroupsOf(input), PairsFor(out));
  }

  bool MapsInStep() const override { return blames_chunk_; }
  std::optional<std::string_view> CurrentKey() const override {
    return fault_place_;
  }

 private:
  // Adds the next input, or nothing at its end.
  using Source = std::function<absl::Status(wire::Buffer&)>;
  using Sink = std::function<absl::Status(wire::CellReader)>;

  const PythonStep& step() const { return context_->spec.program().python(); }

  void FindColumnsIfRows() {
    if (step().writes_in_two_parts()) columns_.emplace(*context_);
  }

  Source RecordsOf(ChunkSource& input) {
    return [this, &input](wire::Buffer& out) {
      records_ = nullptr;
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, input.Next());
      if (chunk == nullptr) return absl::OkStatus();
      records_ = &input;
      return AddChunk(*chunk, step(), out);
    };
  }

  Source GroupsOf(GroupSource& input) const {
    return [this, &input](wire::Buffer& out) {
      return AddGroups(input, step().shuffle() != PythonStep::SORT, out);
    };
  }

  Sink PairsFor(PairSink& out) {
    return [this, &out](wire::CellReader cells) {
      std::array<Pair, 256> pairs;
      while (!cells.ended()) {
        size_t count = 0;
        for (; count < pairs.size() && !cells.ended(); ++count) {
          const std::string_view key = cells.Next().bytes;
          const wire::Cell value = cells.Next();
          Pair& pair = pairs[count];
          pair.key = key.data();
          pair.key_size = key.size();
          if (value.kind == wire::kNumber) {
            pair.number = value.number();
            pair.value_size = MR_NUMBER;
          } else {
            pair.value = value.bytes.data();
            pair.value_size = value.bytes.size();
          }
        }
        if (columns_) columns_->Add({pairs.data(), count});
        MR_RETURN_IF_ERROR(out.Add({pairs.data(), count}));
      }
      return absl::OkStatus();
    };
  }

  // A key among the cells says that the text is rows.
  Sink BytesFor(ByteSink& out) {
    return [this, &out](wire::CellReader cells) {
      while (!cells.ended()) {
        if (const wire::Cell cell = cells.Next(); cell.kind == wire::kKey) {
          context_->columns.emplace();
        } else {
          MR_RETURN_IF_ERROR(out.Write(cell.bytes));
        }
      }
      return absl::OkStatus();
    };
  }

  void DescribeTask(wire::Buffer& out) const {
    const Task& task = context_->task;
    const RowFormat& rows = context_->spec.rows();
    out.Truncate();
    for (const std::string& text :
         {step().code(), context_->spill_dir, std::to_string(step().index()),
          std::to_string(task.round().number()),
          std::string(task.has_partition() ? "reduce" : "map"),
          std::to_string(task.index()),
          std::to_string(task.records().faults_to_pass()),
          std::to_string(AbiRowFormat(rows)),
          std::string(rows.is_asked_for() ? "asked" : "default"),
          std::string(step().writes_in_two_parts() ? "pairs" : "text")}) {
      out.AddCell(wire::kText, text);
    }
  }

  absl::Status Converse(const Source& source, const Sink& sink) {
    std::unique_ptr<Interpreter>& python = SharedInterpreter();
    if (python == nullptr || !python->IsAlive()) {
      MR_ASSIGN_OR_RETURN(python, Interpreter::Start(context_->spec));
    }
    DescribeTask(python->input());
    for (Signal::Kind next = Signal::kTask;;) {
      const auto answer = python->Ask(next, context_->progress);
      if (!answer.ok()) {
        Blame(python->record());
        python.reset();
        return answer.status();
      }
      if (answer->kind == Signal::kDone) {
        AddCounters(wire::CellReader(answer->cells));
        return absl::OkStatus();
      }
      const absl::StatusOr<Signal::Kind> reply =
          Reply(*python, *answer, source, sink);
      if (!reply.ok()) {
        if (!python->DropTask().ok()) python.reset();
        return reply.status();
      }
      next = *reply;
    }
  }

  absl::StatusOr<Signal::Kind> Reply(Interpreter& python,
                                     const Interpreter::Answer& answer,
                                     const Source& source, const Sink& sink) {
    const wire::CellReader cells(answer.cells);
    if (answer.kind == Signal::kFault || answer.kind == Signal::kRefusal) {
      MR_RETURN_IF_ERROR(TakeFault(answer.kind, cells, python.record()));
      return Signal::kCarryOn;
    }
    MR_RETURN_IF_ERROR(sink(cells));
    if (answer.kind == Signal::kFull) return Signal::kCarryOn;
    python.input().Truncate();
    MR_RETURN_IF_ERROR(source(python.input()));
    return python.input().size() > 0 ? Signal::kInput : Signal::kNoMoreInput;
  }

  // OK if the task may go on with the next record.
  absl::Status TakeFault(Signal::Kind kind, wire::CellReader cells,
                         uint64_t record) {
    const std::string message(cells.Next().bytes);
    const bool has_record = Blame(record);
    if (records_ == nullptr) fault_place_.emplace(cells.Next().bytes);
    absl::Status fault = kind == Signal::kFault
                             ? absl::AbortedError(message)
                             : absl::InvalidArgumentError(message);
    if (!has_record || kind != Signal::kFault) return fault;
    MR_RETURN_IF_ERROR(records_->OnFault(fault));
    blames_chunk_ = false;
    return absl::OkStatus();
  }

  // Returns whether one record is to blame.
  bool Blame(uint64_t record) {
    blames_chunk_ = records_ != nullptr;
    if (!blames_chunk_ || record == wire::Position::kNoRecord) return false;
    records_->Blame(record);
    return true;
  }

  void AddCounters(wire::CellReader cells) {
    while (!cells.ended()) {
      const std::string name(cells.Next().bytes);
      context_->counters[name] += cells.Next().number();
    }
  }

  ProgramIdentity identity_;
  TaskContext* context_ = nullptr;
  ChunkSource* records_ = nullptr;  // While the interpreter has a chunk of it.
  bool blames_chunk_ = false;
  std::optional<std::string> fault_place_;
  std::optional<ColumnFinder> columns_;
};

}  // namespace

Programs MakePythonProgram(const PythonStep& step) {
  Programs parts;
  parts.push_back(std::make_unique<PythonProgram>(step));
  if (!step.writes_in_two_parts()) return parts;
  ProgramIdentity writer = IdentityOf(step);
  writer.mutable_traits()->set_takes_pairs(true);
  writer.mutable_traits()->add_reads(0);
  parts.push_back(MakeRowWriter(std::move(writer)));
  return parts;
}

}  // namespace millrace
