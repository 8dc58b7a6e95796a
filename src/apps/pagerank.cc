// PageRank, in three steps: gather each node's links, pass ranks along them
// until no rank moves, and write the result.
//
// It reads edges, `source target` or `source,target`, one a line; blank lines,
// comments (# or %) and a CSV header are skipped. It writes
// `node<TAB>rank<TAB>target target ...`, with ranks that average 1.

#include <millrace/millrace.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

namespace {

// The rank of the nodes without links is counted in billionths.
constexpr double kBillion = 1e9;

double NumberSetting(const std::string& name, const char* fallback, int least,
                     int most) {
  const std::string text = millrace::Setting(name, fallback);
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc() && rest == end && number >= least && number <= most)
    return number;
  throw std::invalid_argument("-D " + name + " must be a number from " +
                              std::to_string(least) + " to " +
                              std::to_string(most) + ", not \"" + text + '"');
}

template <typename Number>
Number Take(std::string_view& bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  bytes.remove_prefix(sizeof number);
  return number;
}

// The value that goes with a node's name from step to step: a mark that no
// integer starts with, the rank, the number of targets, and their names, each
// after its size.
class Node {
 public:
  explicit Node(std::string_view value) : targets_(value.substr(1)) {
    rank_ = Take<double>(targets_);
    degree_ = Take<uint32_t>(targets_);
  }

  static void Start(std::string& value) { value.assign(kTargetsAt, kMark); }
  static void AddTarget(std::string_view name, std::string& value) {
    value += static_cast<char>(std::min(name.size(), kLongName));
    if (const uint32_t size = name.size(); size >= kLongName) {
      value.append(reinterpret_cast<const char*>(&size), sizeof size);
    }
    value += name;
  }
  static void Finish(double rank, uint32_t degree, std::string& value) {
    std::memcpy(&value[1], &rank, sizeof rank);
    std::memcpy(&value[1 + sizeof rank], &degree, sizeof degree);
  }

  double rank() const { return rank_; }
  uint32_t degree() const { return degree_; }

  template <typename Visit>
  void ForEachTarget(Visit visit) const {
    for (std::string_view rest = targets_; !rest.empty();) {
      size_t size = Take<uint8_t>(rest);
      if (size == kLongName) size = Take<uint32_t>(rest);
      visit(std::string_view(rest.data(), size));
      rest.remove_prefix(size);
    }
  }

 private:
  static constexpr char kMark = '>';
  static constexpr size_t kTargetsAt = 1 + sizeof(double) + sizeof(uint32_t);
  static constexpr size_t kLongName = 255;

  std::string_view targets_;
  double rank_;
  uint32_t degree_;
};

// Removes the first word of `text` and returns it.
std::string_view TakeField(std::string_view& text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  text = {std::ranges::find_if_not(text, is_blank), text.end()};
  const std::string_view field(text.begin(),
                               std::ranges::find_if(text, is_blank));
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

class GatherLinks {
 public:
  // A target is also told that it is a node, with a 0. One of those is enough.
  static constexpr auto kCombiner = millrace::kMax;
  static constexpr bool kMixedValues = true;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    // A job's output has no header, though any of its edges may come first.
    const bool may_have_header =
        chunk.starts_file() &&
        chunk.file().find("mr-out-") == std::string_view::npos;
    for (const std::string_view line : chunk.Lines()) {
      MapEdge(line, may_have_header && line.data() == chunk.text().data(), out);
    }
  }

  void Reduce(std::string_view node, millrace::Values& targets,
              millrace::Emitter& out) {
    Node::Start(value_);
    uint32_t degree = 0;
    targets.Sum([&](std::string_view target) {
      Node::AddTarget(target.substr(1), value_);
      ++degree;
    });
    Node::Finish(1, degree, value_);
    out.Emit(node, value_);
    nodes_.Add();
    if (degree == 0) dangling_.Add(kBillion);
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
      if (is_first && IsHeader(source, target)) return headers_.Add();
    }
    if (source.empty() || target.empty() || !TakeField(rest).empty()) {
      throw std::invalid_argument(
          "expected an edge: two names without spaces, and between them a "
          "space, a comma or (if a name holds a comma) a tab");
    }
    // With the blank, comma or quote before it, a name is never an integer.
    out.Emit(source, {target.data() - 1, target.size() + 1});
    out.Emit(target, 0);
  }

  millrace::Counter headers_{"headers skipped"};
  millrace::Counter nodes_{"nodes"};
  millrace::Counter dangling_{"dangling"};
  std::string value_;
};

// Shares are integers, so that the engine can add them up as they come, and in
// any order with the same result.
class PassRanks {
 public:
  static constexpr const char* kRepeatWhile = "unsettled";
  static constexpr auto kCombiner = millrace::kSum;
  static constexpr bool kMixedValues = true;

  void Map(std::string_view name, std::string_view value,
           millrace::Emitter& out) const {
    out.Emit(name, value);
    const Node node(value);
    const auto share =
        static_cast<int64_t>(node.rank() * one_ / std::max(node.degree(), 1U));
    node.ForEachTarget(
        [&](std::string_view target) { out.Emit(target, share); });
  }

  void Reduce(std::string_view name, millrace::Values& values,
              millrace::Emitter& out) {
    const int64_t received =
        values.Sum([&](std::string_view node) { value_ = node; });
    const Node node(value_);
    const double rank = 1 - damping_ + damping_ * (spread_ + received / one_);
    if (std::abs(rank - node.rank()) > tolerance_ * rank && !is_last_round_) {
      unsettled_.Add();
    }
    if (node.degree() == 0) dangling_.Add(std::llround(rank * kBillion));
    Node::Finish(rank, node.degree(), value_);
    out.Emit(name, value_);
  }

 private:
  const double damping_ = NumberSetting("damping", "0.85", 0, 1);
  const double tolerance_ = NumberSetting("tolerance", "1e-6", 0, 1);
  const bool is_last_round_ = millrace::RoundNumber() >=
                              NumberSetting("rounds", "1e9", 1, 1'000'000'000);
  const uint64_t nodes_ = millrace::CountSoFar("nodes");
  // A rank of 1 as a share. All the ranks together then just fit in 62 bits.
  const double one_ = std::ldexp(1.0, 62 - std::bit_width(nodes_));
  // Nodes without links share their rank among all nodes.
  const double spread_ =
      (millrace::RoundNumber() == 1 ? millrace::CountSoFar("dangling")
                                    : millrace::CountInLastRound("dangling")) /
      kBillion / nodes_;
  millrace::Counter unsettled_{"unsettled"};
  millrace::Counter dangling_{"dangling"};
  std::string value_;
};

class WriteRanks {
 public:
  void Map(std::string_view name, std::string_view value,
           millrace::Emitter& out) {
    const Node node(value);
    char digits[32];
    line_.assign(name) += '\t';
    line_.append(digits,
                 std::to_chars(digits, std::end(digits), node.rank()).ptr) +=
        '\t';
    node.ForEachTarget(
        [&](std::string_view target) { line_.append(target) += ' '; });
    if (node.degree() > 0) line_.pop_back();
    out.Emit(line_);
  }

 private:
  std::string line_;
};

}  // namespace

MILLRACE_PLUGIN(GatherLinks, PassRanks, WriteRanks);
MILLRACE_HELP(
    "Ranks the nodes of a graph that is given as SOURCE TARGET lines.");
MILLRACE_SETTINGS(
    {"damping", "the share of a rank that follows links (0.85)"},
    {"tolerance", "how far a settled rank may move in a round (1e-6)"},
    {"rounds", "stop after so many, whether or not the ranks have settled"});
