#include "gearman/server/job_index.h"

#include <algorithm>

namespace millrace::gearman {
namespace {

// As a unique, this stands for the payload.
constexpr std::string_view kPayload = "-";

// Submissions to one function coalesce if this is equal and not empty.
std::string_view Identity(std::string_view unique, std::string_view payload) {
  return unique == kPayload ? payload : unique;
}

size_t SizeOf(const Job& job) {
  return sizeof(Job) + job.unique().size() + job.payload().size();
}

}  // namespace

size_t JobIndex::ByUnique::operator()(const UniqueKey& key) const {
  return absl::HashOf(Identity(key.unique, key.payload));
}

size_t JobIndex::ByUnique::operator()(const Job* job) const {
  return (*this)(UniqueKey{nullptr, job->unique(), job->payload()});
}

bool JobIndex::ByUnique::operator()(const Job* job,
                                    const UniqueKey& key) const {
  return (key.function == nullptr || key.function == &job->function()) &&
         key.unique == job->unique() &&
         (key.unique != kPayload || key.payload == job->payload());
}

Job& JobIndex::Add(std::unique_ptr<Job> job) {
  Job& added = *job;
  by_id_.insert(std::move(job));
  most_bytes_ = std::max(most_bytes_, bytes_ += SizeOf(added));
  if (!Identity(added.unique(), added.payload()).empty()) {
    by_unique_.insert(&added);
  }
  return added;
}

void JobIndex::Destroy(Job& job) {
  if (!job.unique().empty()) ForgetUnique(job);
  bytes_ -= SizeOf(job);
  by_id_.erase(job.id());
}

bool JobIndex::ShrinkIfDrained() {
  constexpr size_t kWorthReturning = 4 << 20;
  if (most_bytes_ < 2 * bytes_ + kWorthReturning) return false;
  most_bytes_ = bytes_;
  by_id_.rehash(0);
  by_unique_.rehash(0);
  return true;
}

Job* JobIndex::Find(uint64_t id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->get();
}

Job* JobIndex::Find(const UniqueKey& key) const {
  if (key.unique.empty()) return nullptr;
  const auto found = by_unique_.find(key);
  return found == by_unique_.end() ? nullptr : *found;
}

Job* JobIndex::FindTwin(const Function& function,
                        const Submission& submission) const {
  return Find({&function, submission.unique, submission.payload});
}

Job* JobIndex::FindUnique(std::string_view unique) const {
  return Find({nullptr, unique, ""});
}

std::vector<Job*> JobIndex::All() const {
  std::vector<Job*> jobs;
  jobs.reserve(by_id_.size());
  for (const auto& job : by_id_) jobs.push_back(job.get());
  std::ranges::sort(jobs, {}, &Job::id);
  return jobs;
}

}  // namespace millrace::gearman
