#include "coordinator/state/commit.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "base/log.h"
#include "store/atomic_file.h"
#include "store/folders.h"
#include "store/keyed_files.h"
#include "store/places.h"
#include "store/receipt.h"
#include "store/stored_file.h"

namespace millrace {
namespace {

using Move = CommitIntent::Move;

constexpr uint32_t kIntentVersion = 1;

// As the intent has it: relative to the output folder.
std::string InJobFolder(std::string_view name) {
  return fmt::format("{}/{}", Places(".").state(), name);
}

// One commit's changes to the output folder.
class Transaction {
 public:
  Transaction(const Places& places,
              const std::function<absl::Status()>& before_step)
      : places_(places), before_step_(before_step) {}

  absl::Status Prepare(const JobResult& result, std::vector<std::string> old) {
    for (const char* name : {kSkipped, kReceiptFile}) {
      if (Exists(name)) old.emplace_back(name);
    }
    if (Exists(kSuccess)) old.emplace(old.begin(), kSuccess);
    if (!old.empty())
      MR_RETURN_IF_ERROR(MakeFolder(Path(InJobFolder(kReplacedFolder))));
    for (const std::string& name : old) {
      MR_RETURN_IF_ERROR(
          AddMove(name, InJobFolder(kReplacedFolder) + "/" + name));
    }
    for (size_t i = 0; i < result.files.size(); ++i) {
      MR_RETURN_IF_ERROR(
          AddMove(Places(".").attempts() + "/" + result.files[i],
                  OutputName(i, result.files.size()) + result.extension));
    }
    for (const std::string& name : result.staged) {
      if (Exists(name) && !destinations_.contains(name)) {
        return absl::AlreadyExistsError(
            Path(name) + " is in the way of a key's folder; move it away");
      }
      MR_RETURN_IF_ERROR(AddMove(InJobFolder(kStaged) + "/" + name, name));
    }
    if (!result.skipped.empty()) {
      std::string lines;
      for (std::string line : result.skipped) {
        std::ranges::replace(line, '\n', ' ');
        lines += Printable(line) + '\n';
      }
      MR_RETURN_IF_ERROR(Write(kSkipped, lines, Durability::kSynced));
      MR_RETURN_IF_ERROR(AddMove(InJobFolder(kSkipped), kSkipped));
    }
    MR_RETURN_IF_ERROR(Write(kSuccess, "", Durability::kUnsynced));
    if (result.receipt) {
      MR_ASSIGN_OR_RETURN(const bool in_file,
                          WriteReceipt(places_.state(), *result.receipt));
      if (in_file)
        MR_RETURN_IF_ERROR(AddMove(InJobFolder(kReceiptFile), kReceiptFile));
    }
    MR_RETURN_IF_ERROR(AddMove(InJobFolder(kSuccess), kSuccess));

    // Unless the intent and the way to it are on disk first, a power loss could
    // leave part of a result that nothing accounts for.
    intent_.set_version(kIntentVersion);
    MR_RETURN_IF_ERROR(
        Write(kIntent, intent_.SerializeAsString(), Durability::kUnsynced));
    std::vector<std::string> paths = {Path(InJobFolder(kIntent)),
                                      places_.state() + "/",
                                      places_.result() + "/"};
    paths.insert(paths.end(), result.folders_above.begin(),
                 result.folders_above.end());
    MR_RETURN_IF_ERROR(before_step_());
    return SyncFiles(paths);
  }

  absl::Status Apply() {
    for (const Move& move : intent_.moves()) {
      MR_RETURN_IF_ERROR(Rename(move.from(), move.to()));
    }
    return absl::OkStatus();
  }

  absl::Status Undo() {
    for (int i = intent_.moves_size() - 1; i >= 0; --i) {
      const Move& move = intent_.moves(i);
      if (WasMade(move)) MR_RETURN_IF_ERROR(Rename(move.to(), move.from()));
    }
    MR_RETURN_IF_ERROR(Sync("."));
    RemoveFile(Path(InJobFolder(kIntent)));
    return absl::OkStatus();
  }

  // From here on, what the user does to the output cannot look like a crash.
  absl::Status Seal() {
    MR_RETURN_IF_ERROR(
        Rename(InJobFolder(kIntent), InJobFolder(kCommittedMark)));
    // WasMade needs the old result for as long as the intent may come back.
    return Exists(InJobFolder(kReplacedFolder)) ? Sync(Places(".").state())
                                                : absl::OkStatus();
  }

  absl::StatusOr<bool> Recover() {
    if (Exists(InJobFolder(kCommittedMark))) return true;
    const std::string path = Path(InJobFolder(kIntent));
    const absl::StatusOr<std::string> stored = ReadFile(path);
    if (absl::IsNotFound(stored.status())) return false;
    MR_RETURN_IF_ERROR(stored.status());
    if (!intent_.ParseFromString(*stored)) intent_.Clear();
    if (intent_.version() > kIntentVersion) {
      return absl::FailedPreconditionError(fmt::format(
          "{} has version {}, from a newer Millrace", path, intent_.version()));
    }
    for (const Move& move : intent_.moves())
      destinations_[move.from()] = move.to();
    const bool complete = std::ranges::any_of(intent_.moves(), [&](auto& move) {
      return move.to() == kSuccess && WasMade(move);
    });
    if (complete) MR_RETURN_IF_ERROR(Sync("."));
    MR_RETURN_IF_ERROR(complete ? Seal() : Undo());
    return complete;
  }

