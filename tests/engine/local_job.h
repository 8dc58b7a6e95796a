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

enum Phase { kSample, kMap, kReduce };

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
      : program_(Loaded(plugin)),
        runner_(options.memory),
        partitions_(program_->traits().has_reduce() ? options.reducers : 0),
        splits_(PlanSplits(ListInputs({inputs}, dir_.path()).value(),
                           program_->traits(), {}, options.split_bytes)
                    .value()) {
    spec.set_compress_scratch(options.compress_scratch);
  }

  Task MakeTask(Phase phase, uint32_t index) const {
    Task task;
    task.set_index(index);
    if (phase == kReduce) {
      task.mutable_partition()->set_maps(splits_.size());
    } else {
      *task.mutable_records()->mutable_split() = splits_[index];
    }
    if (phase == kSample) {
      task.mutable_sink()->mutable_sample()->set_keys(1000);
    } else if (phase == kMap && partitions_ > 0) {
      Sink::Partitions& sink = *task.mutable_sink()->mutable_partitions();
      sink.set_count(partitions_);
      sink.mutable_bounds()->Add(bounds_.begin(), bounds_.end());
    }
    task.set_stage(phase);
    return task;
  }

  TaskOutcome Run(const Task& task) {
    return runner_.Run(
        spec, program_, task,
        {OutputOf(Phase(task.stage()), task.index()), dir_.path(), this},
        progress);
  }

  // Runs every task, each of which must succeed, and returns the output files.
  std::vector<std::string> RunAll() {
    if (program_->traits().total_order()) {
      RunPhase(kSample, splits_.size());
      bounds_ = ChooseBounds(sample_, partitions_);
    }
    std::vector<std::string> outputs = RunPhase(kMap, splits_.size());
    if (partitions_ > 0) outputs = RunPhase(kReduce, partitions_);
    for (std::string& output : outputs) output = ReadFile(output).value_or("?");
    return outputs;
  }

  std::string OutputOf(Phase phase, uint32_t index) const {
    return dir_.Path(std::to_string(phase) + "-" + std::to_string(index));
  }

  StepSpec spec;
  Progress progress;
  std::map<std::string, int64_t> counters;
  uint64_t bytes_spilled = 0;

 private:
  // Each load of a plugin lasts as long as the process.
  static Program* Loaded(const std::string& plugin) {
    static std::map<std::string, std::unique_ptr<Program>> loaded;
    if (!loaded.contains(plugin)) loaded[plugin] = LoadPlugin(plugin).value();
    return loaded[plugin].get();
  }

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
    return ReadMapOutput(OutputOf(kMap, map), partition, out);
  }

  TempDir dir_;
  Program* const program_;
  TaskRunner runner_;
  const uint32_t partitions_;
  const std::vector<Split> splits_;
  std::vector<SampledKey> sample_;
  std::vector<std::string> bounds_;
};

}  // namespace millrace

#endif  // MILLRACE_TESTS_ENGINE_LOCAL_JOB_H_
