// The scheduler's rules, as scripts of events with the actions they must bring.
// In these, "#3" is the attempt with serial 3.

#include "coordinator/schedule/scheduler.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <limits>

#include "coordinator/schedule/plans.h"

namespace millrace {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class SchedulerTest : public testing::Test {
 protected:
  static constexpr uint64_t kEpoch = 7;

  void Start(Plan plan, uint64_t skip_bad_records = 0) {
    scheduler_.emplace(std::make_shared<const Plan>(std::move(plan)),
                       SchedulerOptions{.epoch = kEpoch,
                                        .skip_bad_records = skip_bad_records});
  }

  std::string Request() { return Step(WorkerWaiting{++last_lease_, "host"}); }
  std::string Break(uint64_t serial) {
    return Step(LeaseBroken{leases_.at(serial)});
  }
  std::string Progress(uint64_t serial, uint64_t bytes = 0) {
    return Step(AttemptProgressed{AttemptOf(kEpoch, serial), bytes});
  }
  std::string Wait(double seconds) {
    now_ += Seconds(seconds);
    return Step(Tick());
  }
  std::string Done(uint64_t serial, const std::string& success = "",
                   const std::string& server = "") {
    return Step(AttemptEnded{AttemptOf(kEpoch, serial),
                             Outcome("success {" + success + "}"), server});
  }
  std::string Failed(uint64_t serial, const std::string& failure = "",
                     bool unreachable = false) {
    return Step(AttemptEnded{
        AttemptOf(kEpoch, serial),
        Outcome("failure { message: 'why' " + failure + "}"), "", unreachable});
  }
  // A whole attempt at the next task.
  std::string Finish(const std::string& success = "",
                     const std::string& server = "") {
    Request();
    return Done(task_.attempt().serial(), success, server);
  }
  std::string Fault(const std::string& failure = "") {
    Request();
    return Failed(task_.attempt().serial(), failure);
  }

  std::string Step(Event event) {
    const Actions actions = scheduler_->Step(std::move(event), now_);
    said_.clear();
    for (const Chore& chore : actions.chores) {
      std::visit([this](const auto& it) { Say(it); }, chore);
    }
    for (const Reply& reply : actions.replies) {
      std::visit([this](const auto& it) { Say(it); }, reply);
    }
    return fmt::format("{}", fmt::join(said_, "; "));
  }

  static TaskOutcome Outcome(const std::string& text) {
    TaskOutcome outcome;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &outcome));
    return outcome;
  }

  std::optional<Scheduler> scheduler_;
  Task task_;  // The last one that was handed out.
  std::vector<TaskDone> journal_;

 private:
  static std::string Name(Phase phase, uint32_t index) {
    return fmt::format("{} {}", std::array{"sample", "map", "reduce"}[phase],
                       index);
  }
  void Say(const Assign& assign) {
    task_ = assign.task;
    leases_[task_.attempt().serial()] = assign.lease;
    said_.push_back(fmt::format("run {} as #{}",
                                Name(task_.phase(), task_.index()),
                                task_.attempt().serial()));
    if (assign.map_outputs == nullptr) return;
    said_.back() += " on";
    for (const MapLocation& map : *assign.map_outputs) {
      said_.back() += fmt::format(" {}#{}", map.server, map.serial);
    }
  }
  void Say(const EndLease& end) {
    for (const auto& [serial, lease] : leases_) {
      if (lease == end.lease) said_.push_back(fmt::format("end #{}", serial));
    }
  }
  void Say(const TaskDone& done) {
    journal_.push_back(done);
    said_.push_back("accept " + Name(done.phase(), done.index()));
  }
  void Say(const Commit& commit) {
    said_.emplace_back("commit");
    for (const AttemptId& output : commit.outputs) {
      said_.back() += fmt::format(" #{}", output.serial());
    }
    for (const std::string& skip : commit.skipped) said_.back() += " -" + skip;
  }
  void Say(const Discard& discard) {
    said_.push_back(fmt::format("discard #{}", discard.attempt.serial()));
  }
  void Say(const Bounds& bounds) {
    said_.push_back(fmt::format("bounds {}", fmt::join(bounds.keys(), " ")));
  }
  void Say(const Warn& warn) { said_.push_back("warn " + warn.message); }
  void Say(const Fail& fail) {
    said_.push_back("fail: " + MessageOf(fail.error));
  }
  void Say(const auto& /*other*/) { said_.emplace_back("unexpected"); }

  Seconds now_{};
  CallId last_lease_ = 0;
  std::map<uint64_t, CallId> leases_;
  std::vector<std::string> said_;
};

