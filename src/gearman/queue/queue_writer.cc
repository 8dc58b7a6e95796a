#include "gearman/queue/queue_writer.h"

#include <sys/eventfd.h>

#include <utility>

#include "base/log.h"

namespace millrace::gearman {

QueueWriter::QueueWriter(QueueFile file)
    : file_(std::move(file)),
      done_(eventfd(0, EFD_CLOEXEC), "an eventfd"),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void QueueWriter::Start(ChangeBatch batch) {
  busy_ = true;
  {
    const std::lock_guard lock(mutex_);
    batch_.Append(std::move(batch));
    has_work_ = true;
  }
  started_.notify_one();
}

absl::Status QueueWriter::Finish() {
  eventfd_t count = 0;
  if (eventfd_read(done_.fd(), &count) != 0) {
    return ErrnoError("read", done_.name());
  }
  busy_ = false;
  const std::lock_guard lock(mutex_);
  return result_;
}

void QueueWriter::Run(const std::stop_token& stop) {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      if (!started_.wait(lock, stop, [&] { return has_work_; })) return;
      has_work_ = false;
      // The server does not ask for the lock until it hears from `done_`.
      result_ = file_.Store(batch_);
    }
    eventfd_write(done_.fd(), 1);
    if (const absl::Status status = file_.CompactIfWasteful(); !status.ok()) {
      LogWarning(MessageOf(status));
    }
  }
}

}  // namespace millrace::gearman
