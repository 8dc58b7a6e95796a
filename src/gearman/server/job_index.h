// Owns the jobs, and finds them by id and by unique.

#ifndef MILLRACE_GEARMAN_SERVER_JOB_INDEX_H_
#define MILLRACE_GEARMAN_SERVER_JOB_INDEX_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "gearman/server/job.h"

namespace millrace::gearman {

class JobIndex {
 public:
  Job& Add(std::unique_ptr<Job> job);
  void Destroy(Job& job);
  // Later submissions will not join `job`.
  void ForgetUnique(Job& job) { by_unique_.erase(&job); }

  // If the jobs have come to take much less memory than they did, makes the
  // tables smaller and returns true.
  bool ShrinkIfDrained();

  // All three return null if there is no such job.
  Job* Find(uint64_t id) const;
  // The job that `submission` coalesces with.
  Job* FindTwin(const Function& function, const Submission& submission) const;
  // Of any function.
  Job* FindUnique(std::string_view unique) const;

  // In the order of their ids.
  std::vector<Job*> All() const;

 private:
  // Both sets hold bare pointers, and take their keys from the jobs.
  struct ById {
    using is_transparent = void;
    static uint64_t Id(uint64_t id) { return id; }
    static uint64_t Id(const std::unique_ptr<Job>& job) { return job->id(); }
    size_t operator()(const auto& key) const { return absl::HashOf(Id(key)); }
    bool operator()(const auto& a, const auto& b) const {
      return Id(a) == Id(b);
    }
  };
  struct UniqueKey {
    const Function* function;  // Null: any.
    std::string_view unique;
    std::string_view payload;
  };
  struct ByUnique {
    using is_transparent = void;
    size_t operator()(const UniqueKey& key) const;
    size_t operator()(const Job* job) const;
    bool operator()(const Job* job, const UniqueKey& key) const;
    bool operator()(const Job* a, const Job* b) const { return a == b; }
  };

  Job* Find(const UniqueKey& key) const;

  absl::flat_hash_set<std::unique_ptr<Job>, ById, ById> by_id_;
  absl::flat_hash_set<Job*, ByUnique, ByUnique> by_unique_;
  size_t bytes_ = 0;
  size_t most_bytes_ = 0;  // Since it last shrank.
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_SERVER_JOB_INDEX_H_
