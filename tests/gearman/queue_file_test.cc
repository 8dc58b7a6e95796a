// The queue file, cut and damaged at every byte.

#include "gearman/queue/queue_file.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "absl/strings/escaping.h"
#include "support/files.h"

namespace millrace::gearman {
namespace {

using testing::HasSubstr;

class Queue : public testing::Test {
 protected:
  // Opens it afresh, and returns its jobs or the error.
  std::string Open() {
    file_.reset();
    std::string jobs;
    auto file =
        QueueFile::Open(dir_.path(), [&](uint64_t id, const Submission& job) {
          jobs += fmt::format("{}:{},{},{},{},{},{} ", id, job.function,
                              job.unique, job.reducer, job.payload.substr(0, 9),
                              static_cast<int>(job.priority), job.not_before);
        });
    if (!file.ok()) return MessageOf(file.status());
    file_.emplace(*std::move(file));
    return jobs;
  }

  // Returns the file's size afterwards.
  size_t Add(uint64_t id, const Submission& job = {"f"}) {
    ChangeBatch batch;
    batch.Add(id, job);
    EXPECT_OK(file_->Store(batch));
    return std::filesystem::file_size(dir_.Path("queue"));
  }

  void Remove(uint64_t id, const Submission& job = {"f"}) {
    ChangeBatch batch;
    batch.Remove(id, job);
    EXPECT_OK(file_->Store(batch));
  }

  TempDir dir_;
  std::optional<QueueFile> file_;
};

TEST_F(Queue, ReadsWhatVersion1Wrote) {
  const std::string version1 =
      "millrace gearman queue, version 1\n" +
      absl::HexStringToBytes(
          "2a00000000000000f820117ef0739257555244ab2b7eb50e"
          "0200000000000000630000000000000004000000020001090200"
          "77637577632e72656475636574657874");
  dir_.Write("queue", version1);
  EXPECT_EQ(Open(), "2:wc,u,wc.reduce,text,2,99 ");
}

TEST_F(Queue, KeepsEveryFieldOfUnfinishedJobs) {
  EXPECT_EQ(Open(), "");
  Add(1);
  Add(2, {"wc", "u", "wc.reduce", "text", kLow, 99});
  Add(3);
  Add(4);
  Remove(1);
  EXPECT_EQ(Open(), "2:wc,u,wc.reduce,text,2,99 3:f,,,,1,0 4:f,,,,1,0 ");
}

TEST_F(Queue, AFinishedJobsIdMayBeUsedAgain) {
  Open();
  Add(1);
  Remove(1);
  Add(1, {"g"});
  EXPECT_EQ(Open(), "1:g,,,,1,0 ");
}

TEST_F(Queue, ATornLastWriteIsDropped) {
  Open();
  const size_t first_end = Add(1);
  Add(2);
  const std::string whole = dir_.Read("queue");
  for (size_t size = first_end; size < whole.size(); size += 3) {
    dir_.Write("queue", whole.substr(0, size));
    EXPECT_EQ(Open(), "1:f,,,,1,0 ");
  }
  dir_.Write("queue", whole.substr(0, first_end) + std::string(4096, '\0'));
  Open();
  Add(3);
  EXPECT_EQ(Open(), "1:f,,,,1,0 3:f,,,,1,0 ");
}

TEST_F(Queue, OtherDamageIsRefusedAndLeftAlone) {
  Open();
  const size_t first_end = Add(1);
  Add(2);
  const std::string whole = dir_.Read("queue");
  for (size_t i = 0; i < first_end; ++i) {
    std::string damaged = whole;
    damaged[i] ^= 0x40;
    const std::string path = dir_.Write("queue", damaged);
    EXPECT_THAT(Open(), HasSubstr(path + ": it is "));
    EXPECT_EQ(dir_.Read("queue"), damaged);
  }
}

TEST_F(Queue, ALaterVersionIsRefusedByName) {
  dir_.Write("queue", "millrace gearman queue, version 2\n");
  EXPECT_THAT(Open(), HasSubstr("format version 2"));
}

TEST_F(Queue, FinishedJobsGiveTheirSpaceBack) {
  Open();
  const std::string large(17 << 20, 'x');
  Add(1);
  Add(2, {.payload = large});
  Add(3);
  Remove(2, {.payload = large});
  ASSERT_OK(file_->CompactIfWasteful());
  EXPECT_LT(Add(4), 1000);
  EXPECT_EQ(Open(), "1:f,,,,1,0 3:f,,,,1,0 4:f,,,,1,0 ");
}

}  // namespace
}  // namespace millrace::gearman
