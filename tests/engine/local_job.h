// A whole job on the real engine, one task after another in this process.

#ifndef MILLRACE_TESTS_ENGINE_LOCAL_JOB_H_
#define MILLRACE_TESTS_ENGINE_LOCAL_JOB_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "engine/sort/bounds.h"
#include "engine/task/task_runner.h"
#include "program/plugin/plugin.h"
#include "records/listing/splits.h"
#include "support/files.h"

namespace millrace {

inline std::string ShapePlugin(const std::string& shape) {
  return MILLRACE_BUILD_DIR "/tests/engine/shape_" + shape + ".so";
}

inline std::string AppPlugin(const std::string& app) {
  return MILLRACE_BUILD_DIR "/apps/" + app + ".so";
}

class LocalJob : private MapOutputSource {
 public:
  struct Options {
    uint64_t split_bytes = 1 << 30;
    uint32_t reducers = 1;
    uint64_t memory = 8 << 20;
    bool compress_scratch = false;
  };

  LocalJob(const std::string& plugin, const std::vector<std::string>& inputs,
           const Options& options)
      : program_(LoadPlugin(plugin).value()),
        runner_(spec, *program_, options.memory),
        partitions_(program_->traits().has_reduce() ? options.reducers : 0),
        splits_(PlanSplits(ListInputs({inputs}, dir_.path()).value(),
                           program_->traits(), {}, options.split_bytes)
                    .value()) {
    spec.set_compress_scratch(options.compress_scratch);
  }

  Task MakeTask(Phase phase, uint32_t index) const {
    Task task;
    task.set_phase(phase);
    task.set_index(index);
    task.set_partitions(partitions_);
    task.set_maps(splits_.size());
    task.set_sample_keys(1000);
    task.mutable_bounds()->Add(bounds_.begin(), bounds_.end());
    if (phase != PHASE_REDUCE) *task.mutable_split() = splits_[index];
    return task;
  }

  TaskOutcome Run(const Task& task) {
    return runner_.Run(
        task, {OutputOf(task.phase(), task.index()), dir_.path(), this},
        progress);
  }

  // Runs every task, each of which must succeed, and returns the output files.
  std::vector<std::string> RunAll() {
    if (program_->traits().total_order()) {
      RunPhase(PHASE_SAMPLE, splits_.size());
      bounds_ = ChooseBounds(sample_, partitions_);
    }
    std::vector<std::string> outputs = RunPhase(PHASE_MAP, splits_.size());
    if (partitions_ > 0) outputs = RunPhase(PHASE_REDUCE, partitions_);
    for (std::string& output : outputs) output = ReadFile(output).value_or("?");
    return outputs;
  }

  std::string OutputOf(Phase phase, uint32_t index) const {
    return dir_.Path(Phase_Name(phase) + std::to_string(index));
  }

  JobSpec spec;
  Progress progress;
  std::map<std::string, int64_t> counters;
  uint64_t bytes_spilled = 0;

 private:
  std::vector<std::string> RunPhase(Phase phase, uint32_t tasks) {
    std::vector<std::string> paths;
    for (uint32_t index = 0; index < tasks; ++index) {
      const TaskOutcome outcome = Run(MakeTask(phase, index));
      EXPECT_TRUE(outcome.has_success()) << outcome.failure().message();
      const Success& success = outcome.success();
      sample_.insert(sample_.end(), success.sample().begin(),
                     success.sample().end());
      for (const CounterValue& counter : success.counters()) {
        counters[counter.name()] += counter.value();
      }
      bytes_spilled += success.stats().bytes_spilled();
      paths.push_back(OutputOf(phase, index));
    }
    return paths;
  }

  absl::Status Fetch(uint32_t map, uint32_t partition, ByteSink& out) override {
    return ReadMapOutput(OutputOf(PHASE_MAP, map), partition, out);
  }

  TempDir dir_;
  const std::unique_ptr<Program> program_;
  TaskRunner runner_;
  const uint32_t partitions_;
  const std::vector<Split> splits_;
  std::vector<SampledKey> sample_;
  std::vector<std::string> bounds_;
};

}  // namespace millrace

#endif  // MILLRACE_TESTS_ENGINE_LOCAL_JOB_H_
