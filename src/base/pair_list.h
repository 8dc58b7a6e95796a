// Pairs that own their bytes, for the paths where speed does not matter.

#ifndef MILLRACE_BASE_PAIR_LIST_H_
#define MILLRACE_BASE_PAIR_LIST_H_

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "base/streams.h"

namespace millrace {

class PairList : public PairSink {
 public:
  absl::Status Add(std::span<const Pair> pairs) override {
    for (Pair pair : pairs) {
      std::string& bytes = bytes_.emplace_back(KeyOf(pair));
      if (!IsNumber(pair)) bytes += ValueOf(pair);
      bytes.append(MR_PADDING, '\0');
      pair.key = bytes.data();
      if (!IsNumber(pair)) pair.value = pair.key + pair.key_size;
      pairs_.push_back(pair);
    }
    return absl::OkStatus();
  }

  void Clear() {
    pairs_.clear();
    bytes_.clear();
  }

  std::span<Pair> pairs() { return pairs_; }

 private:
  std::deque<std::string> bytes_;
  std::vector<Pair> pairs_;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_PAIR_LIST_H_
