// Plugins as people write them, mistakes included: each must work, or fail with
// its cause.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/process.h"

namespace millrace {
namespace {

using testing::HasSubstr;

class SdkTest : public testing::Test {
 protected:
  Finished Compile(const std::string& code, const std::string& flags = "") {
    dir_.Write("job.cc",
               "#include <millrace/millrace.h>\nusing namespace millrace;\n" +
                   code + "\nMILLRACE_PLUGIN(Job);\n");
    return Shell(
        fmt::format("g++ {} -shared -fPIC -I'{}/include' job.cc -o job.so",
                    flags, MILLRACE_SOURCE_DIR));
  }

  Finished Shell(const std::string& command) {
    return RunShell(dir_.path(), command);
  }

  TempDir dir_;
};

TEST_F(SdkTest, MistakesThatWouldLoseDataDoNotCompile) {
  const std::string map = "void Map(const Chunk&, Emitter&) {}";
  const std::pair<std::string, std::string> mistakes[] = {
      {map + "void Reduce(std::string_view, Values, Output&) {}", "deleted"},
      {map + "private: void Reduce(std::string_view, Values&, Output&) {}",
       "private"},
      {map + "void reduce(std::string_view, Values&, Output&) {}", "capital R"},
      {"void Map(const Chunk&, Emitter&) { Words(std::string()); }", "deleted"},
  };
  for (const auto& [members, complaint] : mistakes) {
    EXPECT_THAT(Compile("struct Job {" + members + "};", "-fsyntax-only").err,
                HasSubstr(complaint))
        << members;
  }
}

TEST_F(SdkTest, AJobsOwnNamesAndEmptyValuesStillCompile) {
  const Finished compiler =
      Compile(R"(
    struct Job {
      static constexpr int kColumns = 3;
      int Columns(std::string_view line);
      void Merge(int a, int b);
      void Map(const Chunk&, Emitter& out) { out.Emit("key", {}); }
      template <typename Out>
      void Reduce(std::string_view key, Values&, Out& out) { out.Line(key); }
    };)",
              "-std=c++17 -Wall -Wextra -Werror -fsyntax-only");
  EXPECT_EQ(compiler.status, 0) << compiler.err;
}

TEST_F(SdkTest, GenericReduceRunsAndSkippedRecordsLeaveNoState) {
  const Finished compiler = Compile(R"(
    struct Job {
      void Map(const Chunk& chunk, Emitter&) {
        for (auto line : chunk.Lines()) {
          ++seen;
          std::stoi(std::string(line));
        }
      }
      void FinishMap(Emitter& out) { out.Emit("seen", seen); }
      void Reduce(std::string_view key, auto& values, auto& out) {
        out.Line(key, '=', values.Sum());
      }
      int seen = 0;
    };)",
                                    "-std=c++20");
  ASSERT_EQ(compiler.status, 0) << compiler.err;
  dir_.Write("in", "1\noops\n2\nno\n3\n");
  EXPECT_EQ(Shell("mrrun --skip-bad-records 2 ./job.so in").status, 0);
  EXPECT_EQ(ReadOutput(dir_.path()), "seen=3\n");
  EXPECT_THAT(dir_.Read("_SKIPPED"), testing::ContainsRegex("in:2: .*in:4: "));
}

TEST_F(SdkTest, CombineTakesWholeKeysAndCountMayEndALoop) {
  const Finished compiler = Compile(R"(
    struct Job {
      static constexpr char kGroupSeparator = '|';
      void Map(const Chunk& chunk, Emitter& out) {
        for (auto line : chunk.Lines()) out.Emit(line, 1);
      }
      void Combine(std::string_view key, Values& ones, Emitter& out) {
        for (auto first : ones) out.Emit(key, ones.Count());
      }
      void Reduce(std::string_view, Values& counts, Output& out) {
        for (auto count : counts) out.Write(counts.key(), count);
      }
    };)");
  ASSERT_EQ(compiler.status, 0) << compiler.err;
  dir_.Write("in", "u|b\nu|a\nv|c\nu|b\n");
  for (const char* job :
       {"mrrun -r 1 ./job.so in && cat mr-out-0",
        "mrpipe map ./job.so < in | mrpipe reduce ./job.so"}) {
    EXPECT_EQ(Shell(job).out, "u|a 1\nu|b 2\nv|c 1\n") << job;
  }
}

