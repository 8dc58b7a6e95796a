#include "rpc/listener.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/host_port.h"
#include "rpc/address.h"
#include "rpc/credentials.h"
#include "rpc/job_folder.h"
#include "rpc/transport.h"

namespace millrace {
namespace {

constexpr char kSocketName[] = "socket";

// The credentials of the job that is being resumed, or else new ones.
absl::StatusOr<JobAddress> CredentialsFor(const std::string& output_dir,
                                          const std::string& job_id, bool tls) {
  absl::StatusOr<JobAddress> earlier = ReadAddress(output_dir);
  if (earlier.ok() && earlier->job_id() == job_id && UsesTls(*earlier) == tls) {
    return earlier;
  }
  if (absl::IsPermissionDenied(earlier.status())) return earlier;
  // No worker must take the new socket for that of the earlier job.
  unlink(AddressPath(output_dir).c_str());
  JobAddress address;
  address.set_job_id(job_id);
  MR_RETURN_IF_ERROR(MakeSecret(address));
  if (tls) MR_RETURN_IF_ERROR(MakeCertificate(address));
  return address;
}

class JobListener : public Listener {
 public:
  JobListener(std::string output_dir, JobAddress address,
              std::unique_ptr<ServerPort> port)
      : output_dir_(std::move(output_dir)),
        address_(std::move(address)),
        port_(std::move(port)) {}

  absl::StatusOr<std::string> Publish() override {
    std::string shown;
    if (UsesTls(address_)) {
      const std::string& host = address_.listen_host();
      const bool wildcard = host == "0.0.0.0" || host == "[::]";
      shown = fmt::format("{}:{}", wildcard ? address_.host() : host,
                          port_->number());
      address_.set_endpoint(shown);
    } else {
      shown = fmt::format("{}/{}", JobFolder(output_dir_), kSocketName);
      if (chmod(shown.c_str(), 0600) != 0) return ErrnoError("protect", shown);
      address_.set_endpoint(kSocketName);
    }
    MR_RETURN_IF_ERROR(WriteAddress(output_dir_, address_));
    return shown;
  }

  void Withdraw() override { unlink(AddressPath(output_dir_).c_str()); }

  bool Admits(const grpc::ServerContextBase& call) const override {
    return port_->Admits(call);
  }

 private:
  const std::string output_dir_;
  JobAddress address_;
  const std::unique_ptr<ServerPort> port_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Create(
    const std::string& output_dir, const std::string& job_id,
    const std::string& listen, grpc::ServerBuilder& builder) {
  const bool tls = !listen.empty();
  HostPort parts;
  if (tls) {
    MR_ASSIGN_OR_RETURN(parts, HostPort::Parse(listen));
  }
  MR_ASSIGN_OR_RETURN(JobAddress address,
                      CredentialsFor(output_dir, job_id, tls));
  address.set_host(HostName());
  address.set_listen_host(parts.BracketedHost());
  MR_ASSIGN_OR_RETURN(std::unique_ptr<ServerPort> port,
                      ServerPort::Add(output_dir, address,
                                      tls ? listen : kSocketName, builder));
  return std::make_unique<JobListener>(output_dir, std::move(address),
                                       std::move(port));
}

}  // namespace millrace
