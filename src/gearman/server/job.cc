#include "gearman/server/job.h"

#include <algorithm>
#include <new>

namespace millrace::gearman {

std::unique_ptr<Job> Job::Create(uint64_t id, Function& function,
                                 const Submission& submission) {
  const std::array parts = {submission.unique, submission.reducer,
                            submission.payload};
  size_t size = sizeof(Job);
  for (const std::string_view part : parts) size += part.size();
  void* memory = ::operator new(size);
  char* text = static_cast<char*>(memory) + sizeof(Job);
  for (const std::string_view part : parts) {
    text += part.copy(text, part.size());
  }
  return std::unique_ptr<Job>(::new (memory) Job(id, function, submission));
}

Job::Job(uint64_t id, Function& function, const Submission& submission)
    : id_(id),
      function_(function),
      payload_size_(submission.payload.size()),
      unique_size_(submission.unique.size()),
      reducer_size_(submission.reducer.size()),
      priority_(submission.priority) {}

Submission Job::submission() const {
  return {function_.name, unique(),  reducer(),
          payload(),      priority_, activity().not_before};
}

const Activity& Job::activity() const {
  static const Activity kNone;
  return activity_ ? *activity_ : kNone;
}

Activity& Job::mutable_activity() {
  if (!activity_) activity_ = std::make_unique<Activity>();
  return *activity_;
}

void JobQueue::PushBack(Job& job) {
  job.previous_ = back_;
  job.next_ = nullptr;
  (back_ ? back_->next_ : front_) = &job;
  back_ = &job;
}

void JobQueue::Remove(Job& job) {
  (job.previous_ ? job.previous_->next_ : front_) = job.next_;
  (job.next_ ? job.next_->previous_ : back_) = job.previous_;
}

}  // namespace millrace::gearman
