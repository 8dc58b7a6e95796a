#include "coordinator/state/delivery.h"

#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "coordinator/state/changes.h"
#include "coordinator/state/journal.h"
#include "records/codec/packing.h"
#include "records/format/format.h"
#include "records/output/result_writer.h"
#include "spdlog/fmt/fmt.h"
#include "store/folders.h"
#include "store/keyed_files.h"
#include "store/one_output.h"
#include "store/receipt.h"
#include "store/stored_file.h"

namespace millrace {
namespace {

using Paths = std::vector<std::string>;

// The files that `names` in `dir` are, or hold.
Paths FilesOf(const std::string& dir, const Paths& names) {
  Paths paths;
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", dir, name);
    if (!IsFolder(path)) {
      paths.push_back(path);
      continue;
    }
    for (const std::string& inner : ListNames(path).value_or(Paths())) {
      paths.push_back(fmt::format("{}/{}", path, inner));
    }
  }
  return paths;
}

uint64_t HashFiles(const Paths& paths) {
  std::vector<FileStamp> stamps;
  stamps.reserve(paths.size());
  for (const std::string& path : paths)
    stamps.push_back(StampOf(path).value_or(FileStamp()));
  return HashOf(stamps);
}

uint64_t HashResultIn(const std::string& dir) {
  return HashFiles(
      FilesOf(dir, OutputToReplace(dir, /*overwrite=*/true).value_or(Paths())));
}

// There is no folder for a _SKIPPED.
void ShowSkipped(const JobResult& result) {
  for (const std::string& message : result.skipped)
    LogWarning("skipped " + message);
}

}  // namespace

absl::StatusOr<Paths> Destination::FilesToReplace(bool overwrite) const {
  if (!is_file()) {
    MR_ASSIGN_OR_RETURN(const Paths names,
                        OutputToReplace(places_.result(), overwrite));
    return FilesOf(places_.result(), names);
  }
  const std::string& file = delivery_.file();
  if (!Exists(file)) return Paths();
  if (!IsRegularFile(file)) {
    return absl::AlreadyExistsError(
        file + " is no regular file; for standard output, give -o -");
  }
  if (overwrite) return Paths{file};
  return absl::AlreadyExistsError(file +
                                  " exists; give --overwrite to replace it");
}

std::optional<Receipt> Destination::FindReceipt() const {
  return is_file() ? ReadAttachedReceipt(delivery_.file())
                   : ReadReceipt(places_.result());
}

uint64_t Destination::HashResult() const {
  return is_file() ? HashFiles({delivery_.file()})
                   : HashResultIn(places_.result());
}

absl::StatusOr<bool> Destination::Recover() const {
  if (!is_file()) return RecoverCommit(places_);
  const std::optional<Receipt> receipt = FindReceipt();
  if (!receipt) return false;
  const absl::StatusOr<JobHistory> history = ReadJournal(places_.journal());
  return history.ok() && history->request &&
         JobIdOf(*history->request) == receipt->job_id();
}

Paths Destination::PartsOf(const JobResult& result) const {
  Paths parts;
  parts.reserve(result.files.size());
  for (const std::string& name : result.files)
    parts.push_back(places_.attempts() + "/" + name);
  return parts;
}

absl::Status Destination::StageAsOneFile(const StepSpec& spec,
                                         JobResult& result) const {
  RemoveFolder(staged());
  MR_RETURN_IF_ERROR(MakeFolder(staged()));
  const std::string name = OutputName(0, 1) + result.extension;
  MR_RETURN_IF_ERROR(JoinTables(spec, PartsOf(result), staged() + "/" + name));
  result.files.clear();
  result.staged = {name};
  return absl::OkStatus();
}

absl::Status Destination::Deliver(
    JobResult result, bool overwrite,
    const std::function<absl::Status()>& before_step) const {
  const Paths parts = PartsOf(result);
  if (is_file()) return DeliverFile(parts, result, overwrite, before_step);
  if (delivery_.kind() == Delivery::STANDARD_OUTPUT) {
    ShowSkipped(result);
    for (size_t i = 0; i < parts.size(); ++i) {
      MR_RETURN_IF_ERROR(RenameFile(
          parts[i], places_.result() + "/" + OutputName(i, parts.size())));
    }
    return absl::OkStatus();
  }
  if (delivery_.kind() == Delivery::BY_KEY) {
    MR_RETURN_IF_ERROR(before_step());
    RemoveFolder(staged());
    MR_RETURN_IF_ERROR(
        SpreadByKey(parts, staged(), OutputName(0, 1) + result.extension));
    MR_ASSIGN_OR_RETURN(result.staged, ListNames(staged()));
    result.files.clear();
  }
  if (result.receipt)
    result.receipt->set_output_hash(
        result.staged.empty() ? HashFiles(parts) : HashResultIn(staged()));
  return CommitJob(places_, result, overwrite, before_step);
}

absl::Status Destination::DeliverFile(
    const Paths& parts, JobResult& result, bool overwrite,
    const std::function<absl::Status()>& before_step) const {
  MR_RETURN_IF_ERROR(before_step());
  MR_RETURN_IF_ERROR(JoinFiles(parts, staged(), delivery_.file()));
  if (result.receipt) {
    result.receipt->set_output_hash(HashFiles({staged()}));
    AttachReceipt(staged(), *result.receipt);
  }
  ShowSkipped(result);
  MR_RETURN_IF_ERROR(FilesToReplace(overwrite).status());
  MR_RETURN_IF_ERROR(before_step());
  MR_RETURN_IF_ERROR(RenameFile(staged(), delivery_.file()));
  // The first of them is the one that the file is in.
  return SyncFiles(result.folders_above);
}

std::string ResultExtension(const StepSpec& spec) {
  return fmt::format("{}{}", RowExtension(spec),
                     ExtensionOf(spec.output_codec()));
}

}  // namespace millrace
