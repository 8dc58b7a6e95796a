// The host's side of the ABI's functions for words. Any thread may call those.

#ifndef MILLRACE_PROGRAM_PLUGIN_WORD_HOST_H_
#define MILLRACE_PROGRAM_PLUGIN_WORD_HOST_H_

#include <cstdint>
#include <string_view>

#include "millrace/abi.h"

namespace millrace {

size_t HostScanWords(MrBytes text, uint32_t* offsets, size_t* used,
                     int* respell);
MrBytes HostUsualSpelling(MrBytes word);

// Stands for one call of Map. The spellings that are made for the words of its
// chunk go with it.
class ChunkWords {
 public:
  explicit ChunkWords(std::string_view chunk);
  ChunkWords(const ChunkWords&) = delete;
  ChunkWords& operator=(const ChunkWords&) = delete;
  ~ChunkWords();

  // Whether the chunk's words were looked for among bytes that are not UTF-8.
  bool WereMisread() const;

 private:
  const std::string_view chunk_;
};

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PLUGIN_WORD_HOST_H_
