#include "coordinator/state/changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/checksum.h"
#include "base/environment.h"
#include "base/parallel.h"
#include "store/folders.h"

namespace millrace {
namespace {

// Things by name, each with a text that changes when the thing does.
using Facts = std::map<std::string, std::string>;

constexpr char kScript[] = "the script ";

Facts OptionsOf(const StepRequest& request) {
  const StepSpec& spec = request.spec();
  const InputFormat& format = spec.input_format();
  Commands other_options = spec.program().commands();
  other_options.clear_mapper();
  other_options.clear_combiner();
  other_options.clear_reducer();
  Facts facts = {
      {"the current folder", spec.working_dir()},
      {"-r", std::to_string(request.reducers())},
      {"--split-size", std::to_string(request.split_bytes())},
      {"--records",
       fmt::format("{} {} {}", static_cast<int>(format.records()),
                   format.lines_per_record(), format.record_bytes())},
      {"--encoding", format.encoding()},
      {"--max-record", std::to_string(format.max_record_bytes())},
      {"--compress", std::to_string(spec.output_codec())},
      {"--compress-scratch", spec.compress_scratch() ? "on" : "off"},
      {"the plugin", spec.program().plugin() + spec.program().content_hash()},
      {"--repeat-while", request.repeat_while()},
      {"--mapper", spec.program().commands().mapper()},
      {"--combiner", spec.program().commands().combiner()},
      {"--reducer", spec.program().commands().reducer()},
      {"an option of the commands", other_options.SerializeAsString()},
  };
  // These count only where they are given, so that receipts from before them
  // hold.
  const Facts optional = {
      {"the delimiter", format.delimiter()},
      {"--header", format.header() == InputFormat::UNSAID
                       ? ""
                       : InputFormat::Header_Name(format.header())},
      {"--header-line",
       format.header_line() > 0 ? std::to_string(format.header_line()) : ""},
      {"--keep-totals", format.keeps_totals() ? "on" : ""},
      {"--separator", format.separator()},
      {"--decimal", format.decimal_mark()},
      {"--no-quotes", format.no_quotes() ? "on" : ""},
      {"the form of the output", spec.delivery().SerializeAsString()},
      {"a function, or something that one uses,",
       spec.program().python().fingerprint()},
  };
  std::ranges::copy_if(optional, std::inserter(facts, facts.end()),
                       [](auto& fact) { return !fact.second.empty(); });
  for (const Setting& setting : spec.settings()) {
    facts["-D " + setting.name()] = setting.value();
  }
  for (const SideFile& file : spec.side_files()) {
    facts["the side file " + file.name()] = file.SerializeAsString();
  }
  for (const SideFile& script : request.scripts()) {
    facts[kScript + script.name()] = script.stamp().SerializeAsString();
  }
  return facts;
}

// Other files may be ones that the commands write to.
bool IsScript(const std::filesystem::path& path) {
  constexpr std::array kExtensions = {".awk", ".jq",  ".js", ".lua",
                                      ".php", ".pl",  ".py", ".R",
                                      ".rb",  ".sed", ".sh"};
  return IsRegularFile(path) &&
         (std::ranges::count(kExtensions, path.extension()) > 0 ||
          IsExecutable(path));
}

// The path that a word of a command may stand for, as in `-f~/a.awk`,
// `--file=a.awk` or `$HOME/a.py`.
std::string PathIn(std::string word) {
  if (word.starts_with("--")) word.erase(0, word.find('=') + 1);
  if (word.starts_with("-f")) word.erase(0, 2);
  if (word.starts_with("~/")) word.replace(0, 1, "$HOME");
  if (!word.starts_with('$')) return word;
  const size_t end = std::min(word.find('/'), word.size());
  const std::string name =
      absl::StrReplaceAll(word.substr(1, end - 1), {{"{", ""}, {"}", ""}});
  return word.replace(0, end, Environment(name.c_str(), "$"));
}

Facts FilesOf(const StepRequest& request) {
  Facts facts;
  for (const Piece& file : request.files()) {
    facts[file.name() == "-" ? "standard input" : "the input " + file.name()] =
        file.stamp().SerializeAsString();
  }
  return facts;
}

std::optional<std::string> FindChange(const Facts& before, const Facts& now) {
  for (const auto& [name, fact] : before) {
    const auto found = now.find(name);
    if (found == now.end()) return name + " is no longer there";
    if (found->second != fact) return name + " has changed";
  }
  for (const auto& [name, fact] : now) {
    if (!before.contains(name)) return name + " is new";
  }
  return std::nullopt;
}

bool SameFile(const Piece& a, const Piece& b) {
  return a.name() == b.name() && a.input() == b.input() &&
         SameStamp(a.stamp(), b.stamp());
}

uint64_t Mix(uint64_t hash, std::string_view text) {
  return Checksum(text, hash);
}

uint64_t Mix(uint64_t hash, const FileStamp& stamp) {
  const std::array<uint64_t, 2> fields = {
      stamp.size(), static_cast<uint64_t>(stamp.modified_ns())};
  return Checksum(
      {reinterpret_cast<const char*>(fields.data()), sizeof(fields)}, hash);
}

absl::Status CheckUnchanged(const std::string& path, const FileStamp& stamp) {
  MR_ASSIGN_OR_RETURN(const FileStamp now, StampOf(path));
  if (SameStamp(now, stamp)) return absl::OkStatus();
  return FileChanged(path);
}

absl::Status CheckUnchanged(const StepRequest& request) {
  for (const SideFile& file : request.spec().side_files()) {
    MR_RETURN_IF_ERROR(CheckUnchanged(file.path(), file.stamp()));
  }
  for (const SideFile& script : request.scripts()) {
    MR_RETURN_IF_ERROR(CheckUnchanged(script.name(), script.stamp()));
  }
  constexpr size_t kBatch = 1024;
  const size_t files = request.files_size();
  return ForEachAtOnce((files + kBatch - 1) / kBatch, [&](size_t batch) {
    const size_t end = std::min(files, (batch + 1) * kBatch);
    InputFinder finder(request.spec().working_dir());
    for (size_t i = batch * kBatch; i < end; ++i) {
      const Piece& file = request.files(i);
      if (file.spooled()) continue;
      MR_RETURN_IF_ERROR(finder.CheckUnchanged(file));
    }
    return absl::OkStatus();
  });
}

std::optional<std::string> FindChange(const StepRequest& before,
                                      const StepRequest& now) {
  const Facts old_options = OptionsOf(before);
  Facts options = OptionsOf(now);
  // The commands are compared too, so such a script was only missing before, or
  // was not recognised by an earlier release.
  std::erase_if(options, [&](const auto& fact) {
    return fact.first.starts_with(kScript) && !old_options.contains(fact.first);
  });
  if (auto change = FindChange(old_options, options)) return change;
  if (std::ranges::equal(before.files(), now.files(), SameFile)) {
    return std::nullopt;
  }
  return FindChange(FilesOf(before), FilesOf(now))
      .value_or("the order of the inputs has changed");
}

}  // namespace

void StampScripts(StepRequest& request) {
  const Commands& commands = request.spec().program().commands();
  // Quotes are looked into, as for `sh -c 'a.sh | b.sh'`.
  const std::string text =
      absl::StrReplaceAll(fmt::format("{} {} {}", commands.mapper(),
                                      commands.combiner(), commands.reducer()),
                          {{"\"/", "/"}, {" \"/", " /"}});
  std::set<std::filesystem::path> folders = {""};
  std::set<std::string> paths;
  std::string previous;
  for (const absl::string_view word : absl::StrSplit(
           text, absl::ByAnyChar(" \t\n'\"|&;()"), absl::SkipEmpty())) {
    std::string path = PathIn(std::string(word));
    if (previous == "cd") folders.insert(path);
    if (previous == "-m")
      path = absl::StrReplaceAll(path, {{".", "/"}}) + ".py";
    for (const std::filesystem::path& folder : folders)
      paths.insert(folder / path);
    previous = std::string(word);
  }
  for (const std::string& path : paths) {
    const absl::StatusOr<FileStamp> stamp = StampOf(path);
    if (!stamp.ok() || !IsScript(path)) continue;
    SideFile& script = *request.add_scripts();
    script.set_name(path);
    *script.mutable_stamp() = *stamp;
  }
}

absl::Status CheckUnchanged(const JobRequest& request) {
  for (const StepRequest& step : request.steps())
    MR_RETURN_IF_ERROR(CheckUnchanged(step));
  return absl::OkStatus();
}

std::optional<std::string> FindChange(const JobRequest& before,
                                      const JobRequest& now) {
  if (before.steps_size() != now.steps_size())
    return "the number of steps has changed";
  for (int i = 0; i < now.steps_size(); ++i) {
    if (const auto change = FindChange(before.steps(i), now.steps(i))) {
      return now.steps_size() == 1
                 ? *change
                 : fmt::format("in step {}, {}", i + 1, *change);
    }
  }
  return std::nullopt;
}

uint64_t HashOf(const JobRequest& request) {
  uint64_t hash = 0;
  for (const StepRequest& step : request.steps()) {
    hash += step.max_rounds();
    for (const auto& [name, fact] : OptionsOf(step))
      hash = Mix(Mix(hash, name), fact);
    for (const Piece& file : step.files()) {
      hash = Mix(Mix(hash + file.input(), file.name()), file.stamp());
    }
  }
  return hash;
}

uint64_t HashOf(const std::vector<FileStamp>& stamps) {
  uint64_t hash = 0;
  for (const FileStamp& stamp : stamps) hash = Mix(hash, stamp);
  return hash;
}

bool MayCarryOn(const ProgramIdentity& before, const ProgramIdentity& now) {
  return before.content_hash() == now.content_hash() ||
         (now.bundled() && before.name() == now.name() &&
          (before.bundled() || !before.has_bundled()));
}

}  // namespace millrace
