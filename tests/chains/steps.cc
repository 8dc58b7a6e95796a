// The plugins of the tests of chains; the build picks one.

#include <millrace/millrace.h>

#include <stdexcept>
#include <string>

using millrace::Chunk;
using millrace::Emitter;
using millrace::Output;
using millrace::Values;

// Adds the plugin's name and a setting to each line. Neither is a member.
struct Job {
  static inline const std::string kName = NAME;

  void Map(const Chunk& chunk, Emitter& out) {
    static const std::string kTag = millrace::Setting("tag", "");
    for (const std::string_view line : chunk.Lines()) {
      out.Emit(line, kName + kTag);
    }
  }
};

struct CountLines {
  void Map(const Chunk& chunk, Emitter& out) {
    for (const std::string_view line : chunk.Lines()) out.Emit(line, 1);
  }
  void Reduce(std::string_view line, Values& ones, Emitter& out) {
    out.Emit(line, ones.Sum());
  }
};

struct Double {
  static constexpr const char* kRepeatWhile = "small";

  void Map(std::string_view line, std::string_view count, Emitter& out) {
    if (line == "bad") throw std::runtime_error("no good");
    const int64_t doubled = 2 * millrace::ParseInteger(count).value_or(0);
    if (doubled < 8) small.Add();
    out.Emit(line, doubled);
  }

  millrace::Counter small{"small"};
};

// Joins the first step's counts to the last round's.
struct Compare {
  static constexpr uint32_t kReads[] = {2, 1};
  static constexpr bool kTotalOrder = true;

  void Map(uint32_t input, std::string_view line, std::string_view count,
           Emitter& out) {
    out.Emit(line, (input == 0 ? "now " : "was ") + std::string(count));
  }
  void Reduce(std::string_view line, Values& counts, Output& out) {
    out.Raw(line);
    for (const std::string_view count : counts) out.Raw(' ', count);
    out.Line();
  }
};

#if defined(PLUGIN_joined)
MILLRACE_PLUGIN(CountLines, Double, Compare);
#elif defined(PLUGIN_mismatched)
MILLRACE_PLUGIN(CountLines, Job);
#else
MILLRACE_PLUGIN(Job);
#endif
