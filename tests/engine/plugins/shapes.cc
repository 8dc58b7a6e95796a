// One plugin for each way of using the engine; SHAPE picks it. They read
// `key<TAB>value` lines, and their output shows the order of the values.

#include <millrace/millrace.h>

#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>

namespace shapes {

using millrace::Chunk;
using millrace::Emitter;
using millrace::Output;
using millrace::Values;

struct MapOnly {
  void Map(const Chunk& chunk, Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      const auto [key, value] = millrace::Cut(line, '\t');
      lines.Add();
      if (const auto number = millrace::ParseInteger(value)) {
        out.Emit(key, *number);
      } else if (value.size() % 2 == 0) {
        out.Emit(key, value);
      } else {
        out.Emit(std::string(key), std::string(value));
      }
    }
  }

  millrace::Counter lines{"lines"};
};

struct Listing : MapOnly {
  void Reduce(std::string_view key, Values& values, Output& out) {
    out.Raw(key);
    for (const std::string_view value : values) out.Raw('|', value);
    out.Line('|', key);  // The key outlives its values.
  }
};

struct Concatenating : Listing {
  void Combine(std::string_view key, Values& values, Emitter& out) {
    std::string joined;
    for (const std::string_view value : values)
      joined.append("|").append(value);
    out.Emit(key, std::string_view(joined).substr(1));
  }
};

struct Least {
  static constexpr auto kCombiner = millrace::kMin;

  void Map(const Chunk& chunk, Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      out.Emit(millrace::Cut(line, '\t').first, std::to_string(line.size()));
    }
  }

  void Reduce(std::string_view key, Values& values, Output& out) {
    int64_t least = INT64_MAX;
    for (const std::string_view value : values) {
      least = std::min(least, millrace::ParseInteger(value).value_or(-1));
    }
    out.Write(key, least);
  }
};

// Adds up the integers, and lists the other values.
struct Mixed : MapOnly {
  static constexpr auto kCombiner = millrace::kSum;
  static constexpr bool kMixedValues = true;

  void Reduce(std::string_view key, Values& values, Output& out) {
    uint64_t sum = 0;
    out.Raw(key);
    for (const std::string_view value : values) {
      if (const auto number = millrace::ParseInteger(value)) {
        sum += *number;
      } else {
        out.Raw('|', value);
      }
    }
    out.Line('=', sum);
  }
};

struct WholeKeys {
  void Map(const Chunk& chunk, Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      out.Emit(line.substr(0, line.find('\t') + 2), line);
    }
  }

  void Reduce(std::string_view group, Values& values, Output& out) {
    out.Raw(group);
    for (const std::string_view value : values) {
      out.Raw('|', values.key().size(), ':', value);
    }
    out.Line();
  }
};

struct Sessions : WholeKeys {
  static constexpr char kGroupSeparator = '\t';
  static constexpr bool kTotalOrder = true;
};

struct FixedGroups : WholeKeys {
  static constexpr uint32_t kGroupBytes = 2;
};

struct Partitioned : Listing {
  static uint32_t Partition(std::string_view key, uint32_t partitions) {
    return key == "astray" ? partitions : key.size() % partitions;
  }
};

// Throws at the record `bad`, after many pairs, and at the key `poison`.
struct Faulty {
  void Map(const Chunk& chunk, Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      lines.Add();
      for (int i = 0; i < (line == "bad" ? 1000 : 1); ++i) out.Emit(line, 1);
      if (line == "bad") throw std::runtime_error("no good");
    }
  }

  void FinishMap(Emitter& out) { out.Emit(last, 1); }

  void Reduce(std::string_view key, Values& values, Output& out) {
    const int64_t count = values.Count();
    if (key == "poison") throw std::runtime_error("no good");
    out.Write(key, count);
  }

  void FinishReduce(Output& out) { out.Line("end"); }

  const std::string last = millrace::Setting("last", "maps");
  millrace::Counter lines{"lines"};
};

// Stays at the line `wait` until the test opens a gate, which is a file.
struct Waiting {
  void Map(const Chunk& chunk, Emitter& /*out*/) {
    for (const std::string_view line : chunk.Lines()) {
      if (line != "wait") continue;
      const std::string gate =
          millrace::Setting("gate") + std::to_string(++waits);
      std::ofstream(gate + ".reached").close();
      while (!std::ifstream(gate)) std::this_thread::yield();
    }
  }

  int waits = 0;
};

}  // namespace shapes

MILLRACE_PLUGIN(shapes::SHAPE);
