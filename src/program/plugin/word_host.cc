#include "program/plugin/word_host.h"

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_set>

#include "base/streams.h"
#include "text/characters.h"
#include "text/words.h"

namespace millrace {
namespace {

std::atomic<bool> met_invalid = false;

// Each is kept once, so memory grows with the vocabulary and not with the text.
struct Spellings {
  std::mutex mutex;
  std::string_view chunk;
  std::unordered_set<std::string> of_chunk;
  std::unordered_set<std::string> lasting;
};

Spellings& TheSpellings() {
  static auto* const spellings = new Spellings;
  return *spellings;
}

}  // namespace

size_t HostScanWords(MrBytes text, uint32_t* offsets, size_t* used,
                     int* respell) {
  const WordScan scan = ScanWords(View(text), offsets);
  if (scan.met_invalid) met_invalid = true;
  *used = scan.used;
  *respell = scan.may_respell ? 1 : 0;
  return scan.edges;
}

MrBytes HostUsualSpelling(MrBytes word) {
  thread_local std::string usual;
  if (!UsualSpelling(View(word), usual)) return word;
  Spellings& spellings = TheSpellings();
  const std::lock_guard lock(spellings.mutex);
  const bool in_chunk =
      reinterpret_cast<uintptr_t>(word.data) -
          reinterpret_cast<uintptr_t>(spellings.chunk.data()) <
      spellings.chunk.size();
  return Bytes(
      *(in_chunk ? spellings.of_chunk : spellings.lasting).insert(usual).first);
}

ChunkWords::ChunkWords(std::string_view chunk) : chunk_(chunk) {
  met_invalid = false;
  const std::lock_guard lock(TheSpellings().mutex);
  TheSpellings().chunk = chunk;
}

ChunkWords::~ChunkWords() {
  Spellings& spellings = TheSpellings();
  const std::lock_guard lock(spellings.mutex);
  spellings.chunk = {};
  if (!spellings.of_chunk.empty()) spellings.of_chunk.clear();
}

// The plugin may have scanned other text, or cut a character in two itself.
bool ChunkWords::WereMisread() const {
  return met_invalid && ValidUtf8Size(chunk_) < chunk_.size();
}

}  // namespace millrace
