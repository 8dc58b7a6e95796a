// A plugin as a Gearman worker for the functions NAME and NAME.reduce.

#ifndef MILLRACE_GEARMAN_WORKER_PLUGIN_WORKER_H_
#define MILLRACE_GEARMAN_WORKER_PLUGIN_WORKER_H_

#include <chrono>
#include <optional>
#include <string>

#include "gearman/client/link.h"
#include "gearman/protocol/submission.h"
#include "gearman/worker/payload_runner.h"

namespace millrace::gearman {

class PluginWorker {
 public:
  struct Options {
    Endpoint server = {.port = kDefaultPort};
    std::string name;  // Empty: the plugin's.
    std::chrono::milliseconds reducer_timeout = std::chrono::seconds(60);
  };

  PluginWorker(Options options, PayloadRunner& runner);

  // Connects again whenever it must.
  [[noreturn]] void Run();

 private:
  absl::Status Converse();
  absl::StatusOr<std::string> Work(const Submission& job);
  absl::StatusOr<std::string> ReduceElsewhere(std::string_view reducer,
                                              GroupSource& groups);

  const Options options_;
  PayloadRunner& runner_;
  const std::string mapper_;
  const std::string reducer_;
  std::optional<Link> sub_job_link_;
  std::string last_complaint_;
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_WORKER_PLUGIN_WORKER_H_
