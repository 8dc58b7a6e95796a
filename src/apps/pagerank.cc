// One round of PageRank; scripts/pagerank.sh runs rounds until it converges.
//
// With -D round=0 it reads edges, `source target` or `source,target`, one a
// line; blank lines, comments (# or %) and a CSV header are skipped. Every
// round writes, and later rounds read, `node<TAB>rank<TAB>target target ...`.
// Ranks average 1.
//
// Settings: damping (0.85), tolerance (1e-6), and the last round's counters
// nodes and dangling. Counters: nodes; dangling, the rank of the nodes without
// links, in billionths; unsettled, the nodes that moved by over the tolerance.

#include <millrace/millrace.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

namespace {

constexpr double kBillion = 1e9;
// The first byte of a value says what the rest is.
constexpr char kOldRank = 'r';
constexpr char kLinks = 'l';
constexpr char kShare = 's';

double ToDouble(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) {
    throw std::invalid_argument("\"" + std::string(text) + "\" is no number");
  }
  return number;
}

// Removes the first word of `text` and returns it.
std::string_view TakeField(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const std::string_view field = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(field.size());
  return field;
}

// A name may start with a URL's escape, as %C3%89ire does; %date is a comment.
bool IsComment(std::string_view word) {
  if (!word.starts_with('%')) return word.starts_with('#');
  const std::string_view digits = word.substr(1, 2);
  return digits.size() < 2 ||
         digits.find_first_not_of("0123456789ABCDEFabcdef") != digits.npos ||
         (digits.find_first_not_of("abcdef") == digits.npos &&
          !word.substr(3).starts_with('%'));
}

// The one name in a cell of a CSV file; empty if it holds none, or several.
std::string_view NameIn(std::string_view cell) {
  std::string_view name = TakeField(cell);
  if (name.size() > 1 && name.starts_with('"') && name.ends_with('"')) {
    name = name.substr(1, name.size() - 2);
  }
  const bool is_one = TakeField(cell).empty() && name.find(',') == name.npos;
  return is_one ? name : "";
}

// The headers that common tools and collections of graphs write.
bool IsHeader(std::string_view source, std::string_view target) {
  constexpr std::pair<std::string_view, std::string_view> kHeaders[] = {
      {"source", "target"}, {"Source", "Target"}, {"source", "destination"},
      {"from", "to"},       {"From", "To"},       {"src", "dst"},
      {"node_1", "node_2"}, {"node1", "node2"},   {"id_1", "id_2"}};
  return std::ranges::count(kHeaders, std::pair(source, target)) > 0;
}

class PageRank {
 public:
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      if (reads_edges_) {
        MapEdge(line, chunk.starts_file() && line.data() == chunk.text().data(),
                out);
      } else {
        MapNode(line, out);
      }
    }
  }

  void Reduce(std::string_view node, millrace::Values& values,
              millrace::Output& out) {
    double old_rank = 0;
    double received = spread_;
    links_.clear();
    for (const std::string_view value : values) {
      const std::string_view body = value.substr(1);
      if (value[0] == kShare) received += FromBytes(body);
      if (value[0] == kOldRank) old_rank = FromBytes(body);
      if (value[0] == kLinks)
        links_.append(links_.empty() ? "" : " ").append(body);
    }
    const double rank = reads_edges_ ? 1 : 1 - damping_ + damping_ * received;
    nodes_.Add();
    if (links_.empty()) dangling_.Add(std::llround(rank * kBillion));
    if (std::abs(rank - old_rank) > tolerance_ * rank) unsettled_.Add();
    out.Line(node, '\t', rank, '\t', links_);
  }

 private:
  void MapEdge(std::string_view line, bool is_first, millrace::Emitter& out) {
    std::string_view rest = line;
    std::string_view source = TakeField(rest);
    if (source.empty() || IsComment(source)) return;
    std::string_view target = TakeField(rest);
    // Between tabs, a comma is part of a name.
    if (line.find(',') != line.npos && line.find('\t') == line.npos) {
      const auto [left, right] = millrace::Cut(line, ',');
      source = NameIn(left);
      target = NameIn(right);
      rest = {};
      if (is_first && IsHeader(source, target)) return;
    }
    if (source.empty() || target.empty() || !TakeField(rest).empty()) {
      throw std::invalid_argument(
          "expected an edge: two names without spaces, and between them a "
          "space, a comma or (if a name holds a comma) a tab");
    }
    out.Emit(source, Tagged(kLinks, target));
    out.Emit(target, Tagged(kShare, 0.0));
  }

  void MapNode(std::string_view line, millrace::Emitter& out) {
    const auto [node, fields] = millrace::Cut(line, '\t');
    auto [rank_text, links] = millrace::Cut(fields, '\t');
    const double rank = ToDouble(rank_text);
    out.Emit(node, Tagged(kOldRank, rank));
    if (links.empty()) return;
    out.Emit(node, Tagged(kLinks, links));
    const std::string_view share =
        Tagged(kShare, rank / (1 + std::ranges::count(links, ' ')));
    while (!links.empty()) out.Emit(TakeField(links), share);
  }

  // Both are valid until the next call of either.
  std::string_view Tagged(char tag, std::string_view body) {
    return value_.assign(1, tag).append(body);
  }
  std::string_view Tagged(char tag, double number) {
    return Tagged(tag,
                  {reinterpret_cast<const char*>(&number), sizeof(number)});
  }

  static double FromBytes(std::string_view bytes) {
    double number = 0;
    bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
    return number;
  }

  const bool reads_edges_ = millrace::Setting("round", "0") == "0";
  const double damping_ = ToDouble(millrace::Setting("damping", "0.85"));
  const double tolerance_ = ToDouble(millrace::Setting("tolerance", "1e-6"));
  // Nodes without links share their rank among all nodes.
  const double spread_ = ToDouble(millrace::Setting("dangling", "0")) /
                         kBillion / ToDouble(millrace::Setting("nodes", "1"));
  millrace::Counter nodes_{"nodes"};
  millrace::Counter dangling_{"dangling"};
  millrace::Counter unsettled_{"unsettled"};
  std::string value_;
  std::string links_;
};

}  // namespace

MILLRACE_PLUGIN(PageRank);
MILLRACE_SETTINGS({"damping", "the share of a rank that follows links (0.85)"},
                  {"tolerance",
                   "how far a settled rank may move in a round (1e-6)"},
                  {"round",
                   "0 reads edges, and any other the last round's output"},
                  {"nodes", "the last round's counter"},
                  {"dangling", "the last round's counter"});
