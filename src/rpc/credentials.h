// Makes the secret and the certificate of a job.

#ifndef MILLRACE_RPC_CREDENTIALS_H_
#define MILLRACE_RPC_CREDENTIALS_H_

#include "base/status.h"
#include "proto/address.pb.h"

namespace millrace {

// The name in every certificate. A client trusts only the certificate of its
// own job, so host names play no part.
inline constexpr char kCertificateName[] = "millrace";

absl::Status MakeSecret(JobAddress& address);
absl::Status MakeCertificate(JobAddress& address);

}  // namespace millrace

#endif  // MILLRACE_RPC_CREDENTIALS_H_
