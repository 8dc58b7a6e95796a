// What the property test cannot reach: faults, damage, balance and limits.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <thread>

#include "engine/local_job.h"
#include "store/atomic_file.h"
#include "support/process.h"

namespace millrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string NumberedLines(int count,
                          const std::function<std::string(int)>& line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += line(i) + "\n";
  return text;
}

class EngineTest : public testing::Test {
 protected:
  LocalJob& Start(const std::string& plugin, std::string_view input,
                  const LocalJob::Options& options = {}) {
    return job_.emplace(plugin, std::vector{dir_.Write("in.txt", input)},
                        options);
  }

  TaskOutcome RunFirst(Phase phase) {
    return job_->Run(job_->MakeTask(phase, 0));
  }

  std::string ReduceAll() {
    EXPECT_TRUE(RunFirst(kReduce).has_success());
    return ReadFile(job_->OutputOf(kReduce, 0)).value_or("?");
  }

  TempDir dir_;
  std::optional<LocalJob> job_;
};

TEST_F(EngineTest, NarrowingFindsTheRecord) {
  LocalJob& job = Start(ShapePlugin("Faulty"), "a\nb\nbad\nc\n");
  Task task = job.MakeTask(kMap, 0);
  const Failure wide = job.Run(task).failure();
  EXPECT_EQ(wide.kind(), Failure::FAULT);
  EXPECT_TRUE(wide.records().empty());
  EXPECT_THAT(
      wide.message(),
      HasSubstr("in.txt:1 or a record soon after it: Map of shape_Faulty"));
  EXPECT_FALSE(std::filesystem::exists(job.OutputOf(kMap, 0)));

  task.mutable_records()->set_narrow(true);
  const Failure narrow = job.Run(task).failure();
  EXPECT_EQ(narrow.records(0).record().ordinal(), 2);
  EXPECT_THAT(narrow.message(), HasSubstr("in.txt:3: "));
  EXPECT_THAT(narrow.message(), HasSubstr("no good"));
}

TEST_F(EngineTest, SkippedRecordsLeaveNoPairsAndNoCounts) {
  LocalJob& job = Start(ShapePlugin("Faulty"), "bad\na\nbad\na\nbad\n");
  Task task = job.MakeTask(kMap, 0);
  Task::Records& records = *task.mutable_records();
  records.set_narrow(true);
  records.add_skip()->set_ordinal(0);
  // It names the same records, whether it stops at the last or goes on from it.
  Failure failure;
  for (const int faults_to_pass : {1, 2}) {
    records.set_faults_to_pass(faults_to_pass);
    failure = job.Run(task).failure();
    ASSERT_EQ(failure.records_size(), 2);
    EXPECT_THAT(failure.records(0).message(), HasSubstr("in.txt:3: "));
    EXPECT_THAT(failure.records(1).message(), HasSubstr("in.txt:5: "));
  }

  for (const BadRecord& bad : failure.records())
    *records.add_skip() = bad.record();
  const Success success = job.Run(task).success();
  EXPECT_EQ(success.counters(0).value(), 2);
  EXPECT_EQ(success.stats().records_in(), 2);
  EXPECT_EQ(ReduceAll(), "a 2\nmaps 1\nend\n");
}

TEST_F(EngineTest, FaultInReduceNamesTheKey) {
  Start(ShapePlugin("Faulty"), "a\npoison\n");
  ASSERT_TRUE(RunFirst(kMap).has_success());
  const Failure failure = RunFirst(kReduce).failure();
  EXPECT_EQ(failure.key(), "poison");
  EXPECT_THAT(failure.message(), HasSubstr("key \"poison\": Reduce of"));
}

TEST_F(EngineTest, SettingsReachSetUp) {
  LocalJob& job = Start(ShapePlugin("Faulty"), "");
  Setting& setting = *job.spec.add_settings();
  setting.set_name("last");
  setting.set_value("omega");
  EXPECT_THAT(job.RunAll(), ElementsAre("omega 1\nend\n"));
}

