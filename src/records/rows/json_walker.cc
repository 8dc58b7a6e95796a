#include "records/rows/json_walker.h"

#include <simdjson.h>

#include <algorithm>
#include <deque>
#include <map>

#include "text/json_shapes.h"

namespace millrace {
namespace {

namespace json = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= MR_PADDING);

constexpr int kDeepest = 1000;
constexpr std::string_view kNoJson = "the line is not valid JSON";

bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\r'; }

std::string_view UpToSpace(const char* start, const char* end) {
  while (end > start && IsSpace(end[-1])) --end;
  return {start, end};
}

// Checks the escapes from the backslash at `at` on. No backslash is valid
// outside a string, so it need not know where those are.
bool HasValidEscapes(std::string_view line, size_t at) {
  for (; at != std::string_view::npos; at = line.find('\\', at + 2)) {
    if (!IsJsonEscape(&line[at])) return false;
  }
  return true;
}

// For any value but a string with escapes.
MrField FieldSpelled(std::string_view text) {
  if (text[0] == '"')
    return FieldOf(text.substr(1, text.size() - 2), MR_FIELD_TEXT);
  return text[0] == 'n' ? FieldOf(text.substr(0, 0), MR_FIELD_NULL)
                        : FieldOf(text, MR_FIELD_JSON);
}

// On-Demand checks only what it is asked for, so every value is visited, and
// scalars are checked by their spelling. The DOM would do that too, but is
// slower and loses the digits of numbers.
class OnDemandWalker final : public JsonWalker {
 public:
  explicit OnDemandWalker(const std::vector<std::string>& paths) {
    // A node for each start of a path that ends before a dot, with an edge to
    // each later such start, and to the path's end.
    std::map<std::string, Node*> node_of = {{"", &nodes_.emplace_back()}};
    for (size_t field = 0; field < paths.size(); ++field) {
      const std::string& path = paths[field];
      for (size_t from = 0; from < path.size();
           from = std::min(path.find('.', from), path.size()) + 1) {
        Node& node = *node_of.at(path.substr(0, from));
        EdgeOf(node, path.substr(from)).fields.push_back(field);
        for (size_t dot = from;
             (dot = path.find('.', dot)) != std::string::npos; ++dot) {
          Node*& inner = node_of[path.substr(0, dot + 1)];
          if (inner == nullptr) inner = &nodes_.emplace_back();
          EdgeOf(node, path.substr(from, dot - from)).inner = inner;
        }
      }
    }
    for (Node& node : nodes_) {
      for (Edge& edge : node.edges) {
        edge.tag = tagged_edges_.size();
        tagged_edges_.push_back(&edge);
      }
    }
  }

  void Expect(std::string_view text) override { uses_shapes_ = IsUtf8(text); }

  std::string_view Walk(std::string_view line, MrField* fields,
                        std::vector<Member>* members,
                        RowBatch& batch) override {
    const bool uses_shapes = uses_shapes_ && members == nullptr;
    if (const auto tagged = uses_shapes ? shapes_.Match(line) : std::nullopt) {
      for (const auto& [spelling, tag] : *tagged) {
        for (const size_t index : tagged_edges_[tag]->fields)
          fields[index] = FieldSpelled(spelling);
      }
      return "";
    }
    fields_ = fields;
    batch_ = &batch;
    lists_scalars_ = uses_shapes && shapes_.HasRoom();
    scalars_.clear();
    const std::string_view problem = Parse(line, members);
    if (problem.empty() && lists_scalars_) shapes_.Learn(line, scalars_);
    return problem;
  }

 private:
  std::string_view Parse(std::string_view line, std::vector<Member>* members) {
    problem_ = kNoJson;
    const size_t backslash = line.find('\\');
    first_escape_ = line.data() + std::min(backslash, line.size());
    if (!HasValidEscapes(line, backslash)) return kNoJson;
    const simdjson::error_code error =
        parser_.iterate(line.data(), line.size(), line.size() + MR_PADDING)
            .get(document_);
    if (error == simdjson::UTF8_ERROR) return kNotUtf8;
    if (line.starts_with('['))
      return "the line starts an array, not an object; jq -c '.[]' makes JSON "
             "lines of one";
    json::object object;
    if (error != simdjson::SUCCESS) return kNoJson;
    if (!line.starts_with('{')) return "the line is not a JSON object";
    if (document_.get_object().get(object) != simdjson::SUCCESS ||
        !WalkObject(object, &nodes_.front(), 1, members)) {
      return problem_;
    }
    return document_.current_location().error() == simdjson::OUT_OF_BOUNDS
               ? ""
               : kNoJson;
  }

  struct Node;
  struct Edge {
    std::string key;
    std::vector<size_t> fields;  // Whose paths end with it.
    const Node* inner = nullptr;
    uint32_t tag = 0;
  };
  struct Node {
    std::vector<Edge> edges;
  };

