// Compression formats: how to tell them, read them and write them.

#ifndef MILLRACE_RECORDS_CODEC_H_
#define MILLRACE_RECORDS_CODEC_H_

#include <memory>
#include <string_view>

#include "proto/job.pb.h"
#include "records/byte_source.h"

namespace millrace {

// The codec that the extension of `name` stands for.
Codec CodecOf(std::string_view name);

// "", ".gz", ".zst" and so on.
std::string_view ExtensionOf(Codec codec);

// If `head` starts a compressed file or an archive, says so and what to do
// about it. Otherwise empty.
std::string_view DescribePacking(std::string_view head);

// Reads any number of members and verifies their checksums. Null for
// CODEC_NONE.
std::unique_ptr<Filter> MakeDecompressor(Codec codec);

// Null but for gzip and zstd.
std::unique_ptr<Filter> MakeCompressor(Codec codec);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_CODEC_H_
