// Lists, plans and reads files as a job would.

#ifndef MILLRACE_TESTS_RECORDS_RECORDS_FIXTURE_H_
#define MILLRACE_TESTS_RECORDS_RECORDS_FIXTURE_H_

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "records/format/format.h"
#include "records/format/split_reader.h"
#include "records/listing/splits.h"
#include "support/process.h"

namespace millrace {

MATCHER_P(IsBadInput, text, "") {
  *result_listener << arg.status();
  return absl::IsInvalidArgument(arg.status()) &&
         MessageOf(arg.status()).find(text) != std::string::npos;
}

class RecordsTest : public testing::Test {
 protected:
  InputFormat& format() { return *spec_.mutable_input_format(); }

  std::string Shell(const std::string& command) const {
    const Finished result = RunShell(dir_.path(), command);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }

  absl::StatusOr<std::vector<Split>> Plan(const std::vector<std::string>& names,
                                          uint64_t split_bytes = 0) {
    InputList list;
    for (const std::string& name : names)
      list.inputs.push_back(dir_.Path(name));
    MR_ASSIGN_OR_RETURN(const Listing listing,
                        ListInputs(list, dir_.Path(".spool")));
    MR_ASSIGN_OR_RETURN(format(), FormatFor(traits_, format()));
    return PlanSplits(listing, traits_, format(), split_bytes);
  }

  // The text of all chunks. Checks that they hold the records that they claim.
  static absl::StatusOr<std::string> Drain(ChunkSource& source) {
    std::string all;
    for (;;) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, source.Next());
      if (chunk == nullptr) return all;
      const std::string_view text = View(chunk->text);
      if (chunk->lines_per_record > 0) {
        EXPECT_TRUE(text.ends_with('\n'));
        EXPECT_EQ(std::ranges::count(text, '\n'),
                  chunk->records * chunk->lines_per_record);
      } else if (chunk->record_bytes > 0) {
        EXPECT_EQ(text.size(), chunk->records * chunk->record_bytes);
      }
      all += text;
    }
  }

  absl::StatusOr<std::string> Read(const Split& split) {
    return Drain(*ReadSplit(spec_, split, progress_));
  }

  absl::StatusOr<std::string> Read(const std::string& name,
                                   uint64_t split_bytes = 0) {
    MR_ASSIGN_OR_RETURN(const auto splits, Plan({name}, split_bytes));
    std::string all;
    for (const Split& split : splits) {
      MR_ASSIGN_OR_RETURN(const std::string text, Read(split));
      all += text;
    }
    return all;
  }

  // An error reads as its message, which makes a comparison fail with it.
  std::string Text(const std::string& name, uint64_t split_bytes = 0) {
    const auto text = Read(name, split_bytes);
    return text.ok() ? *text : text.status().ToString();
  }

  void ExpectAtEverySplitSize(const std::string& bytes,
                              const std::string& records) {
    dir_.Write("in", bytes);
    for (size_t size = 0; size <= bytes.size() + 1; ++size) {
      ASSERT_EQ(Text("in", size), records) << "split size " << size;
    }
  }

  TempDir dir_;
  StepSpec spec_;
  Traits traits_;
  Progress progress_;
};

}  // namespace millrace

#endif  // MILLRACE_TESTS_RECORDS_RECORDS_FIXTURE_H_
