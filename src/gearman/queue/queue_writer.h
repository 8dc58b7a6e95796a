// The thread that writes the queue file, so that the server never waits for it.

#ifndef MILLRACE_GEARMAN_QUEUE_QUEUE_WRITER_H_
#define MILLRACE_GEARMAN_QUEUE_QUEUE_WRITER_H_

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/file.h"
#include "gearman/queue/queue_file.h"

namespace millrace::gearman {

// One write at a time: what arrives meanwhile makes the next batch.
class QueueWriter {
 public:
  explicit QueueWriter(QueueFile file);

  bool busy() const { return busy_; }
  // Requires !busy(). What failed to be stored is tried again with this.
  void Start(ChangeBatch batch);
  // Becomes readable when Finish would not wait.
  int done_fd() const { return done_.fd(); }
  // Requires busy(). Says whether all the batches so far are on disk.
  absl::Status Finish();

 private:
  void Run(const std::stop_token& stop);

  QueueFile file_;  // The thread's own.
  File done_;
  bool busy_ = false;

  std::mutex mutex_;
  std::condition_variable_any started_;
  bool has_work_ = false;
  ChangeBatch batch_;
  absl::Status result_;

  std::jthread thread_;
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_QUEUE_QUEUE_WRITER_H_
