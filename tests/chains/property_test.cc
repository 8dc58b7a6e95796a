// `A --then B` against B run on A's output folder, for seeded programs, input,
// reducer counts and memory.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "base/file.h"
#include "support/process.h"

namespace millrace {
namespace {

struct Step {
  const char* words;
  bool reduces;
  // Whether it writes the same lines whatever the order and the files it reads.
  bool is_blind = true;
};

constexpr Step kSteps[] = {
    {"wc", true},
    {"sort", true},
    {"uniq", true},
    {"grep -D pattern=[a-m]", false},
    {MILLRACE_BUILD_DIR "/tests/chains/red.so", false},
    {MILLRACE_BUILD_DIR "/tests/chains/joined.so", true},
    {MILLRACE_BUILD_DIR "/examples/lab_wc.so", true},
    {"--mapper cat --reducer 'head -n 3'", true, false},
    {MILLRACE_BUILD_DIR "/examples/own_combiner_wc.so", true},
    {"--mapper \"tr ' ' '\\n'\" --reducer count", true},
    {"--mapper cat --reducer 'uniq -c' --total-order", true, false},
    {"--mapper \"sed 's/$/\\r/'\"", false},
    // It keeps each key's values in their order.
    {"--mapper \"awk '{print length % 5 \\\"\\t\\\" \\$0}'\" --reducer cat",
     true, false},
    {"--mapper \"tr ' ' '\\t'\" --reducer cat --sort '-k1,1 -k2,2nr'", true},
};

std::string RandomText(std::mt19937& random) {
  std::string text;
  for (size_t words = random() % (1 << random() % 17); words > 0; --words) {
    const uint32_t word = random() % (1 + random() % 3000);
    text += fmt::format("{:c}{:c}{}", 'a' + word % 26, 'a' + word / 26 % 26,
                        random() % 5 > 0 ? " " : fmt::format(" {}\n", word));
  }
  return text;
}

class ChainProperty : public testing::TestWithParam<int> {
 protected:
  void Run(const std::string& command) const {
    const Finished job = RunShell(dir_.path(), command);
    ASSERT_EQ(job.status, 0) << command << "\n" << job.err;
  }

  std::vector<std::string> Files(const std::string& folder) const {
    std::vector<std::string> files = OutputFiles(dir_.Path(folder));
    for (std::string& file : files) file = *ReadFile(file);
    return files;
  }

  TempDir dir_;
};

TEST_P(ChainProperty, GivesWhatItsStepsGiveOneByOne) {
  std::mt19937 random(GetParam());
  for (int file = random() % 3; file >= 0; --file) {
    dir_.Write(fmt::format("0/in{}", file), RandomText(random));
  }
  dir_.Write("own", RandomText(random));
  const std::string options = fmt::format(
      "--memory {}K --split-size {}K {}", 64 << random() % 8, 8 << random() % 6,
      random() % 2 == 0 ? "--compress-scratch" : "");
  const int count = 2 + random() % 3;
  std::string chain;
  const Step* step = nullptr;
  bool is_blind = true;
  int runs = 0;
  for (int i = 0; i < count; ++i) {
    step = &kSteps[random() % std::size(kSteps)];
    is_blind &= step->is_blind;
    std::string words = step->words;
    if (step->reduces && random() % 4 > 0)
      words += fmt::format(" -r {}", 1 + random() % 6);
    // Each of a step's rounds is a run of its own, and reads its own input too.
    const int rounds =
        words.find("joined.so") != std::string::npos || random() % 4 > 0 ? 1
                                                                         : 2;
    const std::string own = i > 0 && random() % 4 == 0 ? " own" : "";
    for (int round = 0; round < rounds; ++round, ++runs) {
      Run(fmt::format("mrrun -o {} {} {} {}{}", runs + 1, options, words, runs,
                      own));
    }
    if (rounds > 1) words += " --max-rounds 2";
    chain += i == 0 ? words + " 0" : fmt::format(" --then {}{}", words, own);
  }
  SCOPED_TRACE(options + " " + chain);
  Run(fmt::format("mrrun -o chain {} {} {}", options, chain,
                  random() % 3 == 0 ? "--scratch fast" : ""));

  const std::string last = std::to_string(runs);
  const std::string expected = ReadOutput(dir_.Path(last));
  // Bounds come from samples, and a map-only step has a file for each task.
  const std::string_view words = step->words;
  EXPECT_TRUE(ReadOutput(dir_.Path("chain")) == expected);
  if (step->reduces && words != "sort" && !words.ends_with("order") &&
      !words.ends_with("joined.so")) {
    EXPECT_TRUE(Files("chain") == Files(last));
  }
  if (!is_blind) return;
  Run("mrsequential -o sequential " + chain);
  EXPECT_TRUE(SortedLines(ReadOutput(dir_.Path("sequential"))) ==
              SortedLines(expected));
}

int Seeds() {
  const char* wanted = std::getenv("MILLRACE_SEEDS");
  return wanted != nullptr ? std::stoi(wanted) : 30;
}

INSTANTIATE_TEST_SUITE_P(Seeds, ChainProperty, testing::Range(0, Seeds()));

}  // namespace
}  // namespace millrace
