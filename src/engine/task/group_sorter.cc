#include "engine/task/group_sorter.h"

#include "engine/collect/collector.h"
#include "engine/sort/external_sorter.h"
#include "engine/sort/grouper.h"
#include "program/builtin_reducer.h"

namespace millrace {
namespace {

class SpillingGroupSorter : public GroupSorter {
 public:
  SpillingGroupSorter(Program& program, const TaskContext& context,
                      Memory memory, const std::string& spill_dir, Input input)
      : collects_(input == Input::kFromMap ||
                  IsBuiltIn(program.traits().combiner()) ||
                  program.traits().combiner() == Traits::MERGE),
        table_memory_(Carve(memory, collects_ ? memory.size() / 2 : 0)),
        sorter_(context, memory, spill_dir),
        grouper_(sorter_, PrefixRule(program.traits().key_prefix()),
                 context.progress) {
    if (!collects_) return;
    collector_ = Collector::Create({.program = program,
                                    .memory = table_memory_,
                                    .takes_lists = input == Input::kMapOutput},
                                   sorter_);
  }

  absl::Status Add(std::span<const Pair> pairs) override {
    return collects_ ? collector_->Add(pairs) : sorter_.Add(pairs);
  }

  absl::StatusOr<Groups> Next() override {
    if (std::exchange(collects_, false)) {
      MR_RETURN_IF_ERROR(collector_->Finish());
    }
    return grouper_.Next();
  }

  uint64_t pairs_read() const override { return grouper_.pairs_read(); }
  uint64_t bytes_spilled() const override { return sorter_.bytes_spilled(); }

 private:
  bool collects_;
  const Memory table_memory_;
  ExternalSorter sorter_;
  Grouper grouper_;
  std::unique_ptr<Collector> collector_;
};

}  // namespace

std::unique_ptr<GroupSorter> GroupSorter::Create(Program& program,
                                                 const TaskContext& context,
                                                 Memory memory,
                                                 const std::string& spill_dir,
                                                 Input input) {
  return std::make_unique<SpillingGroupSorter>(program, context, memory,
                                               spill_dir, input);
}

}  // namespace millrace
