// The stages that a step comes to.

#include "coordinator/schedule/passes.h"

#include <gtest/gtest.h>

#include "coordinator/schedule/plans.h"

namespace millrace {
namespace {

Pass SortOf(int files) {
  Plan plan = PlanOf(std::vector<uint64_t>(files, 64 << 20), 1, true);
  plan.mutable_steps(0)->clear_reducers();
  Pass pass;
  EXPECT_TRUE(PlanStages(plan, {}, pass).ok());
  return pass;
}

TEST(PassesTest, ReducersGrowWithTheInput) {
  EXPECT_EQ(SortOf(2).stages(1).sink().partitions().count(), 10);
  EXPECT_EQ(SortOf(50).stages(1).sink().partitions().count(), 56);
  EXPECT_EQ(SortOf(2000).stages(1).sink().partitions().count(), 1000);
}

TEST(PassesTest, SamplesAreSpreadOverAllSplits) {
  const Stage small = SortOf(2).stages(0);
  EXPECT_EQ(small.splits().sampled_size(), 2);
  EXPECT_EQ(small.sink().sample().keys(), 5000);

  const Stage large = SortOf(16'000).stages(0);
  ASSERT_EQ(large.splits().sampled_size(), 8000);
  EXPECT_EQ(large.splits().sampled(0), 1);
  EXPECT_EQ(large.splits().sampled(7999), 15'999);
  EXPECT_EQ(large.sink().sample().keys(), 13);
}

TEST(PassesTest, OneLargeFileFeedsManyTasksUnlessItsRecordsSpanLines) {
  Plan plan = PlanOf({1}, 1);
  AddStep(plan, 0).set_wanted_splits(8);
  HandedFile file;
  file.set_can_cut(true);
  for (uint64_t part = 1; part <= 80; ++part) {
    file.add_byte_ends(part << 20);
    file.add_record_ends(part * 100);
  }
  const auto splits = [&] {
    Pass pass;
    pass.set_step(1);
    pass.set_first_stage(3);
    EXPECT_TRUE(PlanStages(plan, {{2, {file}}}, pass).ok());
    return pass.stages(0).splits().handed();
  };
  ASSERT_EQ(splits().size(), 8);
  EXPECT_EQ(splits()[3].pieces(0).handed().first_part(), 30);
  EXPECT_EQ(splits()[3].pieces(0).handed().records_before(), 3000);
  plan.mutable_steps(1)
      ->mutable_spec()
      ->mutable_input_format()
      ->set_lines_per_record(4);
  EXPECT_EQ(splits().size(), 1);
}

}  // namespace
}  // namespace millrace
