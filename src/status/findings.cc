#include "status/findings.h"

#include <algorithm>
#include <array>

namespace millrace {

std::string_view PhaseName(Phase phase) {
  constexpr std::array<std::string_view, Phase_ARRAYSIZE> kNames = {
      "sample", "map", "reduce"};
  return kNames.at(phase);
}

std::optional<Phase> CurrentPhase(const JobSnapshot& job) {
  for (const Phase phase : {PHASE_SAMPLE, PHASE_MAP, PHASE_REDUCE}) {
    if (job.phases[phase].done < job.phases[phase].tasks) return phase;
  }
  return std::nullopt;
}

bool NeedsWorker(const JobSnapshot& job) {
  const auto& phases = job.phases;
  const bool planned =
      std::ranges::any_of(phases, [](auto& phase) { return phase.tasks > 0; });
  const bool running = std::ranges::any_of(
      phases, [](auto& phase) { return phase.running > 0; });
  return job.state == JobSnapshot::State::kRunning &&
         !job.worker_command.empty() && job.idle_workers == 0 && !running &&
         (!planned || CurrentPhase(job).has_value());
}

std::vector<Partition> Partitions(const JobSnapshot& job) {
  using State = JobSnapshot::Attempt::State;
  std::vector<Partition> partitions(job.phases[PHASE_REDUCE].tasks);
  for (const JobSnapshot::Attempt& attempt : job.attempts) {
    if (attempt.phase != PHASE_REDUCE) continue;
    Partition& partition = partitions.at(attempt.task);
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
