// What the property test cannot reach: faults, damage, balance and limits.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <thread>

#include "base/atomic_file.h"
#include "engine/local_job.h"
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
    EXPECT_TRUE(RunFirst(PHASE_REDUCE).has_success());
    return ReadFile(job_->OutputOf(PHASE_REDUCE, 0)).value_or("?");
  }

  TempDir dir_;
  std::optional<LocalJob> job_;
};

TEST_F(EngineTest, NarrowingFindsTheRecord) {
  LocalJob& job = Start(ShapePlugin("Faulty"), "a\nb\nbad\nc\n");
  Task task = job.MakeTask(PHASE_MAP, 0);
  const Failure wide = job.Run(task).failure();
  EXPECT_EQ(wide.kind(), Failure::FAULT);
  EXPECT_FALSE(wide.has_record());
  EXPECT_THAT(
      wide.message(),
      HasSubstr("in.txt:1 or a record soon after it: Map of shape_Faulty"));
  EXPECT_FALSE(std::filesystem::exists(job.OutputOf(PHASE_MAP, 0)));

  task.set_narrow(true);
  const Failure narrow = job.Run(task).failure();
  EXPECT_EQ(narrow.record().ordinal(), 2);
  EXPECT_THAT(narrow.message(), HasSubstr("in.txt:3: "));
  EXPECT_THAT(narrow.message(), HasSubstr("no good"));
}

TEST_F(EngineTest, SkippedRecordsLeaveNoPairsAndNoCounts) {
  LocalJob& job = Start(ShapePlugin("Faulty"), "bad\na\nbad\na\nbad\n");
  Task task = job.MakeTask(PHASE_MAP, 0);
  task.add_skip()->set_ordinal(0);
  task.set_skip_allowance(1);
  const Failure too_many = job.Run(task).failure();
  EXPECT_EQ(too_many.kind(), Failure::BAD_INPUT);
  EXPECT_THAT(too_many.message(),
              testing::ContainsRegex("in.txt:5: .*task 2 bad"));

  task.set_skip_allowance(2);
  const Success success = job.Run(task).success();
  ASSERT_EQ(success.skipped_size(), 2);
  EXPECT_THAT(success.skipped(1).message(), HasSubstr("in.txt:5: "));
  EXPECT_EQ(success.counters(0).value(), 2);
  EXPECT_EQ(success.stats().records_in(), 2);
  EXPECT_EQ(ReduceAll(), "a 2\nmaps 1\nend\n");
}

TEST_F(EngineTest, FaultInReduceNamesTheKey) {
  Start(ShapePlugin("Faulty"), "a\npoison\n");
  ASSERT_TRUE(RunFirst(PHASE_MAP).has_success());
  const Failure failure = RunFirst(PHASE_REDUCE).failure();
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
  const Failure failure = job.Run(job.MakeTask(PHASE_MAP, 0)).failure();
  EXPECT_THAT(failure.message(), HasSubstr("Partition gave 1 for the key"));
  EXPECT_FALSE(failure.has_record());
}

TEST_F(EngineTest, OwnPartitionerPlacesKeys) {
  EXPECT_THAT(
      Start(ShapePlugin("Partitioned"), "a\tx\nbb\ty\n", {.reducers = 3})
          .RunAll(),
      ElementsAre("", "a|x|a\n", "bb|y|bb\n"));
}

TEST_F(EngineTest, KeyWithoutItsGroupSeparatorIsRefused) {
  Start(ShapePlugin("Sessions"), "plain\n");
  EXPECT_THAT(RunFirst(PHASE_MAP).failure().message(),
              HasSubstr("lacks the kGroupSeparator"));
}

TEST_F(EngineTest, CancelledTaskStops) {
  Start(AppPlugin("wc"), "a\n").progress.Cancel();
  EXPECT_EQ(RunFirst(PHASE_MAP).failure().kind(), Failure::CANCELLED);
}

TEST_F(EngineTest, MovingToTheNextLineIsProgress) {
  LocalJob& job = Start(ShapePlugin("Waiting"), "wait\nwait\n");
  Setting& setting = *job.spec.add_settings();
  setting.set_name("gate");
  setting.set_value(dir_.Path("gate"));
  const std::jthread map([&] { RunFirst(PHASE_MAP); });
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

TEST_F(EngineTest, OnlyTheWholeSumCanOverflow) {
  const std::string most = fmt::format("k\t{}\n", INT64_MAX);
  const std::string least = fmt::format("k\t{}\n", -INT64_MAX);
  const std::string input = most + most + most + least + least;
  for (const uint64_t split_bytes : {10, 50, 1000}) {
    EXPECT_THAT(
        Start(AppPlugin("sum"), input, {.split_bytes = split_bytes}).RunAll(),
        ElementsAre(most));
  }
  Start(AppPlugin("sum"), most + "k\t1\n");
  ASSERT_TRUE(RunFirst(PHASE_MAP).has_success());
  EXPECT_THAT(RunFirst(PHASE_REDUCE).failure().message(),
              HasSubstr("key \"k\": Reduce of sum failed: the sum overflows"));
}

TEST_F(EngineTest, NoDamageToMapOutputGoesUnnoticed) {
  for (const bool compress : {false, true}) {
    LocalJob& job = Start(AppPlugin("wc"), "aaaaaaaaaaaaaaaaaaaaaaaaaaaa b c\n",
                          {.compress_scratch = compress});
    ASSERT_TRUE(RunFirst(PHASE_MAP).has_success());
    const std::string path = job.OutputOf(PHASE_MAP, 0);
    const std::string intact = ReadFile(path).value();
    for (size_t at = 0; at < intact.size(); ++at) {
      std::string flipped = intact;
      flipped[at] ^= 1 << at % 8;
      for (const std::string& damaged : {flipped, intact.substr(0, at)}) {
        std::filesystem::remove(path);
        ASSERT_OK(WriteFileAtomically(path, damaged, Durability::kUnsynced));
        ASSERT_EQ(RunFirst(PHASE_REDUCE).failure().kind(),
                  Failure::LOST_MAP_OUTPUT)
            << at;
      }
    }
    std::filesystem::remove(path);
    EXPECT_EQ(RunFirst(PHASE_REDUCE).failure().kind(),
              Failure::LOST_MAP_OUTPUT);
  }
}

TEST_F(EngineTest, DigestDependsOnTheOutputAlone) {
  const auto digest_of = [&](std::string_view text) {
    Start(AppPlugin("wc"), text);
    return RunFirst(PHASE_MAP).success().digest();
  };
  const uint64_t first = digest_of("a b a\n");
  EXPECT_EQ(RunFirst(PHASE_MAP).success().digest(), first);
  EXPECT_NE(digest_of("a b b\n"), first);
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
    return RunFirst(PHASE_MAP).success().stats().bytes_out() / double{kLines};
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
