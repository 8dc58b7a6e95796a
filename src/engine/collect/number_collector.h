// The collector for the built-in combiners: it folds integers and decimals.

#ifndef MILLRACE_ENGINE_COLLECT_NUMBER_COLLECTOR_H_
#define MILLRACE_ENGINE_COLLECT_NUMBER_COLLECTOR_H_

#include <memory>

#include "engine/collect/collector.h"

namespace millrace {

std::unique_ptr<Collector> MakeNumberCollector(
    const Collector::Options& options, PairSink& out);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_COLLECT_NUMBER_COLLECTOR_H_