TEST_F(SdkTest, PartsKeepsAnEmptyLastOne) {
  const Finished compiler = Compile(R"(
    struct Job {
      void Map(const Chunk& chunk, Emitter& out) {
        for (auto line : chunk.Lines()) {
          std::string parts;
          for (auto part : Parts(line, ',')) parts += "<" + std::string(part) + ">";
          out.Emit(parts);
        }
      }
    };)");
  ASSERT_EQ(compiler.status, 0) << compiler.err;
  dir_.Write("in", "a,,b,\n\nc\n");
  EXPECT_EQ(Shell("mrrun ./job.so in && cat mr-out-*").out,
            "<a><><b><>\n<>\n<c>\n");
}

TEST_F(SdkTest, WhatAPluginPrintsIsAlwaysShown) {
  const Finished compiler = Compile(R"(
    #include <cstdio>
    struct Job {
      void Map(const Chunk& chunk, Emitter&) {
        printf("a line\n");
        if (chunk.text() == "crash\n") abort();
        printf("no newline");
      }
    };)");
  ASSERT_EQ(compiler.status, 0) << compiler.err;
  dir_.Write("in", "a\n");
  for (int run = 0; run < 20; ++run) {
    ASSERT_EQ(Shell("mrrun -j 2 --overwrite ./job.so in").out,
              "a line\nno newline");
  }
  EXPECT_THAT(Shell("echo crash | mrrun --overwrite ./job.so -").out,
              HasSubstr("a line\n"));
}

TEST_F(SdkTest, PartitionSeesOnlyWhatTheAbiDescribes) {
  dir_.Write("job.c", R"(
    #include <millrace/abi.h>
    #include <string.h>
    static const MrHost* host;
    static int Begin(void** state) { return 0; }
    static int FinishMap(void* state) { return 0; }
    static void End(void* state) {}
    static int Map(void* state, const MrChunk* chunk) {
      static const char text[3 + MR_PADDING] = "kvw";
      MrPair pair = {.key = text, .key_size = 1, .value_size = 1};
      for (int i = 0; i < 1000; ++i) {
        pair.value = text + 1 + (chunk->text.data[0] == '2') * (i % 2);
        if (host->emit(&pair, 1)) return 1;
      }
      return 0;
    }
    static int Reduce(void* state) { return 0; }
    static int Partition(void* state, const MrPair* pairs, size_t count,
                         uint32_t partitions, uint32_t* out) {
      for (size_t i = 0; i < count; ++i) {
        if (pairs[i].value_size != 1 || !strchr("vw", pairs[i].value[0])) return 1;
        out[i] = 0;
      }
      return 0;
    }
    const MrPlugin* millrace_plugin(const MrHost* given) {
      static const MrPlugin plugin = {.abi_version = 1, .group_separator = -1,
          .begin = Begin, .finish_map = FinishMap, .end = End, .map = Map,
          .reduce = Reduce, .partition = Partition};
      host = given;
      return &plugin;
    })");
  const Finished job =
      Shell("gcc -shared -fPIC -I'" MILLRACE_SOURCE_DIR
            "/include' job.c -o job.so && "
            "echo 1 > alike && echo 2 > mixed && mrrun ./job.so alike mixed");
  EXPECT_EQ(job.status, 0) << job.err;
}

TEST_F(SdkTest, FailureWhileLoadingGivesOneMessage) {
  const Finished compiler = Compile(R"(
    const std::string global = getenv("CRASH") ? (abort(), "") : Setting("x", "");
    struct Job { void Map(const Chunk&, Emitter&) {} };)");
  ASSERT_EQ(compiler.status, 0) << compiler.err;
  dir_.Write("in", "a\n");
  for (const auto& [environment, cause] :
       {std::pair("", "a global"), std::pair("CRASH=1", "SIGABRT")}) {
    const Finished job =
        Shell(fmt::format("{} mrrun ./job.so in", environment));
    EXPECT_EQ(job.status, 1);
    EXPECT_THAT(SortedLines(job.err),
                testing::ElementsAre(
                    testing::AllOf(HasSubstr("job.so"), HasSubstr(cause))));
  }
}

}  // namespace
}  // namespace millrace
