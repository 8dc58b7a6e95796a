// Sorts lines, but cannot finish with the line "gate" until the file "open"
// exists.

#include <millrace/millrace.h>
#include <unistd.h>

namespace {

struct GatedSort {
  static constexpr bool kTotalOrder = true;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) out.Emit(line);
  }

  void Reduce(std::string_view line, millrace::Values& copies,
              millrace::Output& out) {
    while (line == "gate" && access("open", F_OK) != 0) {
      millrace::ReportProgress();
      usleep(10'000);
    }
    for (int64_t left = copies.Count(); left > 0; --left) out.Line(line);
  }
};

}  // namespace

MILLRACE_PLUGIN(GatedSort);
