#include "engine/collect/collector.h"

#include "engine/collect/merge_collector.h"
#include "engine/collect/number_collector.h"
#include "engine/collect/value_collector.h"
#include "program/builtin_reducer.h"

namespace millrace {

std::unique_ptr<Collector> Collector::Create(Options options, PairSink& out) {
  const Traits::Combiner combiner = options.program.traits().combiner();
  if (combiner == Traits::MERGE)
    return MakeMergeCollector(std::move(options), out);
  return IsBuiltIn(combiner) ? MakeNumberCollector(options, out)
                             : MakeValueCollector(std::move(options), out);
}

}  // namespace millrace
