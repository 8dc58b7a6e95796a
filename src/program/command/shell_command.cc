#include "program/command/shell_command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/environment.h"
#include "base/log.h"
#include "program/command/shell_watch.h"

namespace millrace {
namespace {

namespace fs = std::filesystem;

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

bool IsExecutable(const fs::path& path) {
  return IsFile(path) && access(path.c_str(), X_OK) == 0;
}

// The shell's own word for each of these is "not found", or something stranger.
absl::Status CheckScript(const std::string& name, const fs::path& path) {
  const auto refuse = [&](std::string_view problem) {
    return absl::InvalidArgumentError(fmt::format("{} {}", name, problem));
  };
  if (!IsExecutable(path)) {
    return refuse("is not executable; use chmod +x, or name its interpreter");
  }
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  if (!file.ok()) return absl::OkStatus();  // A binary need not be readable.
  std::array<char, 256> buffer;
  MR_ASSIGN_OR_RETURN(const size_t size,
                      file->Read(buffer.data(), buffer.size()));
  std::string_view line(buffer.data(), size);
  line = line.substr(0, line.find('\n'));
  if (line.starts_with("\xef\xbb\xbf#!")) {
    return refuse("has a byte-order mark before its #!; save it without one");
  }
  if (!line.starts_with("#!")) return absl::OkStatus();
  if (line.find('\r') != std::string_view::npos) {
    return refuse(
        "has a carriage return in its #! line, as from Windows (CRLF); save it "
        "with LF line ends");
  }
  line.remove_prefix(std::min(line.find_first_not_of("#! \t"), line.size()));
  const fs::path interpreter = line.substr(0, line.find_first_of(" \t"));
  if (!interpreter.is_absolute() || IsFile(interpreter))
    return absl::OkStatus();
  return refuse(fmt::format("names {} in its #! line, which is not found",
                            interpreter.string()));
}

// Answers questions about a command as its shell would.
class Checker {
 public:
  Checker(const StepSpec& spec, const ChildProcess::Variables& variables)
      : spec_(spec), variables_(variables), folder_(spec.working_dir()) {}

  absl::Status CheckSyntax(const std::string& text) const {
    MR_ASSIGN_OR_RETURN(const auto complaint, Complaint("set -n; " + text));
    if (!complaint) return absl::OkStatus();
    return absl::InvalidArgumentError(*complaint);
  }

  // The path to write in place of the step's first word; empty if the shell
  // finds it by itself.
  absl::StatusOr<std::string> FindProgram(const ShellStep& step) const {
    if (step.needs_bash) {
      // Elsewhere it is a missing program, which a condition takes for "no".
      MR_ASSIGN_OR_RETURN(const auto lacks_it, Complaint("[[ x ]]"));
      if (!lacks_it) return "";
      return absl::InvalidArgumentError(
          "sh has no [[ ]] and no (( )); use [ ], or put the command in a bash "
          "script");
    }
    if (step.words.empty() || step.words[0].empty() ||
        step.function != kNoStep) {
      return "";
    }
    const std::string& name = step.words[0];
    const bool must_exist =
        step.runs_first && step.use != ShellStep::Use::kTested;
    const bool is_path = name.find('/') != std::string::npos;
    fs::path path = is_path ? folder_ / name : OnPath(name);
    const bool is_ours = path.empty();
    if (is_ours) {
      path = InJob(name);
      // A data file is not what a later `cd` or PATH would make of the name.
      if (!must_exist && !IsExecutable(path)) return "";
      MR_ASSIGN_OR_RETURN(const auto unknown,
                          Complaint("command -v -- " + ShellQuoted(name)));
      if (!unknown) return "";  // It is built into the shell.
    }
    if (must_exist && !IsFile(path)) {
      return absl::InvalidArgumentError(name + ": not found");
    }
    if (must_exist || IsExecutable(path)) {
      MR_RETURN_IF_ERROR(CheckScript(name, path));
    }
    return is_ours ? path.string() : "";
  }

 private:
  fs::path OnPath(const std::string& name) const {
    const auto set = variables_.find("PATH");
    const std::string folders =
        set != variables_.end() ? set->second : Environment("PATH", "");
    for (const absl::string_view folder : absl::StrSplit(folders, ':')) {
      fs::path path = folder_ / std::string(folder) / name;
      if (IsExecutable(path)) return path;
    }
    return {};
  }

  fs::path InJob(const std::string& name) const {
    for (const SideFile& file : spec_.side_files()) {
      if (file.name() == name || fs::path(file.path()).filename() == name) {
        return file.path();
      }
    }
    return folder_ / name;
  }

  // Runs a short script. If it fails, returns what it wrote to stderr.
  absl::StatusOr<std::optional<std::string>> Complaint(
      const std::string& script) const {
    MR_ASSIGN_OR_RETURN(const auto shell,
                        ChildProcess::Start(script, folder_, variables_));
    while (!shell->exit()) {
      MR_RETURN_IF_ERROR(
          shell->Await({}, std::chrono::milliseconds(10)).status());
    }
    if (shell->exit()->status == 0) return std::nullopt;
    std::array<char, 1024> said;
    MR_ASSIGN_OR_RETURN(const size_t size, shell->ReadErrors(said));
    return std::string(absl::StripAsciiWhitespace({said.data(), size}));
  }

  const StepSpec& spec_;
  const ChildProcess::Variables& variables_;
  const fs::path folder_;
};

}  // namespace

absl::StatusOr<ShellCommand> ShellCommand::Prepare(
    const std::string& text, const StepSpec& spec,
    const ChildProcess::Variables& variables) {
  const Checker checker(spec, variables);
  MR_RETURN_IF_ERROR(checker.CheckSyntax(text));
  ShellCommand command = {.text = text, .steps = FindShellSteps(text)};
  std::vector<std::string> paths;
  for (const ShellStep& step : command.steps) {
    MR_ASSIGN_OR_RETURN(paths.emplace_back(), checker.FindProgram(step));
  }
  command.script = ShellWatch::Script(text, command.steps, paths);
  return command;
}

}  // namespace millrace