TEST_F(SchedulerTest, ReducesWaitForAllMapsAndThenTheJobCommits) {
  Start(PlanOf({10, 20}, 2));
  EXPECT_EQ(Request(), "run map 1 as #0");  // The largest first.
  EXPECT_EQ(Request(), "run map 0 as #1");
  EXPECT_EQ(Request(), "");
  EXPECT_EQ(Done(0), "accept map 1; end #0");
  EXPECT_EQ(Done(1), "accept map 0; end #1; run reduce 0 as #2 on #1 #0");
  EXPECT_EQ(Request(), "run reduce 1 as #3 on #1 #0");
  EXPECT_EQ(Done(3), "accept reduce 1; end #3");
  EXPECT_EQ(Done(2), "accept reduce 0; commit #2 #3; end #2");
  EXPECT_EQ(Request(), "");
  EXPECT_EQ(Wait(1000), "");
}

TEST_F(SchedulerTest, MapOnlyOutputIsInInputOrder) {
  Start(PlanOf({10, 20}, 0));
  Finish();
  EXPECT_EQ(Finish(), "accept map 0; commit #1 #0; end #1");
}

TEST_F(SchedulerTest, BoundsComeFromAllSamplesBeforeAnyMap) {
  Start(PlanOf({1, 1, 1}, 2, 3));
  Finish("sample {key: 'a'} sample {key: 'b'} counters {name: 'n' value: 1}");
  EXPECT_EQ(Fault(), "accept sample 1; end #1");  // A map will report it.
  EXPECT_EQ(Finish("sample {key: 'c'} sample {key: 'd'}"),
            "accept sample 2; bounds c; end #2");
  EXPECT_EQ(Request(), "run map 0 as #3");
  EXPECT_THAT(task_.bounds(), testing::ElementsAre("c"));
  EXPECT_TRUE(scheduler_->Snapshot(false).counters.empty());
}

TEST_F(SchedulerTest, ABrokenLeaseRequeuesItsTaskAtOnceAndFirst) {
  Start(PlanOf({1, 1}, 1));
  Request();
  EXPECT_EQ(Break(0), "discard #0; end #0");
  EXPECT_EQ(Request(), "run map 0 as #1");
  EXPECT_EQ(Done(0), "discard #0");
}

TEST_F(SchedulerTest, AWorkerThatLeftWhileWaitingGetsNothing) {
  Start(PlanOf({1}, 1));
  Request();
  Request();
  EXPECT_EQ(Step(LeaseBroken{2}), "");
  EXPECT_EQ(Done(0), "accept map 0; end #0");
}

TEST_F(SchedulerTest, SilenceBringsASecondAttemptAndTheFirstSuccessWins) {
  Start(PlanOf({1}, 1));
  for (int i = 0; i < 3; ++i) Request();
  EXPECT_EQ(Wait(9), "");
  Progress(0);
  EXPECT_EQ(Wait(9), "");
  EXPECT_EQ(Wait(1), "run map 0 as #1");
  EXPECT_EQ(Wait(60), "");  // Never a third.
  EXPECT_EQ(
      Done(0),
      "discard #1; accept map 0; end #0; end #1; run reduce 0 as #2 on #0");
  EXPECT_EQ(Done(1), "discard #1");
  EXPECT_EQ(Done(0), "");
}

TEST_F(SchedulerTest, WaitingTasksGoBeforeDuplicates) {
  Start(PlanOf({1, 1}, 1));
  Request();
  Wait(11);
  EXPECT_EQ(Request(), "run map 1 as #1");
}

