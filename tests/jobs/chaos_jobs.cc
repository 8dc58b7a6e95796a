// The jobs of scripts/chaos.sh; the build picks one with CHAOS_JOB. Each shows
// in its output a record that was lost, repeated or, where it matters, moved.

#include <millrace/millrace.h>

#include <chrono>
#include <functional>
#include <random>
#include <thread>

namespace chaos {

// Makes each task last long enough to be hit.
struct Paced {
  Paced() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }
};

// For each word, a hash of the lines that it is in, in input order.
struct Index : Paced {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      const auto id = static_cast<uint32_t>(kHash(line));
      for (const std::string_view word : millrace::Words(line)) {
        out.Emit(word, id);
      }
    }
  }

  void Reduce(std::string_view word, millrace::Values& lines,
              millrace::Output& out) {
    uint64_t digest = 0;
    for (const std::string_view line : lines) {
      digest = digest * 31 + kHash(line);
    }
    out.Write(word, digest);
  }

  static constexpr std::hash<std::string_view> kHash = {};
};

struct SortedIndex : Index {
  static constexpr bool kTotalOrder = true;
};

// Copies its input, through keys that differ at every attempt.
struct RandomKeys : Paced {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    std::minstd_rand random(std::random_device{}());
    for (const std::string_view line : chunk.Lines()) {
      out.Emit(std::to_string(random() % 1000), line);
    }
  }

  void Reduce(std::string_view /*key*/, millrace::Values& lines,
              millrace::Output& out) {
    for (const std::string_view line : lines) out.Line(line);
  }
};

struct MapOnly : Paced {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) out.Emit(line);
  }
};

// The same copy in two steps, with pairs between them.
struct ToPairs : RandomKeys {
  void Reduce(std::string_view key, millrace::Values& lines,
              millrace::Emitter& out) {
    for (const std::string_view line : lines) out.Emit(key.substr(0, 1), line);
  }
};

struct FromPairs : Paced {
  void Reduce(std::string_view /*key*/, millrace::Values& lines,
              millrace::Output& out) {
    for (const std::string_view line : lines) out.Line(line);
  }
};

// Each round adds its number to every line, and how many lines the last one
// saw.
struct Loop : RandomKeys {
  static constexpr const char* kRepeatWhile = "lines";

  void Reduce(std::string_view /*key*/, millrace::Values& values,
              millrace::Output& out) {
    for (const std::string_view line : values) {
      out.Line(line, ' ', round, ':', last_lines);
      if (round < 4) lines.Add();
    }
  }

  uint32_t round = millrace::RoundNumber();
  int64_t last_lines = millrace::CountInLastRound("lines");
  millrace::Counter lines{"lines"};
};

}  // namespace chaos

#ifdef CHAOS_Chain
MILLRACE_PLUGIN(chaos::ToPairs, chaos::FromPairs);
#else
MILLRACE_PLUGIN(chaos::CHAOS_JOB);
#endif
