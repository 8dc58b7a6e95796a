// What a plugin can ask of its job: settings, side files, counters and
// progress. Call these on the thread that runs Map or Reduce.

#ifndef MILLRACE_HOST_H_
#define MILLRACE_HOST_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "millrace/abi.h"

namespace millrace {
inline namespace sdk {
namespace detail {

__attribute__((visibility("hidden"))) inline const MrHost* host = nullptr;

__attribute__((visibility("hidden"))) inline uint32_t pulse = 0;

// A sign of life that is cheap enough for every record.
inline void Pulse() { __atomic_store_n(&pulse, 1, __ATOMIC_RELAXED); }

inline const MrHost& Host() {
  if (host != nullptr) return *host;
  throw std::logic_error(
      "a global cannot use Millrace; make it a member of the job, or a static "
      "inside a function");
}

// Unwinds the user's code when the host has failed, or wants the task stopped.
struct HostFailure {};

inline void Check(int host_result) {
  if (host_result != 0) throw HostFailure();
}

inline MrBytes ToBytes(std::string_view text) {
  return {text.data(), text.size()};
}
inline std::string_view ToView(MrBytes bytes) {
  return {bytes.data, bytes.size};
}

}  // namespace detail

// Throw this for a setting or an input that no retry can help. The job fails at
// once, with this message.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The value given with -D NAME=VALUE, or `fallback`.
inline std::string Setting(std::string_view name, std::string_view fallback) {
  const MrBytes value = detail::Host().setting(detail::ToBytes(name));
  return std::string(value.data ? detail::ToView(value) : fallback);
}

// The same for a setting that must be given. Throws if it was not.
inline std::string Setting(std::string_view name) {
  const MrBytes value = detail::Host().setting(detail::ToBytes(name));
  if (value.data) return std::string(detail::ToView(value));
  throw Refusal("the job needs -D " + std::string(name) + "=VALUE");
}

// The parts of a setting between its commas; none if it was not given. `\,` is
// a comma within a part.
inline std::vector<std::string> SettingList(std::string_view name) {
  const std::string text = Setting(name, "");
  std::vector<std::string> parts(text.empty() ? 0 : 1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',') {
      parts.emplace_back();
    } else {
      parts.back() += text[text.compare(i, 2, "\\,") == 0 ? ++i : i];
    }
  }
  return parts;
}

// The path of the file given with --side-file NAME=PATH. Throws if none was.
inline std::string SideFile(std::string_view name) {
  const MrBytes path = detail::Host().side_file_path(detail::ToBytes(name));
  if (path.data) return std::string(detail::ToView(path));
  throw Refusal("the job needs --side-file " + std::string(name) + "=PATH");
}

// Says that the task is alive. Only code that goes for seconds without
// emitting or moving to the next line, record or value needs this.
inline void ReportProgress(std::string_view status = {}) {
  detail::Host().progress(detail::ToBytes(status));
}

// Which round of its loop the task is in, from 1.
inline uint32_t RoundNumber() { return detail::Host().round_number(); }

// What the last round added to a counter; 0 in the first.
inline int64_t CountInLastRound(std::string_view counter) {
  int64_t value = 0;
  detail::Check(detail::Host().counted(detail::ToBytes(counter), 0, &value));
  return value;
}

// What this plugin's earlier steps and rounds added to it.
inline int64_t CountSoFar(std::string_view counter) {
  int64_t value = 0;
  detail::Check(detail::Host().counted(detail::ToBytes(counter), 1, &value));
  return value;
}

// In Reduce: what the maps of this step and round added to it.
inline int64_t CountInMap(std::string_view counter) {
  return detail::Host().counted_in_map(detail::ToBytes(counter));
}

// From 0. Map tasks are numbered in input order.
inline uint32_t TaskNumber() { return detail::Host().task_number(); }

// What follows a record under --records, such as a newline.
inline std::string_view RecordEnding() {
  return detail::ToView(detail::Host().record_ending());
}

// A job-wide total, exact under retries. Adding to it costs one addition, so
// keep it as a member.
class Counter {
 public:
  explicit Counter(std::string name) : name_(std::move(name)) {
    Live().push_back(this);
  }
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;
  ~Counter() {
    Flush();
    Live().erase(std::find(Live().begin(), Live().end(), this));
  }

  void Add(int64_t amount = 1) { amount_ += amount; }

  // The SDK calls this whenever the plugin returns to the host.
  static void FlushAll() {
    for (Counter* counter : Live()) counter->Flush();
  }

 private:
  static std::vector<Counter*>& Live() {
    static std::vector<Counter*> live;
    return live;
  }

  void Flush() {
    if (amount_ == 0) return;
    detail::host->count(detail::ToBytes(name_), std::exchange(amount_, 0));
  }

  std::string name_;
  int64_t amount_ = 0;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_HOST_H_
