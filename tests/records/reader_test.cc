// From files to records and back: line ends, encodings, codecs and limits.

#include <fmt/core.h>

#include <random>

#include "records/codec/codec.h"
#include "records/output/output_writer.h"
#include "records/records_fixture.h"

namespace millrace {
namespace {

using std::string_literals::operator""s;
using ReaderTest = RecordsTest;

std::string NumberedLines(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format("{:09}\n", i);
  return text;
}

TEST_F(ReaderTest, RandomLinesComeOnceAtEverySplitSize) {
  const std::vector<std::string> letters = {"a",    "é", "語", "\rx",
                                            "\xff", "@", "\0"s};
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    format().set_lines_per_record(1 + seed % 4);
    std::string bytes = random() % 2 == 0 ? "\xef\xbb\xbf" : "";
    std::string clean;
    for (size_t n = random() % 6 * format().lines_per_record(); n > 0; --n) {
      std::string line;
      for (size_t i = random() % 4; i > 0; --i)
        line += letters[random() % letters.size()];
      clean += line + '\n';
      bytes += line;
      if (n > 1 || line.empty() || random() % 2 == 0) {
        bytes += random() % 2 == 0 ? "\r\n" : "\n";
      }
    }
    ExpectAtEverySplitSize(bytes, clean);
  }
}

TEST_F(ReaderTest, LoneCarriageReturnsEndLinesOnlyWhereNothingElseDoes) {
  ExpectAtEverySplitSize("a\rb\rc\nd\re\rf", "a\rb\rc\nd\re\rf\n");
  ExpectAtEverySplitSize("a\rb\r\n", "a\rb\n");
  ExpectAtEverySplitSize("a\r\rb\rc", "a\n\nb\nc\n");
  const std::string line(300'000, 'x');
  dir_.Write("in", line + "\r" + line + "\r");
  EXPECT_TRUE(Text("in") == line + "\n" + line + "\n");
  EXPECT_TRUE(Text("in", 200'000) == line + "\n" + line + "\n");
  format().set_max_record_bytes(350'000);
  EXPECT_THAT(Read("in", 200'000), IsBadInput("seem to end in a lone CR"));
}

TEST_F(ReaderTest, LongLinesCrossBuffersAndSplits) {
  std::mt19937 random(1);
  std::string bytes;
  std::string clean;
  for (int i = 0; i < 60; ++i) {
    const std::string line(random() % (2 << (i % 20)),
                           static_cast<char>('a' + i % 26));
    bytes += line + "\r\n";
    clean += line + "\n";
  }
  dir_.Write("in", bytes);
  for (const uint32_t lines : {1, 4}) {
    format().set_lines_per_record(lines);
    for (const uint64_t size : {0, 70'001, 262'144, 1'000'000}) {
      EXPECT_TRUE(Text("in", size) == clean) << lines << " " << size;
    }
  }
}

TEST_F(ReaderTest, RecordsOfSeveralLinesAreCutBetweenRecords) {
  format().set_lines_per_record(4);
  const std::string read = "@id\nACGT\n+\n@@II\n";
  ExpectAtEverySplitSize(read + read + read + "\n\n", read + read + read);
  EXPECT_EQ(Plan({"in"}, read.size() + 1)->size(), 2);
  dir_.Write("in", read + "@id\nAC");
  EXPECT_THAT(
      Read("in"),
      IsBadInput("in: the last record, at offset 16, has fewer than 4 lines"));
}

TEST_F(ReaderTest, FixedRecordsAreBinary) {
  format().set_records(InputFormat::FIXED);
  format().set_record_bytes(3);
  const std::string bytes = "\xef\xbb\xbf\r\n\0abc\xff\xfe\n"s;
  ExpectAtEverySplitSize(bytes, bytes);
  Shell("printf abcd | tee odd | gzip > odd.gz");
  EXPECT_THAT(Plan({"odd"}), IsBadInput("odd: the last record, at offset 3"));
  EXPECT_THAT(Read("odd.gz"),
              IsBadInput("odd.gz: the last record, at offset 3"));
}

TEST_F(ReaderTest, ByteOrderMarksNameTheEncoding) {
  for (const char* encoding :
       {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"}) {
    // U+010A has a newline's byte in it.
    const std::string bytes = Shell(
        "printf '\xef\xbb\xbf"
        "aĊ\r\n😀\nb' | iconv -f UTF-8 -t "s +
        encoding);
    for (const char* named : {"", "latin1"}) {
      format().set_encoding(named);
      ExpectAtEverySplitSize(bytes, "aĊ\n😀\nb\n");
    }
  }
}

TEST_F(ReaderTest, LongTextIsDecodedAcrossBuffers) {
  std::string text;
  for (int i = 0; i < 50'000; ++i) text += fmt::format("😀{}語\n", i);
  dir_.Write("plain", text);
  Shell("iconv -f UTF-8 -t UTF-16 plain | tee in | gzip -1 > in.gz");
  EXPECT_TRUE(Text("in", 1000) == text);
  EXPECT_TRUE(Text("in.gz") == text);
}

TEST_F(ReaderTest, NamedEncodings) {
  format().set_encoding("windows-1252");
  ExpectAtEverySplitSize("caf\xe9\r\n\x80\n", "café\n€\n");
  EXPECT_GT(Plan({"in"}, 2)->size(), 1);
  format().set_encoding("ibm-37");
  ExpectAtEverySplitSize("\x81\x25\x82\x25", "a\nb\n");
  format().set_encoding("utf-16le");
  ExpectAtEverySplitSize("a\0\n\0b\0"s, "a\nb\n");
  dir_.Write("in", "a\0b"s);
  EXPECT_THAT(Read("in"), IsBadInput("in: the text is not valid utf-16le"));
  format().set_encoding("UTF8");
  ExpectAtEverySplitSize("é\n語\n", "é\n語\n");
  dir_.Write("in", "a\n\xe9\n");
  EXPECT_THAT(Read("in", 2), IsBadInput("not valid UTF-8 at offset 2"));
  format().set_encoding("klingon");
  EXPECT_THAT(Read("in"), IsBadInput("--encoding: \"klingon\" is unknown"));
}

TEST_F(ReaderTest, RawKeepsEveryByte) {
  format().set_encoding("raw");
  ExpectAtEverySplitSize(
      "\xff\xfe"
      "a\r\nb\r\n",
      "\xff\xfe"
      "a\r\nb\r\n");
  ExpectAtEverySplitSize("\x1f\x8b\x08\n", "\x1f\x8b\x08\n");
}

TEST_F(ReaderTest, AWholeFileKeepsItsLineEnds) {
  traits_.set_whole_file(true);
  ExpectAtEverySplitSize(
      "\xef\xbb\xbf"
      "a\r\nb",
      "a\r\nb");
  dir_.Write("in", "");
  const Split split = Plan({"in"})->front();
  const auto reader = ReadSplit(spec_, split, progress_);
  const Chunk* chunk = *reader->Next();
  ASSERT_NE(chunk, nullptr);
  EXPECT_EQ(chunk->records, 1);
  EXPECT_EQ(*reader->Next(), nullptr);
}

TEST_F(ReaderTest, ARecordOverTheLimitIsRefusedWithItsOffset) {
  format().set_max_record_bytes(5);
  ExpectAtEverySplitSize("12345\r\n12345", "12345\n12345\n");
  for (const char* bytes : {"ab\n123456\nc\n", "ab\n1234567890123456789"}) {
    dir_.Write("in", bytes);
    for (uint64_t size = 0; size < 24; ++size) {
      EXPECT_THAT(Read("in", size),
                  IsBadInput("in: the record at offset 3 is larger than 5 "
                             "bytes; --max-record"));
    }
  }
}

TEST_F(ReaderTest, AHugeRecordIsRefusedWithoutReadingIt) {
  Shell("echo a > in; truncate -s 100G in");
  EXPECT_THAT(Read("in"), IsBadInput("offset 2 is larger than 67108864 bytes"));
  EXPECT_LT(progress_.bytes_done(), 100 << 20);
  traits_.set_whole_file(true);
  EXPECT_THAT(Plan({"in"}), IsBadInput("offset 0, which is the whole file,"));
  Shell("truncate -s 8T in");
  format().set_max_record_bytes(UINT64_MAX);
  EXPECT_THAT(Plan({"in"}), IsBadInput("half of the memory"));
  Shell("head -c 1000000 /dev/zero | gzip > in.gz");
  format().set_max_record_bytes(500'000);
  EXPECT_THAT(Read("in.gz"), IsBadInput("in.gz: the record at offset 0"));
}

TEST_F(ReaderTest, AFileThatChangesIsRefused) {
  for (const char* change :
       {"truncate -s 300000 in", "touch -d 2001-01-01 in", "echo >> in"}) {
    dir_.Write("in", NumberedLines(60'000));
    const Split split = Plan({"in"})->front();
    const auto reader = ReadSplit(spec_, split, progress_);
    ASSERT_OK(reader->Next().status());
    Shell(change);
    EXPECT_THAT(Drain(*reader), IsBadInput("in: the file changed"));
    EXPECT_THAT(Read(split), IsBadInput("in: the file changed"));
  }
}

TEST_F(ReaderTest, ARecordIsDescribedByItsLine) {
  dir_.Write("in", NumberedLines(6));
  for (uint64_t size = 1; size < 60; ++size) {
    int line = 0;
    const std::vector<Split> splits = *Plan({"in"}, size);
    for (const Split& split : splits) {
      RecordId record;
      for (size_t i = 0; i < Read(split)->size() / 10; ++i) {
        record.set_ordinal(i);
        ASSERT_EQ(RecordPlaces(spec_, split).Describe(record),
                  fmt::format("{}:{}", dir_.Path("in"), ++line));
      }
    }
    ASSERT_EQ(line, 6);
  }
}

TEST_F(ReaderTest, ASampleIsSpreadOverTheSplit) {
  constexpr int kLines = 200'000;
  dir_.Write("in", NumberedLines(kLines));
  Shell("gzip -1k in; mkdir parts; split -l 100 -a 3 in parts/");
  for (const char* name : {"in", "in.gz", "parts"}) {
    SCOPED_TRACE(name);
    const std::vector<Split> splits = *Plan({name}, 1 << 30);
    Split all;
    for (const Split& split : splits) all.MergeFrom(split);
    const auto lines =
        SortedLines(*Drain(*SampleSplit(spec_, all, 100'000, progress_)));
    ASSERT_GT(lines.size(), 5'000);
    EXPECT_LT(lines.size(), 20'000);
    for (const int tenth : {1, 5, 9}) {
      EXPECT_NEAR(std::stoi(lines[lines.size() * tenth / 10]),
                  kLines * 0.1 * tenth, kLines / 30.0);
    }
  }
}

struct Compressor {
  std::string program;
  std::string extension;
};

class CodecTest : public RecordsTest,
                  public testing::WithParamInterface<Compressor> {
 protected:
  // The program gets a file, so that gzip's header holds a name.
  std::string Compress(const std::string& text) const {
    dir_.Write("plain", text);
    return Shell(GetParam().program + " -1 -c plain");
  }

  const std::string name_ = "in" + GetParam().extension;
};

TEST_P(CodecTest, ReadsEveryMember) {
  const std::string text = NumberedLines(60'000);
  dir_.Write(name_, Compress(text + "a") + Compress("") + Compress("b\r\nc"));
  EXPECT_TRUE(Text(name_, 100) == text + "ab\nc\n");
  dir_.Write(name_, "");
  EXPECT_EQ(Text(name_), "");
}

TEST_P(CodecTest, AMemberMayStraddleTwoReadsAtAnyByte) {
  const std::string member = Compress("one\ntwo\n");
  const std::string both = member + member;
  for (size_t cut = 0; cut <= both.size(); ++cut) {
    const auto source = Filtered(MakeDecompressor(CodecOf(name_)),
                                 SourceOf(std::string_view(both).substr(cut)),
                                 name_, both.substr(0, cut));
    std::string text(100, '\0');
    const auto count = source->Read(text);
    ASSERT_OK(count.status()) << cut;
    ASSERT_EQ(text.substr(0, *count), "one\ntwo\none\ntwo\n") << cut;
  }
}

TEST_P(CodecTest, DamageIsNeverReadAsOtherText) {
  const std::string text = NumberedLines(20);
  const std::string member = Compress(text);
  for (size_t i = 0; i < member.size(); ++i) {
    dir_.Write(name_, member + member.substr(0, std::max<size_t>(i, 1)));
    EXPECT_THAT(Read(name_), IsBadInput(name_ + ": the ")) << "cut at " << i;
    std::string damaged = member;
    damaged[i] ^= 0x10;
    dir_.Write(name_, member + damaged);
    // Some bytes, such as a date, mean nothing to the text.
    if (Text(name_) == text + text) continue;
    EXPECT_THAT(Read(name_), IsBadInput(name_ + ": the ")) << "byte " << i;
  }
  dir_.Write(name_, "plain text with the wrong name\n");
  EXPECT_THAT(Read(name_), IsBadInput("or is not " + GetParam().program));
}

TEST_P(CodecTest, NeedsNoExtension) {
  dir_.Write("in", Compress(NumberedLines(100)));
  EXPECT_EQ(Text("in", 2), NumberedLines(100));
}

INSTANTIATE_TEST_SUITE_P(All, CodecTest,
                         testing::Values(Compressor{"gzip", ".gz"},
                                         Compressor{"zstd", ".zst"},
                                         Compressor{"bzip2", ".bz2"},
                                         Compressor{"xz", ".xz"},
                                         Compressor{"lz4", ".lz4"}),
                         [](const auto& info) { return info.param.program; });

void PrintTo(const Compressor& compressor, std::ostream* out) {
  *out << compressor.program;
}

TEST_F(ReaderTest, CorruptGzipLeavesTheInputWithinItsBounds) {
  const std::string bytes =
      "\x1f\x8b\x08\xe0q\ti\xb2\xb2\xb2\xb2\xb2/\x06\xff\xff\xff\xff\xffi\0\xff\xffxi\0\n$\xb2"s;
  std::string buffer(44, '\0');
  std::string_view in = bytes;
  std::span<char> out = buffer;
  const auto decompressor = MakeDecompressor(CODEC_GZIP);
  ASSERT_OK(decompressor->Step(in, out, false).status());  // The header.
  EXPECT_THAT(decompressor->Step(in, out, false), IsBadInput("corrupt"));
  EXPECT_LE(in.size(), bytes.size());
}

TEST_F(ReaderTest, AnArchiveIsNotMistakenForText) {
  Shell("echo a > a; tar czf in.tar.gz a; tar cf in.tar --format=posix a");
  EXPECT_THAT(Read("in.tar.gz"), IsBadInput("a tar archive"));
  EXPECT_THAT(Read("in.tar", 100), IsBadInput("a tar archive"));
}

TEST_F(ReaderTest, OtherToolsReadWhatTheWriterWrites) {
  std::mt19937 random(1);
  std::string noise(600'000, '\0');
  std::ranges::generate(noise, random);
  for (const auto& [codec, reader] :
       {std::pair(CODEC_NONE, "cat"), std::pair(CODEC_GZIP, "gzip -dc"),
        std::pair(CODEC_ZSTD, "zstd -dc")}) {
    for (const int writes : {0, 40}) {
      const auto writer = *OutputWriter::Create(dir_.Path("out"), codec);
      std::string expected;
      for (int i = 0; i < writes; ++i) {
        const std::string bytes = noise.substr(0, random() % (2 << (i % 20)));
        ASSERT_OK(writer->Write(bytes));
        expected += bytes;
      }
      EXPECT_EQ(Shell("ls | grep -v tmp || true"), "");
      ASSERT_OK(writer->Commit(Durability::kUnsynced).status());
      EXPECT_TRUE(Shell(reader + " < out && rm out"s) == expected) << reader;
    }
  }
  ASSERT_OK(
      (*OutputWriter::Create(dir_.Path("out"), CODEC_NONE))->Write(noise));
  EXPECT_EQ(Shell("ls"), "");
}

}  // namespace
}  // namespace millrace
