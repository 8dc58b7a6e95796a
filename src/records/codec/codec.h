// Compression formats: how to read them and write them.

#ifndef MILLRACE_RECORDS_CODEC_CODEC_H_
#define MILLRACE_RECORDS_CODEC_CODEC_H_

#include <memory>
#include <string_view>

#include "proto/job.pb.h"
#include "records/codec/byte_source.h"

namespace millrace {

// Reads any number of members and verifies their checksums. Null for
// CODEC_NONE.
std::unique_ptr<Filter> MakeDecompressor(Codec codec);

// Null but for gzip and zstd.
std::unique_ptr<Filter> MakeCompressor(Codec codec);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_CODEC_CODEC_H_
