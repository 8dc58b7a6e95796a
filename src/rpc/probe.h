// Looks for a running coordinator, without joining its job.

#ifndef MILLRACE_RPC_PROBE_H_
#define MILLRACE_RPC_PROBE_H_

#include <string>

#include "base/status.h"
#include "proto/address.pb.h"
#include "store/places.h"

namespace millrace {

// OK if the address file exists and something listens where it points, which
// tells a running job from the leftovers of a killed one. kNotFound and
// kUnavailable may pass with time.
absl::Status ProbeCoordinator(const Places& places);

// How a server on this host can be reached by the other hosts of a TLS job.
struct OwnHost {
  std::string listen;
  std::string advertise;
};
absl::StatusOr<OwnHost> FindOwnHost(const JobAddress& job);

}  // namespace millrace

#endif  // MILLRACE_RPC_PROBE_H_
