#include "python/link.h"

#include <unistd.h>

#include <cerrno>

namespace millrace::python {

Link::Link(const Files& files)
    : files_(files),
      input_(files.input),
      output_(files.output),
      position_memory_(files.position),
      position_(reinterpret_cast<wire::Position*>(
          position_memory_.Extend(sizeof *position_))) {}

std::optional<wire::CellReader> Link::AwaitTask() {
  const std::optional<wire::Signal> signal = Await();
  if (!signal) return std::nullopt;
  return wire::CellReader(input_.Receive(signal->size));
}

std::optional<wire::CellReader> Link::NextInput() {
  const wire::Signal signal = Ask(wire::Signal::kWantsInput);
  if (signal.kind != wire::Signal::kInput) return std::nullopt;
  return wire::CellReader(input_.Receive(signal.size));
}

wire::Signal Link::Ask(wire::Signal::Kind kind) {
  Send(kind);
  const std::optional<wire::Signal> answer = Await();
  if (!answer || answer->kind == wire::Signal::kStop) throw TaskDropped();
  return *answer;
}

void Link::Send(wire::Signal::Kind kind) {
  const wire::Signal signal = {kind, output_.size()};
  output_.Truncate();
  if (write(files_.to_worker, &signal, sizeof signal) < 0) throw TaskDropped();
}

// A signal is written at once, so it is read at once.
std::optional<wire::Signal> Link::Await() {
  for (wire::Signal signal = {};;) {
    PyThreadState* const state = PyEval_SaveThread();
    const ssize_t size = read(files_.from_worker, &signal, sizeof signal);
    const bool was_interrupted = size < 0 && errno == EINTR;
    PyEval_RestoreThread(state);
    if (size == sizeof signal) return signal;
    if (!was_interrupted) return std::nullopt;
    Check(PyErr_CheckSignals());
  }
}

}  // namespace millrace::python
