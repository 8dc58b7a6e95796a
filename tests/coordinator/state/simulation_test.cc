// The real scheduler, state writer, journal and commit in a seeded world of
// crashes, pauses, lost files, restarts, and messages that are lost, repeated
// and reordered.
//
//   MILLRACE_SEEDS=100000  runs that many seeds
//   MILLRACE_SEED=42       replays one, and prints what happens
//   both                   runs so many, from that one

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <random>
#include <set>

#include "base/status.h"
#include "coordinator/schedule/scheduler.h"
#include "coordinator/state/simulated_job.h"
#include "coordinator/state/state_writer.h"
#include "store/folders.h"
#include "support/files.h"

namespace millrace {
namespace {

class Simulation {
 public:
  Simulation(uint64_t seed, bool trace) : random_(seed), trace_(trace) {
    request_.add_steps();
    EXPECT_OK(MakeFolder(places_.attempts()));
    troubles_left_ = Below(30);
    calm_ = 1 + Below(8);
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
    Every(2 * calm_, [this] { MakeTrouble(); });
    while (!committed_ && broken_.empty()) {
      auto next = agenda_.extract(agenda_.begin());
      now_ = next.key();
      next.mapped()();
      Require(now_ < kEternity, "the job does not end");
    }
    return broken_;
  }

 private:
  struct Worker {
    std::string server;
    CallId lease = 0;
    Seconds paused_until{};
  };

  struct Running {
    std::string task;
    Seconds started;
  };

  // The world.

