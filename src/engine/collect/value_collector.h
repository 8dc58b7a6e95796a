// The collector for jobs without a built-in combiner: it packs each key's
// values into lists, in order.

#ifndef MILLRACE_ENGINE_COLLECT_VALUE_COLLECTOR_H_
#define MILLRACE_ENGINE_COLLECT_VALUE_COLLECTOR_H_

#include <memory>

#include "engine/collect/collector.h"

namespace millrace {

std::unique_ptr<Collector> MakeValueCollector(Collector::Options options,
                                              PairSink& out);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_COLLECT_VALUE_COLLECTOR_H_