TEST_F(EngineTest, BadPartitionIsNoRecordsFault) {
  LocalJob& job = Start(ShapePlugin("Partitioned"), "astray\t1\n");
  const Failure failure = job.Run(job.MakeTask(kMap, 0)).failure();
  EXPECT_THAT(failure.message(), HasSubstr("Partition gave 1 for the key"));
  EXPECT_TRUE(failure.records().empty());
}

TEST_F(EngineTest, OwnPartitionerPlacesKeys) {
  EXPECT_THAT(
      Start(ShapePlugin("Partitioned"), "a\tx\nbb\ty\n", {.reducers = 3})
          .RunAll(),
      ElementsAre("", "a|x|a\n", "bb|y|bb\n"));
}

TEST_F(EngineTest, KeyWithoutItsGroupSeparatorIsRefused) {
  Start(ShapePlugin("Sessions"), "plain\n");
  EXPECT_THAT(RunFirst(kMap).failure().message(),
              HasSubstr("lacks the kGroupSeparator"));
}

TEST_F(EngineTest, CancelledTaskStops) {
  Start(AppPlugin("wc"), "a\n").progress.Cancel();
  EXPECT_EQ(RunFirst(kMap).failure().kind(), Failure::CANCELLED);
}

TEST_F(EngineTest, MovingToTheNextLineIsProgress) {
  LocalJob& job = Start(ShapePlugin("Waiting"), "wait\nwait\n");
  Setting& setting = *job.spec.add_settings();
  setting.set_name("gate");
  setting.set_value(dir_.Path("gate"));
  const std::jthread map([&] { RunFirst(kMap); });
  std::vector<uint64_t> ticks;
  for (const std::string gate : {"gate1", "gate2"}) {
    EXPECT_TRUE(WaitUntil(
        [&] { return std::filesystem::exists(dir_.Path(gate + ".reached")); }));
    ticks.push_back(job.progress.ticks());
    EXPECT_EQ(job.progress.ticks(), ticks.back());
    dir_.Write(gate, "");
  }
  EXPECT_GT(ticks[1], ticks[0]);
}

TEST_F(EngineTest, CompressedSpillsAreMergedByTheirExpandedSize) {
  constexpr size_t kLine = 600'000;  // Two are more than a merge may hold.
  const std::string input =
      NumberedLines(8, [](int i) { return std::string(kLine, 'z' - i); });
  const auto spilled_by = [&](std::string_view text) {
    LocalJob& job =
        Start(AppPlugin("sort"), text,
              {.memory = Workspace::kSmallest, .compress_scratch = true});
    job.RunAll();
    return job.bytes_spilled;
  };
  // Eight runs take two more passes than two do.
  EXPECT_GT(spilled_by(input),
            2.9 * 4 * spilled_by(input.substr(0, 2 * (kLine + 1))));
}

TEST_F(EngineTest, SumsGoOnPast64Bits) {
  const std::string most = fmt::format("k\t{}\n", INT64_MAX);
  const std::string least = fmt::format("k\t{}\n", -INT64_MAX);
  const std::string input = most + most + most + least + least;
  for (const uint64_t split_bytes : {10, 50, 1000}) {
    EXPECT_THAT(
        Start(AppPlugin("sum"), input, {.split_bytes = split_bytes}).RunAll(),
        ElementsAre(most));
  }
  EXPECT_THAT(Start(AppPlugin("sum"), most + "k\t1\n").RunAll(),
              ElementsAre("k\t9223372036854775808\n"));
}