  static Edge& EdgeOf(Node& node, const std::string& key) {
    const auto found = std::ranges::find(node.edges, key, &Edge::key);
    return found != node.edges.end() ? *found
                                     : node.edges.emplace_back(Edge{key});
  }

  bool HasEscape(std::string_view text) const {
    return text.end() > first_escape_ &&
           text.find('\\') != std::string_view::npos;
  }

  bool WalkObject(json::object& object, const Node* node, int depth,
                  std::vector<Member>* members) {
    for (auto result : object) {
      if (result.error() != simdjson::SUCCESS) return false;
      json::field& field = result.value_unsafe();
      json::value& value = field.value();
      const std::string_view token = value.raw_json_token();
      std::string_view key;
      const Edge* edge = nullptr;
      if (node != nullptr) {
        const char* key_end = token.data() - 2;
        while (*key_end != '"') --key_end;
        key = {field.key().raw(), key_end};
        if (HasEscape(key)) [[unlikely]] {
          if (field.unescaped_key().get(key) != simdjson::SUCCESS) return false;
          key = {batch_->Keep(key, 0).data, key.size()};
        }
        for (const Edge& candidate : node->edges) {
          if (candidate.key.size() == key.size() &&
              (key.empty() || candidate.key[0] == key[0]) &&
              candidate.key == key)
            edge = &candidate;
        }
      }
      if (members == nullptr && (edge == nullptr || edge->fields.empty())) {
        if (!WalkValue(value, token, edge != nullptr ? edge->inner : nullptr,
                       depth))
          return false;
        continue;
      }
      Member member = {key};
      if (!TakeValue(value, token, edge != nullptr ? edge->inner : nullptr,
                     depth, member))
        return false;
      if (members != nullptr) members->push_back(member);
      if (edge == nullptr) continue;
      for (const size_t index : edge->fields) fields_[index] = member.value;
      lists_scalars_ &= token[0] != '{' &&
                        token[0] != '[';  // A shape cannot give one of those.
      if (lists_scalars_) scalars_.back().tag = edge->tag;
    }
    return true;
  }

  [[gnu::always_inline]] bool WalkValue(json::value& value,
                                        std::string_view token,
                                        const Node* inner, int depth) {
    if (token[0] == '{' || token[0] == '[')
      return WalkContainer(value, token[0] == '{', inner, depth);
    token = UpToSpace(token.begin(), token.end());
    if (lists_scalars_) scalars_.push_back({token});
    return token[0] == '"'
               ? value.get_raw_json_string().error() == simdjson::SUCCESS
               : IsJsonWord(token);
  }

  bool WalkContainer(json::value& value, bool is_object, const Node* inner,
                     int depth) {
    if (depth == kDeepest) {
      problem_ = "the line is nested more than 1000 deep";
      return false;
    }
    if (is_object) {
      json::object object;
      return value.get_object().get(object) == simdjson::SUCCESS &&
             WalkObject(object, inner, depth + 1, nullptr);
    }
    json::array array;
    if (value.get_array().get(array) != simdjson::SUCCESS) return false;
    for (auto result : array) {
      if (result.error() != simdjson::SUCCESS) return false;
      json::value& element = result.value_unsafe();
      if (!WalkValue(element, element.raw_json_token(), nullptr, depth + 1))
        return false;
    }
    return true;
  }

  // WalkValue, for one that is wanted.
  bool TakeValue(json::value& value, std::string_view token, const Node* inner,
                 int depth, Member& member) {
    member.spelling = UpToSpace(token.begin(), token.end());
    if (token[0] == '"' && HasEscape(token)) {
      std::string_view text;
      if (value.get_string().get(text) != simdjson::SUCCESS) {
        problem_ =
            "a string holds half of a surrogate pair, which is no character";
        return false;
      }
      member.value = batch_->Keep(text, MR_FIELD_TEXT);
      lists_scalars_ = false;
      return true;
    }
    if (!WalkValue(value, token, inner, depth)) return false;
    if (token[0] == '{' || token[0] == '[') {
      const char* end = nullptr;
      if (document_.current_location().get(end) != simdjson::SUCCESS)
        return false;
      member.spelling = UpToSpace(token.begin(), end);
    }
    member.value = FieldSpelled(member.spelling);
    return true;
  }

  std::deque<Node> nodes_;  // The first is for the top level.
  std::vector<const Edge*> tagged_edges_;
  JsonShapes shapes_;
  bool uses_shapes_ = false;
  bool lists_scalars_ = false;
  std::vector<JsonShapes::Scalar> scalars_;
  json::parser parser_;
  json::document document_;
  MrField* fields_ = nullptr;
  RowBatch* batch_ = nullptr;
  const char* first_escape_ = nullptr;
  std::string_view problem_;
};

}  // namespace

bool IsUtf8(std::string_view text) {
  return simdjson::validate_utf8(text.data(), text.size());
}

std::unique_ptr<JsonWalker> JsonWalker::Create(
    const std::vector<std::string>& paths) {
  return std::make_unique<OnDemandWalker>(paths);
}

}  // namespace millrace
