// The connected components of a graph, with a step that repeats. It reads
// edges, two names with blanks between, and writes `node<TAB>least name in its
// component`. It takes a round for each edge on the longest way that a name
// must travel.
//
//   g++ -O2 -shared -fPIC -Iinclude examples/components.cc -o components.so
//   mrrun -o groups ./components.so edges.txt

#include <millrace/millrace.h>

#include <sstream>
#include <stdexcept>
#include <string>

namespace {

// Between the steps a node's value is `LABEL NEIGHBOUR NEIGHBOUR ...`. A label
// that is offered to it has no space.

struct FindNeighbours {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      std::istringstream names{std::string(line)};
      std::string a;
      std::string b;
      if (!(names >> a) || a[0] == '#') continue;
      if (std::string more; !(names >> b) || names >> more) {
        throw std::invalid_argument("expected two names");
      }
      out.Emit(a, b);
      out.Emit(b, a);
    }
  }

  void Reduce(std::string_view node, millrace::Values& neighbours,
              millrace::Emitter& out) {
    std::string value(node);
    for (const std::string_view name : neighbours)
      value.append(" ").append(name);
    out.Emit(node, value);
  }
};

struct SpreadLabels {
  static constexpr const char* kRepeatWhile = "relabelled";

  void Map(std::string_view node, std::string_view value,
           millrace::Emitter& out) {
    out.Emit(node, value);
    const auto [label, neighbours] = millrace::Cut(value, ' ');
    for (const std::string_view name : millrace::Parts(neighbours, ' ')) {
      if (label < name) out.Emit(name, label);
    }
  }

  void Reduce(std::string_view node, millrace::Values& values,
              millrace::Emitter& out) {
    std::string own;
    std::string least(node);
    for (const std::string_view value : values) {
      const auto [label, neighbours] = millrace::Cut(value, ' ');
      if (!neighbours.empty()) own = value;
      if (label < least) least = label;
    }
    const auto [label, neighbours] = millrace::Cut(own, ' ');
    if (least != label) relabelled.Add();
    out.Emit(node, least.append(" ").append(neighbours));
  }

  millrace::Counter relabelled{"relabelled"};
};

struct WriteLabels {
  void Map(std::string_view node, std::string_view value,
           millrace::Emitter& out) {
    out.Emit(
        std::string(node).append("\t").append(millrace::Cut(value, ' ').first));
  }
};

}  // namespace

MILLRACE_PLUGIN(FindNeighbours, SpreadLabels, WriteLabels);
