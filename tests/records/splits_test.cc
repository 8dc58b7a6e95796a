// From INPUT arguments to splits.

#include <fmt/core.h>

#include "records/format/format.h"
#include "records/records_fixture.h"

namespace millrace {
namespace {

using testing::ElementsAre;

class SplitsTest : public RecordsTest {
 protected:
  std::vector<std::string> NamesIn(const std::vector<std::string>& inputs) {
    std::vector<std::string> names;
    const std::vector<Split> splits = *Plan(inputs);
    for (const Split& split : splits) {
      for (const Piece& piece : split.pieces()) {
        names.push_back(piece.name().substr(dir_.path().size() + 1));
      }
    }
    return names;
  }

  // Files that need not exist, because none is to be cut.
  std::vector<Split> PlanSizes(const std::vector<uint64_t>& sizes,
                               size_t name_length = 10) {
    Listing listing;
    for (const uint64_t size : sizes) {
      Piece& file = listing.files.emplace_back();
      file.set_name(std::string(name_length, 'f'));
      file.set_length(size);
    }
    return *PlanSplits(listing, traits_, *FormatFor(traits_, {}), 0);
  }

  Listing List(const InputList& list) {
    return *ListInputs(list, dir_.Path(".spool"));
  }
};

TEST_F(SplitsTest, ADirectoryIsWalkedInByteOrder) {
  Shell(
      "mkdir -p d/a d/_logs d/.git other; touch "
      "d/{B,b,a.txt,a/z,_SUCCESS,.x,_logs/f,.git/f} other/{f,g};"
      "mkfifo d/fifo; ln -s ../other d/dir; ln -s ../other/g d/g; ln -s b d/c; "
      "ln -s none d/broken");
  EXPECT_THAT(NamesIn({"d"}), ElementsAre("d/B", "d/a.txt", "d/a/z", "d/b",
                                          "d/dir/f", "d/dir/g"));
  EXPECT_THAT(NamesIn({"d/_SUCCESS", "d/dir/"}),
              ElementsAre("d/_SUCCESS", "d/dir/f", "d/dir/g"));
}

TEST_F(SplitsTest, NoFileComesTwiceUnlessInputsAreToldApart) {
  Shell("mkdir d empty; touch d/a d/b");
  EXPECT_THAT(NamesIn({"d/b", "d", "./d/a"}), ElementsAre("d/b", "d/a"));
  traits_.set_inputs(2);
  EXPECT_THAT(NamesIn({"d/b", "d"}), ElementsAre("d/b", "d/a", "d/b"));
  EXPECT_EQ(Plan({"empty", "d"})->front().pieces(0).input(), 1);
  EXPECT_THAT(Plan({"d"}), IsBadInput("exactly 2 inputs, not 1"));
}

TEST_F(SplitsTest, AMissingInputIsNamed) {
  EXPECT_THAT(Plan({"nothing"}), IsBadInput("nothing: No such file"));
  const std::string list = dir_.Write("list", "/no/such\n");
  EXPECT_THAT(ListInputs({.list_files = {list}}, ""),
              IsBadInput("list: cannot read /no/such"));
}

TEST_F(SplitsTest, AListOfNamesMayComeFromWindows) {
  const std::string a = dir_.Write("a b", "");
  const std::string c = dir_.Write("c", "");
  const Listing listing =
      List({.list_files = {
                dir_.Write("list", "\xef\xbb\xbf" + c + "\r\n\r\n" + a)}});
  ASSERT_EQ(listing.files.size(), 2);
  EXPECT_EQ(listing.files[0].name(), c);
  EXPECT_EQ(listing.files[1].name(), a);
}

TEST_F(SplitsTest, APipeIsSpooledAndKnownByItsContents) {
  Shell("mkfifo pipe");
  const auto stamp_of = [&](const std::string& text) {
    const Process writer(dir_.path(), "echo " + text + " > pipe");
    return List({{dir_.Path("pipe")}}).files[0].stamp().modified_ns();
  };
  EXPECT_EQ(stamp_of("a"), stamp_of("a"));
  EXPECT_NE(stamp_of("a"), stamp_of("b"));
  const Process writer(dir_.path(), "printf 'a\nb' > pipe");
  EXPECT_EQ(Text("pipe", 1), "a\nb\n");
}

TEST_F(SplitsTest, SmallFilesArePackedYetEightMakeEightTasks) {
  EXPECT_EQ(PlanSizes({}).size(), 1);
  EXPECT_EQ(PlanSizes({0, 0, 0}).size(), 3);
  EXPECT_EQ(PlanSizes({1, 1, 1, 1, 1, 1, 1, 900'000}).size(), 8);
  EXPECT_GE(PlanSizes({1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 900'000}).size(), 8);
  EXPECT_EQ(PlanSizes(std::vector<uint64_t>(8, 134'000'000)).size(), 8);
  EXPECT_EQ(PlanSizes(std::vector<uint64_t>(8000, 10)).size(), 8);
  traits_.set_whole_file(true);
  std::vector<uint64_t> sizes(64, 1);
  sizes[40] = 900'000;
  EXPECT_EQ(PlanSizes(sizes).size(), 64);
}

TEST_F(SplitsTest, ASplitFitsInAMessage) {
  for (const Split& split : PlanSizes(std::vector<uint64_t>(20'000, 0), 2000)) {
    EXPECT_LT(split.ByteSizeLong(), 2 << 20);
  }
}

TEST_F(SplitsTest, LargeFilesAreCutEvenly) {
  for (const auto& [size, count] :
       {std::pair("500K", 1), std::pair("200M", 8), std::pair("10G", 80)}) {
    Shell(fmt::format("truncate -s {} in", size));
    const std::vector<Split> splits = *Plan({"in"});
    ASSERT_EQ(splits.size(), count) << size;
    EXPECT_EQ(EstimateRecordBytes(splits.front()),
              EstimateRecordBytes(splits.back()));
  }
  EXPECT_THAT(Plan({"in"}, 1), IsBadInput("raise --split-size"));
}

}  // namespace
}  // namespace millrace
