// The collector for a program's own Merge: it holds one value for each key.

#ifndef MILLRACE_ENGINE_COLLECT_MERGE_COLLECTOR_H_
#define MILLRACE_ENGINE_COLLECT_MERGE_COLLECTOR_H_

#include <memory>

#include "engine/collect/collector.h"

namespace millrace {

std::unique_ptr<Collector> MakeMergeCollector(Collector::Options options,
                                              PairSink& out);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_COLLECT_MERGE_COLLECTOR_H_
