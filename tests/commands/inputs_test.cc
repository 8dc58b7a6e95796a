// Inputs that have broken other systems. Each must give the right result with
// plugins and with commands alike.

#include <fmt/core.h>

#include "commands/job_fixture.h"

namespace millrace {
namespace {

using testing::HasSubstr;

// The parameter is a program that sorts lines.
class HardInputTest : public JobTest,
                      public testing::WithParamInterface<const char*> {
 protected:
  static std::string Sort(const std::string& rest) {
    return fmt::format("{} {}", GetParam(), rest);
  }
  static bool IsPlugin() { return std::string_view(GetParam()) == "sort"; }
};

TEST_P(HardInputTest, CrlfAndWideLettersAtEverySplitSize) {
  const std::string bytes = "é\r\na\r\n語\r\nb\r\n";
  dir_.Write("in", bytes);
  for (size_t size = 1; size <= bytes.size(); ++size) {
    EXPECT_EQ(Output(Sort(fmt::format("-r 1 --split-size {} in", size))),
              "a\nb\né\n語\n");
  }
}

TEST_P(HardInputTest, ConcatenatedMembers) {
  Shell(
      "mkdir in; for z in gzip:gz bzip2:bz2 xz:xz zstd:zst; do"
      "  for n in 1 2; do echo ${z#*:}$n | ${z%:*}; done > in/f.${z#*:}; done");
  EXPECT_EQ(Output(Sort("in")), "bz21\nbz22\ngz1\ngz2\nxz1\nxz2\nzst1\nzst2\n");
}

TEST_P(HardInputTest, TruncatedOrCorruptFilesFailByName) {
  Shell(
      "seq 100000 | gzip -1 > good.gz; head -c -9 good.gz > short.gz;"
      "{ head -c -8 good.gz; printf 1234; tail -c 4 good.gz; } > bad.gz");
  EXPECT_THAT(Failure(Sort("good.gz short.gz")),
              HasSubstr("short.gz: the compressed data is truncated"));
  EXPECT_THAT(Failure(Sort("good.gz bad.gz")),
              HasSubstr("bad.gz: the data is corrupt"));
}

TEST_P(HardInputTest, ByteOrderMark) {
  dir_.Write("in",
             "\xef\xbb\xbf"
             "a\na\n");
  EXPECT_EQ(Output(Sort("in")), "a\na\n");
}

TEST_P(HardInputTest, FilesWithoutALastNewlineAreNotGlued) {
  // More than there are tasks, so that some share one.
  Shell("mkdir in; for i in {10..49}; do printf $i > in/$i; done");
  EXPECT_EQ(Output(Sort(IsPlugin() ? "in" : "--share-mapper in")),
            Shell("seq 10 49"));
}

TEST_P(HardInputTest, EmptyFiles) {
  Shell("touch a b; echo x > c; mkdir d");
  EXPECT_EQ(Output(Sort("a c")), "x\n");
  for (const char* inputs : {"a", "a b", "d", "-"}) {
    EXPECT_EQ(Output(Sort(inputs)), "");
    Shell("test -f out/_SUCCESS");
  }
}

TEST_P(HardInputTest, ManyTinyFilesWithFewDescriptors) {
  for (int i = 1000; i < 9000; ++i) {
    dir_.Write(fmt::format("in/{}", i), fmt::format("{}\n", i));
  }
  // In a map-only job each task has an output file.
  const std::string copy =
      IsPlugin() ? "grep -D pattern=." : "--mapper 'read n; echo $n'";
  EXPECT_TRUE(Output(copy + " in", "ulimit -n 256;") == Shell("seq 1000 8999"));
  EXPECT_LE(OutputFiles(dir_.Path("out")).size(), 16);
}

TEST_P(HardInputTest, OneKeyLargerThanMemory) {
  Shell(
      "printf 'k\\tleft\\n' > left; yes $'k\\t'$(printf %097d 0) | head -n "
      "1500000 > right");
  const std::string job =
      IsPlugin() ? "join left right" : "--mapper cat --reducer cat right";
  // The workers are waited for, so their peak counts as a child's.
  const std::string peak_kb = Shell(
      "python3 -c 'import resource, subprocess, sys; "
      "subprocess.run(sys.argv[1:], check=True);"
      "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' "
      "mrrun -j 2 --memory 16M -o out " +
      job);
  EXPECT_EQ(Shell("cat out/mr-out-* | wc -l"), "1500000\n");
  EXPECT_LT(std::stoi(peak_kb), 80 << 10);
}

TEST_P(HardInputTest, ByteOrderInAnyLocale) {
  dir_.Write("in", "a\nB\nA\nb\n");
  EXPECT_EQ(Output(Sort("-r 1 in"), "LANG=en_US.UTF-8 LC_ALL=en_US.UTF-8"),
            "A\nB\na\nb\n");
}

TEST_P(HardInputTest, ARerunWithFewerReducersIsNeverMixed) {
  Shell("seq 100 199 > old; echo new > new");
  const std::string old = Output(Sort("-r 4 old"));
  EXPECT_NE(RunShell(dir_.path(), "mrrun -o out -r 2 " + Sort("new")).status,
            0);
  EXPECT_EQ(ReadOutput(dir_.Path("out")), old);
  Shell("mrrun -o out -r 2 --overwrite " + Sort("new"));
  EXPECT_EQ(ReadOutput(dir_.Path("out")), "new\n");
}

TEST_P(HardInputTest, FastqRecordsStayWhole) {
  dir_.Write("in", "@r3\nAC\n+\n@I\n@r1\nGT\n+\n@@\n@r2\nTT\n+\n@r\n");
  const std::string job =
      IsPlugin() ? "sort"
                 : R"(--mapper 'paste - - - -' --reducer "tr '\t' '\n'")";
  for (const int size : {1, 5, 10, 12, 13, 20}) {
    EXPECT_EQ(Output(fmt::format("{} -r 1 --records lines:4 --split-size {} in",
                                 job, size)),
              "@r1\nGT\n+\n@@\n@r2\nTT\n+\n@r\n@r3\nAC\n+\n@I\n");
  }
}

TEST_P(HardInputTest, StandardInputAndListsOfNames) {
  Shell("echo c > c; echo c > names");
  EXPECT_EQ(Output(Sort("--files-from names - <(echo b)"), "echo a |"),
            "a\nb\nc\n");
  EXPECT_EQ(Output(Sort("/dev/stdin < c")), "c\n");
}

TEST_P(HardInputTest, ARecordOverTheLimit) {
  Shell("echo a > in; truncate -s 1G in");
  EXPECT_THAT(Failure(Sort("in")),
              HasSubstr("in: the record at offset 2 is larger than"));
  EXPECT_THAT(Failure(Sort("--records file --max-record 1M in")),
              HasSubstr("in: the record at offset 0"));
}

INSTANTIATE_TEST_SUITE_P(
    Both, HardInputTest,
    testing::Values("sort", "--mapper cat --reducer cat --total-order"),
    [](const auto& info) { return info.index == 0 ? "Plugin" : "Commands"; });

}  // namespace
}  // namespace millrace
