// The bundled apps, through mrrun, against results worked out another way.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <sstream>

#include "support/process.h"

namespace millrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class AppsTest : public testing::Test {
 protected:
  Finished Shell(const std::string& command) {
    return RunShell(dir_.path(), command);
  }

  std::string Output(const std::string& arguments) {
    const Finished job = Shell("mrrun --overwrite -j 2 -o out " + arguments);
    EXPECT_EQ(job.status, 0) << job.err;
    return ReadOutput(dir_.Path("out"));
  }

  std::string Error(const std::string& arguments) {
    const Finished job = Shell("mrrun -j 2 -o failed " + arguments);
    EXPECT_EQ(job.status, 1);
    EXPECT_THAT(OutputFiles(dir_.Path("failed")), testing::IsEmpty());
    return job.err;
  }

  TempDir dir_;
};

TEST_F(AppsTest, EveryFormOfWordCountAgrees) {
  dir_.Write("a", "naïve cat, Кот cat\r\n");
  dir_.Write("b", "cat2naïve");
  for (const std::string plugin :
       {"wc", MILLRACE_BUILD_DIR "/examples/lab_wc.so",
        MILLRACE_BUILD_DIR "/examples/own_combiner_wc.so"}) {
    EXPECT_THAT(SortedLines(Output(plugin + " a b")),
                ElementsAre("cat 3", "naïve 2", "Кот 1"));
  }
}

TEST_F(AppsTest, AWordIsLettersWithTheirMarksAndJoiners) {
  for (const std::string word :
       {"किताब", "தமிழ்", "ที่นี่", "كِتَاب", "می\u200Cخواهم", "שָׁלוֹם", "ශ්\u200Dරී"}) {
    dir_.Write("in", fmt::format("{0} {0}\u200F, \u0301\uFE0F {0}\n", word));
    EXPECT_EQ(Output("wc in"), word + " 3\n");
  }
}

TEST_F(AppsTest, WordsThatLookAlikeCountAsOne) {
  dir_.Write("in",
             "caf\u00E9 cafe\u0301 Zucker\u00ADdose Zuckerdose \uD55C "
             "\u1112\u1161\u11AB\n");
  for (const std::string plugin :
       {"wc", MILLRACE_BUILD_DIR "/examples/lab_wc.so"}) {
    EXPECT_EQ(Output("-r 1 " + plugin + " in"),
              "Zuckerdose 2\ncaf\u00E9 2\n\uD55C 2\n");
  }
  EXPECT_EQ(Output("-r 1 indexer in"),
            "Zuckerdose 1 in\ncaf\u00E9 1 in\n\uD55C 1 in\n");
}

TEST_F(AppsTest, WordsAreNotCutAtBytesOfAnotherEncoding) {
  dir_.Write("latin1", "so\nna\xEFve\n");
  EXPECT_THAT(Error("wc latin1"),
              testing::ContainsRegex("latin1:2: .*--encoding"));
  EXPECT_EQ(Output("-r 1 --encoding latin1 wc latin1"), "naïve 1\nso 1\n");
  EXPECT_EQ(Output("-r 1 --encoding raw wc latin1"), "na 1\nso 1\nve 1\n");
}

TEST_F(AppsTest, AnUnknownSettingIsRefusedWithTheKnownOnes) {
  dir_.Write("in", "a\t1\n");
  for (const std::string app : {"wc", "indexer", "sum"}) {
    EXPECT_THAT(Error("-D how=left " + app + " in"),
                HasSubstr("has no setting how; it has none"));
  }
  for (const std::string app : {"sort", "uniq", "group"}) {
    EXPECT_THAT(Error("-D how=left " + app + " in"),
                HasSubstr("has no setting how; it has:\n  by: "));
  }
  EXPECT_THAT(Error("-D how=left join in in"), HasSubstr("join needs -D on="));
  EXPECT_THAT(Error("-D pattern=a -D invert=1 grep in"),
              HasSubstr("it has:\n  pattern: "));
  EXPECT_THAT(Error("-D dampng=1 pagerank in"), HasSubstr("damping: "));
  for (const char* command :
       {"mrsequential -D how=left wc in", "mrpipe map -D how=left wc < in"}) {
    EXPECT_THAT(Shell(command).err, HasSubstr("wc has no setting how"));
  }
}

