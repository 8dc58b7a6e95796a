// Tells compressed files, archives and binary tables from text.

#ifndef MILLRACE_RECORDS_CODEC_PACKING_H_
#define MILLRACE_RECORDS_CODEC_PACKING_H_

#include <string_view>

#include "proto/job.pb.h"

namespace millrace {

struct Packing {
  std::string_view what;  // Such as "a zip archive".
  Codec codec = CODEC_NONE;
  std::string_view advice;  // Without a codec: how to get at the records.
};

// Null if `head`, the start of a file, is none that we know.
const Packing* PackingOfContents(std::string_view head);
// Null if the extension is none that we know. `head` settles those that text
// has too.
const Packing* PackingOfName(std::string_view name, std::string_view head = {});

// The codec that the extension of `name` stands for.
Codec CodecOf(std::string_view name);
// "", ".gz", ".zst" and so on.
std::string_view ExtensionOf(Codec codec);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_CODEC_PACKING_H_
