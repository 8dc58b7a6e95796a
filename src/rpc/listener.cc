#include "rpc/listener.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/host_port.h"
#include "rpc/address.h"
#include "rpc/credentials.h"
#include "rpc/transport.h"
#include "store/places.h"
#include "store/private_folder.h"

namespace millrace {
namespace {

constexpr char kSocketName[] = "socket";

// Whether the job's folder is private, and can hold a socket.
bool SuitsSockets(const Places& places) {
  if (SecretFolder(places).value_or("") != places.state()) {
    return false;
  }
  const absl::StatusOr<File> folder = OpenPrivateFolder(places.state());
  if (!folder.ok()) return false;
  sockaddr_un address = {.sun_family = AF_UNIX};
  ShortSocketPath(*folder, "probe")
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  const File probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
  unlink(address.sun_path);
  const bool bound = bind(probe.fd(), reinterpret_cast<sockaddr*>(&address),
                          sizeof(address)) == 0;
  unlink(address.sun_path);
  return bound;
}

// The credentials of the job that is being resumed, or else new ones.
absl::StatusOr<JobAddress> CredentialsFor(const Places& places,
                                          const std::string& job_id, bool tls) {
  absl::StatusOr<JobAddress> earlier = ReadAddress(places);
  if (earlier.ok() && earlier->job_id() == job_id && UsesTls(*earlier) == tls) {
    return earlier;
  }
  if (absl::IsPermissionDenied(earlier.status())) return earlier;
  // No worker must take the new socket for that of the earlier job.
  unlink(AddressPath(places).c_str());
  JobAddress address;
  address.set_job_id(job_id);
  MR_RETURN_IF_ERROR(MakeSecret(address));
  if (tls) MR_RETURN_IF_ERROR(MakeCertificate(address));
  return address;
}

class JobListener : public Listener {
 public:
  JobListener(Places places, JobAddress address,
              std::unique_ptr<ServerPort> port)
      : places_(std::move(places)),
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
      MR_ASSIGN_OR_RETURN(const File folder,
                          OpenSocketFolder(places_, address_));
      shown = folder.name() + "/" + address_.endpoint();
      if (chmod(shown.c_str(), 0600) != 0) return ErrnoError("protect", shown);
    }
    MR_RETURN_IF_ERROR(WriteAddress(places_, address_));
    return shown;
  }

  void Withdraw() override {
    const absl::StatusOr<JobAddress> published = ReadAddress(places_);
    if (published.ok() && !IsSameJob(*published, address_)) return;
    unlink(AddressPath(places_).c_str());
  }

  bool Admits(const grpc::ServerContextBase& call) const override {
    return port_->Admits(call);
  }

 private:
  const Places places_;
  JobAddress address_;
  const std::unique_ptr<ServerPort> port_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Create(
    const Places& places, const std::string& job_id, const std::string& listen,
    grpc::ServerBuilder& builder) {
  const bool tls = !listen.empty();
  HostPort parts;
  if (tls) {
    MR_ASSIGN_OR_RETURN(parts, HostPort::Parse(listen));
  }
  MR_ASSIGN_OR_RETURN(JobAddress address, CredentialsFor(places, job_id, tls));
  address.set_host(HostName());
  address.set_listen_host(parts.BracketedHost());
  address.set_endpoint(tls ? listen : kSocketName);
  address.set_sockets_aside(!tls && !SuitsSockets(places));
  if (address.sockets_aside()) {
    MR_RETURN_IF_ERROR(MakeSideFolder(places));
    // A job whose output folder was removed still has this side folder, and
    // unlinks its socket's name when it stops.
    address.set_endpoint(fmt::format("{}-{}", kSocketName, getpid()));
  }
  MR_ASSIGN_OR_RETURN(
      std::unique_ptr<ServerPort> port,
      ServerPort::Add(places, address, address.endpoint(), builder));
  return std::make_unique<JobListener>(places, std::move(address),
                                       std::move(port));
}

}  // namespace millrace
