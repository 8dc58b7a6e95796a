// What the coordinator keeps on disk: the journal, the state writer's files,
// and job commit, each cut short at every point.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <map>

#include "coordinator/schedule/plans.h"
#include "coordinator/state/changes.h"
#include "coordinator/state/commit.h"
#include "coordinator/state/state_writer.h"
#include "store/folders.h"
#include "store/places.h"
#include "support/files.h"

namespace millrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

enum StageNumber { kMap, kReduce };

JobRequest OneStepRequest() {
  JobRequest request;
  request.add_steps();
  return request;
}

TaskDone DoneBy(uint64_t serial, StageNumber stage, uint32_t index) {
  TaskDone done;
  done.set_stage(stage);
  if (stage == kMap) done.mutable_sink()->mutable_partitions();
  if (stage == kReduce) done.mutable_sink()->mutable_result();
  done.set_index(index);
  *done.mutable_attempt() = AttemptOf(1, serial);
  return done;
}

class JournalTest : public testing::Test {
 protected:
  void SetUp() override {
    JournalWriter writer = *JournalWriter::Open(path_, {});
    const auto add = [&](const auto& entry) {
      writer.Add(entry);
      ASSERT_OK(writer.Flush());
      ends_.push_back(dir_.Read("journal").size());
    };
    add(OneStepRequest());
    add(PlanOf({5, 5, 5}, 2));
    add(Pass());
    add(Bounds());
    for (uint32_t i = 0; i < 3; ++i) add(DoneBy(i, kMap, i));
    bytes_ = dir_.Read("journal");
  }

  static size_t Entries(const JobHistory& history) {
    return history.request.has_value() + (history.plan != nullptr) +
           history.entries.size();
  }
  size_t EntriesBefore(size_t offset) const {
    return std::ranges::upper_bound(ends_, offset) - ends_.begin();
  }

  TempDir dir_;
  const std::string path_ = dir_.Path("journal");
  std::vector<size_t> ends_;
  std::string bytes_;
};

TEST_F(JournalTest, CutAtAnyByteItKeepsWholeEntriesAndCanBeContinued) {
  for (size_t size = 0; size <= bytes_.size(); ++size) {
    std::filesystem::remove(path_);
    dir_.Write("journal", bytes_.substr(0, size));
    const JobHistory history = *ReadJournal(path_);
    ASSERT_EQ(Entries(history), EntriesBefore(size)) << size;

    JournalWriter writer = *JournalWriter::Open(path_, history);
    if (!history.request) writer.Add(OneStepRequest());
    if (!history.plan) writer.Add(PlanOf({5}, 1));
    writer.Add(DoneBy(99, kMap, 0));
    ASSERT_OK(writer.Flush());
    const JobHistory continued = *ReadJournal(path_);
    ASSERT_EQ(continued.entries.size(), history.entries.size() + 1) << size;
    EXPECT_EQ(std::get<TaskDone>(continued.entries.back()).attempt().serial(),
              99);
  }
}

TEST_F(JournalTest, AFlippedBitEndsItAtThatEntry) {
  for (size_t bit = 8 * (bytes_.find('\n') + 1); bit < 8 * bytes_.size();
       ++bit) {
    std::string damaged = bytes_;
    damaged[bit / 8] ^= 1 << (bit % 8);
    ASSERT_EQ(Entries(*ParseJournal(damaged)), EntriesBefore(bit / 8)) << bit;
  }
}

TEST_F(JournalTest, ANewerVersionIsRefusedByName) {
  dir_.Write("journal", "millrace journal 3\n");
  EXPECT_THAT(MessageOf(ReadJournal(path_).status()),
              HasSubstr(path_ + ": the journal has version 3"));
}

TEST_F(JournalTest, VersionOneIsReadAndBecomesTodaysWhenItIsContinued) {
  dir_.Write("journal", *ReadFile(MILLRACE_SOURCE_DIR
                                  "/tests/coordinator/state/journal-v1.bin"));
  for (const bool is_old : {true, false}) {
    const JobHistory history = *ReadJournal(path_);
    EXPECT_EQ(history.is_old, is_old);
    ASSERT_EQ(history.entries.size(), 2);
    EXPECT_EQ(history.request->steps(0).files(0).name(), "a.txt");
    EXPECT_EQ(history.plan->steps(0).spec().program().commands().reducer(),
              "count");
    EXPECT_EQ(
        std::get<TaskDone>(history.entries[1]).success().stats().records_in(),
        2);
    ASSERT_OK(JournalWriter::Open(path_, history).status());
  }
}