TEST_F(AppsTest, MrsequentialReplacesOnlyOutputAndOnlyWhenAsked) {
  dir_.Write("in", "b a\n");
  dir_.Write("mr-out-7", "old\n");
  EXPECT_THAT(Shell("mrsequential wc in").err, HasSubstr("--overwrite"));
  EXPECT_THAT(Shell("mrsequential --overwrite wc mr-out-7").err,
              HasSubstr("its own input"));
  EXPECT_EQ(ReadOutput(dir_.path()), "old\n");
  EXPECT_EQ(Shell("mrsequential --overwrite wc in").status, 0);
  EXPECT_EQ(ReadOutput(dir_.path()), "a 1\nb 1\n");
  dir_.Write("mr-out-notes", "mine\n");
  EXPECT_EQ(Shell("mrsequential --overwrite wc in").status, 1);
  EXPECT_EQ(dir_.Read("mr-out-notes"), "mine\n");
}

TEST_F(AppsTest, IndexerListsEachFileOnce) {
  dir_.Write("b", "x y x");
  dir_.Write("a", "x");
  EXPECT_THAT(SortedLines(Output("indexer b ./a")),
              ElementsAre("x 2 ./a,b", "y 1 b"));
}

TEST_F(AppsTest, SumSkipsBlankLinesAndNamesABadOne) {
  dir_.Write("good", "a b\t+2\n\n \t\na b\t-5 \n\t7\n");
  EXPECT_THAT(SortedLines(Output("sum good")), ElementsAre("\t7", "a b\t-3"));
  for (const char* line :
       {"a 1", "a\t1,5", "a\t", "a\t1\t2", "a\t--1", "a\t1e999"}) {
    dir_.Write("bad", fmt::format("a\t1\nb\t2\n{}\nc\t3\n", line));
    EXPECT_THAT(Error("sum bad"), HasSubstr("bad:3: ")) << line;
  }
}

TEST_F(AppsTest, SortAndUniqKeepEveryByte) {
  dir_.Write("in", "b\n\na \nB\nb\n\xFF\na\n");
  EXPECT_EQ(Output("sort in"), "\nB\na\na \nb\nb\n\xFF\n");
  EXPECT_THAT(SortedLines(Output("uniq in")),
              ElementsAre("", "B", "a", "a ", "b", "\xFF"));
}

TEST_F(AppsTest, SortAndUniqAddNothingToBinaryRecords) {
  dir_.Write("in", "z\nabz\n");
  EXPECT_EQ(Output("--records fixed:2 sort in"), "abz\nz\n");
  EXPECT_EQ(Output("--records fixed:2 -r 1 uniq in"), "abz\n");
}

