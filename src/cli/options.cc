#include "cli/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/escaping.h"
#include "base/limits.h"
#include "base/log.h"
#include "store/stored_file.h"

namespace millrace {
namespace {

absl::Status ReadSetting(const std::string& text, StepSpec& spec) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    return absl::InvalidArgumentError("expected NAME=VALUE, not " +
                                      Quoted(text));
  }
  // Sorted by name, so that their order makes no other job. The last one wins.
  const std::string name = text.substr(0, equals);
  auto& settings = *spec.mutable_settings();
  auto place = std::ranges::lower_bound(settings, name, {}, &Setting::name);
  if (place == settings.end() || place->name() != name) {
    const auto index = place - settings.begin();
    settings.Add()->set_name(name);
    place = settings.begin() + index;
    std::rotate(place, settings.end() - 1, settings.end());
  }
  place->set_value(text.substr(equals + 1));
  return absl::OkStatus();
}

absl::Status ReadSideFile(const std::string& text, StepSpec& spec) {
  const size_t equals = text.find('=');
  const bool named = equals < text.find('/');
  const std::filesystem::path path = named ? text.substr(equals + 1) : text;
  const std::string name =
      named ? text.substr(0, equals) : path.filename().string();
  if (name.empty() || path.empty()) {
    return absl::InvalidArgumentError("expected [NAME=]PATH, not " +
                                      Quoted(text));
  }
  if (std::ranges::count(spec.side_files(), name, &SideFile::name) > 0) {
    return absl::InvalidArgumentError("two side files are named " +
                                      Quoted(name));
  }
  SideFile& file = *spec.add_side_files();
  file.set_name(name);
  file.set_path(path);
  return absl::OkStatus();
}

absl::Status ReadRecords(std::string_view text, InputFormat& format) {
  const std::string_view argument = text.substr(text.find(':') + 1);
  static const std::map<std::string_view, InputFormat::Records> kPlainKinds = {
      {"lines", InputFormat::LINES},
      {"file", InputFormat::WHOLE_FILE},
      {"paragraphs", InputFormat::PARAGRAPHS},
      {"csv", InputFormat::CSV},
      {"tsv", InputFormat::TSV},
      {"jsonl", InputFormat::JSONL}};
  if (const auto plain = kPlainKinds.find(text); plain != kPlainKinds.end()) {
    format.set_records(plain->second);
  } else if (text.starts_with("delimited:")) {
    format.set_records(InputFormat::DELIMITED);
    if (!absl::CUnescape(std::string(argument), format.mutable_delimiter()) ||
        argument.empty()) {
      return absl::InvalidArgumentError(
          "expected a delimiter, with escapes as in C, not " +
          Quoted(argument));
    }
  } else if (text.starts_with("lines:")) {
    MR_ASSIGN_OR_RETURN(const int lines, ParseNumber(argument, 1, 1'000'000));
    format.set_lines_per_record(lines);
  } else if (text.starts_with("fixed:")) {
    MR_ASSIGN_OR_RETURN(const int bytes, ParseNumber(argument, 1, 1 << 30));
    format.set_records(InputFormat::FIXED);
    format.set_record_bytes(bytes);
  } else {
    return absl::InvalidArgumentError(
        "expected lines, lines:N, fixed:N, file, csv, tsv, jsonl, paragraphs "
        "or delimited:TEXT, not " +
        Quoted(text));
  }
  return absl::OkStatus();
}

}  // namespace

void AddSettingOptions(CommandLine& command_line, StepSpec& spec) {
  command_line.RepeatedOption(
      "-D", "NAME=VALUE", "A setting for your code to read",
      [&spec](const std::string& text) { return ReadSetting(text, spec); });
  command_line.RepeatedOption(
      "--side-file", "[NAME=]PATH", "A file for every task to read",
      [&spec](const std::string& text) { return ReadSideFile(text, spec); });
}

