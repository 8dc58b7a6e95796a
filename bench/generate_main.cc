// Writes the benchmarks' input. The same arguments always give the same bytes.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_set>
#include <vector>

#include "generate.h"

namespace {

constexpr std::string_view kSharedPrefix =
    "https://static.example.org/catalogue/2024/products/garden/images/large/";
constexpr uint64_t kRecordBytes = 100;

void AppendLetters(Random& random, size_t count, std::string& out) {
  constexpr std::string_view kLetters =
      "0123456789+-ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  uint64_t bits = 0;
  for (size_t i = 0; i < count; ++i, bits /= kLetters.size()) {
    if (i % 10 == 0) bits = random();
    out += kLetters[bits % kLetters.size()];
  }
}

// A million distinct words, the frequent ones short. A letter is `first` plus a
// number below `letters`, in one or two bytes of UTF-8.
std::vector<std::string> MakeVocabulary(unsigned first, unsigned letters) {
  Random random(1);
  std::unordered_set<std::string> seen;
  std::vector<std::string> words;
  while (words.size() < 1'000'000) {
    size_t length = 2 + 0.3 * std::log2(words.size() + 1) + random() % 3;
    if (words.size() > 100 && random() % 50 == 0) length += random() % 12;
    std::string word;
    for (size_t i = 0; i < length; ++i) {
      const unsigned c = first + random() % letters;
      if (c >= 0x80) word += static_cast<char>(0xC0 | c >> 6);
      word += static_cast<char>(c >= 0x80 ? 0x80 | (c & 0x3F) : c);
    }
    if (seen.insert(word).second) words.push_back(word);
  }
  return words;
}

LineWriter Text(std::vector<std::string> vocabulary) {
  const Zipf rank(vocabulary.size());
  return [rank, words = std::move(vocabulary)](Random& random, uint64_t,
                                               std::string& out) {
    for (uint64_t left = 6 + random() % 13; left > 0; --left) {
      out += words[rank(random)];
      out += left > 1 ? ' ' : '\n';
    }
  };
}

// KEY<TAB>INTEGER. The first key takes `hot_percent` of the lines.
LineWriter Amounts(std::string_view prefix, uint64_t keys,
                   unsigned hot_percent) {
  return [=](Random& random, uint64_t, std::string& out) {
    const uint64_t key = random() % 100 < hot_percent ? 0 : random() % keys;
    fmt::format_to(std::back_inserter(out), "{}{}\t{}\n", prefix, key,
                   random() % 1000);
  };
}

// Lines of kRecordBytes: what `start` returns for the line's number, then
// noise.
LineWriter Records(std::function<std::string(Random&, uint64_t)> start) {
  return [start = std::move(start)](Random& random, uint64_t offset,
                                    std::string& out) {
    const std::string head = start(random, offset / kRecordBytes);
    out += head;
    AppendLetters(random, kRecordBytes - 1 - head.size(), out);
    out += '\n';
  };
}

// Distinct numbers below 2^48 stay distinct, and lose their order.
std::string Scrambled(uint64_t number) {
  return fmt::format("{:012x}", number * 0x9E3779B97F4A7C15 & 0xFFFFFFFFFFFF);
}

std::map<std::string, std::function<LineWriter()>> TextKinds(uint64_t bytes) {
  const uint64_t records = bytes / kRecordBytes + 1;
  const auto records_of = [](auto start) {
    return [start] { return Records(start); };
  };
  return {
      {"words", [] { return Text(MakeVocabulary('a', 26)); }},
      {"russian", [] { return Text(MakeVocabulary(0x430, 32)); }},
      {"amounts", [=] { return Amounts("user", records, 0); }},
      {"amounts-skewed", [=] { return Amounts("user", records, 90); }},
      {"amounts-long-keys",
       [=] { return Amounts(kSharedPrefix, records / 5 + 1, 0); }},
      {"one-key",  // 10 bytes a line.
       [] {
         return [](Random& random, uint64_t, std::string& out) {
           out += fmt::format("hot\t{}\n", 10'000 + random() % 90'000);
         };
       }},
      {"distinct-keys",  // 15 bytes a line.
       [] {
         return [](Random&, uint64_t offset, std::string& out) {
           out += Scrambled(offset / 15) + "\t1\n";
         };
       }},
      {"repeats",  // Each line about four times.
       [=] {
         return [=](Random& random, uint64_t, std::string& out) {
           const uint64_t id = random() % (records / 2 + 1);
           out += fmt::format("GET /item/{}?visitor={} HTTP/1.1\n",
                              Scrambled(id), id);
         };
       }},
      {"edges",  // 18 bytes a line, and ten lines for each node.
       [=] {
         return [nodes = bytes / 180 + 1](Random& random, uint64_t,
                                          std::string& out) {
           const uint64_t source = random() % nodes;
           out += fmt::format("n{:07} n{:07}\n", source, random() % nodes);
         };
       }},
      {"records", records_of([](Random&, uint64_t) { return ""; })},
      {"records-long-keys", records_of([](Random&, uint64_t) {
         return std::string(kSharedPrefix);
       })},
      {"records-skewed", records_of([](Random& random, uint64_t) {
         return random() % 10 < 9 ? "0000000000" : "";
       })},
      {"records-sorted", records_of([](Random&, uint64_t line) {
         return fmt::format("{:010}", line);
       })},
      {"customers", records_of([](Random&, uint64_t line) {
         return Scrambled(line) + '\t';
       })},
      {"orders", records_of([=](Random& random, uint64_t) {
         return Scrambled(random() % records) + '\t';
       })},
  };
}

std::map<std::string, Kind> Kinds(uint64_t bytes) {
  std::map<std::string, Kind> kinds = TableKinds();
  for (const auto& [name, make_writer] : TextKinds(bytes))
    kinds[name] = {make_writer};
  return kinds;
}

bool WriteFile(const Kind& kind, const LineWriter& write_line,
               const std::string& folder, uint64_t index, uint64_t bytes) {
  std::ofstream file(
      fmt::format("{}/part-{:06}.{}", folder, index, kind.extension));
  file << kind.header;
  Random random(index);
  std::string block;
  for (uint64_t written = 0; file && written < bytes; written += block.size()) {
    block.clear();
    while (block.size() < std::min<uint64_t>(1 << 20, bytes - written)) {
      write_line(random, index * bytes + written + block.size(), block);
    }
    file << block;
  }
  file.close();
  return file.good();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() != 4 || !Kinds(0).contains(args[0])) {
    fmt::print(stderr, "usage: generate KIND FOLDER BYTES FILES\nkinds:");
    for (const auto& [kind, make] : Kinds(0)) fmt::print(stderr, " {}", kind);
    fmt::print(stderr, "\n");
    return 2;
  }
  const uint64_t bytes = std::stoull(args[2]);
  const uint64_t files = std::stoull(args[3]);
  const Kind kind = Kinds(bytes).at(args[0]);
  const LineWriter write_line = kind.make_writer();

  std::atomic<uint64_t> next = 0;
  std::atomic<bool> failed = false;
  std::vector<std::thread> threads(std::thread::hardware_concurrency());
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (uint64_t index = next++; index < files; index = next++) {
        if (!WriteFile(kind, write_line, args[1], index, bytes / files))
          failed = true;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  if (failed) fmt::print(stderr, "generate: cannot write in {}\n", args[1]);
  return failed ? 1 : 0;
}