// The parameter says whether there is an old result to replace.
class CommitTest : public testing::TestWithParam<bool> {
 protected:
  using Files = std::map<std::string, std::string>;
  struct Crash {};

  void Reset() {
    dir_.emplace();
    for (const auto& [name, contents] : old_) dir_->Write(name, contents);
    for (const std::string& name : result_.files) {
      dir_->Write(".millrace/attempts/" + name, "new " + name);
    }
  }

  Files Visible() const {
    Files files;
    const auto names = ListNames(dir_->path());
    for (const std::string& name : *names) {
      if (name[0] != '.') files[name] = dir_->Read(name);
    }
    return files;
  }

  // Whether `work` got as far as `step`, and so crashed.
  template <typename Work>
  bool CrashesAt(int step, Work work) const {
    try {
      work([&step] { return step-- == 0 ? throw Crash() : absl::OkStatus(); });
      return false;
    } catch (Crash) {
      const Files files = Visible();
      EXPECT_TRUE(!files.contains("_SUCCESS") || files == old_ ||
                  files == new_);
      return true;
    }
  }

  absl::Status CommitAll(const std::function<absl::Status()>& hook) const {
    return CommitJob(Places(dir_->path()), result_, /*overwrite=*/true, hook);
  }

  const Files old_ = !GetParam() ? Files()
                                 : Files{{"mr-out-0", "old 0"},
                                         {"mr-out-1", "old 1"},
                                         {"mr-out-2.gz", "old 2"},
                                         {"_SKIPPED", "old"},
                                         {"_SUCCESS", ""}};
  const JobResult result_ = {.files = {"a", "b"}, .skipped = {"x\ny\x1b"}};
  const Files new_ = {{"mr-out-0", "new a"},
                      {"mr-out-1", "new b"},
                      {"_SKIPPED", "x y\\x1b\n"},
                      {"_SUCCESS", ""}};
  std::optional<TempDir> dir_;
};

TEST_P(CommitTest, ACrashAtAnyStepOfItOrOfItsRecoveryLosesNothing) {
  int step = 0;
  for (Reset(); CrashesAt(step, [&](auto hook) { ASSERT_OK(CommitAll(hook)); });
       Reset(), ++step) {
    SCOPED_TRACE(step);
    // Each recovery gets one step further than the last.
    const auto recover = [&](auto hook) {
      ASSERT_OK(RecoverCommit(Places(dir_->path()), hook).status());
    };
    for (int further = 0; CrashesAt(further, recover);) ++further;
    if (!*RecoverCommit(Places(dir_->path()))) {
      EXPECT_EQ(Visible(), old_);
      ASSERT_OK(CommitAll(absl::OkStatus));
    }
    EXPECT_EQ(Visible(), new_);
  }
  EXPECT_GE(step, GetParam() ? 16 : 10);
  EXPECT_EQ(Visible(), new_);
}

TEST_P(CommitTest, AnErrorAtAnyStepLeavesAllAsItWas) {
  for (int step = 0;; ++step) {
    Reset();
    int left = step;
    if (CommitAll([&] {
          return left-- == 0 ? absl::UnavailableError("full")
                             : absl::OkStatus();
        }).ok()) {
      break;
    }
    EXPECT_EQ(Visible(), old_) << step;
    ASSERT_OK(CommitAll(absl::OkStatus));
  }
  EXPECT_EQ(Visible(), new_);
}

INSTANTIATE_TEST_SUITE_P(, CommitTest, testing::Bool());

