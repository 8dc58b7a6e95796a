#include "rpc/address.h"

#include <fcntl.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "store/atomic_file.h"
#include "store/places.h"

namespace millrace {
namespace {

constexpr uint32_t kAddressVersion = 1;

// Keeps the parser from logging parts of a file that holds secrets.
class SilentErrors : public google::protobuf::io::ErrorCollector {
  void AddError(int, int, const std::string&) override {}
};

absl::StatusOr<JobAddress> ParseAddress(const std::string& path,
                                        const std::string& text) {
  SilentErrors errors;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.AllowUnknownField(true);
  JobAddress address;
  const bool parsed = parser.ParseFromString(text, &address);
  if (address.version() > kAddressVersion) {
    return absl::FailedPreconditionError(
        fmt::format("{} is version {}, from a newer Millrace; this one reads "
                    "version {}",
                    path, address.version(), kAddressVersion));
  }
  if (!parsed || address.version() == 0 || address.endpoint().empty()) {
    return absl::DataLossError(fmt::format("{} is damaged", path));
  }
  return address;
}

}  // namespace

absl::StatusOr<File> OpenSocketFolder(const Places& places,
                                      const JobAddress& job) {
  return OpenPrivateFolder(job.sockets_aside() ? SideFolder(places)
                                               : places.state());
}

absl::StatusOr<JobAddress> ReadAddress(const Places& places) {
  // Opening a folder makes NFS forget the names that it found missing there.
  for (const std::string& folder : {places.result(), places.state()}) {
    File::Open(folder, O_RDONLY | O_DIRECTORY).IgnoreError();
  }
  MR_ASSIGN_OR_RETURN(const std::string secrets, SecretFolder(places));
  MR_RETURN_IF_ERROR(OpenPrivateFolder(secrets).status());
  const std::string path = secrets + "/" + kAddress;
  MR_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return ParseAddress(path, text);
}

absl::Status WriteAddress(const Places& places, JobAddress address) {
  address.set_version(kAddressVersion);
  std::string text;
  google::protobuf::TextFormat::PrintToString(address, &text);
  MR_ASSIGN_OR_RETURN(const std::string secrets, SecretFolder(places));
  return WriteFileAtomically(secrets + "/" + kAddress, text,
                             Durability::kUnsynced, 0600);
}

std::string HostName() {
  utsname names = {};
  uname(&names);
  return names.nodename;
}

}  // namespace millrace
