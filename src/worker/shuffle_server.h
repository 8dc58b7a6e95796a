// Serves the map output in a scratch folder to the reducers of other hosts. It
// runs in the supervisor, so that a plugin's crash loses none of it.

#ifndef MILLRACE_WORKER_SHUFFLE_SERVER_H_
#define MILLRACE_WORKER_SHUFFLE_SERVER_H_

#include <memory>
#include <string>

#include "base/status.h"
#include "proto/address.pb.h"
#include "store/places.h"

namespace millrace {

class ShuffleServer {
 public:
  // Serves the folder whose path is `scratch_prefix` followed by endpoint().
  static absl::StatusOr<std::unique_ptr<ShuffleServer>> Start(
      const Places& places, const JobAddress& job,
      const std::string& scratch_prefix);

  // Cancels the fetches that are under way.
  virtual ~ShuffleServer() = default;

  // Of the same form as JobAddress.endpoint.
  virtual std::string endpoint() const = 0;
};

}  // namespace millrace

#endif  // MILLRACE_WORKER_SHUFFLE_SERVER_H_
