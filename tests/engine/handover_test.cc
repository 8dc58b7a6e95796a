// What one step hands to the next, written and read back in every way.

#include "engine/format/handover.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "engine/task/handed_input.h"
#include "store/atomic_file.h"
#include "support/files.h"

namespace millrace {
namespace {

class HandoverTest : public testing::Test {
 protected:
  // Gives `text` to a writer in pieces of at most `step` bytes.
  Success Write(std::string_view text, uint64_t part_bytes, size_t step,
                bool compress = false) const {
    AtomicFile file = *AtomicFile::Create(dir_.Path("file"));
    HandoverWriter writer(file.file(), part_bytes, compress);
    for (size_t at = 0; at < text.size(); at += step) {
      EXPECT_OK(writer.Write(text.substr(at, step)));
    }
    Success success;
    EXPECT_OK(writer.Finish(success));
    EXPECT_OK(file.Commit(Durability::kUnsynced));
    return success;
  }

  // The text of the parts from `first` up to `end`; empty if they are lost.
  std::optional<std::string> Read(const HandedFile& file, int first,
                                  int end) const {
    Task task;
    Piece& piece = *task.mutable_records()->mutable_split()->add_pieces();
    piece.set_path("file");
    piece.set_offset(first > 0 ? file.byte_ends(first - 1) : 0);
    piece.set_length(file.byte_ends(end - 1) - piece.offset());
    piece.mutable_handed()->set_first_part(first);
    Progress progress;
    const TaskContext context = {StepSpec::default_instance(), task, progress};
    HandedInput input(context, dir_.path(), nullptr);
    TextSink out;
    if (input.CopyTo(out).ok()) return out.text;
    EXPECT_EQ(input.lost_piece(), 0);
    return std::nullopt;
  }

  TempDir dir_;
};

TEST_F(HandoverTest, PartsAreWholeLinesHoweverTheTextCame) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    std::string text;
    for (int line = 1 + random() % 300; line > 0; --line) {
      text += std::string(random() % (line % 50 == 0 ? 5000 : 30), 'x') + '\n';
    }
    if (round % 2 == 0) text += "no newline";
    const uint64_t part_bytes = 1 + random() % 2000;
    const bool compress = round % 3 == 0;
    const Success whole = Write(text, part_bytes, text.size(), compress);
    const Success dribbled =
        Write(text, part_bytes, 1 + random() % 99, compress);
    ASSERT_EQ(whole.SerializeAsString(), dribbled.SerializeAsString());

    const HandedFile& file = whole.handed();
    std::string read;
    for (int part = 0; part < file.byte_ends_size(); ++part) {
      ASSERT_TRUE(read.empty() || read.ends_with('\n'));
      read += Read(file, part, part + 1).value_or("lost");
      ASSERT_EQ(file.record_ends(part), std::ranges::count(read, '\n'));
    }
    ASSERT_EQ(read, text);
    ASSERT_EQ(Read(file, 0, file.byte_ends_size()), text);
  }
}

TEST_F(HandoverTest, TextThatMustBeReadFromItsStartIsNotCut) {
  EXPECT_TRUE(Write("a\nb\n", 1, 9).handed().can_cut());
  EXPECT_FALSE(Write({"\xff\xfe"
                      "a\0\n\0",
                      6},
                     1, 9)
                   .handed()
                   .can_cut());
  EXPECT_FALSE(
      Write({"\x1f\x8b\x08\0\n\0\0\0\0\0", 10}, 1, 9).handed().can_cut());
}

TEST_F(HandoverTest, NoDamageGoesUnnoticed) {
  const HandedFile file = Write("one\ntwo\nthree\n", 6, 99).handed();
  ASSERT_GT(file.byte_ends_size(), 1);
  const std::string intact = dir_.Read("file");
  for (size_t at = 0; at < intact.size(); ++at) {
    std::string flipped = intact;
    flipped[at] ^= 1 << at % 8;
    for (const std::string& damaged : {flipped, intact.substr(0, at)}) {
      ASSERT_OK(WriteFileAtomically(dir_.Path("file"), damaged,
                                    Durability::kUnsynced));
      ASSERT_EQ(Read(file, 0, file.byte_ends_size()), std::nullopt) << at;
    }
  }
}

}  // namespace
}  // namespace millrace
