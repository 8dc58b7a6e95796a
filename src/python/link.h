// The interpreter's end of its talk with a worker; see wire.h.

#ifndef MILLRACE_PYTHON_LINK_H_
#define MILLRACE_PYTHON_LINK_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "program/python/wire.h"
#include "python/objects.h"

namespace millrace::python {

// Thrown when the worker has dropped the task, or has gone.
struct TaskDropped {};

class Link {
 public:
  // The descriptors stay the caller's.
  struct Files {
    int from_worker;
    int to_worker;
    int input;
    int output;
    int position;
  };

  explicit Link(const Files& files);

  // The cells of the next task. Empty if the worker has gone.
  std::optional<wire::CellReader> AwaitTask();

  wire::Buffer& output() { return output_; }
  // Call it between records.
  void FlushIfFull() {
    if (output_.size() >= wire::kBatchBytes) Ask(wire::Signal::kFull);
  }
  // Valid until the next call. Empty at the end.
  std::optional<wire::CellReader> NextInput();

  // Sends the output, and waits for the worker.
  wire::Signal Ask(wire::Signal::Kind kind);
  // For the last signal of a task.
  void Send(wire::Signal::Kind kind);

  void Pulse() { position_->pulse = position_->pulse + 1; }
  void StartRecord(uint64_t index) {
    position_->record = index;
    Pulse();
  }
  void LeaveRecord() { position_->record = wire::Position::kNoRecord; }
  bool is_on_record() const {
    return position_->record != wire::Position::kNoRecord;
  }

 private:
  std::optional<wire::Signal> Await();

  const Files files_;
  wire::Buffer input_;
  wire::Buffer output_;
  wire::Buffer position_memory_;
  wire::Position* position_;
};

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_LINK_H_