TEST_F(EngineTest, NoDamageToMapOutputGoesUnnoticed) {
  for (const bool compress : {false, true}) {
    LocalJob& job = Start(AppPlugin("wc"), "aaaaaaaaaaaaaaaaaaaaaaaaaaaa b c\n",
                          {.compress_scratch = compress});
    ASSERT_TRUE(RunFirst(kMap).has_success());
    const std::string path = job.OutputOf(kMap, 0);
    const std::string intact = ReadFile(path).value();
    for (size_t at = 0; at < intact.size(); ++at) {
      std::string flipped = intact;
      flipped[at] ^= 1 << at % 8;
      for (const std::string& damaged : {flipped, intact.substr(0, at)}) {
        std::filesystem::remove(path);
        ASSERT_OK(WriteFileAtomically(path, damaged, Durability::kUnsynced));
        ASSERT_EQ(RunFirst(kReduce).failure().kind(), Failure::LOST_INPUT)
            << at;
      }
    }
    std::filesystem::remove(path);
    EXPECT_EQ(RunFirst(kReduce).failure().kind(), Failure::LOST_INPUT);
  }
}

// With other memory the pairs are packed otherwise, so a map that such a worker
// remakes costs its reduces too.
TEST_F(EngineTest, DigestFollowsTheStoredOutput) {
  const std::string text = NumberedLines(
      50'000, [](int i) { return fmt::format("key{}\t1", i % 9000); });
  const auto digest_of = [&](std::string_view input, uint64_t memory) {
    Start(AppPlugin("sum"), input, {.memory = memory});
    return RunFirst(kMap).success().digest();
  };
  const uint64_t first = digest_of(text, 8 << 20);
  EXPECT_EQ(RunFirst(kMap).success().digest(), first);
  EXPECT_EQ(digest_of(text, 8 << 20), first);
  EXPECT_NE(digest_of(text + "key1\t1\n", 8 << 20), first);
  EXPECT_NE(digest_of(text, Workspace::kSmallest), first);
}

TEST_F(EngineTest, MergesInSeveralPassesKeepValuesInOrder) {
  constexpr int kValues = 12'000;
  const auto value = [](int i) { return fmt::format("v{:0999}", i); };
  const std::string input =
      NumberedLines(kValues, [&](int i) { return "hot\t" + value(i); });
  std::string expected = "hot";
  for (int i = 0; i < kValues; ++i) expected += "|" + value(i);
  LocalJob& job =
      Start(ShapePlugin("Listing"), input, {.memory = Workspace::kSmallest});
  EXPECT_TRUE(job.RunAll() == std::vector{expected + "|hot\n"});
  EXPECT_GT(job.bytes_spilled, 2 * kValues * 1000);
}

TEST_F(EngineTest, CombinesOnlyWhereKeysRepeat) {
  constexpr int kLines = 200'000;
  const auto bytes_per_line = [&](int keys) {
    Start(AppPlugin("sum"), NumberedLines(kLines, [&](int i) {
            return fmt::format("{:07}\t1", std::hash<double>()(i) % keys);
          }));
    return RunFirst(kMap).success().stats().bytes_out() / double{kLines};
  };
  EXPECT_LT(bytes_per_line(20'000), 1);
  EXPECT_GT(bytes_per_line(200'000), 8);  // Combining would make it under 6.
}

TEST_F(EngineTest, TotalOrderIsBalancedOnSortedAndSkewedInput) {
  constexpr int kLines = 60'000;
  for (const bool skewed : {false, true}) {
    const std::string input = NumberedLines(kLines, [&](int i) {
      return fmt::format("a/long/shared/start/{:06}",
                         skewed && i % 2 == 0 ? kLines / 3 : i);
    });
    std::vector<size_t> lines;
    for (const std::string& part :
         Start(AppPlugin("sort"), input,
               {.split_bytes = 400'000, .reducers = 8})
             .RunAll()) {
      lines.push_back(std::ranges::count(part, '\n'));
    }
    std::ranges::sort(lines);
    if (skewed) lines.pop_back();  // Equal lines cannot be divided.
    EXPECT_LT(lines.back(), 1.5 * (skewed ? kLines / 2 / 7 : kLines / 8))
        << testing::PrintToString(lines);
  }
}

}  // namespace
}  // namespace millrace
