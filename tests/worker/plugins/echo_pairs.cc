// Shows whether any bytes survive a shuffle. Map reads lines of "KEY VALUE" in
// hexadecimal, and Reduce writes them again. Keys are grouped by their first
// two bytes.

#include <millrace/millrace.h>

#include <string>

namespace {

std::string FromHex(std::string_view hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(
        std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
  }
  return bytes;
}

std::string ToHex(std::string_view bytes) {
  std::string hex;
  for (const uint8_t byte : bytes) {
    hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  }
  return hex;
}

struct EchoPairs {
  static constexpr uint32_t kGroupBytes = 2;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      const auto [key, value] = millrace::Cut(line, ' ');
      out.Emit(FromHex(key), FromHex(value));
    }
  }

  // The last field is the value's place in its group.
  void Reduce(std::string_view /*group*/, millrace::Values& values,
              millrace::Output& out) {
    int place = 0;
    for (const std::string_view value : values) {
      out.Line(ToHex(values.key()), ' ', ToHex(value), ' ', ++place);
    }
  }
};

}  // namespace

MILLRACE_PLUGIN(EchoPairs);
