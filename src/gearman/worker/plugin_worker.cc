#include "gearman/worker/plugin_worker.h"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "base/log.h"
#include "gearman/client/client.h"
#include "gearman/worker/job_taker.h"
#include "gearman/worker/sub_jobs.h"

namespace millrace::gearman {

PluginWorker::PluginWorker(Options options, PayloadRunner& runner)
    : options_(std::move(options)),
      runner_(runner),
      mapper_(options_.name.empty() ? runner.plugin_name() : options_.name),
      reducer_(mapper_ + ".reduce") {}

void PluginWorker::Run() {
  constexpr std::chrono::milliseconds kPause(200);
  while (true) {
    const std::string complaint = MessageOf(Converse());
    if (std::exchange(last_complaint_, complaint) != complaint) {
      LogWarning(complaint + "; trying again");
    }
    sub_job_link_.reset();
    std::this_thread::sleep_for(kPause);
  }
}

absl::Status PluginWorker::Converse() {
  MR_ASSIGN_OR_RETURN(Link link, Link::Open(options_.server));
  LogInfo(fmt::format("serving {} and {} for {}", mapper_, reducer_,
                      options_.server.ToString()));
  last_complaint_.clear();
  link.Send(Type::kSetClientId, {fmt::format("mrgearman-{}", getpid())});
  link.Send(Type::kCanDo, {mapper_});
  link.Send(Type::kCanDo, {reducer_});  // Last, so that sub-jobs come first.
  JobTaker taker(link, std::bind_front(&PluginWorker::Work, this));
  taker.Grab();
  while (true) {
    MR_ASSIGN_OR_RETURN(const Message message, link.Receive());
    if (message.packet.type == Type::kError) {
      LogWarning(fmt::format("the server says: {}", message.packet.last));
    }
    MR_RETURN_IF_ERROR(taker.Handle(message.packet));
  }
}

absl::StatusOr<std::string> PluginWorker::Work(const Submission& job) {
  if (job.function == reducer_) return runner_.ReduceLines(job.payload);
  if (job.reducer == mapper_) {
    return absl::InvalidArgumentError(
        "it cannot be its own reducer; that is called " + reducer_);
  }
  return runner_.Map(job.payload, [&](GroupSource& groups) {
    return job.reducer.empty() ? runner_.Reduce(groups)
                               : ReduceElsewhere(job.reducer, groups);
  });
}

absl::StatusOr<std::string> PluginWorker::ReduceElsewhere(
    std::string_view reducer, GroupSource& groups) {
  if (!sub_job_link_) {
    MR_ASSIGN_OR_RETURN(sub_job_link_, Link::Open(options_.server));
    RequestOptions(*sub_job_link_);
  }
  absl::StatusOr<std::string> result =
      RunSubJobs(*sub_job_link_, groups,
                 {.reducer = reducer,
                  .patience = options_.reducer_timeout,
                  .own_reducer = reducer_,
                  .own_reduce = std::bind_front(&PluginWorker::Work, this)});
  if (!result.ok()) sub_job_link_.reset();
  return result;
}

}  // namespace millrace::gearman
