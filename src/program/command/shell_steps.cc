#include "program/command/shell_steps.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace millrace {
namespace {

using Kind = ShellStep::Kind;
using Use = ShellStep::Use;
constexpr std::string_view kWordEnds = " \t\n;&|<>()";

bool IsAssignment(std::string_view word) {
  const auto end = std::ranges::find_if_not(
      word, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  return end != word.begin() && end != word.end() && *end == '=';
}

// A recursive descent through the shell's grammar. It builds no tree: it only
// notes where steps begin and end, and what is done with their statuses.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::vector<ShellStep> Scan() && {
    List();
    for (ShellStep& step : steps_) step.is_background &= reads_process_id_;
    return std::move(steps_);
  }

 private:
  struct HereDocument {
    std::string last_line;
    bool strips_tabs;
    bool expands;
  };

  // Tokens.

  bool AtEnd() const { return at_ >= text_.size(); }
  std::string_view Rest() const {
    return text_.substr(std::min(at_, text_.size()));
  }

  bool Take(std::string_view token) {
    if (!Rest().starts_with(token)) return false;
    token_end_ = at_ += token.size();
    return true;
  }

  bool AtKeyword(std::initializer_list<std::string_view> keywords) const {
    const auto word = Rest().substr(0, Rest().find_first_of(kWordEnds));
    return std::ranges::count(keywords, word) > 0;
  }

  bool TakeKeyword(std::string_view keyword) {
    return AtKeyword({keyword}) && Take(keyword);
  }

  std::string_view TakeThrough(char last) {
    const std::string_view taken = Rest().substr(0, Rest().find(last));
    at_ += taken.size() + 1;
    return taken;
  }

