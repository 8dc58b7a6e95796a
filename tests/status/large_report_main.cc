// Prints the page of a made-up job: 100,000 maps and 1,000 reduces on 160
// workers, with a few lost attempts.

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <vector>

#include "status/report.h"

namespace millrace {
namespace {

constexpr uint32_t kHosts = 20;
constexpr uint32_t kWorkers = 8 * kHosts;

void AddPhase(JobSnapshot::Phase phase, uint32_t tasks, uint64_t bytes,
              JobSnapshot& job) {
  using State = JobSnapshot::Attempt::State;
  std::minstd_rand random(phase);
  std::vector<double> free_at(kWorkers, job.elapsed);
  JobSnapshot::StageTotals& totals = job.stages.emplace_back();
  totals.place.phase = phase;
  totals.tasks = tasks;
  totals.started = job.elapsed;
  while (totals.done < tasks) {
    const auto worker = std::ranges::min_element(free_at);
    const bool lost = random() % 5000 == 0;
    const double seconds = bytes / (40e6 + random() % 40'000'000);
    job.attempts.push_back(
        {.place = totals.place,
         .task = totals.done,
         .state = lost ? State::kVanished : State::kSucceeded,
         .host = static_cast<uint32_t>(worker - free_at.begin()) % kHosts,
         .started = *worker,
         .ended = *worker + seconds,
         .bytes_in = bytes});
    *worker += seconds;
    ++(lost ? totals.retries : totals.done);
  }
  totals.bytes = totals.bytes_done = tasks * bytes;
  totals.ended = job.elapsed = std::ranges::max(free_at);
}

}  // namespace
}  // namespace millrace

int main() {
  using millrace::JobSnapshot;
  JobSnapshot job = {.state = JobSnapshot::State::kSucceeded,
                     .program = "made-up",
                     .output_dir = "out"};
  job.steps = {{}};
  for (uint32_t host = 0; host < millrace::kHosts; ++host) {
    job.hosts.push_back(fmt::format("node{:02}", host));
  }
  millrace::AddPhase(JobSnapshot::kMap, 100'000, 64 << 20, job);
  millrace::AddPhase(JobSnapshot::kReduce, 1000, 2000 << 20, job);
  fmt::print("{}", millrace::StatusPage(SnapshotJson(job)));
}
