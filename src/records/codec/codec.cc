#include "records/codec/codec.h"

#include <bzlib.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace millrace {
namespace {

absl::Status Corrupt(std::string_view format) {
  return absl::InvalidArgumentError(
      fmt::format("the data is corrupt, or is not {}", format));
}

absl::Status NoMemory() {
  return absl::ResourceExhaustedError("there is no memory to decompress it");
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
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
    return NoMemory();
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
      if (in.empty()) return MayBeLast();
    }
    if (state_ != State::kInMember && !StartMember()) return NoMemory();
    MR_ASSIGN_OR_RETURN(const bool ended, Decompress(in, out));
    state_ = ended ? State::kAfterMember : State::kInMember;
    return ended && MayBeLast();
  }

 private:
  virtual bool StartMember() = 0;
  // Whether a whole file can end with the member that has just ended.
  virtual bool MayBeLast() const { return true; }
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
    start_.clear();
    return true;
  }

  // bgzip marks each of its members, and ends a file with an empty one.
  bool MayBeLast() const override {
    constexpr char kHasExtraField = 4;
    return stream_.total_out == 0 || (start_[3] & kHasExtraField) == 0 ||
           !start_.ends_with("BC");
  }

  absl::StatusOr<bool> Decompress(std::string_view& in,
                                  std::span<char>& out) override {
    constexpr size_t kThroughExtraName = 14;
    if (in_header_) start_ += in.substr(0, kThroughExtraName - start_.size());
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
  std::string start_;  // Of the member's header.
};

// What Hadoop calls deflate.
class ZlibDecompressor : public MemberDecompressor {
 public:
  ~ZlibDecompressor() override { inflateEnd(&stream_); }

 private:
  bool StartMember() override {
    inflateEnd(&stream_);
    return inflateInit(&stream_) == Z_OK;
  }

  absl::StatusOr<bool> Decompress(std::string_view& in,
                                  std::span<char>& out) override {
    const int result = Advance(stream_, in, out, [](z_stream* stream) {
      return inflate(stream, Z_NO_FLUSH);
    });
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      return Corrupt("deflate");
    }
    return result == Z_STREAM_END;
  }

  z_stream stream_{};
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

// For the older lzma too.
class XzDecompressor : public MemberDecompressor {
 public:
  explicit XzDecompressor(bool is_xz) : is_xz_(is_xz) {}
  uint64_t window_bytes() const override { return lzma_memusage(&stream_); }
  ~XzDecompressor() override { lzma_end(&stream_); }

 private:
  bool StartMember() override {
    return (is_xz_ ? lzma_stream_decoder(&stream_, UINT64_MAX, 0)
                   : lzma_alone_decoder(&stream_, UINT64_MAX)) == LZMA_OK;
  }

  absl::StatusOr<bool> Decompress(std::string_view& in,
                                  std::span<char>& out) override {
    const lzma_ret result = Advance(stream_, in, out, [](lzma_stream* stream) {
      return lzma_code(stream, LZMA_RUN);
    });
    if (result == LZMA_MEM_ERROR) return NoMemory();
    if (result != LZMA_OK && result != LZMA_STREAM_END)
      return Corrupt(is_xz_ ? "xz" : "lzma");
    return result == LZMA_STREAM_END;
  }

  const bool is_xz_;
  lzma_stream stream_{};
};

class Lz4Decompressor : public Filter {
 public:
  Lz4Decompressor() {
    LZ4F_createDecompressionContext(&context_, LZ4F_VERSION);
  }
  ~Lz4Decompressor() override { LZ4F_freeDecompressionContext(context_); }

  absl::StatusOr<bool> Step(std::string_view& in, std::span<char>& out,
                            bool /*last*/) override {
    if (context_ == nullptr) return NoMemory();
    size_t read = in.size();
    size_t written = out.size();
    const size_t wanted = LZ4F_decompress(context_, out.data(), &written,
                                          in.data(), &read, nullptr);
    if (LZ4F_isError(wanted) != 0) return Corrupt("lz4");
    in.remove_prefix(read);
    out = out.subspan(written);
    return wanted == 0;
  }

 private:
  LZ4F_dctx* context_ = nullptr;
};

class ZstdDecompressor : public Filter {
 public:
  ZstdDecompressor() {
    constexpr int kLargestWindowLog = 31;  // As made by zstd --long=31.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, kLargestWindowLog);
  }
  ~ZstdDecompressor() override { ZSTD_freeDCtx(context_); }

  uint64_t window_bytes() const override { return ZSTD_sizeof_DCtx(context_); }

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

std::unique_ptr<Filter> MakeDecompressor(Codec codec) {
  switch (codec) {
    case CODEC_GZIP:
      return std::make_unique<GzipDecompressor>();
    case CODEC_ZSTD:
      return std::make_unique<ZstdDecompressor>();
    case CODEC_BZIP2:
      return std::make_unique<Bzip2Decompressor>();
    case CODEC_XZ:
    case CODEC_LZMA:
      return std::make_unique<XzDecompressor>(codec == CODEC_XZ);
    case CODEC_LZ4:
      return std::make_unique<Lz4Decompressor>();
    case CODEC_ZLIB:
      return std::make_unique<ZlibDecompressor>();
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
