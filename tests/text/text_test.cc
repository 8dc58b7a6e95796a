// The SIMD scans against plain loops, on every instruction set of this CPU.

#include <gtest/gtest.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "millrace/abi.h"
#include "millrace/decimal.h"
#include "support/csv_reference.h"
#include "text/characters.h"
#include "text/json_shapes.h"
#include "text/scan.h"
#include "text/vectors.h"
#include "text/words.h"

namespace millrace {
namespace {

struct FoundWords {
  std::vector<std::string> words;
  bool not_utf8 = false;
  bool operator==(const FoundWords&) const = default;
};

FoundWords WordsOneByOne(std::string_view text) {
  FoundWords found;
  bool in_word = false;
  std::string joiners;  // They count once the word goes on.
  int joiner_count = 0;
  for (size_t end = 0; end < text.size();) {
    const size_t start = end;
    UChar32 c = 0;
    U8_NEXT(reinterpret_cast<const uint8_t*>(text.data()), end, text.size(), c);
    found.not_utf8 |= c < 0;
    const uint32_t category = c < 0 ? 0 : U_GET_GC_MASK(c);
    const bool mark = (category & U_GC_M_MASK) != 0 || c == 0x200D;
    if (!mark && (category & U_GC_CF_MASK) != 0 && c != 0x200B &&
        u_hasBinaryProperty(c, UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) {
      joiners += text.substr(start, end - start);
      in_word &= ++joiner_count <= 4;
      continue;
    }
    const bool part = (category & U_GC_L_MASK) != 0 || (mark && in_word);
    if (part && in_word) found.words.back() += joiners;
    if (part && !in_word) found.words.emplace_back();
    if (part) found.words.back() += text.substr(start, end - start);
    in_word = part;
    joiners.clear();
    joiner_count = 0;
  }
  return found;
}

FoundWords WordsByScan(const std::string& whole) {
  // With nothing after it, so that a sanitizer sees any read past the end.
  const std::vector<char> exact(whole.begin(), whole.end());
  FoundWords found;
  std::vector<uint32_t> edges(MR_SCAN_CAPACITY);
  for (std::string_view text(exact.data(), exact.size()); !text.empty();) {
    const WordScan scan = ScanWords(text, edges.data());
    for (size_t i = 0; i < scan.edges; i += 2) {
      found.words.emplace_back(text.substr(edges[i], edges[i + 1] - edges[i]));
      if (std::string usual; !scan.may_respell) {
        EXPECT_FALSE(UsualSpelling(found.words.back(), usual)) << usual;
      }
    }
    found.not_utf8 |= scan.met_invalid;
    text.remove_prefix(scan.used);
  }
  return found;
}

std::string RandomText(std::mt19937& random,
                       const std::vector<std::string>& parts) {
  std::string text;
  const size_t size = random() % (random() % 8 == 0 ? 9000 : 200);
  while (text.size() < size) text += parts[random() % parts.size()];
  return text;
}

class TextTest : public testing::TestWithParam<int> {
 protected:
  void SetUp() override { std::swap(vector_level, level_); }
  void TearDown() override { vector_level = level_; }

  int level_ = GetParam();
  std::mt19937 random_{1};
};

TEST_P(TextTest, WordsAreRunsOfLetters) {
  EXPECT_EQ(WordsByScan("don't naïve—Привет,世界 x2y_z €").words,
            (std::vector<std::string>{"don", "t", "naïve", "Привет", "世界",
                                      "x", "y", "z"}));
}

TEST_P(TextTest, EveryCodePointIsClassedAsIcuSays) {
  std::string text;
  for (UChar32 c = 1; c < 0x21000; c += c < 0x3000 ? 1 : 7) {
    if (U_IS_SURROGATE(c)) continue;
    uint8_t bytes[U8_MAX_LENGTH];
    int size = 0;
    U8_APPEND_UNSAFE(bytes, size, c);
    text.append(bytes, bytes + size).append(c % 3, ' ');
  }
  const FoundWords found = WordsByScan(text);
  EXPECT_FALSE(found.not_utf8);
  EXPECT_TRUE(found == WordsOneByOne(text));
}

TEST_P(TextTest, WordsAgreeWithPlainLoop) {
  std::vector<std::string> parts = {
      "a",      "Zz", " ",  "@[`{", "\n",     "é",      "×",
      "я",      "Ω",  "語", "—",    "𐐀",      "😀",     "\u0301",
      "\u0323", "क",  "ि",  "्",     "\u200C", "\u00AD", "\u200B"};
  for (int round = 0; round < 400; ++round) {
    if (round == 200) {
      parts.insert(parts.end(), {"\xD0", "\x80", "\xE8\xAA", "\xC0\xA1", "\xFF",
                                 "\xED\xA0\x80", std::string(1, '\0')});
    }
    const std::string text = RandomText(random_, parts);
    ASSERT_TRUE(WordsByScan(text) == WordsOneByOne(text)) << text;
  }
}

TEST(SpellingTest, EveryLetterAndMarkIsSpelledAsIcuSays) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(error);
  for (UChar32 c = 0x80; c < 0x30000; ++c) {
    if ((U_GET_GC_MASK(c) & (U_GC_L_MASK | U_GC_M_MASK)) == 0) continue;
    for (const UChar32 before : {0x61, 0x1100}) {
      const icu::UnicodeString word = icu::UnicodeString(before).append(c);
      std::string text;
      std::string expected;
      std::string usual;
      word.toUTF8String(text);
      nfc->normalize(word, error).toUTF8String(expected);
      ASSERT_EQ(UsualSpelling(text, usual) ? usual : text, expected) << c;
    }
  }
}

TEST_P(TextTest, ManyLinesAreCounted) {
  EXPECT_EQ(CountLines(std::string(100'000, '\n')).newlines, 100'000);
  EXPECT_TRUE(CountLines(std::string(30'000, 'a') + "\uFEFF").may_have_mark);
}

TEST_P(TextTest, ByteScansAgreeWithPlainLoops) {
  for (int round = 0; round < 300; ++round) {
    const std::string text = RandomText(
        random_, {"\n", "\t", "ab", "b", std::string(round % 40, 'a'),
                  std::string(1, round % 2 == 0 ? '\r' : '\0')});
    const char other = round % 3 == 0 ? '\0' : '\t';
    std::vector<size_t> expected;
    for (size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\n' || text[i] == other) expected.push_back(i);
    }
    std::vector<size_t> found;
    std::vector<uint32_t> offsets(MR_SCAN_CAPACITY);
    for (size_t at = 0, used = 0; at < text.size(); at += used) {
      const size_t count = ScanBytes(std::string_view(text).substr(at), '\n',
                                     other, offsets.data(), &used);
      for (size_t i = 0; i < count; ++i) found.push_back(at + offsets[i]);
    }
    ASSERT_EQ(found, expected);

    const LineCensus census = CountLines(text);
    ASSERT_EQ(census.newlines, std::ranges::count(text, '\n'));
    ASSERT_EQ(census.has_carriage_return, text.find('\r') != std::string::npos);

    const std::string needle =
        text.substr(random_() % (text.size() + 1), random_() % 70) +
        (round % 4 == 0 ? "b" : "");
    ASSERT_EQ(FindText(text, needle), std::min(text.find(needle), text.size()));
  }
}

TEST_P(TextTest, CsvIsScannedAsItIsReadByteByByte) {
  const std::string pieces[] = {"a",           "bcdefghij", ",",  ",",
                                "\n",          "\r\n",      "\r", ",\"x,\ny\",",
                                ",\"\"\"\"\n", "\""};
  for (int round = 0; round < 600; ++round) {
    // The last piece makes records odd, and most texts should stay regular for
    // long.
    const size_t kinds = std::size(pieces) - (round % 2);
    std::string text;
    for (size_t size = random_() % 400; text.size() < size;)
      text += pieces[random_() % kinds];
    text += '\n';
    const CsvDialect dialect = {',', round % 10 != 0,
                                round % 3 == 0 ? 5 + random_() % 90 : 1000};
    ASSERT_TRUE(ReadCsvInSteps(text, dialect, 1 + random_() % 300) ==
                ReadCsvSlowly(text, dialect))
        << text;
  }
}

TEST_P(TextTest, ALineOfAKnownShapeNeedsValidScalars) {
  const std::string_view known = R"({"a":1,"b":["x"]})";
  JsonShapes shapes;
  shapes.Learn(known, std::vector<JsonShapes::Scalar>{{known.substr(5, 1), 7},
                                                      {known.substr(12, 3)}});
  const auto match = [&](const std::string& a, const std::string& b) {
    const std::string line = R"({"a":)" + a + R"(,"b":[)" + b + "]}";
    const std::string padded = line + std::string(1 + MR_PADDING, '\n');
    const auto tagged = shapes.Match({padded.data(), line.size()});
    return tagged ? std::string((*tagged)[0].spelling) : "no";
  };
  const std::string long_text = '"' + std::string(200, 'x') + '"';
  for (const std::string& good :
       std::vector<std::string>{"0", "-0.5e+3", "10.25", "null", "\"\"",
                                long_text, std::string(99, '9')}) {
    EXPECT_EQ(match(good, "1"), good);
    EXPECT_EQ(match("1", good), "1");
  }
  EXPECT_EQ(match("1", R"("\"\\\u00e9")"), "1");
  for (const char* bad : {"", "01", "1.", ".5", "1.2.3", "1e", "-", "nul", "\"",
                          "\"\t\"", R"("\x")", R"("\u12")", "1 2", "{}"}) {
    EXPECT_EQ(match(bad, "1"), "no") << bad;
    EXPECT_EQ(match("1", bad), "no") << bad;
  }
}

TEST(DecimalTest, BothQuickParsersAgreeWithTheGeneralOne) {
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string text(random() % 9, '0');
    for (char& c : text)
      c = "0123456789012345678901234567..-/:\xB0"[random() % 34];
    const std::string padded = text + "12345678";
    const auto general = detail::Digits::Parse(text);
    const auto plain = SmallDecimal::ParsePlain(text);
    const auto quick =
        SmallDecimal::ParseShort({padded.data(), text.size()}, '.');
    ASSERT_EQ(plain.has_value(), general && !text.ends_with('.')) << text;
    ASSERT_EQ(quick.has_value(), plain && !text.starts_with('-')) << text;
    for (const auto& small : {plain, quick}) {
      if (!small) continue;
      ASSERT_EQ(Decimal(*small).Text(), general->Text());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Levels, TextTest, testing::Range(0, vector_level + 1));

}  // namespace
}  // namespace millrace