  void SkipBlanks() {
    while (Rest().starts_with(' ') || Rest().starts_with('\t') ||
           Rest().starts_with("\\\n")) {
      at_ += Rest().starts_with('\\') ? 2 : 1;
    }
    if (Rest().starts_with('#')) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    }
  }

  // Also passes the here-documents that start after a newline.
  void SkipBlankLines() {
    for (SkipBlanks(); Rest().starts_with('\n'); SkipBlanks()) {
      ++at_;
      for (const HereDocument& document : std::exchange(documents_, {})) {
        while (!AtEnd()) {
          while (document.strips_tabs && Rest().starts_with('\t')) ++at_;
          const size_t start = at_;
          if (TakeThrough('\n') == document.last_line) break;
          if (document.expands) DocumentLine(start);
        }
      }
    }
  }

  // Reads a line of a here-document again, for the commands in it.
  void DocumentLine(size_t start) {
    const size_t first = steps_.size();
    const size_t token_end = token_end_;
    for (at_ = start; !AtEnd() && text_[at_] != '\n';) {
      if (!Take("\"")) WordPart(/*in_quotes=*/true);
    }
    ++at_;
    token_end_ = token_end;
    DropSubstitutions(first);
  }

  // Words.

  // Passes what follows an opening bracket, up to its partner.
  void SkipBrackets(char open, char close, bool in_quotes) {
    for (int depth = 1; depth > 0 && !AtEnd();) {
      depth += (text_[at_] == open) - (text_[at_] == close);
      WordPart(in_quotes);
    }
  }

  // Whether "((" here starts arithmetic, not a subshell within another.
  bool AtArithmetic() const {
    if (!Rest().starts_with("((")) return false;
    size_t end = at_ + 2;
    for (int depth = 1; depth > 0 && end < text_.size(); ++end) {
      depth += (text_[end] == '(') - (text_[end] == ')');
    }
    return text_.substr(end).starts_with(')');
  }

  // The shell unescapes their text before it reads that, and we cannot.
  void Backquotes() {
    size_t end = at_;
    bool has_escapes = false;
    for (; end < text_.size() && text_[end] != '`'; ++end) {
      if (text_[end] != '\\') continue;
      has_escapes |= text_.substr(++end, 1).find_first_of("\\`$\"") == 0;
    }
    if (!has_escapes) {
      const std::string_view whole = std::exchange(text_, text_.substr(0, end));
      List();
      text_ = whole;
    }
    at_ = end + 1;
  }

  // Takes a character, a quotation or an expansion, and adds it to `word_`.
  void WordPart(bool in_quotes) {
    const char c = text_[at_++];
    if (c == '\\') {
      if (!AtEnd() && text_[at_++] != '\n') word_ += text_[at_ - 1];
      expands_ |= in_quotes;  // The backslash may stay.
    } else if (c == '\'' && !in_quotes) {
      word_ += TakeThrough('\'');
    } else if (c == '"') {
      while (!AtEnd() && !Take("\"")) WordPart(/*in_quotes=*/true);
    } else if (c == '`') {
      Backquotes();
      expands_ = true;
    } else if (c == '$') {
      status_reads_ +=
          Rest().starts_with('?') || Rest().starts_with("{?") ? 1 : 0;
      reads_process_id_ |= Rest().starts_with('!') || Rest().starts_with("{!");
      if (AtArithmetic() && Take("(")) {
        SkipBrackets('(', ')', in_quotes);
      } else if (Take("(")) {
        Subshell();
      } else if (Take("{")) {
        SkipBrackets('{', '}', in_quotes);
      }
      expands_ = true;
    } else {
      word_ += c;
      expands_ |= !in_quotes && (c == '*' || c == '?' || c == '~');
    }
  }

  // Returns it as ShellStep::words has it.
  std::string Word() {
    word_.clear();
    expands_ = false;
    while (!AtEnd() && kWordEnds.find(text_[at_]) == std::string_view::npos) {
      WordPart(/*in_quotes=*/false);
    }
    token_end_ = at_ = std::min(at_, text_.size());
    return expands_ ? "" : word_;
  }

  bool Redirection() {
    SkipBlanks();
    const size_t sign = text_.find_first_not_of("0123456789", at_);
    if (sign == std::string_view::npos ||
        (text_[sign] != '<' && text_[sign] != '>')) {
      return false;
    }
    at_ = text_.find_first_not_of("<>&|", sign);
    const bool starts_document = text_.substr(sign, at_ - sign) == "<<";
    const bool strips_tabs = starts_document && Take("-");
    SkipBlanks();
    const size_t start = at_;
    Word();
    if (starts_document) {
      documents_.push_back(
          {word_, strips_tabs,
           /*expands=*/text_.substr(start, at_ - start) == word_});
    }
    return true;
  }

  // The grammar.

  // Up to a keyword or a bracket that ends it, or the end of the text.
  void List() {
    size_t previous = steps_.size();
    for (SkipBlankLines();
         !AtEnd() && !Rest().starts_with(')') && !Rest().starts_with(';') &&
         !AtKeyword({"}", "then", "elif", "else", "fi", "do", "done", "esac"});
         SkipBlankLines()) {
      const size_t start = at_;
      const size_t first = steps_.size();
      const int earlier_reads = status_reads_;
      AndOr();
      Consume(previous, first,
              status_reads_ > earlier_reads ? Use::kTested : Use::kNone);
      previous = first;
      if (Take("&")) {
        Consume(first, steps_.size(), Use::kNone);
        for (size_t i = first; i < steps_.size(); ++i)
          steps_[i].is_background = true;
      } else if (!Rest().starts_with(";;")) {
        Take(";");
      }
      at_ += at_ == start;  // Invalid syntax must not keep us here.
    }
  }

  void AndOr() {
    const size_t first = steps_.size();
    for (Pipeline();; Pipeline()) {
      if (Take("&&")) {
        for (const int step : LastSteps(first, steps_.size()))
          SetUse(step, Use::kGuard);
      } else if (Take("||")) {
        Consume(first, steps_.size(), Use::kTested);
      } else {
        return;
      }
      SkipBlankLines();
    }
  }

  void Pipeline() {
    const bool opens_text = steps_.empty();
    const size_t first = steps_.size();
    const bool negated = TakeKeyword("!");
    for (int writer = kNoStep;; SkipBlankLines()) {
      const int stage = static_cast<int>(steps_.size());
      steps_.emplace_back();
      const int command = Command();
      steps_[command].runs_first &= opens_text;
      const bool has_reader = !Rest().starts_with("||") && Take("|");
      if (writer == kNoStep && !has_reader) break;
      steps_[stage] = {.kind = Kind::kStage,
                       .begin = steps_[command].begin,
                       .end = steps_[command].end,
                       .parent = parent_,
                       .is_last = !has_reader};
      steps_[command].parent = stage;
      if (writer != kNoStep) steps_[writer].reader = stage;
      if (!has_reader) break;
      writer = stage;
    }
    if (negated) Consume(first, steps_.size(), Use::kTested);
  }

  // Returns its step.
  int Command() {
    SkipBlanks();
    const int index = static_cast<int>(steps_.size());
    steps_.push_back(
        {.begin = at_, .parent = parent_, .is_last = true, .runs_first = true});
    const int outer = std::exchange(parent_, index);
    const Kind kind = Compound() ? Kind::kCompound : SimpleOrFunction(index);
    while (Redirection()) continue;
    parent_ = outer;
    steps_[index].kind = kind;
    steps_[index].end = std::max(token_end_, steps_[index].begin);
    return index;
  }

  Kind SimpleOrFunction(int index) {
    std::vector<std::string> words;
    for (;;) {
      while (Redirection()) continue;
      const size_t start = at_;
      if (Take("(")) {
        SkipBlanks();
        if (!Take(")")) {  // Such as bash's <(command).
          Subshell();
          continue;
        }
        if (!words.empty()) functions_[words.back()] = index;
        SkipBlankLines();
        Command();
        return Kind::kFunction;
      }
      if (AtEnd() || kWordEnds.find(text_[at_]) != std::string::npos) break;
      std::string word = Word();
      if (words.empty()) {
        const std::string_view as_written = text_.substr(start, at_ - start);
        if (as_written.starts_with("PATH=")) steps_[index].runs_first = false;
        if (IsAssignment(as_written)) continue;
        steps_[index].name_begin = start;
        steps_[index].name_end = at_;
        if (functions_.contains(word))
          steps_[index].function = functions_[word];
      }
      words.push_back(std::move(word));
    }
    // Only a bare assignment ends with the status of a substitution.
    if (!words.empty()) DropSubstitutions(index + 1);
    steps_[index].words = std::move(words);
    return Kind::kSimple;
  }

  // False if none starts here.
  bool Compound() {
    if (AtArithmetic() && Take("(")) {
      SkipBrackets('(', ')', /*in_quotes=*/false);
      token_end_ = std::min(at_, text_.size());
      steps_[parent_].needs_bash = true;
    } else if (Take("(")) {
      Subshell();
    } else if (TakeKeyword("{")) {
      List();
      Take("}");
    } else if (TakeKeyword("if")) {
      do {
        Condition();
        if (Take("then")) List();
      } while (Take("elif"));
      if (Take("else")) List();
      Take("fi");
    } else if (TakeKeyword("while") || TakeKeyword("until")) {
      Condition();
      LoopBody();
    } else if (TakeKeyword("for")) {
      for (SkipBlanks(); !AtEnd() && !Take(";") && !Rest().starts_with('\n') &&
                         !AtKeyword({"do"});
           SkipBlanks()) {
        WordOrSign();
      }
      DropSubstitutions(parent_ + 1);
      LoopBody();
    } else if (TakeKeyword("case")) {
      Case();
    } else if (TakeKeyword("[[")) {
      steps_[parent_].needs_bash = true;
      for (; !AtEnd() && !TakeKeyword("]]"); SkipBlanks()) WordOrSign();
    } else {
      return false;
    }
    return true;
  }

  void WordOrSign() {
    const size_t start = at_;
    Word();
    at_ += at_ == start;
  }

  void Subshell() {
    List();
    Take(")");
  }

  void Condition() {
    const size_t first = steps_.size();
    List();
    Consume(first, steps_.size(), Use::kTested);
  }

  void LoopBody() {
    SkipBlankLines();
    if (Take("do")) List();
    Take("done");
  }

  void Case() {
    SkipBlanks();
    Word();
    DropSubstitutions(parent_ + 1);
    SkipBlankLines();
    Take("in");
    for (SkipBlankLines(); !AtEnd() && !TakeKeyword("esac"); SkipBlankLines()) {
      for (; !AtEnd() && !Take(")"); SkipBlanks()) WordOrSign();
      List();
      Take(";;");
    }
  }

  // What is learnt about steps after they have been passed.

  // Those in [first, end) whose status may become that of the step being read.
  std::vector<int> LastSteps(size_t first, size_t end) const {
    std::vector<int> last;
    for (size_t i = first; i < end; ++i) {
      if (steps_[i].is_last && steps_[i].parent == parent_)
        last.push_back(static_cast<int>(i));
    }
    return last;
  }

  // Says that their status goes no further.
  void Consume(size_t first, size_t end, Use use) {
    for (const int step : LastSteps(first, end)) {
      SetUse(step, use);
      steps_[step].is_last = false;
    }
  }

  // The steps from `first` on are in substitutions whose status nothing takes.
  void DropSubstitutions(size_t first) {
    Consume(first, steps_.size(), Use::kNone);
    for (size_t i = first; i < steps_.size(); ++i) {
      steps_[i].exits_unseen =
          !steps_[i].words.empty() && steps_[i].words[0] == "exit";
    }
  }

  // It holds for the steps that may pass their status on to this one, too.
  void SetUse(int index, Use use) {
    if (steps_[index].use >= use) return;
    steps_[index].use = use;
    if (steps_[index].function != kNoStep && use == Use::kTested)
      SetUse(steps_[index].function, use);
    for (int i = index + 1;
         i < std::ssize(steps_) && steps_[i].begin <= steps_[index].end; ++i) {
      if (steps_[i].is_last && steps_[i].parent == index) SetUse(i, use);
    }
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t token_end_ = 0;  // Of the last token: before blanks and comments.
  std::string word_;
  bool expands_ = false;
  std::vector<HereDocument> documents_;  // Those whose text is yet to come.
  std::map<std::string, int> functions_;
  int parent_ = kNoStep;
  int status_reads_ = 0;  // How often `$?` has been met.
  bool reads_process_id_ = false;
  std::vector<ShellStep> steps_;
};

}  // namespace

std::vector<ShellStep> FindShellSteps(std::string_view command) {
  return Scanner(command).Scan();
}

std::string ShellQuoted(std::string_view text) {
  return "'" + absl::StrReplaceAll(std::string(text), {{"'", R"('\'')"}}) + "'";
}

}  // namespace millrace