TEST_F(SchedulerTest, AStragglerIsBackedUpAtThreeTimesTheMedianForItsSize) {
  Start(PlanOf({200, 100, 100, 100, 1}, 1));
  for (int i = 0; i < 6; ++i) Request();
  Wait(1);
  Done(1);
  Done(2);
  Request();
  EXPECT_EQ(Wait(1.5), "");
  Done(3);
  EXPECT_EQ(Wait(0.25), "");
  EXPECT_EQ(Wait(0.25), "run map 4 as #5");  // Never scaled down.
  EXPECT_EQ(Wait(2.75), "");
  EXPECT_EQ(Wait(0.25), "run map 0 as #6");
  EXPECT_TRUE(scheduler_->Snapshot(true).attempts[6].backup);
}

TEST_F(SchedulerTest, NoBackupWithinASecond) {
  Start(PlanOf({1, 1, 1, 1}, 1));
  for (int i = 0; i < 5; ++i) Request();
  for (int i = 0; i < 3; ++i) Done(i);
  EXPECT_EQ(Wait(0.75), "");
  EXPECT_EQ(Wait(0.25), "run map 3 as #4");
}

TEST_F(SchedulerTest, NoBackupUntilThreeHaveFinished) {
  Start(PlanOf({1, 1, 1}, 1));
  for (int i = 0; i < 4; ++i) Request();
  Done(0);
  Done(1);
  EXPECT_EQ(Wait(9), "");
}

TEST_F(SchedulerTest, ATaskGetsFourFaultsAndThenNothingMoreHappens) {
  Start(PlanOf({1}, 1));
  for (int i = 0; i < 3; ++i) EXPECT_THAT(Fault(), Not(HasSubstr("fail")));
  EXPECT_EQ(Fault("stderr_tail: 'trace'"),
            "discard #3; fail: map task 0 failed 4 times. The end of its "
            "stderr:\ntrace\nwhy; end #3");
  EXPECT_EQ(Request(), "");
}

TEST_F(SchedulerTest, ATaskGets25VanishingsAndHandingBackIsFree) {
  Start(PlanOf({1}, 1));
  for (int i = 0; i < 24; ++i) {
    Request();
    EXPECT_THAT(Break(i), Not(HasSubstr("fail")));
  }
  EXPECT_THAT(Fault("kind: CANCELLED"), Not(HasSubstr("fail")));
  Request();
  EXPECT_THAT(Break(25),
              HasSubstr("fail: map task 0 (in-0) was lost 25 times"));
}

TEST_F(SchedulerTest, TenSilentMinutesAreAFault) {
  Start(PlanOf({1}, 1));
  Request();
  EXPECT_EQ(Wait(599), "");
  EXPECT_EQ(Wait(1), "discard #0; end #0");
  std::string said;
  for (int i = 0; i < 3; ++i) {
    Request();
    said = Wait(600);
  }
  EXPECT_THAT(said, HasSubstr("4 times: map task 0 (in-0) made no progress"));
}

TEST_F(SchedulerTest, BadInputIsFinalAtOnce) {
  Start(PlanOf({1}, 1));
  EXPECT_EQ(Fault("kind: BAD_INPUT"), "discard #0; fail: why; end #0");
}

TEST_F(SchedulerTest, AFaultIsNarrowedAndIsFinalWhenItRepeatsAtARecord) {
  Start(PlanOf({1}, 1));
  Fault();
  EXPECT_FALSE(task_.narrow());
  Fault("record {ordinal: 5}");
  EXPECT_TRUE(task_.narrow());
  EXPECT_EQ(task_.skip_allowance(), 0);
  EXPECT_THAT(Fault("record {ordinal: 5}"),
              HasSubstr("fail: map task 0 failed twice at the same record"));
}

TEST_F(SchedulerTest, AFullDiskDoesNotNarrow) {
  Start(PlanOf({1}, 1));
  Fault("kind: IO_ERROR");
  Request();
  EXPECT_FALSE(task_.narrow());
}

TEST_F(SchedulerTest, KeysAreNeverSkipped) {
  Start(PlanOf({1}, 1), /*skip_bad_records=*/9);
  Finish();
  Fault("key: 'a'");
  EXPECT_THAT(Fault("key: 'b'"), Not(HasSubstr("fail")));
  EXPECT_THAT(Fault("key: 'a'"), HasSubstr("failed twice at the same key"));
}

