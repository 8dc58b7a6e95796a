// Collects pairs that have the same key, so that fewer go on.

#ifndef MILLRACE_ENGINE_COLLECT_COLLECTOR_H_
#define MILLRACE_ENGINE_COLLECT_COLLECTOR_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "base/streams.h"
#include "base/workspace.h"
#include "program/program.h"
#include "proto/job.pb.h"

namespace millrace {

// With a built-in combiner it folds a key's numbers, and with the program's
// Merge its values; otherwise it packs a key's values into a list, in order.
// Where keys repeat too rarely for that to pay, it stands aside and passes
// pairs straight on.
class Collector : public PairSink {
 public:
  struct Options {
    Program& program;
    Memory memory;
    // How much of the input has been added so far, from 0 to 1. Without it, the
    // collector stands aside only after it has filled its memory in vain.
    std::function<double()> fraction_done;
    // Only for Traits::folds_first_numbers.
    bool takes_lists = false;
  };

  static std::unique_ptr<Collector> Create(Options options, PairSink& out);

  // Passes on all that it holds.
  virtual absl::Status Finish() = 0;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_COLLECT_COLLECTOR_H_
