// Which parts of a shell command can fail an attempt, and which cannot.

#include <fmt/core.h>

#include "commands/job_fixture.h"

namespace millrace {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class PipelineTest : public JobTest {
 protected:
  PipelineTest() {
    dir_.Write("in", "b\t2\na\t1\n");
    dir_.Write("dies.py",
               "print('x', flush=True)\nraise ValueError('halfway')\n");
    dir_.Write("endless.py", "while True: print('y')\n");
  }

  // As an argument of mrrun.
  std::string Command(const std::string& text) const {
    dir_.Write("command", text);
    return " \"$(cat command)\" ";
  }

  void WriteScript(const std::string& name, const std::string& text) const {
    dir_.Write(name, text);
    Shell(fmt::format("chmod +x \"{}\"", name));
  }
};

TEST_F(PipelineTest, AFailedPartFailsTheAttemptWithItsStatus) {
  for (const auto& [command, status] : std::vector<std::pair<std::string, int>>{
           {"python3 dies.py | cut -f1", 1},
           {"cat | python3 dies.py | cut -f1", 1},
           {"python3 dies.py | grep x", 1},
           {"python3 dies.py | grep absent", 1},
           {"python3 dies.py | grep absent || true", 1},
           {"python3 dies.py | head -n 5", 1},
           {"python3 dies.py 2>/dev/null | cat && echo done", 1},
           {"python3 dies.py | cat; echo done", 1},
           {"python3 dies.py; echo done", 1},
           {"python3 dies.py & wait", 1},
           {"(python3 dies.py; grep absent) | cat", 1},
           {"{ python3 dies.py && echo on; } | cat", 1},
           {"if python3 dies.py | cat; then echo; fi", 1},
           {"for i in 1 2; do python3 dies.py | cat; done", 1},
           {"f() { python3 dies.py | cat; }; f", 1},
           {"echo \"$(python3 dies.py | cat)\"", 1},
           {"set -e; exec 2>&-; python3 dies.py | cat", 1},
           {"(cat; exit 1) | cat", 1},
           {"{ grep absent; exit 1; } | cat", 1},
           {"{ grep '[' || [ $? = 1 ]; } | cat", 1},
           {"python3 dies.py > t && sort t; rm t", 1},
           {"{ python3 dies.py; echo end; } || exit 1", 1},
           {"for i in 1; do python3 dies.py; echo; done > t && cat t", 1},
           {"(python3 dies.py || exit 1) > t; sort t", 1},
           {"x=`python3 dies.py`; echo $x", 1},
           {"(exec python3 dies.py); echo", 1},
           {R"(python3 dies.py > t; grep '\$?x' t)", 1},
           {"set -e; eval 'python3 dies.py; echo end'", 1},
           {"grep absent; set -e; python3 dies.py; echo $?", 1},
           {"f() { python3 dies.py || return 1; }; grep absent; f", 1},
           {"for i in 1 2; do [ $i = 2 ] && exit 1; grep absent; done | cat",
            1},
           {"(for i in 1 2; do [ $i = 2 ] && exit 1; grep absent; done); echo",
            1},
           {"while read x; do :; done < missing; cat", 2},
           {"cat <<END\n\"$(python3 dies.py)\nEND", 1},
           {"if [ -n \"$(python3 dies.py)\" ]; then echo; fi", 1},
           {"for w in `exit 3`; do echo; done", 3},
           {"echo \"$(python3 dies.py || exit 1)\"", 1},
           {"false | cat", 1},
           {"grep absent; false", 1},
           {"[ -s absent ] && cat", 1},
           {"grep '[' | cat", 2},
           {"true; pyhton x | cat", 127},
           {"sh -c 'echo x; kill -9 $$' | cat", 137},
           {"exec sh -c 'exit 3' | cat", 3}}) {
    EXPECT_THAT(Failure("in --mapper" + Command(command)),
                HasSubstr(fmt::format("exited with status {}", status)))
        << command;
  }
}

TEST_F(PipelineTest, InEveryRoleItKeepsTheOldResult) {
  const std::string good = Output("--mapper cat in");
  for (const char* role : {"--mapper", "--mapper cat --reducer",
                           "--mapper cat --reducer cat --combiner"}) {
    const Finished job = RunShell(
        dir_.path(),
        fmt::format(
            "mrrun -o out --overwrite in {} 'python3 dies.py | cut -f1'",
            role));
    EXPECT_EQ(job.status, 1) << role;
    EXPECT_THAT(job.err,
                AllOf(HasSubstr("ValueError: halfway"),
                      HasSubstr("\"python3 dies.py\" exited with status 1")));
    EXPECT_EQ(ReadOutput(dir_.Path("out")), good);
  }
}

TEST_F(PipelineTest, WhatIsNoFailurePrintsWhatTheShellPrints) {
  for (
      const std::string command : {
          "yes | head -1",
          "yes | cat | head -1",
          "python3 endless.py | head -1",
          "(echo head; python3 endless.py) | head -2",
          "for i in 1 2; do python3 endless.py | head -1; done",
          "grep absent",
          "grep absent | cut -f1",
          "cut -f1 | LC_ALL=C /bin/grep -c absent",
          "cd . && grep absent",
          "timeout -s KILL 60 env -u X A=b grep absent | cat",
          "f() { grep absent; }; f; f | cat; f",
          "flag=false; $flag && echo a; sleep 600 & kill $!; wait $!; echo",
          "f() { [ $1 = b ] && echo $1; }; while read k v; do f $k; done | cat",
          "[ -n \"$(command -v absent)\" ] || echo none",
          "cat <<END | cat\n\" ' $(echo a | cat) `echo b` \\$(c | d)\nEND",
          "ok() { python3 dies.py; }; if ok; then echo yes; fi",
          "odd() { return $(($1 % 2)); }; odd 1 && echo even; echo",
          "n=`expr 1 - 1`; x=$(python3 dies.py) || echo $n $x",
          "mkdir . && exit 3; command -v absent && exit 4; cat",
          "set -e; if true; then [ 1 = 2 ] && echo no; fi; echo on",
          "for i in 1 2 3; do [ $i = 2 ] && echo $i | cat; done | cat",
          "(grep absent) | wc -l",
          "n=$(grep -c absent); echo $n",
          "grep absent || [ $? = 1 ]",
          "grep absent | wc -l || echo pipefail",
          "if yes | head -1; then echo no pipefail; fi",
          "diff - dies.py | grep '^<'",
          "while read k v; do [ $v = 2 ] && echo $k; done | sort",
          "{ python3 dies.py || true; } | cat",
          "python3 dies.py; [ $? = 1 ] && echo handled",
          "! python3 dies.py; false; echo $? | cat",
          R"(echo "a\tb")",
          R"sh(echo 'a | b' "c | $(echo d | tr d e)" f\|g ${x:-h|i} `echo j | cat` $((1|2)))sh",
          "cat <<END | sort -r # a | comment\n1 | (\n2\nEND\necho after",
          "cat <<-'END' |\n\t$x\n\tEND\n cat",
          "case $(head -c 1) in (a|b) echo 1 | cat;; c) ;; *) echo 2; esac",
          "f() { read k v; echo $k; }; f; f | cat; x=1; { x=2; }; echo $x",
          "set -eu; for w in if fi; do echo $w; done 2>&1 | \\\n tac; exit",
          "sleep 600 >/dev/null & kill $!; until true; do :; done; echo done",
      }) {
    const std::string quoted = Command(command);
    EXPECT_EQ(Output("in --mapper" + quoted),
              RunShell(dir_.path(), "sh -c" + quoted + "< in").out)
        << command;
  }
}

TEST_F(PipelineTest, AScriptIsFoundAmongTheJobsFiles) {
  WriteScript("map.sh", "#!/bin/sh\necho here\n");
  WriteScript("it's far/reduce.sh", "#!/bin/sh\nsed s/here/far/\n");
  WriteScript("tac", "#!/bin/sh\necho not the real one\n");
  EXPECT_EQ(Output("--mapper map.sh in"), "here\n");
  EXPECT_EQ(Output("--side-file \"it's far/reduce.sh\" --mapper 'cat | map.sh' "
                   "--reducer reduce.sh in"),
            "far\n");
  EXPECT_EQ(Output("--mapper tac in"), "a\t1\nb\t2\n");
}

TEST_F(PipelineTest, WhatCannotRunIsRefusedBeforeAnyTask) {
  WriteScript("crlf.py", "#!/usr/bin/env python3\r\nprint(1)\r\n");
  WriteScript("marked.py", "\xef\xbb\xbf#!/usr/bin/env python3\n");
  WriteScript("lost.py", "#!/no/python\n");
  for (const auto& [command, cause] :
       std::vector<std::pair<std::string, std::string>>{
           {"mean", "mean: not found"},
           {"pyhton x | cat", "pyhton: not found"},
           {"./crlf.py", "carriage return in its #! line"},
           {"cat | crlf.py", "carriage return in its #! line"},
           {"./marked.py", "byte-order mark"},
           {"./lost.py", "names /no/python"},
           {"./dies.py", "chmod +x"},
           {"cat | (sort", "yntax error"}}) {
    EXPECT_THAT(
        Failure("in --mapper 'touch ran; cat' --reducer" + Command(command)),
        HasSubstr(cause));
    Shell("test ! -e ran");
  }
  if (RunShell(dir_.path(), "sh -c '[[ x ]]'").status != 0) {
    EXPECT_THAT(Failure("in --mapper 'if [[ x ]]; then cat; fi'"),
                HasSubstr("sh has no [["));
  }
}

}  // namespace
}  // namespace millrace
