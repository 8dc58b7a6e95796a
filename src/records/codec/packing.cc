#include "records/codec/packing.h"

#include <algorithm>
#include <array>

#include "text/characters.h"
#include "text/file_names.h"

namespace millrace {
namespace {

using std::string_view_literals::operator""sv;

struct Format {
  Packing packing;
  std::array<std::string_view, 3> extensions;
  std::array<std::string_view, 2> magics;
  size_t magic_offset = 0;
  bool may_name_text = false;  // As "example.com.br" does.
};

constexpr Packing Readable(std::string_view what, Codec codec) {
  return {what, codec, ""};
}

constexpr Packing Refused(std::string_view what, std::string_view advice) {
  return {what, CODEC_NONE, advice};
}

constexpr std::string_view kExport = "export it as CSV or JSON lines";

constexpr auto kFormats = std::to_array<Format>({
    {Readable("gzip", CODEC_GZIP), {".gz", ".bgz", ".gzip"}, {"\x1f\x8b\x08"}},
    // pzstd starts with a frame to skip.
    {Readable("zstd", CODEC_ZSTD),
     {".zst", ".zstd"},
     {"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}},
    // The second is how an empty one goes on.
    {Readable("bzip2", CODEC_BZIP2), {".bz2"}, {"1AY&SY", "\x17rE8P\x90"}, 4},
    {Readable("xz", CODEC_XZ), {".xz"}, {"\3757zXZ"}},
    {Readable("lzma", CODEC_LZMA), {".lzma"}, {"]\0\0"sv}},
    {Readable("lz4", CODEC_LZ4), {".lz4"}, {"\x04\x22\x4d\x18"}},
    {Readable("deflate", CODEC_ZLIB), {".deflate", ".zlib", ".zz"}, {"x\x9c"}},

    {Refused("compress (.Z) data", "pipe it through gzip -dc"),
     {".z"},
     {"\x1f\x9d"},
     0,
     true},
    {Refused("Brotli data", "pipe it through brotli -dc"),
     {".br"},
     {},
     0,
     true},
    {Refused("lzip data", "pipe it through lzip -dc"), {".lz"}, {"LZIP\1"}},
    {Refused("LZO data", "pipe it through lzop -dc"),
     {".lzo", ".lzo_deflate"},
     {"\x89LZO"}},
    {Refused("lz4 data of the legacy kind", "pipe it through lz4 -dc"),
     {},
     {"\x02\x21\x4c\x18"}},
    {Refused("Snappy data", "pipe it through snzip -dc or hadoop fs -text"),
     {".snappy", ".sz"},
     {"\xff\6\0\0sNaPpY"sv}},
    {Refused("a Hadoop SequenceFile", "pipe it through hadoop fs -text"),
     {},
     {"SEQ\6"}},

    {Refused("a Parquet table", kExport), {".parquet"}, {"PAR1\x15"}},
    {Refused("an ORC table", kExport), {".orc"}, {}},
    {Refused("an Avro table", kExport), {".avro"}, {"Obj\1"}},
    {Refused("an Arrow table", kExport), {".feather"}, {"ARROW1\0"sv}},
    {Refused("an SQLite database", kExport), {}, {"SQLite format 3\0"sv}},
    {Refused("a spreadsheet", "save it as CSV"), {".xlsx", ".xlsm", ".ods"}},
    {Refused("an Office document", "save it as CSV or text"),
     {".docx"},
     {"\xd0\xcf\x11\xe0"}},

    {Refused("a zip archive", "unpack it"), {}, {"PK\3\4"}},
    {Refused("a 7z archive", "unpack it"), {".7z"}, {"7z\xbc\xaf"}},
    {Refused("a RAR archive", "unpack it"), {}, {"Rar!\x1a\x07"}},
    {Refused("a tar archive", "unpack it"),
     {},
     {"ustar\00000"sv, "ustar  \0"sv},
     257},
});

bool IsText(std::string_view head) {
  constexpr size_t kLongestCutCharacter = 3;
  constexpr size_t kEnough = 512;
  head = head.substr(0, kEnough);
  const size_t slack = head.size() == kEnough ? kLongestCutCharacter : 0;
  return ValidUtf8Size(head) + slack >= head.size() &&
         std::ranges::none_of(head, [](uint8_t byte) { return byte < '\t'; });
}

}  // namespace

const Packing* PackingOfContents(std::string_view head) {
  for (const Format& format : kFormats) {
    const auto there = head.substr(std::min(format.magic_offset, head.size()));
    for (const std::string_view magic : format.magics) {
      if (!magic.empty() && there.starts_with(magic)) return &format.packing;
    }
  }
  return nullptr;
}

const Packing* PackingOfName(std::string_view name, std::string_view head) {
  for (const Format& format : kFormats) {
    for (const std::string_view extension : format.extensions) {
      // The test of the last letter saves time when there are many files.
      if (extension.empty() || name.empty() ||
          (name.back() | 0x20) != extension.back() ||
          !HasExtension(name, extension))
        continue;
      return format.may_name_text && IsText(head) ? nullptr : &format.packing;
    }
  }
  return nullptr;
}

Codec CodecOf(std::string_view name) {
  const Packing* packing = PackingOfName(name);
  return packing != nullptr ? packing->codec : CODEC_NONE;
}

std::string_view ExtensionOf(Codec codec) {
  if (codec == CODEC_NONE) return "";
  return std::ranges::find(
             kFormats, codec,
             [](const Format& format) { return format.packing.codec; })
      ->extensions[0];
}

}  // namespace millrace
