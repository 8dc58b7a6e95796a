// The real scheduler in a seeded world of crashes, pauses, lost files,
// restarts, and messages that are lost, repeated and reordered.
//
//   MILLRACE_SEEDS=100000  runs that many seeds
//   MILLRACE_SEED=42       replays one, and prints what happens

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <random>

#include "coordinator/schedule/plans.h"
#include "coordinator/schedule/scheduler.h"

namespace millrace {
namespace {

class Simulation {
 public:
  Simulation(uint64_t seed, bool trace) : random_(seed), trace_(trace) {
    const uint32_t maps = 1 + Below(7);
    const uint32_t reducers = Below(4);
    const uint32_t samples = reducers > 1 && OneIn(3) ? 1 + Below(maps) : 0;
    plan_ = std::make_shared<const Plan>(
        PlanOf(std::vector<uint64_t>(maps, 100), reducers, samples));
    deterministic_ = OneIn(2);
    if (OneIn(3)) bad_map_ = Below(maps);
    troubles_left_ = Below(30);
    workers_.resize(1 + Below(5));
    for (Worker& worker : workers_) {
      if (OneIn(2)) worker.server = fmt::format("host{}", Below(2));
    }
  }

  // The first rule that was broken, if any.
  std::string Run() {
    constexpr Seconds kEternity = std::chrono::hours(24);
    Restart();
    Every(3, [this] { Step(Tick()); });
    Every(2, [this] { MakeTrouble(); });
    while (!committed_ && broken_.empty()) {
      auto next = agenda_.extract(agenda_.begin());
      now_ = next.key();
      next.mapped()();
      Require(now_ < kEternity, "the job does not end");
    }
    return broken_;
  }

 private:
  using Key = std::pair<uint64_t, uint64_t>;  // Epoch and serial.
  using TaskKey = std::pair<Phase, uint32_t>;
  static Key KeyOf(const AttemptId& id) { return {id.epoch(), id.serial()}; }

  // A map's file holds a version of its output; a reduce's, those it read.
  using Contents = std::vector<uint64_t>;

  struct Worker {
    std::string server;
    CallId lease = 0;
    Seconds paused_until{};
  };

  // The world.

  uint64_t Below(uint64_t limit) { return random_() % limit; }
  bool OneIn(uint64_t odds) { return Below(odds) == 0; }
  // Trouble runs out, after which the job has no excuse not to end.
  bool Unlucky(uint64_t odds) {
    if (troubles_left_ == 0 || !OneIn(odds)) return false;
    --troubles_left_;
    return true;
  }
  void Within(double seconds, std::function<void()> act) {
    agenda_.emplace(now_ + Seconds(seconds * Below(1000) / 1000),
                    std::move(act));
  }
  void Every(double seconds, const std::function<void()>& act) {
    Within(2 * seconds, [=, this] {
      act();
      Every(seconds, act);
    });
  }
  void Require(bool rule, const char* otherwise) {
    if (!rule && broken_.empty()) broken_ = otherwise;
  }
  void Trace(const char* what, uint64_t a = 0, uint64_t b = 0) const {
    if (trace_) fmt::print("{:9.3f} {} {} {}\n", now_.count(), what, a, b);
  }

  void MakeTrouble() {
    if (!Unlucky(2)) return;
    Worker& worker = workers_[Below(workers_.size())];
    switch (Below(5)) {
      case 0:
        return Restart();
      case 1:
        return BreakLease(worker);
      case 2:
        worker.paused_until = now_ + Seconds(OneIn(8) ? 700 : Below(40));
        return Trace("pause lease", worker.lease);
      default:
        if (files_.empty()) return;
        const auto file = std::next(files_.begin(), Below(files_.size()));
        Trace("lose file", file->first.first, file->first.second);
        files_.erase(file);
    }
  }

  // Workers.

  void AskForTask(Worker& worker) {
    worker.lease = ++last_lease_;
    Step(WorkerWaiting{worker.lease, "host"});
  }

  // The attempt carries on regardless, as after a network partition.
  void BreakLease(Worker& worker) {
    if (worker.lease == 0) return;
    Trace("break lease", worker.lease);
    const CallId lease = std::exchange(worker.lease, 0);
    Within(OneIn(4) ? 15 : 0.1, [this, lease] { Step(LeaseBroken{lease}); });
    Rejoin(worker);
  }

  void Rejoin(Worker& worker) {
    worker.lease = 0;
    Within(0.2, [this, &worker] {
      if (worker.lease == 0) AskForTask(worker);
    });
  }

  void Work(Worker& worker, const Assign& assign) {
    if (now_ < worker.paused_until) {
      agenda_.emplace(worker.paused_until,
                      [=, this, &worker] { Work(worker, assign); });
    } else if (OneIn(3)) {
      Step(AttemptProgressed{assign.task.attempt()});
      Within(2, [=, this, &worker] { Work(worker, assign); });
    } else if (Unlucky(20)) {  // The report is lost, so its lease fails too.
      Perform(worker, assign);
      if (worker.lease == assign.lease) BreakLease(worker);
    } else {
      const AttemptEnded report = Perform(worker, assign);
      Within(Unlucky(15) ? 30 : 0.3, [=, this] { Step(report); });
      if (OneIn(5)) Within(20, [=, this] { Step(report); });
    }
  }

