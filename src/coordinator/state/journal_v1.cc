#include "coordinator/state/journal_v1.h"

#include <algorithm>
#include <cstring>

#include "base/checksum.h"
#include "coordinator/schedule/passes.h"

namespace millrace {
namespace {

// The phases were numbered, and become the stages of those numbers.
constexpr uint32_t kSampleStage = 0;
constexpr uint32_t kMapStage = 1;

// Removes an entry: a 4-byte length, an 8-byte checksum, and the body, which is
// a letter and a message. Empty if it is damaged.
std::string_view TakeBody(std::string_view& entries) {
  struct [[gnu::packed]] {
    uint32_t size;
    uint64_t checksum;
  } header;
  if (entries.size() < sizeof header) return {};
  std::memcpy(&header, entries.data(), sizeof header);
  const std::string_view body = entries.substr(sizeof header, header.size);
  entries.remove_prefix(sizeof header + body.size());
  return Checksum(body) == header.checksum ? body : std::string_view();
}

bool Parse(std::string_view body, char kind,
           google::protobuf::MessageLite& message) {
  return body.starts_with(kind) &&
         message.ParseFromArray(body.data() + 1, body.size() - 1);
}

// For a StepRequest or a StepPlan.
template <typename Step>
bool ParseStep(std::string_view body, char kind, Step& step) {
  Version1Fields old;
  if (!Parse(body, kind, step) || !Parse(body, kind, old)) return false;
  step.DiscardUnknownFields();
  if (old.spec().has_commands()) {
    *step.mutable_spec()->mutable_program()->mutable_commands() =
        old.spec().commands();
  }
  return true;
}

Pass PassOf(const StepPlan& step, const Version1Plan& old) {
  Pass pass;
  pass.set_round(1);
  pass.set_first_stage(kMapStage);
  Stage maps;
  maps.mutable_splits()->set_with_own(true);
  if (!old.sampled_splits().empty()) {
    pass.set_first_stage(kSampleStage);
    Stage& samples = *pass.add_stages() = maps;
    *samples.mutable_splits()->mutable_sampled() = old.sampled_splits();
    samples.mutable_sink()->mutable_sample()->set_keys(old.sample_keys());
    maps.set_bounds_from(kSampleStage);
  }
  Stage* last = &(*pass.add_stages() = maps);
  if (step.reducers() > 0) {
    last->mutable_sink()->mutable_partitions()->set_count(step.reducers());
    last = pass.add_stages();
    last->set_partitions_of(kMapStage);
  }
  last->mutable_sink()->mutable_result();
  return pass;
}

}  // namespace

JobHistory ParseVersion1(std::string_view entries) {
  JobHistory history = {.is_old = true};
  JobRequest request;
  if (!ParseStep(TakeBody(entries), 'R', *request.add_steps())) return history;
  history.request = std::move(request);

  Plan plan;
  StepPlan& step = *plan.add_steps();
  Version1Plan old;
  std::string_view body = TakeBody(entries);
  if (!ParseStep(body, 'P', step) || !Parse(body, 'P', old) ||
      step.splits().empty() || step.reducers() > kMostReducers ||
      step.has_loop() || !step.reads().empty()) {
    return history;
  }
  step.set_number("1");
  plan.set_release(old.release());
  const Pass pass = PassOf(step, old);
  history.plan = std::make_shared<const Plan>(std::move(plan));
  history.entries.emplace_back(pass);

  for (;;) {
    body = TakeBody(entries);
    if (Bounds bounds; Parse(body, 'B', bounds)) {
      history.entries.emplace_back(std::move(bounds));
      continue;
    }
    TaskDone done;
    if (!Parse(body, 'D', done)) return history;
    const uint32_t stage = done.stage() - pass.first_stage();
    if (std::cmp_greater_equal(stage, pass.stages_size())) return history;
    *done.mutable_sink() = pass.stages(stage).sink();
    history.entries.emplace_back(std::move(done));
  }
}

}  // namespace millrace
