#include "status/job_display.h"

#include <optional>

#include "base/caller.h"
#include "base/log.h"
#include "status/job_text.h"
#include "status/progress_printer.h"
#include "status/report.h"
#include "status/status_server.h"

namespace millrace {
namespace {

class Display final : public JobDisplay {
 public:
  Display(DisplayOptions options, std::unique_ptr<StatusServer> server,
          SnapshotSource source)
      : options_(std::move(options)), server_(std::move(server)) {
    if (!options_.quiet) progress_.emplace(std::move(source));
  }

  void Stop() override {
    progress_.reset();
    if (server_) server_->Stop();
  }

  absl::Status Finish(const JobSnapshot& last) override {
    if (server_) server_->Finish(last);
    if (HasCaller()) {
      TellCaller(News::kReport, SummaryJson(last));
    } else if (!options_.quiet &&
               last.state == JobSnapshot::State::kSucceeded) {
      for (const std::string& line : SummaryLines(last)) LogInfo(line);
    }
    if (options_.report.empty()) return absl::OkStatus();
    MR_RETURN_IF_ERROR(SaveReport(options_.report, last));
    if (!options_.quiet) LogInfo("report: " + options_.report);
    return absl::OkStatus();
  }

 private:
  const DisplayOptions options_;
  std::unique_ptr<StatusServer> server_;
  std::optional<ProgressPrinter> progress_;
};

}  // namespace

absl::Status SaveEarlyReport(const DisplayOptions& options,
                             const JobSnapshot& job) {
  if (options.report.empty()) return absl::OkStatus();
  MR_RETURN_IF_ERROR(CheckReportPath(options.report));
  return SaveReport(options.report, job);
}

absl::StatusOr<std::unique_ptr<JobDisplay>> JobDisplay::Start(
    const DisplayOptions& options, SnapshotSource source) {
  std::unique_ptr<StatusServer> server;
  if (!options.http.empty()) {
    MR_ASSIGN_OR_RETURN(server, StatusServer::Start(options.http, source));
    LogInfo("status page: " + server->url());
  }
  return std::make_unique<Display>(options, std::move(server),
                                   std::move(source));
}

}  // namespace millrace
