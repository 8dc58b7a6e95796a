// Which files a job reads, and as what. None may be left out or misread in
// silence.

#include <fmt/core.h>

#include "commands/job_fixture.h"

namespace millrace {
namespace {

using std::string_literals::operator""s;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using ReadingTest = JobTest;

TEST_F(ReadingTest, AWalkSkipsOnlyHiddenNamesAndMarkers) {
  for (const char* name :
       {"d/__init__.py", "d/_region=eu/x", "d/_logs/y", "far/z", "d/.hidden",
        "d/.git/a", "d/job/_SUCCESS", "d/job/_SKIPPED", "d/job/_temporary/b",
        "d/job/_logs/c", "beside"}) {
    dir_.Write(name, name);
  }
  Shell(
      "ln -s ../far d/link; ln -s ../far d/twin; ln -s ../d far/back; ln -s . "
      "d/self; ln -s .. d/up");
  EXPECT_EQ(Output("sort d"),
            "d/__init__.py\nd/_logs/y\nd/_region=eu/x\nfar/z\n");
  EXPECT_THAT(log_, HasSubstr("skipped 2 hidden"));
}

TEST_F(ReadingTest, OnlyOneRealPathReachedTwiceIsReadOnce) {
  Shell("mkdir d; printf 'k\\t1\\n' > d/x; ln d/x d/y; ln -s x d/z");
  EXPECT_EQ(Output("sum d/x d/y"), "k\t2\n");
  EXPECT_EQ(Output("sum d ./d/../d/x d/z"), "k\t2\n");
}

TEST_F(ReadingTest, AJobNeverReadsWhatItWroteItself) {
  dir_.Write("d/text", "word\n");
  for (const std::string output : {"counts", "."}) {
    const std::string job = "cd d; mrrun wc . --report r.json -o " + output;
    Shell(job);
    Shell(job + " --overwrite");
    EXPECT_EQ(ReadOutput(dir_.Path("d/" + output)), "word 1\n");
    Shell("rm -rf d/counts");
  }
  Shell("mkdir -p up/here; echo word > up/here/text; cd up/here; mrrun wc ..");
  EXPECT_EQ(ReadOutput(dir_.Path("up/here")), "word 1\n");
  EXPECT_THAT(
      RunShell(
          dir_.path(),
          "mrrun -o o wc d/text; touch o/notes; mrrun -o o --overwrite sort o")
          .err,
      HasSubstr("would replace its own input"));
  Shell("rm d/r.json");
  Output("wc d");
  EXPECT_THAT(log_, HasSubstr("d/ holds a job's result"));
  Shell("rm d/text");
  Output("wc d");
  EXPECT_THAT(log_, Not(HasSubstr("warning")));
}

TEST_F(ReadingTest, AResultThatIsNotWholeIsRefused) {
  Shell("seq 100 > in; mrrun -o first sort in");
  {
    const Process running(dir_.path(),
                          "exec mrrun -o first --overwrite --mapper 'touch "
                          "started; sleep 600' in");
    ASSERT_TRUE(WaitUntil(
        [&] { return RunShell(dir_.path(), "test -e started").status == 0; }));
    EXPECT_THAT(Failure("sort first"), HasSubstr("first/: a job is still"));
  }
  // Once that job is dead, the old result is whole.
  EXPECT_TRUE(WaitUntil([&] { return Try("sort first").status == 0; }));
  Shell("rm first/_SUCCESS first/mr-out-3");  // As in the middle of a commit.
  for (const std::string input : {"first", "first/mr-out-*"}) {
    EXPECT_THAT(Failure("sort " + input),
                AllOf(HasSubstr("first"), HasSubstr("has not finished")));
  }
}

TEST_F(ReadingTest, TheContentsChooseTheCodec) {
  const std::string text = Shell("seq 100000 199999 | tee plain");
  for (const auto& [command, name] :
       std::vector<std::pair<std::string, std::string>>{
           {"gzip", "app.log.gz-20240102"},
           {"gzip", "wrong.zst"},
           {"gzip | gzip", "twice.gz"},
           {"bgzip", "x.bgz"},
           {"pzstd -qc", "x.pz"},
           {"lz4", "x.lz4"},
           {"xz -0 -F lzma", "x.lzma"},
           {"bzip2", "x.1"},
           {"xz -0", "x.2"},
           {"python3 -c 'import sys, zlib; "
            "sys.stdout.buffer.write(zlib.compress(sys.stdin.buffer.read()))'",
            "x.deflate"}}) {
    Shell(fmt::format("cat plain | {} > {}; head -c -40 {} > cut-{}", command,
                      name, name, name));
    EXPECT_TRUE(Output("sort --split-size 1K " + name) == text) << name;
    EXPECT_TRUE(Output("sort - < " + name) == text) << name;
    EXPECT_TRUE(Shell("mrpipe map grep -D pattern= < " + name) == text) << name;
    EXPECT_THAT(Failure("sort cut-" + name), HasSubstr("truncated")) << name;
  }
}

TEST_F(ReadingTest, WhatIsNotTextIsRefusedWithTheWayToReadIt) {
  struct Case {
    std::string name;
    std::string bytes;
    std::string advice;
  };
  for (const auto& [name, bytes, advice] : std::vector<Case>{
           {"a.Z", "\x1f\x9d\x90x", "gzip -dc"},
           {"a.br", "\x0b\x02\x80word\n\x03", "brotli -dc"},
           {"a.lz", "LZIP\1\x0c", "lzip -dc"},
           {"a.lzo", "\x89LZO\0\r\n"s, "lzop -dc"},
           {"a.snappy", "\0\0\0\5\0\0\0\7\5\x10word\n"s, "hadoop fs -text"},
           {"a.parquet", "PAR1\x15\x04", "Parquet table: export"},
           {"part-0", "PAR1\x15\x04", "Parquet table: export"},
           {"a.orc", "ORC\x11", "ORC table: export"},
           {"a.avro", "Obj\1\4", "Avro table: export"},
           {"a.xlsx", "PK\3\4", "save it as CSV"},
           {"a.7z", "7z\xbc\xaf\x27\x1c", "unpack it"}}) {
    dir_.Write(name, bytes);
    EXPECT_THAT(Failure("grep -D pattern=word " + name),
                AllOf(HasSubstr(name + ": "), HasSubstr(advice)));
    Output("grep -D pattern=word --encoding raw " + name);
  }
  dir_.Write("example.com.br", "word\n");
  EXPECT_EQ(Output("grep -D pattern=word example.com.br"), "word\n");
}

TEST_F(ReadingTest, WideTextWithoutAMarkMustBeNamed) {
  for (const char* text : {"a word\n", "слово и дело\n", "上海一日游\n"}) {
    for (const std::string encoding : {"utf-16le", "utf-16be", "utf-32le"}) {
      Shell(fmt::format("printf '{}' | iconv -f utf-8 -t {} > in", text,
                        encoding));
      EXPECT_THAT(Failure("sort in"),
                  AllOf(HasSubstr("in: "), HasSubstr("--encoding utf-16le")))
          << text << encoding;
      EXPECT_THAT(Failure("sort in --encoding utf-16"),
                  AllOf(HasSubstr("utf-16le"), HasSubstr("utf-16be")));
      EXPECT_EQ(Output("sort in --encoding " + encoding), text);
    }
  }
  dir_.Write("in", "./one\0./two\0./été\0\n"s);
  EXPECT_EQ(Output("sort in"), dir_.Read("in"));
}

TEST_F(ReadingTest, UtfEightIsCheckedWhenItIsNamed) {
  dir_.Write("in", "fine\ncaf\xe9\n");
  EXPECT_THAT(Failure("sort --encoding utf-8 in"),
              HasSubstr("in: the text is not valid UTF-8 at offset 8"));
  const Finished pipe =
      RunShell(dir_.path(), "mrpipe map sort --encoding utf8 < in");
  EXPECT_EQ(pipe.status, 1);
  EXPECT_THAT(pipe.err, HasSubstr("not valid UTF-8 at offset 8"));
  EXPECT_EQ(Output("sort in"), "caf\xe9\nfine\n");
}

TEST_F(ReadingTest, CompressedFilesThatStopShortAreNoticed) {
  Shell("seq 100000 | bgzip | head -c -28 > cut.gz; touch empty.gz");
  EXPECT_THAT(Failure("sort cut.gz"),
              HasSubstr("cut.gz: the compressed data is truncated"));
  EXPECT_EQ(Output("sort empty.gz"), "");
  EXPECT_THAT(log_, HasSubstr("warning: empty.gz has no bytes"));
}

TEST_F(ReadingTest, LinesMayEndInALoneCarriageReturn) {
  for (const char* last : {"3", "300000"}) {
    Shell(
        fmt::format("seq {} > lf; tr '\\n' '\\r' < lf > cr; gzip -kf cr; head "
                    "-c -1 cr > bare; (cat bare; echo) > edited",
                    last));
    const std::string expected = Output("sort lf");
    for (const std::string name : {"cr", "cr.gz", "bare", "edited"}) {
      EXPECT_TRUE(Output("sort --split-size 100K " + name) == expected)
          << name << last;
    }
  }
}

TEST_F(ReadingTest, MarksThatCatLeavesAreDropped) {
  dir_.Write("a", "\uFEFFk\t1\n");
  dir_.Write("empty", "\uFEFF");
  Shell("cat a empty a empty > both; iconv -f utf-8 -t utf-16le both > wide");
  for (const std::string input : {"both", "both --split-size 3", "wide"}) {
    EXPECT_EQ(Output("--mapper cat --reducer count " + input), "k\t2\n");
  }
}

}  // namespace
}  // namespace millrace
