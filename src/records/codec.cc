#include "records/codec.h"

#include <bzlib.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"

namespace millrace {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::array<std::pair<std::string_view, Codec>, 5> kExtensions = {{
    {".gz", CODEC_GZIP},
    {".zst", CODEC_ZSTD},
    {".zstd", CODEC_ZSTD},
    {".bz2", CODEC_BZIP2},
    {".xz", CODEC_XZ},
}};

absl::Status Corrupt(std::string_view format) {
  return absl::InvalidArgumentError(
      fmt::format("the data is corrupt, or is not {}", format));
}

// Runs `call` on a stream with zlib's four fields, and advances `in` and `out`.
template <typename Stream, typename Call>
auto Advance(Stream& stream, std::string_view& in, std::span<char>& out,
             Call call) {
  constexpr size_t kMost = 1 << 30;  // The counts may have 32 bits.
  const size_t in_size = std::min(in.size(), kMost);
  const size_t out_size = std::min(out.size(), kMost);
  stream.next_in =
      reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(in.data()));
  stream.avail_in = in_size;
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  stream.avail_out = out_size;
  const auto result = call(&stream);
  // After an error, ISA-L may leave nonsense in the counts.
  in.remove_prefix(in_size - std::min<size_t>(stream.avail_in, in_size));
  out = out.subspan(out_size - std::min<size_t>(stream.avail_out, out_size));
  return result;
}

// The same for zstd, whose calls return 0 at the end of a frame.
template <typename Call>
absl::StatusOr<bool> AdvanceZstd(std::string_view& in, std::span<char>& out,
                                 Call call) {
  ZSTD_inBuffer input = {in.data(), in.size(), 0};
  ZSTD_outBuffer output = {out.data(), out.size(), 0};
  const size_t result = call(&output, &input);
  if (ZSTD_isError(result) != 0) return Corrupt("zstd");
  in.remove_prefix(input.pos);
  out = out.subspan(output.pos);
  return result == 0;
}

// A format whose library reads one member at a time.
class MemberDecompressor : public Filter {
 public:
  absl::StatusOr<bool> Step(std::string_view& in, std::span<char>& out,
                            bool /*last*/) final {
    if (state_ == State::kAfterMember) {
      // Zeros may pad a member.
      in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
      if (in.empty()) return true;
    }
    if (state_ != State::kInMember && !StartMember()) {
      return absl::ResourceExhaustedError("no memory to decompress it");
    }
    MR_ASSIGN_OR_RETURN(const bool ended, Decompress(in, out));
    state_ = ended ? State::kAfterMember : State::kInMember;
    return ended;
  }

 private:
  virtual bool StartMember() = 0;
  // Returns whether the member ended.
  virtual absl::StatusOr<bool> Decompress(std::string_view& in,
                                          std::span<char>& out) = 0;

  enum class State { kNew, kInMember, kAfterMember } state_ = State::kNew;
};

class GzipDecompressor : public MemberDecompressor {
  bool StartMember() override {
    isal_inflate_init(&stream_);
    isal_gzip_header_init(&header_);
    stream_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    in_header_ = true;
    return true;
  }

  absl::StatusOr<bool> Decompress(std::string_view& in,
                                  std::span<char>& out) override {
    // isal_inflate can read the header too, but not across two buffers.
    const int result = Advance(stream_, in, out, [this](inflate_state* stream) {
      if (!in_header_) return isal_inflate(stream);
      const int header_result = isal_read_gzip_header(stream, &header_);
      in_header_ = header_result != ISAL_DECOMP_OK;
      return header_result;
    });
    if (result != ISAL_DECOMP_OK && result != ISAL_END_INPUT) {
      return Corrupt("gzip");
    }
    return stream_.block_state == ISAL_BLOCK_FINISH;
  }

  inflate_state stream_{};
  isal_gzip_header header_{};
  bool in_header_ = true;
};

class Bzip2Decompressor : public MemberDecompressor {
 public:
  ~Bzip2Decompressor() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  bool StartMember() override {
    BZ2_bzDecompressEnd(&stream_);
    return BZ2_bzDecompressInit(&stream_, 0, 0) == BZ_OK;
  }

  absl::StatusOr<bool> Decompress(std::string_view& in,
                                  std::span<char>& out) override {
    const int result = Advance(stream_, in, out, BZ2_bzDecompress);
    if (result != BZ_OK && result != BZ_STREAM_END) return Corrupt("bzip2");
    return result == BZ_STREAM_END;
  }

  bz_stream stream_{};
};

class XzDecompressor : public MemberDecompressor {
 public:
  ~XzDecompressor() override { lzma_end(&stream_); }

 private:
  bool StartMember() override {
    return lzma_stream_decoder(&stream_, UINT64_MAX, 0) == LZMA_OK;
  }

