// Any bytes, in any codec and encoding, give whole records or a named error.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "records/codec/codec.h"
#include "records/format/record_cutter.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace millrace;  // NOLINT(google-build-using-namespace)
  if (size < 4) return 0;
  constexpr std::array kEncodings = {"",         "raw",   "latin1",
                                     "utf-16le", "UTF-8", "shift_jis"};
  InputFormat format;
  format.set_encoding(kEncodings[data[0] % kEncodings.size()]);
  format.set_lines_per_record(1 + data[1] % 4);
  format.set_max_record_bytes(1 + data[1]);
  auto source = SourceOf({reinterpret_cast<const char*>(data) + 4, size - 4});
  if (auto decompressor =
          MakeDecompressor(static_cast<Codec>(data[2] % Codec_ARRAYSIZE))) {
    source = Filtered(std::move(decompressor), std::move(source), "in");
  }

  RecordCutter cutter(format, nullptr, 4 + data[3]);
  cutter.Start(std::move(source), {.name = "in"});
  constexpr int kMostChunks = 1000;  // A few bytes can unpack to gigabytes.
  for (int i = 0; i < kMostChunks; ++i) {
    Chunk chunk;
    const absl::StatusOr<bool> found = cutter.Next(chunk);
    if (!found.ok() && !MessageOf(found.status()).starts_with("in: "))
      std::abort();
    if (!found.value_or(false)) break;
    const std::string_view text = View(chunk.text);
    const uint64_t lines = std::ranges::count(text, '\n');
    if (!text.ends_with('\n') ||
        lines != chunk.records * chunk.lines_per_record) {
      std::abort();
    }
  }
  return 0;
}