  AttemptEnded Perform(const Worker& worker, const Assign& assign) {
    const Task& task = assign.task;
    AttemptEnded report = {task.attempt()};
    if (Unlucky(20)) {
      report.outcome.mutable_failure()->set_kind(OneIn(2) ? Failure::FAULT
                                                          : Failure::IO_ERROR);
    } else if (task.phase() == PHASE_SAMPLE) {
      report.outcome.mutable_success()->add_sample()->set_key(
          std::to_string(Below(100)));
    } else if (task.phase() == PHASE_MAP) {
      Map(task, report);
      if (task.partitions() > 0) report.server = worker.server;
    } else {
      Reduce(assign, report);
    }
    return report;
  }

  void Map(const Task& task, AttemptEnded& report) {
    if (task.index() == bad_map_ && task.skip().empty()) {
      Failure& failure = *report.outcome.mutable_failure();
      if (task.narrow()) failure.mutable_record()->set_ordinal(3);
      return;
    }
    uint64_t bounds = 0;
    for (const std::string& key : task.bounds())
      bounds = bounds * 101 + std::stoi(key);
    const uint64_t version =
        bounds * kVersions + (deterministic_ ? 0 : Below(kVersions));
    files_[KeyOf(task.attempt())] = {version};
    Success& success = *report.outcome.mutable_success();
    success.set_digest(version);
    CounterValue& counter = *success.add_counters();
    counter.set_name("versions");
    counter.set_value(version + 1);
  }

  void Reduce(const Assign& assign, AttemptEnded& report) {
    Contents read;
    for (const MapLocation& map : *assign.map_outputs) {
      const auto file = files_.find({map.epoch, map.serial});
      report.server_unreachable = !map.server.empty() && Unlucky(30);
      if (file == files_.end() || report.server_unreachable) {
        report.outcome.mutable_failure()->set_kind(Failure::LOST_MAP_OUTPUT);
        report.outcome.mutable_failure()->set_lost_map(read.size());
        if (report.server_unreachable) doubted_servers_.insert(map.server);
        return;
      }
      read.push_back(file->second.front());
    }
    files_[KeyOf(assign.task.attempt())] = read;
    report.outcome.mutable_success();
  }

  // The coordinator around the scheduler.

  void Restart() {
    journal_.resize(journal_.size() -
                    Below(std::min<size_t>(journal_.size(), 3) + 1));
    Trace("restart, with epoch and entries", ++epoch_, journal_.size());
    scheduler_.emplace(
        plan_, SchedulerOptions{.epoch = epoch_, .skip_bad_records = 1});
    chores_.clear();
    running_.clear();
    winners_.clear();
    // A pause is a trouble of every run that it lasts into.
    troubles_at_start_ =
        troubles_left_ +
        std::ranges::count_if(workers_, [&](const Worker& worker) {
          return worker.paused_until > now_;
        });
    for (const auto& entry : journal_) {
      std::visit([this](const auto& it) { scheduler_->Restore(it); }, entry);
      if (const auto* done = std::get_if<TaskDone>(&entry)) {
        winners_[{done->phase(), done->index()}] = *done;
      }
    }
    Step(Tick());
    Audit();
    for (Worker& worker : workers_) Rejoin(worker);
  }

  void Step(Event event) {
    Actions actions = scheduler_->Step(std::move(event), now_);
    for (Chore& chore : actions.chores) {
      if (const auto* done = std::get_if<TaskDone>(&chore)) CheckWinner(*done);
      if (const auto* discard = std::get_if<Discard>(&chore))
        CheckDiscard(*discard);
      chores_.push_back(std::move(chore));
      Within(0.5, [this] { DoChore(); });
    }
    for (const Reply& reply : actions.replies) {
      if (const auto* assign = std::get_if<Assign>(&reply)) Deliver(*assign);
      if (const auto* end = std::get_if<EndLease>(&reply)) Deliver(*end);
    }
  }

  void Deliver(const Assign& assign) {
    CheckAssignment(assign);
    for (Worker& worker : workers_) {
      if (worker.lease != assign.lease) continue;
      Within(Unlucky(20) ? 40 : 2,
             [=, this, &worker] { Work(worker, assign); });
    }
  }

  void Deliver(const EndLease& end) {
    Require(running_.erase(end.lease) == 1, "a lease ends that has no attempt");
    for (Worker& worker : workers_) {
      if (worker.lease == end.lease) Rejoin(worker);
    }
  }

