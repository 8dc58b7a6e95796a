// A detailed snapshot as JSON or as a page, and the file that keeps either.

#ifndef MILLRACE_STATUS_REPORT_H_
#define MILLRACE_STATUS_REPORT_H_

#include <string>
#include <string_view>

#include "base/status.h"
#include "status/snapshot.h"

namespace millrace {

// Users' text is made Printable and no `<` appears, so the result is safe both
// on a terminal and inside a script element.
std::string SnapshotJson(const JobSnapshot& job);
// The same without the attempts.
std::string SummaryJson(const JobSnapshot& job);

// The self-contained page that shows `json`. Given "null", the page follows a
// running job through the status.json beside it.
std::string StatusPage(std::string_view json);

// Finds before the job what would stop SaveReport after it. An existing file is
// refused unless it is empty or a report: `--report *.json` must destroy no
// data.
absl::Status CheckReportPath(const std::string& path);

bool IsReportOfSuccess(std::string_view report, std::string_view job_id);

absl::Status SaveReport(const std::string& path, const JobSnapshot& job);

}  // namespace millrace

#endif  // MILLRACE_STATUS_REPORT_H_
