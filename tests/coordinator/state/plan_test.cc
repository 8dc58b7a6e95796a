#include "coordinator/state/plan.h"

#include <gtest/gtest.h>

namespace millrace {
namespace {

// One split for each file. Files that need no cutting need not exist.
Plan PlanForFiles(int files, bool has_reduce) {
  constexpr uint64_t kFileBytes = 64 << 20;
  ProgramIdentity program;
  program.mutable_traits()->set_has_reduce(has_reduce);
  program.mutable_traits()->set_total_order(has_reduce);
  JobRequest request;
  request.set_split_bytes(kFileBytes);
  for (int i = 0; i < files; ++i) request.add_files()->set_length(kFileBytes);
  return *MakePlan(request, program);
}

TEST(PlanTest, ReducersGrowWithTheInput) {
  EXPECT_EQ(PlanForFiles(2, true).reducers(), 10);
  EXPECT_EQ(PlanForFiles(50, true).reducers(), 56);
  EXPECT_EQ(PlanForFiles(2000, true).reducers(), 1000);
  EXPECT_EQ(PlanForFiles(50, false).reducers(), 0);
}

TEST(PlanTest, SamplesAreSpreadOverAllSplits) {
  const Plan small = PlanForFiles(2, true);
  EXPECT_EQ(small.sampled_splits_size(), 2);
  EXPECT_EQ(small.sample_keys(), 5000);

  const Plan large = PlanForFiles(16'000, true);
  ASSERT_EQ(large.sampled_splits_size(), 8000);
  EXPECT_EQ(large.sampled_splits(0), 1);
  EXPECT_EQ(large.sampled_splits(7999), 15'999);
  EXPECT_EQ(large.sample_keys(), 13);
}

}  // namespace
}  // namespace millrace
