#include "status/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace millrace {

std::string_view PhaseName(JobSnapshot::Phase phase) {
  constexpr std::array<std::string_view, JobSnapshot::kPhases> kNames = {
      "set-up", "sample", "map", "reduce", "copy"};
  return kNames.at(phase);
}

std::string StepPrefix(const JobSnapshot::Step& step, uint32_t round) {
  constexpr size_t kLongestName = 40;
  if (step.number.empty()) return "";
  const std::string_view program = step.program;
  const std::string_view name =
      program.substr(0, std::min(kLongestName, program.find('\n')));
  return fmt::format("step {} ({}{}){}: ", step.number, name,
                     name == program ? "" : "...",
                     step.repeats ? fmt::format(", round {}", round) : "");
}

const JobSnapshot::StageTotals* CurrentStage(const JobSnapshot& job) {
  for (const JobSnapshot::StageTotals& stage : job.stages) {
    if (stage.done < stage.tasks) return &stage;
  }
  return nullptr;
}

const JobSnapshot::StageTotals* LastReduce(const JobSnapshot& job) {
  const JobSnapshot::StageTotals* last = nullptr;
  for (const JobSnapshot::StageTotals& stage : job.stages) {
    if (stage.place.phase == JobSnapshot::kReduce) last = &stage;
  }
  return last;
}

bool NeedsWorker(const JobSnapshot& job) {
  const bool running = std::ranges::any_of(
      job.phases, [](auto& phase) { return phase.running > 0; });
  return job.state == JobSnapshot::State::kRunning &&
         !job.worker_command.empty() && job.idle_workers == 0 && !running &&
         (job.stages.empty() || CurrentStage(job) != nullptr);
}

std::vector<Partition> Partitions(const JobSnapshot& job) {
  using State = JobSnapshot::Attempt::State;
  const JobSnapshot::StageTotals* stage = LastReduce(job);
  if (stage == nullptr) return {};
  std::vector<Partition> partitions(stage->tasks);
  for (const JobSnapshot::Attempt& attempt : job.attempts) {
    // A stage that was planned anew may have had more tasks before.
    if (attempt.place != stage->place || attempt.task >= stage->tasks) continue;
    Partition& partition = partitions[attempt.task];
    if (attempt.state == State::kSucceeded) {
      partition = {.bytes = attempt.bytes_in, .done = true};
    } else if (!partition.done) {
      partition.bytes = std::max(partition.bytes, attempt.bytes_in);
    }
  }
  return partitions;
}

std::optional<Skew> FindSkew(const std::vector<Partition>& partitions) {
  constexpr uint64_t kSmallestThatMatters = 4 << 20;
  constexpr uint64_t kFactor = 3;
  const auto largest =
      std::ranges::max_element(partitions, {}, &Partition::bytes);
  uint64_t others = 0;
  uint64_t other_bytes = 0;
  for (const Partition& partition : partitions) {
    if (&partition == &*largest || !partition.done) continue;
    ++others;
    other_bytes += partition.bytes;
  }
  if (others == 0) return std::nullopt;
  const uint64_t typical = other_bytes / others;
  if (largest->bytes < std::max(kSmallestThatMatters, kFactor * typical)) {
    return std::nullopt;
  }
  return Skew{.partition = static_cast<uint32_t>(largest - partitions.begin()),
              .bytes = largest->bytes,
              .typical_bytes = typical};
}

}  // namespace millrace