TEST_F(SchedulerTest, SkippingForgivesFaultsUpToTheJobsLimit) {
  Start(PlanOf({1, 1}, 0), /*skip_bad_records=*/4);
  Fault();
  for (const char* record : {"record {ordinal: 8}", "record {ordinal: 9}"}) {
    Fault(record);
    EXPECT_THAT(Fault(record), Not(HasSubstr("fail")));
  }
  Finish("skipped {record {ordinal: 2} message: 'thrown'}");
  EXPECT_EQ(task_.skip_size(), 2);
  EXPECT_EQ(task_.skip_allowance(), 2);
  Fault("record {}");
  Fault("record {}");
  EXPECT_EQ(task_.skip_allowance(), 1);
  Fault("record {ordinal: 1}");
  EXPECT_THAT(Fault("record {ordinal: 1}"),
              HasSubstr("beyond --skip-bad-records 4"));
}

TEST_F(SchedulerTest, ARecordFoundAtTheLastFaultIsStillSkipped) {
  Start(PlanOf({1}, 0), /*skip_bad_records=*/1);
  for (int i = 0; i < 3; ++i) Fault();
  for (int i = 0; i < 2; ++i) Fault("record {}");
  EXPECT_THAT(Finish(), HasSubstr("commit #5 -why"));
}

TEST_F(SchedulerTest, SkippedRecordsAreListedInInputOrder) {
  Start(PlanOf({1}, 0), /*skip_bad_records=*/2);
  Fault("record {ordinal: 3}");
  Fault("record {ordinal: 3}");
  EXPECT_THAT(Finish("skipped {record {ordinal: 4} message: 'thrown'}"),
              HasSubstr("commit #2 -why -thrown"));
}

TEST_F(SchedulerTest, TasksThatSkipAtTheSameTimeShareTheLimit) {
  Start(PlanOf({1, 1}, 0), /*skip_bad_records=*/1);
  Finish("skipped {}");
  EXPECT_THAT(Finish("skipped {}"),
              HasSubstr("fail: the job has met 2 bad records"));
}

TEST_F(SchedulerTest, LostMapOutputIsRemadeAtNoCostToTheReduce) {
  Start(PlanOf({1, 1}, 1));
  Finish();
  Finish();
  for (int i = 0; i < 6; ++i) {
    Fault(fmt::format("kind: LOST_MAP_OUTPUT lost_map: {}", i % 2));
    EXPECT_THAT(Finish(), HasSubstr(fmt::format("accept map {}", i % 2)));
  }
  EXPECT_EQ(Request(), "run reduce 0 as #14 on #11 #13");
  EXPECT_THAT(Failed(14, "kind: LOST_MAP_OUTPUT"),
              HasSubstr("fail: map task 0 failed 4 times"));
}

TEST_F(SchedulerTest, NewsOfALossThatWasMadeGoodRemakesNothing) {
  Start(PlanOf({1}, 2));
  Finish();
  Request();
  EXPECT_EQ(Fault("kind: LOST_MAP_OUTPUT"), "discard #2; discard #0; end #2");
  Finish();
  EXPECT_EQ(Failed(1, "kind: LOST_MAP_OUTPUT"), "discard #1; end #1");
  EXPECT_EQ(Request(), "run reduce 0 as #4 on #3");
}

TEST_F(SchedulerTest, AnUnreachableServerLosesAllThatItHeld) {
  Start(PlanOf({1, 1, 1}, 1));
  for (const char* server : {"a", "b", "a"}) Finish("", server);
  EXPECT_EQ(Request(), "run reduce 0 as #3 on a#0 b#1 a#2");
  EXPECT_EQ(Failed(3, "kind: LOST_MAP_OUTPUT", /*unreachable=*/true),
            "discard #3; discard #0; discard #2; end #3");
}

TEST_F(SchedulerTest, AMapRemadeDifferentlyUndoesTheReducesAlsoOnResume) {
  Start(PlanOf({1}, 3));
  Finish("digest: 1 counters {name: 'n' value: 5}");
  Finish("counters {name: 'n' value: 100}");
  Request();
  Fault("kind: LOST_MAP_OUTPUT");
  EXPECT_EQ(Finish("digest: 1 counters {name: 'n' value: 5}"),
            "accept map 0; end #4");
  Fault("kind: LOST_MAP_OUTPUT");
  EXPECT_EQ(Finish("digest: 2 counters {name: 'n' value: 6}"),
            "accept map 0; discard #1; discard #2; end #6; end #2");

  Start(PlanOf({1}, 3));
  for (const TaskDone& done : journal_) scheduler_->Restore(done);
  EXPECT_EQ(Wait(0), "discard #0; discard #4; discard #1");
  for (int i = 0; i < 2; ++i) Finish();
  EXPECT_THAT(Finish(), HasSubstr("commit"));
  EXPECT_EQ(scheduler_->Snapshot(false).counters.at("n"), 6);
}