TEST_F(AppsTest, GrepAgreesWithGnuGrep) {
  std::mt19937 random(1);
  std::string text;
  const char* parts[] = {"a", "b", "c", "B", "É", "é", ".", " ", "\n", "ab"};
  while (text.size() < 20'000) text += parts[random() % std::size(parts)];
  dir_.Write("in", text + "\n");
  for (const char* pattern :
       {"abc", "", "^$", "^ab.*c$", "abc?é*b", "cab{0}c", "ab+c", "bb|cc",
        "a\\.b", "b(ab)?c", "[bc]{3}a", "zebra", "aB.*Bc", "[a-c]+ (ab|Bc)a",
        "Éa.b", "abc|.Ba|^c", "(abb)*cc"}) {
    EXPECT_EQ(
        Output(fmt::format("--split-size 7K -D 'pattern={}' grep in", pattern)),
        Shell(fmt::format("LC_ALL=C.UTF-8 grep -E '{}' in", pattern)).out)
        << pattern;
  }
  dir_.Write("cases", "oK\nno\nO\u212A\n");
  EXPECT_EQ(Output("-D 'pattern=(?i)ok' grep cases"), "oK\nO\u212A\n");
  dir_.Write("latin1", "caf\xE9 x\n");
  EXPECT_EQ(Output("-D 'pattern=caf.*x' grep latin1"), "caf\xE9 x\n");
  EXPECT_THAT(Error("grep in"), HasSubstr("needs -D pattern="));
  EXPECT_THAT(Error("-D 'pattern=(' grep in"), HasSubstr("bad pattern"));
}

TEST_F(AppsTest, GrepKnowsLettersBeyondAscii) {
  dir_.Write("in",
             "un été "
             "chaud\nvariétés\nтест\nпротесты\nкот\u2003пёс\n¿?"
             "\nकिताब\nकिताबें\nnaïve_1\nplain words\n");
  for (const char* pattern :
       {R"(\bété\b)", R"(\bтест\b)", R"(\Bтест)", R"(\w)", R"(^\w+$)",
        R"(^\W+$)", R"(т\sп)", R"(^\S+$)", R"(\bकिताब\b)", R"(\bve)",
        "^[[:alpha:]]+$", "^[[:alnum:]_]{7}$", "^[^[:alpha:]]+$",
        "^[[:punct:]]+$", R"(^(\w{2,3}\b.)+\w{5}$)", "^[^[:space:]т]+$",
        "[[:upper:]]|[]?[:digit:]]$"}) {
    EXPECT_EQ(Output(fmt::format("-D 'pattern={}' grep in", pattern)),
              Shell(fmt::format("LC_ALL=C.UTF-8 grep -E '{}' in", pattern)).out)
        << pattern;
  }
  dir_.Write("in", "{é}\nÉ-é\n");
  EXPECT_EQ(Output(R"(-D 'pattern=^[\w-~]+$' grep in)"), "É-é\n");
  EXPECT_EQ(Output(R"(-D 'pattern=(?i)\b\Qé-\E\x{C9}\b' grep in)"), "É-é\n");
  // Backtracking would never finish the first alternative.
  const std::string line = "é" + std::string(200'000, 'a') + "\xff z\n";
  dir_.Write("in", line);
  EXPECT_TRUE(Output(R"(-D 'pattern=^(\w+\w+)+ |z$' grep in)") == line);
  EXPECT_EQ(Output(R"(-D 'pattern=^(\w+\w+)+ ' grep in)"), "");
}

TEST_F(AppsTest, PageRankReadsEdgesAsPeopleSaveThem) {
  dir_.Write("clean", "1 2\n2 %C3%89\n%C3%89 1\n");
  dir_.Write(
      "saved",
      "source,target\n% comment\n%date today\n%%Matrix Market\n1,2\n\"2\", "
      "%C3%89\n%C3%89\t1\n");
  EXPECT_EQ(Output("-r 1 pagerank clean"),
            "%C3%89\t1\t1\n1\t1\t2\n2\t1\t%C3%89\n");
  EXPECT_EQ(Output("-r 1 pagerank saved"), Output("-r 1 pagerank clean"));
  dir_.Write("words", "to,%c3%89\nfrom,to\n");
  EXPECT_THAT(Output("-r 1 -D damping=0 pagerank words"),
              "%c3%89\t1\t\nfrom\t1\tto\nto\t1\t%c3%89\n");
  const std::string far(300, 'f');
  dir_.Write("long", "0 " + far + "\n" + far + " 0\n");
  EXPECT_EQ(Output("-r 1 pagerank long"),
            "0\t1\t" + far + "\n" + far + "\t1\t0\n");
  dir_.Write("vague", "New York,Boston\n");
  EXPECT_THAT(Error("pagerank vague"), HasSubstr("vague:1: "));
}

TEST_F(AppsTest, JoinPairsEveryLeftWithEveryRight) {
  dir_.Write("left", "k\t1\nk\t<2\nalone\t3\nbare\n");
  dir_.Write("right", "k\tx\ty\nbare\tz\nother\t4\nk\n");
  EXPECT_THAT(
      SortedLines(Output("join left right")),
      ElementsAre("bare\tz", "k\t1", "k\t1\tx\ty", "k\t<2", "k\t<2\tx\ty"));
  EXPECT_EQ(SortedLines(Output("join left left")).size(), 6);
  EXPECT_THAT(Shell("mrrun join left").err, HasSubstr("2"));
}

TEST_F(AppsTest, PageRankConvergesToThePowerMethod) {
  const std::vector<std::pair<int, int>> edges = {{0, 1}, {0, 2}, {1, 2},
                                                  {2, 0}, {3, 2}, {2, 4}};
  std::string text = "# Node 4 links nowhere.\n";
  std::vector<int> links(5);
  for (const auto& [from, to] : edges) {
    text += fmt::format("{} {}\n", from, to);
    ++links[from];
  }
  std::vector<double> ranks(5, 1);
  for (int round = 0; round < 200; ++round) {
    std::vector<double> next(5, 0.15 + 0.85 * ranks[4] / 5);
    for (const auto& [from, to] : edges) {
      next[to] += 0.85 * ranks[from] / links[from];
    }
    ranks = next;
  }
  dir_.Write("edges", text);
  const auto lines = SortedLines(Output("-D tolerance=1e-9 pagerank edges"));
  ASSERT_EQ(lines.size(), ranks.size());
  for (size_t node = 0; node < ranks.size(); ++node) {
    EXPECT_NEAR(std::stod(lines[node].substr(2)), ranks[node], 1e-7);
  }
}

}  // namespace
}  // namespace millrace
