#include "coordinator/setup/output_options.h"

#include <filesystem>
#include <mutex>

#include "base/log.h"
#include "records/codec/packing.h"
#include "records/format/format.h"
#include "spdlog/fmt/fmt.h"
#include "store/folders.h"
#include "store/places.h"
#include "text/file_names.h"

namespace millrace {
namespace {

absl::Status SettleFile(JobOptions& options) {
  namespace fs = std::filesystem;
  const auto refuse = absl::InvalidArgumentError;
  StepSpec& spec = options.for_all_steps;
  Delivery& delivery = *spec.mutable_delivery();
  const std::string name = delivery.file();
  if (name == "-" || name.starts_with("/dev/std"))
    return refuse("--output-file: for standard output, give -o -");
  if (!fs::path(name).has_filename())
    return refuse("--output-file: for a folder, give -o");
  if (const Packing* packing = PackingOfName(name)) {
    if (packing->codec != CODEC_GZIP && packing->codec != CODEC_ZSTD) {
      return refuse(
          fmt::format("--output-file: the name stands for {}, but the output "
                      "can only be text, gzip or zstd",
                      packing->what));
    }
    if (spec.output_codec() != CODEC_NONE &&
        spec.output_codec() != packing->codec) {
      return refuse("--compress contradicts the name of --output-file");
    }
    spec.set_output_codec(packing->codec);
  } else if (spec.output_codec() != CODEC_NONE &&
             !TableExtension(name).empty()) {
    return refuse("--compress contradicts the name of --output-file");
  }
  if (TableExtension(name) == ".psv")
    return refuse("--output-file: rows can be .csv, .tsv or .jsonl");
  const InputFormat::Records named = TableKindOfName(name);
  if (delivery.format() != InputFormat::LINES && named != InputFormat::TABLE &&
      named != delivery.format()) {
    return refuse("--format contradicts the name of --output-file");
  }
  // A link stays one. The job's folder is beside the file, as renames cross no
  // mounts.
  std::error_code ignored;
  const fs::path file = fs::absolute(RealPath(name), ignored);
  delivery.set_kind(Delivery::FILE);
  delivery.set_file(file);
  options.output_dir =
      file.parent_path() /
      fmt::format("{}-{}", kJobFolder,
                  file.filename().string().substr(0, 200) + ".job");
  return absl::OkStatus();
}

}  // namespace

void AddDeliveryOptions(CommandLine& command_line, Delivery& delivery) {
  command_line.Text(
      "--output-file", "FILE",
      "Write one file, whose name chooses its format and compression",
      *delivery.mutable_file());
  command_line.Flag("--output-by-key",
                    "Write a folder for each value of the first field",
                    [&delivery] { delivery.set_kind(Delivery::BY_KEY); });
  command_line.Option(
      "--format", "csv|tsv|jsonl",
      "How to write rows (default: as the input has them)",
      [&delivery](const std::string& text) {
        delivery.set_format(TableKindOfName("." + text));
        return text == "csv" || text == "tsv" || text == "jsonl"
                   ? absl::OkStatus()
                   : absl::InvalidArgumentError(
                         "expected csv, tsv or jsonl, not " + Quoted(text));
      });
}

absl::Status SettleOutput(bool names_folder, bool can_print,
                          JobOptions& options) {
  const auto refuse = absl::InvalidArgumentError;
  Delivery& delivery = *options.for_all_steps.mutable_delivery();
  const bool is_printed = options.output_dir == "-";
  if (delivery.kind() == Delivery::BY_KEY &&
      (is_printed || !delivery.file().empty())) {
    return refuse("--output-by-key needs an output folder");
  }
  if (!delivery.file().empty()) {
    return names_folder ? refuse("give either -o or --output-file")
                        : SettleFile(options);
  }
  if (!is_printed) return absl::OkStatus();
  delivery.set_kind(Delivery::STANDARD_OUTPUT);
  return can_print && options.listen.empty()
             ? absl::OkStatus()
             : refuse(
                   "-o - leaves no folder in which other workers could find "
                   "the job; give --output-file");
}

std::string ShownOutput(const JobOptions& options) {
  const std::string& file = options.for_all_steps.delivery().file();
  return IsPrinted(options) ? "standard output"
         : file.empty()     ? options.output_dir
                            : file;
}

void RemoveStandIn(const JobOptions& options) {
  // A signal's thread may be at it too, and either ends the process when done.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (IsPrinted(options)) {
    if (options.output_dir != "-") RemoveFolder(options.output_dir);
  } else if (options.for_all_steps.delivery().kind() == Delivery::FILE) {
    RemoveEmptyFolder(options.output_dir);
  }
}

}  // namespace millrace
