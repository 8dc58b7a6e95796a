// Counts equal lines, but some lines are orders:
//   segv, abort, throw, exit   Map does that
//   hold                       Map makes the file `held`, and waits for `go`
//   hold reduce                Reduce does the same
//   bad key                    Reduce throws
//   log NAME                   Map appends NAME to the file `mapped`

#include <millrace/millrace.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace {

void Hold() {
  std::ofstream("held") << getpid();
  while (access("go", F_OK) != 0) {
    millrace::ReportProgress();
    usleep(2000);
  }
}

struct Moody {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      out.Emit(line, 1);  // First: a bad record must leave nothing behind.
      if (line == "segv") std::raise(SIGSEGV);
      if (line == "abort") std::abort();
      if (line == "throw") throw std::runtime_error("in a mood");
      if (line == "exit") _exit(0);
      if (line == "hold") Hold();
      if (line.starts_with("log ")) {
        std::ofstream("mapped", std::ios::app) << line.substr(4) << '\n';
      }
      lines.Add();
    }
  }

  void Reduce(std::string_view line, millrace::Values& ones,
              millrace::Output& out) {
    if (line == "bad key") throw std::runtime_error("in a mood");
    if (line == "hold reduce") Hold();
    out.Write(line, ones.Sum());
  }

  millrace::Counter lines{"lines"};
};

}  // namespace

MILLRACE_PLUGIN(Moody);
