// Groups lines by what comes before their first '/', with keys and values that
// need escapes. The lines "throw" and "crash" do so in Map, "reject" in Reduce.

#include <millrace/millrace.h>

#include <csignal>
#include <stdexcept>
#include <string>

namespace {

struct Sessions {
  static constexpr char kGroupSeparator = '/';

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      if (line == "throw") throw std::runtime_error("a bad line");
      if (line == "crash") std::raise(SIGKILL);
      out.Emit(std::string(line) + "/", std::string(line) + "\xFF\\n\n\r");
    }
  }

  void Reduce(std::string_view user, millrace::Values& lines,
              millrace::Output& out) {
    if (user == "reject") throw std::runtime_error("a bad key");
    std::string joined;
    for (const std::string_view line : lines) joined += line;
    out.Write(user, joined);
  }
};

}  // namespace

MILLRACE_PLUGIN(Sessions);