  absl::StatusOr<bool> Decompress(std::string_view& in,
                                  std::span<char>& out) override {
    const lzma_ret result = Advance(stream_, in, out, [](lzma_stream* stream) {
      return lzma_code(stream, LZMA_RUN);
    });
    if (result != LZMA_OK && result != LZMA_STREAM_END) return Corrupt("xz");
    return result == LZMA_STREAM_END;
  }

  lzma_stream stream_{};
};

class ZstdDecompressor : public Filter {
 public:
  ZstdDecompressor() {
    constexpr int kLargestWindowLog = 31;  // As made by zstd --long=31.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, kLargestWindowLog);
  }
  ~ZstdDecompressor() override { ZSTD_freeDCtx(context_); }

  absl::StatusOr<bool> Step(std::string_view& in, std::span<char>& out,
                            bool /*last*/) override {
    return AdvanceZstd(in, out, [this](auto* output, auto* input) {
      return ZSTD_decompressStream(context_, output, input);
    });
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class GzipCompressor : public Filter {
 public:
  GzipCompressor() {
    isal_deflate_init(&stream_);
    stream_.gzip_flag = IGZIP_GZIP;
    stream_.level = 2;
    stream_.level_buf = tables_.data();
    stream_.level_buf_size = tables_.size();
  }

  absl::StatusOr<bool> Step(std::string_view& in, std::span<char>& out,
                            bool last) override {
    stream_.end_of_stream = last ? 1 : 0;
    if (Advance(stream_, in, out, isal_deflate) != COMP_OK) {
      return absl::InternalError("gzip compression failed");
    }
    return stream_.internal_state.state == ZSTATE_END;
  }

 private:
  isal_zstream stream_{};
  std::array<uint8_t, ISAL_DEF_LVL2_DEFAULT> tables_{};
};

class ZstdCompressor : public Filter {
 public:
  ZstdCompressor() { ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1); }
  ~ZstdCompressor() override { ZSTD_freeCCtx(context_); }

  absl::StatusOr<bool> Step(std::string_view& in, std::span<char>& out,
                            bool last) override {
    return AdvanceZstd(in, out, [&](auto* output, auto* input) {
      return ZSTD_compressStream2(context_, output, input,
                                  last ? ZSTD_e_end : ZSTD_e_continue);
    });
  }

 private:
  ZSTD_CCtx* context_ = ZSTD_createCCtx();
};

}  // namespace

Codec CodecOf(std::string_view name) {
  for (const auto& [extension, codec] : kExtensions) {
    const size_t start = name.size() - std::min(name.size(), extension.size());
    if (std::ranges::equal(name.substr(start), extension, {},
                           absl::ascii_tolower)) {
      return codec;
    }
  }
  return CODEC_NONE;
}

std::string_view ExtensionOf(Codec codec) {
  for (const auto& [extension, its_codec] : kExtensions) {
    if (its_codec == codec) return extension;
  }
  return "";
}

std::string_view DescribePacking(std::string_view head) {
  struct Magic {
    size_t offset;
    std::string_view bytes;
    std::string_view advice;
  };
  static constexpr std::array<Magic, 8> kMagic = {{
      {0, "\x1f\x8b\x08", "gzip data: decompress it or end its name in .gz"},
      {0, "\x28\xb5\x2f\xfd",
       "zstd data: decompress it or end its name in .zst"},
      {4, "1AY&SY", "bzip2 data: decompress it or end its name in .bz2"},
      {0, "\3757zXZ", "xz data: decompress it or end its name in .xz"},
      {0, "\x04\x22\x4d\x18", "LZ4 data: decompress it"},
      {0, "PK\3\4", "a zip archive: unpack it"},
      {257, "ustar\00000"sv, "a tar archive: unpack it"},
      {257, "ustar  \0"sv, "a tar archive: unpack it"},
  }};
  for (const Magic& magic : kMagic) {
    if (head.size() > magic.offset &&
        head.substr(magic.offset).starts_with(magic.bytes)) {
      return magic.advice;
    }
  }
  return {};
}

std::unique_ptr<Filter> MakeDecompressor(Codec codec) {
  switch (codec) {
    case CODEC_GZIP:
      return std::make_unique<GzipDecompressor>();
    case CODEC_ZSTD:
      return std::make_unique<ZstdDecompressor>();
    case CODEC_BZIP2:
      return std::make_unique<Bzip2Decompressor>();
    case CODEC_XZ:
      return std::make_unique<XzDecompressor>();
    default:
      return nullptr;
  }
}

std::unique_ptr<Filter> MakeCompressor(Codec codec) {
  if (codec == CODEC_GZIP) return std::make_unique<GzipCompressor>();
  if (codec == CODEC_ZSTD) return std::make_unique<ZstdCompressor>();
  return nullptr;
}

}  // namespace millrace