void AddRecordOptions(CommandLine& command_line, StepSpec& spec) {
  InputFormat& format = *spec.mutable_input_format();
  command_line.Option(
      "--records", "KIND",
      "lines (default), lines:N, fixed:BYTES, file, csv, tsv, jsonl, "
      "paragraphs or delimited:TEXT",
      [&format](const std::string& text) { return ReadRecords(text, format); });
  command_line.Flag(
      "--header",
      "Each file starts with a header, which every mapper command gets first",
      [&format] { format.set_header(InputFormat::PRESENT); });
  command_line.Flag("--no-header",
                    "No file has a header; fields are named 1, 2 and so on",
                    [&format] { format.set_header(InputFormat::ABSENT); });
  command_line.Number(
      "--header-line",
      "The header is on this line of each file; what is above it is left out",
      1, 100'000, [&format](int line) {
        format.set_header(InputFormat::PRESENT);
        format.set_header_line(line);
      });
  command_line.Exclude("--header", "--no-header");
  command_line.Exclude("--header-line", "--no-header");
  command_line.Flag("--keep-totals",
                    "A row that looks like a table's totals is data",
                    [&format] { format.set_keeps_totals(true); });
  command_line.Option(
      "--separator", "CHAR",
      "What ends a field of a table (default: found in each file), or of a "
      "command's lines (default: tab)",
      [&format](const std::string& text) {
        format.set_separator(text == "\\t" ? "\t" : text);
        return format.separator().size() == 1 &&
                       text.find_first_of("\r\n") == std::string::npos
                   ? absl::OkStatus()
                   : absl::InvalidArgumentError(
                         "it must be one byte, and not a line end");
      });
  command_line.Flag("--no-quotes", "Quotes in a table are plain text",
                    [&format] { format.set_no_quotes(true); });
  command_line.Option(
      "--decimal", ".|,",
      "The decimal mark in a table's numbers; the other is between thousands",
      [&format](const std::string& text) {
        format.set_decimal_mark(text);
        return text == "." || text == ","
                   ? absl::OkStatus()
                   : absl::InvalidArgumentError("expected . or ,");
      });
  command_line.Text(
      "--encoding", "NAME",
      "The input's encoding, such as latin1, or raw (default: UTF-8)",
      *format.mutable_encoding());
  command_line.Option(
      "--max-record", "SIZE", "Refuse a longer record (default: 64M)",
      [&format](const std::string& text) {
        MR_ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(text));
        format.set_max_record_bytes(bytes);
        return bytes > 0 ? absl::OkStatus()
                         : absl::InvalidArgumentError("it cannot be 0");
      });
}

void AddOutputOptions(CommandLine& command_line, std::string& output_dir,
                      StepSpec& spec) {
  command_line.Text("-o,--output", "DIR",
                    "The folder for mr-out-* (default: the current one), or - "
                    "for standard output",
                    output_dir);
  command_line.Option(
      "--compress", "gzip|zstd", "Compress the output",
      [&spec](const std::string& text) {
        if (text != "gzip" && text != "zstd") {
          return absl::InvalidArgumentError("expected gzip or zstd, not " +
                                            Quoted(text));
        }
        spec.set_output_codec(text == "gzip" ? CODEC_GZIP : CODEC_ZSTD);
        return absl::OkStatus();
      });
}

void AddInputOptions(CommandLine& command_line,
                     std::vector<std::string>& inputs,
                     std::vector<std::string>& list_files) {
  command_line.Texts("INPUT", "", "Files and folders; - is standard input",
                     inputs);
  command_line.Texts("--files-from", "FILE",
                     "Also read the inputs that FILE names, one a line",
                     list_files);
}

void AddProcessesOption(CommandLine& command_line, int& processes) {
  constexpr int kMostProcesses = 4096;
  command_line.Number("-j,--workers",
                      fmt::format("Worker processes (default: {})", processes),
                      1, kMostProcesses, processes);
}

void AddMemoryOption(CommandLine& command_line, uint64_t least,
                     uint64_t& memory) {
  command_line.Size(
      "--memory",
      fmt::format("Memory for each worker (default: {}M, or what fits)",
                  memory >> 20),
      least, memory);
}

void AddScratchOption(CommandLine& command_line, std::string& scratch_dir) {
  command_line.Text("--scratch", "DIR",
                    "Keep map output and spills here, on a local disk",
                    scratch_dir);
}

void FitToMachine(const std::vector<CommandLine>& command_line, int& processes,
                  uint64_t& memory) {
  constexpr uint64_t kLeast = 4 << 20;
  constexpr uint64_t kWorthAProcess = 16 << 20;
  constexpr uint64_t kForTheRest = 48 << 20;  // Of a process, beyond --memory.
  constexpr uint64_t kLibraries = 128 << 20;  // Mapped, but hardly resident.
  // The remainder is for the coordinator, the user's own code and the cache.
  const uint64_t total = UsableMemory() / 3 * 2;
  const auto has = [&](const std::string& name) {
    return std::ranges::any_of(command_line,
                               [&](auto& part) { return part.Has(name); });
  };
  const bool memory_is_given = has("--memory");
  if (!has("--workers")) {
    const uint64_t each =
        kForTheRest + (memory_is_given ? memory : kWorthAProcess);
    processes = std::clamp<uint64_t>(total / each, 1, processes);
  }
  if (memory_is_given) return;
  const uint64_t share = std::max(total / processes, kForTheRest) - kForTheRest;
  const uint64_t mappable =
      (std::max(UsableAddressSpace(), kLibraries) - kLibraries) / 2;
  memory = std::clamp(std::min(share, mappable), kLeast, memory);
}

absl::Status CompleteStepSpec(StepSpec& spec) {
  std::error_code error;
  const std::filesystem::path here = std::filesystem::current_path(error);
  if (error) return ErrnoError("find", "the current folder");
  spec.set_working_dir(here);
  for (SideFile& file : *spec.mutable_side_files()) {
    const absl::StatusOr<FileStamp> stamp = StampOfReadable(file.path());
    MR_RETURN_IF_ERROR(WithContext(stamp.status(), "--side-file"));
    *file.mutable_stamp() = *stamp;
    file.set_path(here / file.path());
  }
  return absl::OkStatus();
}

}  // namespace millrace
