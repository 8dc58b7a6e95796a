// Word count that a test can catch in the act. In a process whose environment
// names a file in HOLD_MAP or HOLD_REDUCE, the first such call creates the file
// and waits until it is removed.

#include <millrace/millrace.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

namespace {

void HoldOnce(const char* variable) {
  const char* path = std::getenv(variable);
  if (path == nullptr) return;
  std::ofstream(path).close();
  while (std::filesystem::exists(path)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  unsetenv(variable);
}

struct HeldWordCount {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view word : chunk.Words()) out.Emit(word, 1);
    HoldOnce("HOLD_MAP");
  }

  void Reduce(std::string_view word, millrace::Values& counts,
              millrace::Output& out) {
    HoldOnce("HOLD_REDUCE");
    out.Write(word, counts.Sum());
  }
};

}  // namespace

MILLRACE_PLUGIN(HeldWordCount);
