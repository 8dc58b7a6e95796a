// Word count for faults.py. Each task appends its process and start time to the
// file "starts", and then raises the signal in $TRACED_WC_RAISES, if any.

#include <millrace/millrace.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

struct TracedWordCount {
  static constexpr millrace::Combiner kCombiner = millrace::kSum;

  TracedWordCount() {
    const std::chrono::duration<double> now =
        std::chrono::steady_clock::now().time_since_epoch();
    std::ofstream("starts", std::ios::app)
        << getpid() << ' ' << std::fixed << now.count() << '\n';
    if (const char* signal = std::getenv("TRACED_WC_RAISES")) {
      std::raise(std::stoi(signal));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(
        std::stoi(millrace::Setting("pause_ms", "0"))));
  }

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view word : chunk.Words()) out.Emit(word, 1);
  }

  void Reduce(std::string_view word, millrace::Values& counts,
              millrace::Output& out) {
    out.Write(word, counts.Sum());
  }
};

MILLRACE_PLUGIN(TracedWordCount);
