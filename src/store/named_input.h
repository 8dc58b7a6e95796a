// What a name on the command line stands for, and copies of those that can be
// read only once.

#ifndef MILLRACE_STORE_NAMED_INPUT_H_
#define MILLRACE_STORE_NAMED_INPUT_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "proto/job.pb.h"
#include "store/walk.h"

namespace millrace {

struct NamedInput {
  bool is_folder = false;
  // A file that every worker would find there. With neither, it is a stream.
  std::optional<FoundFile> file;
};
absl::StatusOr<NamedInput> LookUpInput(const std::string& name);
absl::Status CheckReadable(const FoundFile& file);

// "-" is standard input.
absl::StatusOr<File> OpenStream(const std::string& name);

// Copies the rest of `stream` into `dir`, under a name made from its contents.
// Their hash stands in the piece's stamp for a time.
absl::StatusOr<Piece> Spool(const File& stream, const std::string& dir);

}  // namespace millrace

#endif  // MILLRACE_STORE_NAMED_INPUT_H_
