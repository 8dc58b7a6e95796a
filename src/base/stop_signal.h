// Turns a request to stop, such as SIGTERM, into an ordinary call.

#ifndef MILLRACE_BASE_STOP_SIGNAL_H_
#define MILLRACE_BASE_STOP_SIGNAL_H_

#include <functional>
#include <initializer_list>

namespace millrace {

// Calls `stop` with the first of `signals` to arrive, on a thread of its own.
// Nothing is blocked, so programs that this one starts are unaffected, and a
// signal that came ignored, as under nohup, stays ignored. Call this once.
void OnStopSignal(std::initializer_list<int> signals,
                  std::function<void(int)> stop);

}  // namespace millrace

#endif  // MILLRACE_BASE_STOP_SIGNAL_H_