  uint64_t Below(uint64_t limit) { return random_() % limit; }
  bool OneIn(uint64_t odds) { return Below(odds) == 0; }
  // Trouble runs out, after which the job has no excuse not to end.
  bool Unlucky(uint64_t odds) {
    if (troubles_left_ == 0 || !OneIn(odds > 2 ? odds * calm_ : odds))
      return false;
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
  void Require(bool rule, const std::string& otherwise) {
    if (!rule && broken_.empty()) broken_ = otherwise;
  }
  template <typename... Values>
  void Trace(fmt::format_string<Values...> what, Values&&... values) const {
    if (!trace_) return;
    fmt::print("{:9.3f} {}\n", now_.count(),
               fmt::format(what, std::forward<Values>(values)...));
  }

  void MakeTrouble() {
    if (!Unlucky(2)) return;
    Worker& worker = workers_[Below(workers_.size())];
    switch (Below(6)) {
      case 0:
        return Restart();
      case 1:
        return BreakLease(worker);
      case 2:
        worker.paused_until = now_ + Seconds(OneIn(8) ? 700 : Below(40));
        return Trace("pause lease {}", worker.lease);
      case 3:
        if (OneIn(2)) return LosePower();
        [[fallthrough]];
      default:
        return LoseFile();
    }
  }

  void LoseFile() {
    const std::vector<std::string> names = *ListNames(places_.attempts());
    if (names.empty()) return;
    const std::string& name = names[Below(names.size())];
    Trace("lose {}", name);
    RemoveFile(places_.attempts() + "/" + name);
    ++faults_[task_of_file_[name.substr(0, name.find('@'))]];
    ++losses_;
  }

  // The journal's end goes, though files that it let go may be gone too.
  void LosePower() {
    const uint64_t size = std::filesystem::file_size(places_.journal());
    std::filesystem::resize_file(places_.journal(),
                                 size - Below(std::min<uint64_t>(size, 600)));
    Trace("lose power");
    ++power_losses_;
    ++losses_;
    Restart();
  }

  // Workers.

  void AskForTask(Worker& worker) {
    worker.lease = ++last_lease_;
    Step(WorkerWaiting{worker.lease, "host"});
  }

  // The attempt carries on regardless, as after a network partition.
  void BreakLease(Worker& worker) {
    if (worker.lease == 0) return;
    Trace("break lease {}", worker.lease);
    ++vanishings_;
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

  std::optional<uint64_t> ReadVersion(const std::string& file,
                                      const std::string& server) const {
    const std::string path =
        server.empty() ? places_.attempts() + "/" + file : served_.Path(file);
    uint64_t version = 0;
    return std::ifstream(path) >> version ? std::optional(version)
                                          : std::nullopt;
  }

  AttemptEnded Perform(const Worker& worker, const Assign& assign) {
    const Task& task = assign.task;
    AttemptEnded report = {task.attempt()};
    Failure& failure = *report.outcome.mutable_failure();
    if (Unlucky(20)) {
      failure.set_kind(OneIn(2) ? Failure::FAULT : Failure::IO_ERROR);
      ++faults_[job_.NameOf(task)];
      return report;
    }
    if (job_.ReadsBadRecord(task) && task.records().skip().empty()) {
      if (task.records().narrow()) {
        failure.add_records()->mutable_record()->set_ordinal(3);
      } else {
        ++faults_[job_.NameOf(task)];
      }
      return report;
    }

    std::vector<SimulatedJob::Reading> inputs;
    if (!ReadInputs(assign, inputs, report)) {
      failure.set_kind(Failure::LOST_INPUT);
      failure.set_lost_input(inputs.size());
      return report;
    }
    Success& success = *report.outcome.mutable_success();
    if (task.sink().sample().of_columns()) {
      success.add_columns()->add_names(fmt::format("column {}", task.index()));
    } else if (task.has_step() && !IsSetUp(task)) {
      // No task may run before the columns are known, or after they are
      // forgotten.
      EXPECT_EQ(task.columns_size(),
                job_.plan->steps(task.step()).program().traits().takes_rows()
                    ? 1
                    : 0);
    }
    if (task.sink().has_sample())
      success.add_sample()->set_key(std::to_string(Below(100)));
    if (task.sink().has_sample() || IsSetUp(task)) return report;

    success = job_.Compute(task, inputs);
    if (task.sink().has_partitions()) report.server = worker.server;
    const std::string file = AttemptFileName(task.attempt());
    task_of_file_[file] = job_.NameOf(task);
    std::ofstream(report.server.empty() ? places_.attempts() + "/" + file
                                        : served_.Path(file))
        << success.digest() << '\n';
    return report;
  }

  bool ReadInputs(const Assign& assign,
                  std::vector<SimulatedJob::Reading>& inputs,
                  AttemptEnded& report) {
    const auto read = [&](const std::string& file, const std::string& server,
                          uint64_t bytes) {
      const std::optional<uint64_t> version = ReadVersion(file, server);
      if (version) inputs.push_back({*version, bytes});
      return version.has_value();
    };
    for (const Piece& piece : assign.task.records().split().pieces()) {
      if (piece.has_handed() && !read(piece.path(), "", piece.length()))
        return false;
    }
    if (assign.map_outputs == nullptr) return true;
    for (const MapLocation& map : *assign.map_outputs) {
      if (!map.server.empty() && Unlucky(30)) {
        report.server_unreachable = true;
        ++vanishings_;
        ++losses_;
        return false;
      }
      if (!read(AttemptFileName(AttemptOf(map.epoch, map.serial)), map.server,
                0))
        return false;
    }
    return true;
  }

  // The coordinator around the scheduler and the state writer.

  void Restart() {
    Trace("restart as epoch {}", ++epoch_);
    chores_.clear();
    running_.clear();
    winners_.clear();
    JobHistory history = *ReadJournal(places_.journal());
    JournalWriter journal = *JournalWriter::Open(places_.journal(), history);
    if (!history.request) journal.Add(request_);
    if (history.plan == nullptr) journal.Add(*(history.plan = job_.plan));
    EXPECT_OK(journal.Flush());
    const auto report_loss = [this, epoch = epoch_](const OutputLost& lost) {
      Within(0.1, [=, this] {
        if (epoch == epoch_) Step(lost);
      });
    };
    writer_.emplace(
        StateWriter::Options{.lock = lock_, .report_loss = report_loss},
        request_, history, std::move(journal));
    scheduler_.emplace(
        job_.plan, SchedulerOptions{.epoch = epoch_, .skip_bad_records = 1});
    for (const JournalEntry& entry : history.entries) {
      scheduler_->Restore(entry);
      if (const auto* done = std::get_if<TaskDone>(&entry)) {
        winners_[AttemptFileName(done->attempt())] = *done;
      }
    }
    Step(Tick());
    for (Worker& worker : workers_) Rejoin(worker);
  }

  void Step(Event event) {
    Actions actions = scheduler_->Step(std::move(event), now_);
    for (Chore& chore : actions.chores) {
      if (const auto* done = std::get_if<TaskDone>(&chore)) {
        Trace("accept {}", AttemptFileName(done->attempt()));
        winners_[AttemptFileName(done->attempt())] = *done;
      } else if (const auto* discard = std::get_if<Discard>(&chore)) {
        Trace("discard {}", AttemptFileName(discard->attempt));
        winners_.erase(AttemptFileName(discard->attempt));
      } else if (const auto* commit = std::get_if<Commit>(&chore)) {
        counted_ = scheduler_->Snapshot(true).counters["sum"];
        Require(commit->skipped.size() == (job_.has_bad_record ? 1 : 0),
                "the list of skipped records is wrong");
      }
      if (const auto* warn = std::get_if<Warn>(&chore)) {
        // One loss can be made good, unless it is of what a join reads later.
        Require(warn->message.find("starts again") == std::string::npos ||
                    losses_ > 1 || power_losses_ > 0 || job_.has_join,
                "the job starts again for one lost file");
        continue;
      }
      chores_.push_back(std::move(chore));
      Within(0.5, [this] { DoChores(); });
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
    const auto attempt = running_.extract(end.lease);
    Require(!attempt.empty(), "a lease ends that has no attempt");
    if (attempt &&
        now_ - attempt.mapped().started >= std::chrono::minutes(10)) {
      ++faults_[attempt.mapped().task];
    }
    for (Worker& worker : workers_) {
      if (worker.lease == end.lease) Rejoin(worker);
    }
  }

  // Any number of them at a time, as they come from the channel.
  void DoChores() {
    if (chores_.empty()) return;
    const auto end = chores_.begin() + 1 + Below(chores_.size());
    std::vector<Chore> batch(chores_.begin(), end);
    chores_.erase(chores_.begin(), end);
    for (const Chore& chore : batch) {
      const auto* done = std::get_if<TaskDone>(&chore);
      Require(done == nullptr || losses_ > 0 ||
                  recorded_.emplace(done->stage(), done->index()).second,
              "work is done again, though nothing was lost");
    }
    const std::optional<absl::Status> result = writer_->Do(std::move(batch));
    if (!result) return;
    if (result->ok()) return CheckResult();
    CheckFailure(MessageOf(*result));
    Restart();
  }

  // The rules.

  void CheckAssignment(const Assign& assign) {
    const Task& task = assign.task;
    const std::string name = job_.NameOf(task);
    Trace("run {} as {}", name, AttemptFileName(task.attempt()));
    Require(running_.emplace(assign.lease, Running{name, now_}).second,
            "a lease gets two tasks");
    Require(std::ranges::count(running_, name,
                               [](auto& it) { return it.second.task; }) <= 2,
            "a task has three live attempts");
    std::set<uint32_t> stages_kept;
    for (const auto& [file, done] : winners_) {
      Require(done.stage() != task.stage() || done.index() != task.index(),
              "a task that is done runs again");
      if (!done.sink().has_partitions()) continue;
      stages_kept.insert(done.stage());
      Require(task.oldest_needed_serial() == 0 ||
                  (done.attempt().epoch() == epoch_ &&
                   done.attempt().serial() >= task.oldest_needed_serial()),
              "workers are told to remove map output that is needed");
    }
    Require(stages_kept.size() <= 2, "map output piles up");
    if (assign.map_outputs == nullptr) return;
    for (const MapLocation& map : *assign.map_outputs) {
      Require(
          winners_.contains(AttemptFileName(AttemptOf(map.epoch, map.serial))),
          "a reduce reads an attempt that did not win");
    }
  }

  // Each limit of the manual must have been reached, by what the world did.
  void CheckFailure(const std::string& message) {
    Trace("fail: {}", message);
    const size_t task_failed = message.find(" failed 4 times");
    const bool has_cause =
        task_failed != std::string::npos
            ? faults_[message.substr(0, task_failed)] + power_losses_ >= 4
        : message.ends_with("the data of the steps before was lost 4 times")
            ? losses_ >= 4
            : message.find(" was lost 25 times") != std::string::npos &&
                  vanishings_ >= 25;
    Require(has_cause, "the job fails without cause: " + message);
  }

  void CheckResult() {
    committed_ = true;
    std::vector<uint64_t> versions;
    for (const std::string& line : SortedLines(ReadOutput(dir_.path()))) {
      versions.push_back(std::stoull(line));
    }
    Require(!versions.empty(), "there is no result");
    const std::string problem = job_.Check(versions, counted_);
    Require(problem.empty(), problem);
  }

  std::mt19937_64 random_;
  const bool trace_;
  Seconds now_{};
  std::multimap<Seconds, std::function<void()>> agenda_;
  int troubles_left_ = 0;
  uint64_t calm_ = 1;  // Spreads the trouble over the rounds of a long job.

  SimulatedJob job_{random_};
  std::vector<Worker> workers_;
  CallId last_lease_ = 0;
  // In memory, since a commit waits for the disk.
  const TempDir dir_{"/dev/shm"};
  const TempDir served_{"/dev/shm"};

  const Places places_{dir_.path()};
  const JobLock lock_ = *JobLock::Acquire(places_);
  JobRequest request_;
  uint64_t epoch_ = 0;
  std::optional<Scheduler> scheduler_;
  std::optional<StateWriter> writer_;
  std::deque<Chore> chores_;

  // What the world has done.
  std::map<std::string, int> faults_;  // By task.
  int vanishings_ = 0;
  int losses_ = 0;
  int power_losses_ = 0;

  std::map<std::string, std::string> task_of_file_;
  std::map<CallId, Running> running_;
  std::map<std::string, TaskDone>
      winners_;  // By file, until they are discarded.
  std::set<std::pair<uint32_t, uint32_t>> recorded_;
  int64_t counted_ = 0;
  bool committed_ = false;
  std::string broken_;
};

TEST(SimulationTest, EveryJobEndsWithEachTaskCountedOnce) {
  const char* first_seed = std::getenv("MILLRACE_SEED");
  const char* wanted = std::getenv("MILLRACE_SEEDS");
  const bool replays = first_seed != nullptr && wanted == nullptr;
  const uint64_t first = first_seed != nullptr ? std::stoull(first_seed) : 0;
  const uint64_t seeds = wanted != nullptr ? std::stoull(wanted)
                         : replays         ? 1
                                           : 500;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    ASSERT_EQ(Simulation(seed, /*trace=*/replays).Run(), "")
        << "replay with MILLRACE_SEED=" << seed;
  }
}

}  // namespace
}  // namespace millrace