TEST_F(SchedulerTest, OutputLostBeforeCommitIsRemadeAndCommittedAgain) {
  Start(PlanOf({1}, 0));
  Finish();
  const OutputLost lost = {{PHASE_MAP, 0}, AttemptOf(kEpoch, 0)};
  EXPECT_EQ(Step(lost), "discard #0");
  EXPECT_EQ(Finish(), "accept map 0; commit #1; end #1");
  EXPECT_EQ(Step(lost), "");
}

TEST_F(SchedulerTest, WarningsAreShownOnceAndBounded) {
  Start(PlanOf(std::vector<uint64_t>(30, 1), 1));
  EXPECT_THAT(Finish("warnings: 'w'"), HasSubstr("warn w"));
  EXPECT_THAT(Finish("warnings: 'w'"), Not(HasSubstr("warn")));
  for (int i = 1; i < 20; ++i) Finish(fmt::format("warnings: '{}'", i));
  EXPECT_THAT(Finish("warnings: 'x'"), HasSubstr("further warnings are not"));
  EXPECT_THAT(Finish("warnings: 'y'"), Not(HasSubstr("warn")));
}

TEST_F(SchedulerTest, NonsenseChangesNothing) {
  Start(PlanOf({1}, 1));
  Request();
  EXPECT_EQ(Done(1), "");
  EXPECT_EQ(Done(std::numeric_limits<uint64_t>::max()), "");
  EXPECT_EQ(Progress(99), "");
  EXPECT_EQ(Step(AttemptEnded{AttemptOf(kEpoch + 1, 0), Outcome("success {}")}),
            "");
  EXPECT_EQ(Step(AttemptEnded{AttemptOf(kEpoch, 0)}), "");
  EXPECT_EQ(Failed(0, "kind: 99"), "");
  EXPECT_EQ(Failed(0, "kind: LOST_MAP_OUTPUT"), "");
  EXPECT_EQ(Failed(0, "record {piece: 1}"), "");
  EXPECT_EQ(Step(LeaseBroken{99}), "");
  EXPECT_EQ(Step(OutputLost{{PHASE_REDUCE, 5}}), "");
  EXPECT_EQ(Done(0), "accept map 0; end #0");
  Request();
  EXPECT_EQ(Failed(1, "kind: LOST_MAP_OUTPUT lost_map: 1"), "");
  EXPECT_EQ(Failed(1, "record {}"), "");
  EXPECT_EQ(Done(1, "skipped {}"), "");
  EXPECT_THAT(Done(1), EndsWith("commit #1; end #1"));
}

TEST_F(SchedulerTest, ASnapshotCountsEachTasksBytesOnce) {
  Start(PlanOf({100, 100}, 1));
  Finish("stats {records_in: 3 bytes_out: 40}");
  Fault();
  for (int i = 0; i < 3; ++i) Request();
  Wait(10);
  Progress(2, 30);
  Progress(3, 20);
  const JobSnapshot job = scheduler_->Snapshot(true);
  const JobSnapshot::PhaseTotals& map = job.phases[PHASE_MAP];
  EXPECT_EQ(map.done, 1);
  EXPECT_EQ(map.running, 2);
  EXPECT_EQ(map.retries, 1);
  EXPECT_EQ(map.bytes_done, 130);
  EXPECT_EQ(map.stats.records_in(), 3);
  EXPECT_EQ(job.phases[PHASE_REDUCE].bytes, 80);
  EXPECT_EQ(job.idle_workers, 1);
  ASSERT_EQ(job.failures.size(), 1);
  EXPECT_EQ(job.attempts[job.failures[0].attempt].state, AttemptState::kFailed);
}

}  // namespace
}  // namespace millrace
