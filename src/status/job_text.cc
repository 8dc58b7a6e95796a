#include "status/job_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "status/findings.h"

namespace millrace {
namespace {

std::string Bytes(double bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB", "PB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  const int decimals = unit > 0 && bytes < 9.95 ? 1 : 0;
  return fmt::format("{:.{}f} {}", bytes, decimals, kUnits[unit]);
}

std::string Duration(double seconds) {
  if (seconds < 1) return fmt::format("{:.2f}s", seconds);
  if (seconds < 10) return fmt::format("{:.1f}s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string Count(uint64_t count, std::string_view one, std::string_view many) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return fmt::format("{} {}", digits, count == 1 ? one : many);
}

std::string Records(uint64_t count) {
  return Count(count, "record", "records");
}

std::string RetriesClause(uint32_t retries) {
  return retries == 0 ? "" : ", " + Count(retries, "retry", "retries");
}

std::string NameOf(const JobSnapshot& job, JobSnapshot::Place place) {
  return StepPrefix(job.steps.at(place.step), place.round)
      .append(PhaseName(place.phase));
}

int Percent(const JobSnapshot::StageTotals& totals) {
  const double percent = totals.bytes > 0
                             ? 100.0 * totals.bytes_done / totals.bytes
                             : 100.0 * totals.done / totals.tasks;
  return static_cast<int>(std::min(percent, 99.0));
}

}  // namespace

std::string ProgressMeter::Update(const JobSnapshot& job) {
  if (NeedsWorker(job)) return "waiting for a worker";
  const JobSnapshot::StageTotals* stage = CurrentStage(job);
  if (stage == nullptr) {
    return job.stages.empty() ? "starting" : "saving the output";
  }

  const JobSnapshot::StageTotals& totals = *stage;
  std::string line =
      fmt::format("{} {}% ({}/{} tasks)", NameOf(job, totals.place),
                  Percent(totals), totals.done, totals.tasks);
  if (totals.bytes > 0) {
    line += fmt::format(", {} of {}", Bytes(totals.bytes_done),
                        Bytes(totals.bytes));
  }
  const double rate =
      BytesPerSecond(totals.place, {job.elapsed, totals.bytes_done});
  if (rate > 0) line += fmt::format(", {}/s", Bytes(rate));
  if (rate > 0 && totals.bytes > totals.bytes_done) {
    line += fmt::format(", {} left",
                        Duration((totals.bytes - totals.bytes_done) / rate));
  }
  line += RetriesClause(totals.retries);
  if (!job.task_status.empty()) line += ": " + job.task_status;
  std::ranges::replace(line, '\n', ' ');
  return line;
}

double ProgressMeter::BytesPerSecond(JobSnapshot::Place place, Reading now) {
  constexpr double kWindowSeconds = 60;
  if (place != place_) readings_.clear();
  place_ = place;
  readings_.push_back(now);
  while (readings_.front().time < now.time - kWindowSeconds) {
    readings_.pop_front();
  }
  const Reading& then = readings_.front();
  // A failed attempt takes its bytes back.
  if (now.bytes <= then.bytes || now.time <= then.time) return 0;
  return (now.bytes - then.bytes) / (now.time - then.time);
}

std::string FinishedStageLine(const JobSnapshot& job,
                              const JobSnapshot::StageTotals& totals) {
  return fmt::format("{} done: {}, {} in {}{}", NameOf(job, totals.place),
                     Count(totals.tasks, "task", "tasks"),
                     Bytes(totals.bytes_done),
                     Duration(std::max(totals.ended - totals.started, 0.0)),
                     RetriesClause(totals.retries));
}

std::vector<std::string> SummaryLines(const JobSnapshot& job) {
  const TaskStats& in = job.input;
  const TaskStats& out = job.stages.back().stats;
  uint32_t retries = 0;
  for (const auto& phase : job.phases) retries += phase.retries;

  std::vector<std::string> lines = {
      fmt::format("done in {}: {} in ({}), {} out ({}){}",
                  Duration(job.elapsed), Records(in.records_in()),
                  Bytes(in.bytes_in()), Records(out.records_out()),
                  Bytes(out.bytes_out()), RetriesClause(retries))};
  std::vector<uint32_t> rounds(job.steps.size());
  for (const JobSnapshot::StageTotals& stage : job.stages) {
    rounds[stage.place.step] = stage.place.round;
  }
  for (size_t i = 0; i < rounds.size(); ++i) {
    JobSnapshot::Step step = job.steps[i];
    if (!std::exchange(step.repeats, false)) continue;
    lines.push_back(StepPrefix(step, 0) + Count(rounds[i], "round", "rounds"));
  }
  for (const auto& [name, value] : job.counters) {
    lines.push_back(fmt::format("counter {} = {}", name, value));
    if (const auto last = job.last_round.find(name);
        last != job.last_round.end()) {
      lines.back() += fmt::format(" ({} in the last round)", last->second);
    }
  }
  if (job.skipped_records > 0) {
    lines.push_back("skipped " +
                    Count(job.skipped_records, "bad record", "bad records"));
  }
  if (job.hidden_inputs > 0) {
    lines.push_back("skipped " + Count(job.hidden_inputs,
                                       "hidden file or folder",
                                       "hidden files or folders"));
  }
  if (const std::optional<Skew> skew = FindSkew(Partitions(job))) {
    const JobSnapshot::Place place = LastReduce(job)->place;
    lines.push_back(fmt::format(
        "{}skew: partition {} held {}, the others {} on average",
        StepPrefix(job.steps[place.step], place.round), skew->partition,
        Bytes(skew->bytes), Bytes(skew->typical_bytes)));
  }
  const std::string_view slash =
      job.output_dir.ends_with('/') || job.output_files.empty() ? "" : "/";
  lines.push_back(
      fmt::format("output: {}{}{}", job.output_dir, slash, job.output_files));
  return lines;
}

}  // namespace millrace
