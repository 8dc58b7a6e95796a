// Damages a map's output, and reads it as a reducer does. The reader must
// refuse it or give the pairs that were written.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/file.h"
#include "engine/format/block_writer.h"
#include "engine/format/map_output.h"
#include "engine/format/pair_codec.h"

namespace millrace {
namespace {

constexpr uint32_t kFuzzPartitions = 2;

class Transcript : public PairSink {
 public:
  absl::Status Add(std::span<const Pair> pairs) override {
    for (const Pair& pair : pairs) {
      text.append(KeyOf(pair)).append("=").append(ValueOf(pair)).append(";");
    }
    return absl::OkStatus();
  }

  std::string text;
};

// `input` is the pairs' bytes, and also says what damage to do.
void WriteDamageAndRead(std::string_view input) {
  const File file(memfd_create("map-output", 0), "map output");
  const std::string padded = std::string(input) + std::string(MR_PADDING, '\0');
  BlockWriter blocks(file, 0, kFuzzPartitions, {}, input.size() % 2 == 0);
  Transcript written[kFuzzPartitions];
  for (size_t at = 0; at < input.size(); at += 16) {
    const uint32_t size =
        (input.size() - at) * static_cast<uint8_t>(input[at]) / 256;
    const Pair pair = {
        &padded[at], {&padded[at + size / 2]}, size / 2, size / 2};
    const uint32_t partition = size % kFuzzPartitions;
    if (!blocks.Add({&pair, 1}, &partition).ok()) std::abort();
    written[partition].Add({&pair, 1}).IgnoreError();
  }
  if (!blocks.Flush().ok() ||
      !WriteIndex(file, blocks.offset(), blocks.extents()).ok())
    std::abort();

  const uint64_t size = *file.Size();
  const int edits = padded[0] & 3;
  for (int edit = 0; edit < edits && input.size() >= 64; ++edit) {
    const char* const plan = &padded[1 + edit * 12];
    const uint64_t offset = size - 1 - Load<uint16_t>(plan) % size;
    const bool done =
        plan[2] == 0 ? ftruncate(file.fd(), offset) == 0
                     : pwrite(file.fd(), plan + 4, plan[3] & 7, offset) >= 0;
    if (!done) std::abort();
  }

  for (uint32_t partition = 0; partition < kFuzzPartitions; ++partition) {
    Transcript read;
    BlockDecoder decoder(read);
    decoder.Start(partition);
    const bool accepted =
        ReadMapOutput("/proc/self/fd/" + std::to_string(file.fd()), partition,
                      decoder)
            .ok() &&
        decoder.Finish().ok();
    if (accepted ? read.text != written[partition].text : edits == 0)
      std::abort();
    // What arrives over the network may be anything.
    decoder.Start(partition);
    decoder.Write(input).IgnoreError();
  }
}

}  // namespace
}  // namespace millrace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  millrace::WriteDamageAndRead({reinterpret_cast<const char*>(data), size});
  return 0;
}
