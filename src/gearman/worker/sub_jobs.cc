#include "gearman/worker/sub_jobs.h"

#include <fmt/core.h>

#include <deque>
#include <map>

#include "base/log.h"
#include "gearman/client/client.h"
#include "gearman/worker/payload_runner.h"
#include "gearman/worker/sub_job_payload.h"

namespace millrace::gearman {
namespace {

using std::chrono::steady_clock;

constexpr size_t kSubJobBytes = 64 << 10;
constexpr size_t kMostSubJobsAtOnce = 64;
constexpr std::chrono::milliseconds kStatusInterval(500);

// Notices from the admin command `status` that a function has no worker.
class WorkerWatch {
 public:
  WorkerWatch(std::string_view function, std::chrono::milliseconds patience)
      : function_(function), patience_(patience) {}

  void AskIfDue(Link& link) {
    if (asking_ || steady_clock::now() < last_asked_ + kStatusInterval) return;
    link.SendLine("status");
    asking_ = true;
    last_asked_ = steady_clock::now();
  }
  bool asking() const { return asking_; }
  void SawWorker() { last_served_ = steady_clock::now(); }

  absl::Status ReadRow(std::string_view row) {
    if (row != ".") {
      // A name may hold tabs, so the three counts are cut from the end.
      const bool served = !row.ends_with("\t0");
      for (int i = 0; i < 3; ++i) row = row.substr(0, row.rfind('\t'));
      if (served && Printable(row) == Printable(function_)) SawWorker();
      return absl::OkStatus();
    }
    asking_ = false;
    if (last_asked_ - last_served_ < patience_) return absl::OkStatus();
    return absl::AbortedError(
        fmt::format("no worker has served the reducer {} for {:g} s",
                    Quoted(function_), patience_.count() / 1000.0));
  }

 private:
  const std::string_view function_;
  const std::chrono::milliseconds patience_;
  steady_clock::time_point last_asked_ = steady_clock::now();
  steady_clock::time_point last_served_ = last_asked_;
  bool asking_ = false;
};

class SubJobs {
 public:
  SubJobs(Link& link, GroupSource& groups, const SubJobOptions& options)
      : link_(link),
        options_(options),
        payloads_(groups),
        taker_(link, options.own_reduce),
        watch_(options.reducer, options.patience) {}

  absl::StatusOr<std::string> Run() {
    link_.Send(Type::kCanDo, {options_.own_reducer});
    MR_RETURN_IF_ERROR(SubmitMore());
    taker_.Grab();
    // No reply may be left for the link's next user.
    while (!unjoined_.empty() || taker_.grabbing() || watch_.asking()) {
      unjoined_.empty() ? taker_.Stop() : watch_.AskIfDue(link_);
      MR_ASSIGN_OR_RETURN(const Message message,
                          link_.Receive(kStatusInterval));
      MR_RETURN_IF_ERROR(message.kind == Message::kLine
                             ? watch_.ReadRow(message.line)
                             : Handle(message.packet));
    }
    link_.Send(Type::kResetAbilities);
    link_.Flush();
    return std::move(result_);
  }

 private:
  struct SubJob {
    JobOutcome outcome;
    bool complete = false;
  };

  absl::Status SubmitMore() {
    while (running_.size() + unnamed_.size() < kMostSubJobsAtOnce) {
      MR_ASSIGN_OR_RETURN(const std::string payload,
                          payloads_.Next(kSubJobBytes));
      if (payload.empty()) break;
      link_.Send(Type::kSubmitJob, {options_.reducer, "", payload});
      unnamed_.push_back(&unjoined_.emplace_back());
      link_.Flush();  // Others can start on it.
    }
    return absl::OkStatus();
  }

  absl::Status Handle(const Packet& packet) {
    MR_RETURN_IF_ERROR(WithContext(CheckRefusal(packet), "a sub-job failed"));
    if (packet.type == Type::kJobCreated && !unnamed_.empty()) {
      running_.emplace(packet.last, unnamed_.front());
      unnamed_.pop_front();
      return absl::OkStatus();
    }
    MR_RETURN_IF_ERROR(taker_.Handle(packet));

    const auto found = running_.find(packet.args[0]);
    if (found == running_.end()) return absl::OkStatus();
    const absl::StatusOr<bool> complete = found->second->outcome.Update(packet);
    MR_RETURN_IF_ERROR(WithContext(complete.status(), "a sub-job failed"));
    if (!*complete) return absl::OkStatus();
    found->second->complete = true;
    running_.erase(found);
    watch_.SawWorker();
    while (!unjoined_.empty() && unjoined_.front().complete) {
      result_ += unjoined_.front().outcome.result();
      unjoined_.pop_front();
    }
    MR_RETURN_IF_ERROR(CheckResultSize(result_.size()));
    return SubmitMore();
  }

  Link& link_;
  const SubJobOptions& options_;
  SubJobWriter payloads_;
  JobTaker taker_;
  WorkerWatch watch_;

  std::deque<SubJob> unjoined_;  // In key order.
  std::deque<SubJob*> unnamed_;  // JOB_CREATED comes for these in turn.
  std::map<std::string, SubJob*, std::less<>> running_;  // By handle.
  std::string result_;
};

}  // namespace

absl::StatusOr<std::string> RunSubJobs(Link& link, GroupSource& groups,
                                       const SubJobOptions& options) {
  return SubJobs(link, groups, options).Run();
}

}  // namespace millrace::gearman