  void DoChore() {
    if (chores_.empty()) return;
    const Chore chore = std::move(chores_.front());
    chores_.pop_front();
    if (const auto* done = std::get_if<TaskDone>(&chore)) {
      journal_.emplace_back(*done);
    } else if (const auto* bounds = std::get_if<Bounds>(&chore)) {
      journal_.emplace_back(*bounds);
    } else if (const auto* discard = std::get_if<Discard>(&chore)) {
      files_.erase(KeyOf(discard->attempt));
    } else if (const auto* commit = std::get_if<Commit>(&chore)) {
      const auto exists = [&](auto& id) { return files_.contains(KeyOf(id)); };
      std::ranges::all_of(commit->outputs, exists) ? CheckResult(*commit)
                                                   : Audit();
    } else if (std::holds_alternative<Fail>(chore)) {
      Require(troubles_left_ < troubles_at_start_,
              "the job fails for no reason");
      Restart();
    }
  }

  void Audit() {
    for (const auto& [task, done] : std::map(winners_)) {
      if (task.first != PHASE_SAMPLE && done.server().empty() &&
          !files_.contains(KeyOf(done.attempt()))) {
        Step(OutputLost{TaskOf(done), done.attempt()});
      }
    }
  }

  // The rules.

  void CheckAssignment(const Assign& assign) {
    const TaskKey task = {assign.task.phase(), assign.task.index()};
    Trace(Phase_Name(task.first).c_str(), task.second,
          assign.task.attempt().serial());
    Require(!winners_.contains(task), "a task that is done runs again");
    Require(running_.emplace(assign.lease, task).second,
            "a lease gets two tasks");
    Require(std::ranges::count(running_, task,
                               [](auto& it) { return it.second; }) <= 2,
            "a task has three live attempts");
    if (task.first != PHASE_REDUCE) return;
    for (uint32_t i = 0; i < assign.map_outputs->size(); ++i) {
      const MapLocation& map = (*assign.map_outputs)[i];
      const auto winner = winners_.find({PHASE_MAP, i});
      Require(winner != winners_.end() &&
                  KeyOf(winner->second.attempt()) == Key(map.epoch, map.serial),
              "a reduce reads an attempt that did not win");
    }
  }

  void CheckWinner(const TaskDone& done) {
    Trace("accept", done.attempt().epoch(), done.attempt().serial());
    Require(winners_.emplace(TaskKey(done.phase(), done.index()), done).second,
            "a task commits twice");
  }

  void CheckDiscard(const Discard& discard) {
    Trace("discard", discard.attempt.epoch(), discard.attempt.serial());
    std::erase_if(winners_, [&](const auto& winner) {
      const auto& [task, done] = winner;
      if (KeyOf(done.attempt()) != KeyOf(discard.attempt)) return false;
      Require(!files_.contains(KeyOf(done.attempt())) ||
                  doubted_servers_.contains(done.server()) ||
                  (task.first == PHASE_REDUCE && !deterministic_),
              "good work is thrown away");
      return true;
    });
  }

  void CheckResult(const Commit& commit) {
    committed_ = true;
    Contents versions;
    for (const AttemptId& output : commit.outputs) {
      const Contents& contents = files_.at(KeyOf(output));
      if (plan_->reducers() == 0) versions.push_back(contents.front());
      if (versions.empty()) versions = contents;
      Require(plan_->reducers() == 0 || versions == contents,
              "reduces read different versions of a map");
    }
    Require(std::ssize(versions) == plan_->splits_size(), "a map is left out");
    int64_t counted = 0;
    for (const uint64_t version : versions) {
      counted += version + 1;
      Require(version / kVersions == versions.front() / kVersions,
              "maps use different bounds");
    }
    Require(scheduler_->Snapshot(false).counters["versions"] == counted,
            "a counter is not that of the output");
    Require(commit.skipped.size() == (bad_map_ ? 1 : 0),
            "the list of skipped records is wrong");
  }

  static constexpr uint64_t kVersions = 3;

  std::mt19937_64 random_;
  const bool trace_;
  Seconds now_{};
  std::multimap<Seconds, std::function<void()>> agenda_;
  int troubles_left_ = 0;
  int troubles_at_start_ = 0;

  std::shared_ptr<const Plan> plan_;
  bool deterministic_ = true;
  std::optional<uint32_t> bad_map_;  // It crashes at one of its records.
  std::vector<Worker> workers_;
  CallId last_lease_ = 0;
  std::map<Key, Contents> files_;

  uint64_t epoch_ = 0;
  std::optional<Scheduler> scheduler_;
  std::deque<Chore> chores_;
  std::vector<std::variant<TaskDone, Bounds>> journal_;

  std::map<CallId, TaskKey> running_;
  std::map<TaskKey, TaskDone> winners_;
  std::set<std::string> doubted_servers_;
  bool committed_ = false;
  std::string broken_;
};

TEST(SimulationTest, EveryJobEndsWithEachTaskCountedOnce) {
  if (const char* seed = std::getenv("MILLRACE_SEED")) {
    EXPECT_EQ(Simulation(std::stoull(seed), /*trace=*/true).Run(), "");
    return;
  }
  const char* wanted = std::getenv("MILLRACE_SEEDS");
  const uint64_t seeds = wanted == nullptr ? 2000 : std::stoull(wanted);
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    ASSERT_EQ(Simulation(seed, /*trace=*/false).Run(), "")
        << "replay with MILLRACE_SEED=" << seed;
  }
}

}  // namespace
}  // namespace millrace
