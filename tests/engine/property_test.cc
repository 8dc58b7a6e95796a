// The engine against mrsequential, for seeded inputs and settings.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "engine/local_job.h"
#include "support/process.h"

namespace millrace {
namespace {

// Keys that are hard in different ways: empty, with NULs and high bytes, each a
// prefix of the next, with long shared starts, and larger than the memory.
std::vector<std::string> RandomKeys(std::mt19937& random, bool large) {
  const std::string alphabet("ab\0\x01\xFF z", 7);
  std::vector<std::string> keys(large ? 150'000
                                      : 1 + random() % (1 << random() % 14));
  const std::string shared(random() % 3 == 0 && !large ? random() % 300 : 0,
                           's');
  const size_t letters =
      large ? alphabet.size() : 1 + random() % alphabet.size();
  for (std::string& key : keys) {
    key = shared.substr(0, random() % 8 == 0 ? random() % 40 : shared.size());
    for (size_t size = random() % 28; size > 0; --size) {
      key += alphabet[random() % letters];
    }
  }
  if (random() % 4 == 0 && keys.size() > 1000) keys.back().resize(70'000, 'k');
  return keys;
}

std::string RandomValue(std::mt19937& random, bool integer) {
  if (integer || random() % 4 == 0) {
    const auto bits = static_cast<int64_t>(uint64_t{random()} << 32 | random());
    return std::to_string(bits >>
                          (integer ? 16 + random() % 48 : random() % 64));
  }
  if (random() % 3000 == 0) return std::string(80'000, 'v');
  return std::string(random() % 50, static_cast<char>('A' + random() % 26));
}

// A `large` input has several chunks in a split and several blocks in a
// partition, grows the table, and is worth sorting with vectors.
std::vector<std::string> WriteRandomInput(std::mt19937& random,
                                          const TempDir& dir, bool integers,
                                          bool large) {
  const std::vector<std::string> keys = RandomKeys(random, large);
  const bool skewed = random() % 2 == 0;
  // Values may all be the same, or only the first so many.
  const std::string same_value = integers || random() % 2 == 0 ? "7" : "same";
  size_t same_values = random() % 2 == 0 ? 0 : random() % 12'000;
  std::vector<std::string> paths;
  for (size_t files = large ? 2 : 1 + random() % 4; files > 0; --files) {
    std::string text;
    for (size_t lines = large ? 70'000 : random() % 5000; lines > 0; --lines) {
      const size_t choices = skewed ? 1 + random() % keys.size() : keys.size();
      text += keys[random() % choices] + "\t" +
              (same_values > 0 ? same_value : RandomValue(random, integers)) +
              "\n";
      if (same_values > 0) --same_values;
    }
    paths.push_back(dir.Write(fmt::format("in{}", files), text));
  }
  return paths;
}

// Whether the lines of `part` come in `whole` in the same order.
bool KeepsOrder(std::string_view part, std::string_view whole) {
  const auto take_line = [](std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.size());
    return line;
  };
  while (!part.empty()) {
    const std::string_view line = take_line(part);
    do {
      if (whole.empty()) return false;
    } while (take_line(whole) != line);
  }
  return true;
}

struct Subject {
  std::string name;
  std::string plugin;
  bool in_total_order = false;
};

class EngineProperty : public testing::TestWithParam<Subject> {};

TEST_P(EngineProperty, AgreesWithMrsequential) {
  const Subject& subject = GetParam();
  const char* wanted_seeds = std::getenv("MILLRACE_SEEDS");
  const int seeds = wanted_seeds != nullptr ? std::stoi(wanted_seeds) : 24;
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random(seed * 1000 + subject.name.size());
    const TempDir dir;
    const bool large = seed % 24 == 23;
    const auto inputs =
        WriteRandomInput(random, dir, subject.name == "sum", large);
    // Words are refused in text that is not UTF-8.
    if (subject.name == "wc")
      RunShell(dir.path(), "LC_ALL=C sed -i 's/\\xff/é/g' in*");
    const Finished reference =
        RunShell(dir.path(), fmt::format("mrsequential {} {}", subject.plugin,
                                         fmt::join(inputs, " ")));
    ASSERT_EQ(reference.status, 0) << reference.err;
    const std::string expected = ReadOutput(dir.path());

    LocalJob job(
        subject.plugin, inputs,
        {.split_bytes = uint64_t{20'000} << (large ? 10 : random() % 8),
         .reducers = static_cast<uint32_t>(1 + random() % 7),
         .memory = Workspace::kSmallest << (large ? 9 : seed % 3 * 3),
         .compress_scratch = random() % 2 == 0});
    std::string all;
    for (const std::string& part : job.RunAll()) {
      EXPECT_TRUE(KeepsOrder(part, expected));
      all += part;
    }
    EXPECT_TRUE(subject.in_total_order
                    ? all == expected
                    : SortedLines(all) == SortedLines(expected));
    for (const auto& [name, value] : job.counters) {
      EXPECT_NE(
          reference.err.find(fmt::format("counter {}: {}\n", name, value)),
          std::string::npos);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Plugins, EngineProperty,
    testing::Values(Subject{"listing", ShapePlugin("Listing")},
                    Subject{"own_combiner", ShapePlugin("Concatenating")},
                    Subject{"min_combiner", ShapePlugin("Least")},
                    Subject{"mixed_values", ShapePlugin("Mixed")},
                    Subject{"secondary_sort", ShapePlugin("Sessions"), true},
                    Subject{"fixed_groups", ShapePlugin("FixedGroups")},
                    Subject{"own_partitioner", ShapePlugin("Partitioned")},
                    Subject{"map_only", ShapePlugin("MapOnly"), true},
                    Subject{"wc", AppPlugin("wc")},
                    Subject{"sum", AppPlugin("sum")},
                    Subject{"uniq", AppPlugin("uniq")},
                    Subject{"sort", AppPlugin("sort"), true}),
    [](const auto& subject) { return subject.param.name; });

}  // namespace
}  // namespace millrace