TEST(OutputNamesTest, NumbersHaveOneWidth) {
  const TempDir dir;
  JobResult result = {.extension = ".gz"};
  for (int i = 0; i < 11; ++i) {
    dir.Write(
        ".millrace/attempts/" + result.files.emplace_back(std::to_string(i)),
        "");
  }
  ASSERT_OK(CommitJob(Places(dir.path()), result, /*overwrite=*/false));
  EXPECT_EQ(OutputFiles(dir.path()).front(), dir.Path("mr-out-00.gz"));
  EXPECT_EQ(OutputFiles(dir.path()).back(), dir.Path("mr-out-10.gz"));
}

TEST(OutputNamesTest, OverwriteSparesWhatNoJobMade) {
  for (const char* name : {"mr-out-notes", "mr-out-0.bak", "mr-out-1/file"}) {
    const TempDir dir;
    dir.Write(name, "precious");
    EXPECT_THAT(MessageOf(OutputToReplace(dir.path(), true).status()),
                HasSubstr("is not a job's output"));
  }
}

class StateWriterTest : public testing::Test {
 protected:
  void Open() {
    const JobHistory history = *ReadJournal(Places(dir_.path()).journal());
    JournalWriter journal =
        *JournalWriter::Open(Places(dir_.path()).journal(), history);
    if (!history.request) journal.Add(request_);
    state_writer_.emplace(
        StateWriter::Options{.lock = lock_,
                             .report_loss =
                                 [this](const OutputLost& lost) {
                                   lost_.push_back(lost.attempt.serial());
                                 }},
        request_, history, std::move(journal));
    if (!history.plan)
      state_writer_->Do({std::make_shared<const Plan>(PlanOf({1, 1, 1}, 1))});
  }
  void SetUp() override {
    std::filesystem::create_directories(Places(dir_.path()).attempts());
    Open();
  }
  std::string Write(uint64_t serial, const std::string& contents,
                    const std::string& suffix = "") const {
    return dir_.Write(
        ".millrace/attempts/" + AttemptFileName(AttemptOf(1, serial)) + suffix,
        contents);
  }
  size_t Files() const {
    return ListNames(Places(dir_.path()).attempts())->size();
  }

  TempDir dir_;
  const JobLock lock_ = *JobLock::Acquire(Places(dir_.path()));
  const JobRequest request_ = OneStepRequest();
  std::optional<StateWriter> state_writer_;
  std::vector<uint64_t> lost_;
};

TEST_F(StateWriterTest, DiscardsAnAttemptsFilesAndNoOthers) {
  Write(1, "partial", ".123.tmp");
  const std::string other = Write(10, "of another attempt");
  state_writer_->Do({Discard{AttemptOf(1, 1)}});
  EXPECT_EQ(Files(), 1);
  EXPECT_TRUE(std::filesystem::exists(other));
}

TEST_F(StateWriterTest, OneMissingFileLeadsToTheOthers) {
  for (uint32_t i = 0; i < 3; ++i) {
    Write(i, "map output");
    state_writer_->Do({DoneBy(i, kMap, i)});
  }
  RemoveFolder(Places(dir_.path()).attempts());
  state_writer_->Do({Discard{AttemptOf(1, 0)}});
  EXPECT_THAT(lost_, ElementsAre(1, 2));
}

TEST_F(StateWriterTest, ChangedOutputIsNeverCommitted) {
  Write(5, "right");
  state_writer_->Do({DoneBy(5, kReduce, 0)});
  Write(5, "tampered");
  EXPECT_EQ(state_writer_->Do({Commit{{AttemptOf(1, 5)}}}), std::nullopt);
  EXPECT_THAT(lost_, ElementsAre(5));
  Write(6, "right");
  EXPECT_EQ(
      state_writer_->Do({DoneBy(6, kReduce, 0), Commit{{AttemptOf(1, 6)}}}),
      absl::OkStatus());
  EXPECT_EQ(ReadOutput(dir_.path()), "right");
}

TEST_F(StateWriterTest, OnResumeOnlyIntactFinishedWorkStays) {
  for (uint32_t i = 0; i < 3; ++i) Write(i, "map output");
  state_writer_->Do({DoneBy(0, kMap, 0), DoneBy(1, kMap, 1)});
  Write(1, "cut");
  Open();
  EXPECT_THAT(lost_, ElementsAre(1));
  EXPECT_EQ(Files(), 1);
}

}  // namespace
}  // namespace millrace
