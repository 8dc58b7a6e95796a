// Map carries out each line of its input, and emits it. Reduce counts.

#include <millrace/millrace.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

void Obey(std::string_view order) {
  if (order == "exit") std::exit(0);
  if (order == "segv") std::raise(SIGSEGV);
  if (order == "sigpipe") std::raise(SIGPIPE);
  if (order == "chdir" && chdir("/") != 0) std::abort();
  if (order == "print") std::puts("noise");
  // Says which process has come this far, in its working directory.
  if (order == "pid") std::ofstream("pids", std::ios::app) << getpid() << '\n';
  while (order == "hang") pause();
  while (order == "tick") {
    millrace::ReportProgress("ticking");
    usleep(1000);
  }
  if (const auto [verb, file] = millrace::Cut(order, ' '); verb == "await") {
    while (access(std::string(file).c_str(), F_OK) != 0) usleep(1000);
  }
}

struct Obedient {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view order : chunk.Lines()) {
      Obey(order);
      out.Emit(order);
    }
  }

  void Reduce(std::string_view key, millrace::Values& values,
              millrace::Output& out) {
    out.Write(key, values.Count());
  }
};

}  // namespace

MILLRACE_PLUGIN(Obedient);