 private:
  std::string Path(const std::string& name) const {
    return places_.result() + "/" + name;
  }

  bool Exists(const std::string& name) const {
    return millrace::Exists(Path(name));
  }

  // A new file that is merely lost must not pass for one that has moved in. So
  // if its name was an old file's, that one must have moved aside. Inode
  // numbers would be simpler, but some mounts do not keep them.
  bool WasMade(const Move& move) const {
    const auto aside = destinations_.find(move.to());
    return Exists(move.to()) && !Exists(move.from()) &&
           (aside == destinations_.end() || Exists(aside->second));
  }

  absl::Status AddMove(const std::string& from, const std::string& to) {
    if (!Exists(from)) return ErrnoError("examine", Path(from));
    Move& move = *intent_.add_moves();
    move.set_from(from);
    move.set_to(to);
    destinations_[from] = to;
    return absl::OkStatus();
  }

  absl::Status Write(const std::string& name, const std::string& contents,
                     Durability durability) {
    MR_RETURN_IF_ERROR(before_step_());
    return WriteFileAtomically(Path(InJobFolder(name)), contents, durability);
  }

  absl::Status Sync(const std::string& folder) {
    MR_RETURN_IF_ERROR(before_step_());
    return SyncDirectory(Path(folder));
  }

  // A _SUCCESS comes after all before it is on disk, and goes before anything
  // after it is.
  absl::Status Rename(const std::string& from, const std::string& to) {
    if (to == kSuccess) MR_RETURN_IF_ERROR(Sync("."));
    MR_RETURN_IF_ERROR(before_step_());
    MR_RETURN_IF_ERROR(RenameFile(Path(from), Path(to)));
    return from == kSuccess || to == kSuccess ? Sync(".") : absl::OkStatus();
  }

  const Places& places_;
  const std::function<absl::Status()>& before_step_;
  CommitIntent intent_;
  std::map<std::string, std::string> destinations_;  // Its moves, by `from`.
};

// All that it holds is about to go.
absl::Status CheckKeyFolder(const std::string& path) {
  MR_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListNames(path));
  for (const std::string& name : names) {
    if (IsOutputName(name)) continue;
    return absl::AlreadyExistsError(
        fmt::format("{}/{} is not a job's output, but its folder would be "
                    "replaced; move it away",
                    path, name));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> OutputToReplace(
    const std::string& output_dir, bool overwrite) {
  MR_ASSIGN_OR_RETURN(std::vector<std::string> names, ListNames(output_dir));
  MR_ASSIGN_OR_RETURN(const std::vector<std::string> listed,
                      KeyFolders(output_dir));
  const std::set<std::string> keys(listed.begin(), listed.end());
  std::erase_if(names, [&](auto& name) {
    return !name.starts_with(kOutputPrefix) && !keys.contains(name) &&
           name != kKeyList;
  });
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", output_dir, name);
    if (name == kKeyList) continue;  // Alone, it is no result to lose.
    if (!overwrite) {
      return absl::AlreadyExistsError(fmt::format(
          "{} exists; give --overwrite to replace the output that is there, or "
          "choose another folder with -o",
          path));
    }
    if (keys.contains(name)) {
      MR_RETURN_IF_ERROR(CheckKeyFolder(path));
    } else if (!IsOutputName(name) || IsFolder(path)) {
      return absl::AlreadyExistsError(fmt::format(
          "{} is not a job's output, but mr-out-* would match it; move it away",
          path));
    }
  }
  return names;
}

absl::Status RefuseToReplaceInput(const JobRequest& request,
                                  const std::vector<std::string>& old_output) {
  std::set<std::string> doomed;
  std::set<uint64_t> sizes;  // To spare most inputs a look at their paths.
  for (const std::string& path : old_output) {
    const absl::StatusOr<FileStamp> stamp = StampOf(path);
    if (!stamp.ok()) continue;
    doomed.insert(RealPath(path));
    sizes.insert(stamp->size());
  }
  const auto check = [&](const std::string& path, const FileStamp& stamp) {
    if (!sizes.contains(stamp.size()) || !doomed.contains(RealPath(path))) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        fmt::format("the job would replace its own input {}; choose another "
                    "place for the output",
                    path));
  };
  for (const StepRequest& step : request.steps()) {
    for (const Piece& file : step.files()) {
      MR_RETURN_IF_ERROR(check(file.name(), file.stamp()));
    }
    for (const SideFile& file : step.spec().side_files()) {
      MR_RETURN_IF_ERROR(check(file.path(), file.stamp()));
    }
  }
  return absl::OkStatus();
}

absl::Status CommitJob(const Places& places, const JobResult& result,
                       bool overwrite,
                       const std::function<absl::Status()>& before_step) {
  MR_ASSIGN_OR_RETURN(std::vector<std::string> old,
                      OutputToReplace(places.result(), overwrite));
  Transaction transaction(places, before_step);
  absl::Status status = transaction.Prepare(result, std::move(old));
  if (status.ok()) status = transaction.Apply();
  // Should either of these fail, RecoverCommit does it again.
  (status.ok() ? transaction.Seal() : transaction.Undo()).IgnoreError();
  return status;
}

bool HasUnfinishedCommit(const Places& places) {
  return Exists(places.state() + "/" + kIntent);
}

absl::StatusOr<bool> RecoverCommit(
    const Places& places, const std::function<absl::Status()>& before_step) {
  return Transaction(places, before_step).Recover();
}

}  // namespace millrace
