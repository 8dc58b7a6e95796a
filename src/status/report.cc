#include "status/report.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/core.h>

#include <array>
#include <iterator>
#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "base/log.h"
#include "status/findings.h"
#include "store/atomic_file.h"

namespace millrace {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPage =
#include "status/page.inc"
    ;
constexpr std::string_view kSnapshotSlot = "{{snapshot}}";

// How every report starts, in this and any later release.
constexpr std::string_view kJsonStart = R"({"millrace_report":)";
constexpr std::string_view kPageStart = "<!doctype html><!-- Millrace report";
static_assert(kPage.starts_with(kPageStart));

Json TimeJson(double seconds) { return seconds < 0 ? Json() : Json(seconds); }

Json TotalsJson(const JobSnapshot::StageTotals& totals) {
  return {{"tasks", totals.tasks},
          {"done", totals.done},
          {"running", totals.running},
          {"retries", totals.retries},
          {"bytes", totals.bytes},
          {"bytes_done", totals.bytes_done},
          {"started", TimeJson(totals.started)},
          {"ended", TimeJson(totals.ended)},
          {"records_in", totals.stats.records_in()},
          {"records_out", totals.stats.records_out()},
          {"bytes_out", totals.stats.bytes_out()},
          {"bytes_spilled", totals.stats.bytes_spilled()}};
}

Json PhasesJson(const JobSnapshot& job) {
  Json phases = Json::object();
  for (const JobSnapshot::StageTotals& totals : job.phases) {
    if (totals.tasks == 0) continue;
    phases[std::string(PhaseName(totals.place.phase))] = TotalsJson(totals);
  }
  return phases;
}

Json StagesJson(const JobSnapshot& job) {
  Json stages = Json::array();
  for (const JobSnapshot::StageTotals& totals : job.stages) {
    stages.push_back({{"step", totals.place.step},
                      {"round", totals.place.round},
                      {"phase", PhaseName(totals.place.phase)}});
    stages.back().update(TotalsJson(totals));
  }
  return stages;
}

Json StepsJson(const JobSnapshot& job) {
  Json steps = Json::array();
  for (const JobSnapshot::Step& step : job.steps) {
    steps.push_back({{"number", step.number},
                     {"program", Printable(step.program)},
                     {"repeats", step.repeats}});
  }
  return steps;
}

Json CountersJson(const std::map<std::string, int64_t>& values) {
  Json::object_t counters;
  for (const auto& [name, value] : values) {
    counters.emplace_back(Printable(name), value);  // Without a linear search.
  }
  return counters;
}

Json JsonWithoutAttempts(const JobSnapshot& job) {
  constexpr std::array kStates = {"running", "succeeded", "failed",
                                  "interrupted"};
  Json json = {
      {"millrace_report", 1},
      {"state", kStates.at(static_cast<size_t>(job.state))},
      {"job_id", job.job_id},
      {"program", Printable(job.program)},
      {"output_dir", Printable(job.output_dir)},
      {"error", Printable(job.error)},
      {"task_status", Printable(job.task_status)},
      {"needs_worker", NeedsWorker(job)},
      {"worker_command", Printable(job.worker_command)},
      {"date", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(job.date))},
      {"elapsed", job.elapsed},
      {"idle_workers", job.idle_workers},
      {"skipped_records", job.skipped_records},
      {"hidden_inputs", job.hidden_inputs},
      {"phases", PhasesJson(job)},
      {"steps", StepsJson(job)},
      {"stages", StagesJson(job)},
      {"counters", CountersJson(job.counters)},
      {"last_round_counters", CountersJson(job.last_round)},
      {"skew", nullptr},
      {"partition_bytes", Json::array()},
      {"hosts", Json::array()},
      {"failures", Json::array()}};
  const std::vector<Partition> partitions = Partitions(job);
  for (const Partition& partition : partitions) {
    json["partition_bytes"].push_back(partition.bytes);
  }
  if (const std::optional<Skew> skew = FindSkew(partitions)) {
    json["skew"] = {{"partition", skew->partition},
                    {"bytes", skew->bytes},
                    {"typical_bytes", skew->typical_bytes}};
  }
  for (const std::string& host : job.hosts) {
    json["hosts"].push_back(Printable(host));
  }
  for (const JobSnapshot::FailedAttempt& failure : job.failures) {
    json["failures"].push_back({{"attempt", failure.attempt},
                                {"message", Printable(failure.message)},
                                {"stderr", Printable(failure.stderr_tail)}});
  }
  return json;
}

// Attempts hold no text, and as a tree of JSON values 100,000 of them would
// take more memory than the rest of the coordinator.
void AppendAttempt(const JobSnapshot::Attempt& attempt, std::string& out) {
  constexpr std::array kStates = {"running", "succeeded", "failed", "vanished",
                                  "cancelled"};
  fmt::format_to(
      std::back_inserter(out),
      R"({{"step":{},"round":{},"phase":"{}","task":{},)"
      R"("state":"{}","backup":{},"host":{},)"
      R"("started":{:.4f},"ended":{},"bytes":{}}})",
      attempt.place.step, attempt.place.round, PhaseName(attempt.place.phase),
      attempt.task, kStates.at(static_cast<size_t>(attempt.state)),
      attempt.backup, attempt.host, attempt.started,
      attempt.ended < 0 ? "null" : fmt::format("{:.4f}", attempt.ended),
      attempt.bytes_in);
}

}  // namespace

std::string SnapshotJson(const JobSnapshot& job) {
  std::string out =
      absl::StrReplaceAll(JsonWithoutAttempts(job).dump(), {{"<", "\\u003c"}});
  out.pop_back();
  out += R"(,"attempts":[)";
  for (const JobSnapshot::Attempt& attempt : job.attempts) {
    if (&attempt != job.attempts.data()) out += ',';
    AppendAttempt(attempt, out);
  }
  out += "]}\n";
  return out;
}

std::string SummaryJson(const JobSnapshot& job) {
  return JsonWithoutAttempts(job).dump();
}

std::string StatusPage(std::string_view json) {
  std::string page(kPage);
  page.replace(page.find(kSnapshotSlot), kSnapshotSlot.size(), json);
  return page;
}

absl::Status CheckReportPath(const std::string& path) {
  if (!path.ends_with(".html") && !path.ends_with(".json")) {
    return absl::InvalidArgumentError(
        fmt::format("--report {}: the name must end in .html or .json", path));
  }
  if (const auto old = File::Open(path, O_RDONLY | O_NONBLOCK); old.ok()) {
    std::array<char, kPageStart.size()> buffer;
    MR_ASSIGN_OR_RETURN(const size_t size,
                        old->Read(buffer.data(), buffer.size()));
    const std::string_view start(buffer.data(), size);
    if (size > 0 && !start.starts_with(kJsonStart) && start != kPageStart) {
      return absl::InvalidArgumentError(fmt::format(
          "--report {}: the file exists and is not a report", path));
    }
  } else if (!absl::IsNotFound(old.status())) {
    return old.status();
  }
  const absl::Status writable = AtomicFile::Create(path).status();
  return writable.ok() ? writable : WithContext(writable, "--report " + path);
}

bool IsReportOfSuccess(std::string_view report, std::string_view job_id) {
  return report.find(fmt::format(R"("state":"succeeded","job_id":"{}")",
                                 job_id)) != std::string_view::npos;
}

absl::Status SaveReport(const std::string& path, const JobSnapshot& job) {
  const std::string json = SnapshotJson(job);
  return WriteFileAtomically(path,
                             path.ends_with(".html") ? StatusPage(json) : json,
                             Durability::kUnsynced);
}

}  // namespace millrace
