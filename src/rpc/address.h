// The address file, through which workers find their job. Whoever can read it
// can join the job, so only its owner can.

#ifndef MILLRACE_RPC_ADDRESS_H_
#define MILLRACE_RPC_ADDRESS_H_

#include <string>
#include <string_view>

#include "base/file.h"
#include "proto/address.pb.h"
#include "store/places.h"
#include "store/private_folder.h"

namespace millrace {

// Opens the folder of the job's unix sockets.
absl::StatusOr<File> OpenSocketFolder(const Places& places,
                                      const JobAddress& job);

// kNotFound if no job has published one.
absl::StatusOr<JobAddress> ReadAddress(const Places& places);
absl::Status WriteAddress(const Places& places, JobAddress address);

inline bool UsesTls(const JobAddress& address) {
  return !address.certificate().empty();
}

// Whether the workers of one may serve the other: the same job, perhaps resumed
// at another endpoint.
inline bool IsSameJob(const JobAddress& a, const JobAddress& b) {
  return a.job_id() == b.job_id() && a.secret() == b.secret();
}

std::string HostName();

}  // namespace millrace

#endif  // MILLRACE_RPC_ADDRESS_H_
