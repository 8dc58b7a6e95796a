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
  std::vector<JournalEntry> journal_;

 private:
  static std::string Name(const Task& task) {
    const char* phase = task.has_partition()       ? "reduce"
                        : !task.has_records()      ? "set-up"
                        : !task.has_step()         ? "copy"
                        : task.sink().has_sample() ? "sample"
                                                   : "map";
    return fmt::format("{} {}", phase, task.index());
  }
  void Say(const Pass& pass) {
    journal_.emplace_back(pass);
    if (pass.first_stage() == 0) return;
    said_.push_back(
        fmt::format("step {} round {}", pass.step() + 1, pass.round()));
  }
  void Say(const Assign& assign) {
    task_ = assign.task;
    leases_[task_.attempt().serial()] = assign.lease;
    names_[task_.attempt().serial()] = Name(task_);
    said_.push_back(
        fmt::format("run {} as #{}", Name(task_), task_.attempt().serial()));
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
    journal_.emplace_back(done);
    said_.push_back("accept " + names_[done.attempt().serial()]);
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
  std::map<uint64_t, std::string> names_;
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
  Start(PlanOf({1, 1, 1}, 2, /*total_order=*/true));
  Finish("sample {key: 'a'} sample {key: 'b'} counters {name: 'n' value: 1}");
  EXPECT_EQ(Fault(), "accept sample 1; end #1");  // A map will report it.
  EXPECT_EQ(Finish("sample {key: 'c'} sample {key: 'd'}"),
            "accept sample 2; bounds c; end #2");
  EXPECT_EQ(Request(), "run map 0 as #3");
  EXPECT_THAT(task_.sink().partitions().bounds(), testing::ElementsAre("c"));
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
  EXPECT_FALSE(task_.records().narrow());
  Fault("records {record {ordinal: 5} message: 'why'}");
  EXPECT_TRUE(task_.records().narrow());
  EXPECT_EQ(task_.records().faults_to_pass(), 0);
  EXPECT_THAT(Fault("records {record {ordinal: 5} message: 'why'}"),
              HasSubstr("fail: map task 0 failed twice at the same record"));
}

TEST_F(SchedulerTest, AFullDiskDoesNotNarrow) {
  Start(PlanOf({1}, 1));
  Fault("kind: IO_ERROR");
  Request();
  EXPECT_FALSE(task_.records().narrow());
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
  for (const char* record : {"records {record {ordinal: 8} message: 'why'}",
                             "records {record {ordinal: 9} message: 'why'}"}) {
    Fault(record);
    EXPECT_THAT(Fault(record), Not(HasSubstr("fail")));
  }
  Fault("records {record {ordinal: 2}}");
  EXPECT_EQ(task_.records().skip_size(), 2);
  EXPECT_EQ(task_.records().faults_to_pass(), 2);
  Fault("records {record {ordinal: 2}}");
  Finish();
  Fault("records {record {}}");
  Fault("records {record {}}");
  EXPECT_EQ(task_.records().faults_to_pass(), 1);
  Fault("records {record {ordinal: 1} message: 'why'}");
  EXPECT_THAT(Fault("records {record {ordinal: 1} message: 'why'}"),
              HasSubstr("beyond --skip-bad-records 4"));
}

TEST_F(SchedulerTest, ARecordFoundAtTheLastFaultIsStillSkipped) {
  Start(PlanOf({1}, 0), /*skip_bad_records=*/1);
  for (int i = 0; i < 3; ++i) Fault();
  for (int i = 0; i < 2; ++i) Fault("records {record {} message: 'why'}");
  EXPECT_THAT(Finish(), HasSubstr("commit #5 -why"));
}

TEST_F(SchedulerTest, OnlyRecordsThatFailTwiceAreSkippedAndListedInInputOrder) {
  Start(PlanOf({1}, 0), /*skip_bad_records=*/9);
  const auto record = [](int n) {
    return fmt::format("records {{record {{ordinal: {0}}} message: 'r{0}'}}",
                       n);
  };
  Fault(record(5) + record(6) + record(8));
  Fault(record(5) + record(7) + record(8));
  Fault(record(3));
  Fault(record(3));
  EXPECT_THAT(Finish(), HasSubstr("commit #4 -r3 -r5 -r8;"));
}

TEST_F(SchedulerTest, TasksThatSkipAtTheSameTimeShareTheLimit) {
  Start(PlanOf({1, 1}, 0), /*skip_bad_records=*/1);
  for (uint64_t serial = 0; serial < 2; ++serial) Request();
  for (uint64_t serial = 0; serial < 2; ++serial) Failed(serial, "records {}");
  for (uint64_t serial = 2; serial < 4; ++serial) Request();
  EXPECT_THAT(Failed(2, "records {}"), Not(HasSubstr("fail")));
  EXPECT_THAT(Failed(3, "records {}"),
              HasSubstr("beyond --skip-bad-records 1"));
}

TEST_F(SchedulerTest, LostMapOutputIsRemadeAtNoCostToTheReduce) {
  Start(PlanOf({1, 1}, 1));
  Finish();
  Finish();
  for (int i = 0; i < 6; ++i) {
    Fault(fmt::format("kind: LOST_INPUT lost_input: {}", i % 2));
    EXPECT_THAT(Finish(), HasSubstr(fmt::format("accept map {}", i % 2)));
  }
  EXPECT_EQ(Request(), "run reduce 0 as #14 on #11 #13");
  EXPECT_THAT(Failed(14, "kind: LOST_INPUT"),
              HasSubstr("fail: map task 0 failed 4 times"));
}

TEST_F(SchedulerTest, NewsOfALossThatWasMadeGoodRemakesNothing) {
  Start(PlanOf({1}, 2));
  Finish();
  Request();
  EXPECT_EQ(Fault("kind: LOST_INPUT"), "discard #2; discard #0; end #2");
  Finish();
  EXPECT_EQ(Failed(1, "kind: LOST_INPUT"), "discard #1; end #1");
  EXPECT_EQ(Request(), "run reduce 0 as #4 on #3");
}

TEST_F(SchedulerTest, AnUnreachableServerLosesAllThatItHeld) {
  Start(PlanOf({1, 1, 1}, 1));
  for (const char* server : {"a", "b", "a"}) Finish("", server);
  EXPECT_EQ(Request(), "run reduce 0 as #3 on a#0 b#1 a#2");
  EXPECT_EQ(Failed(3, "kind: LOST_INPUT", /*unreachable=*/true),
            "discard #3; discard #0; discard #2; end #3");
}

TEST_F(SchedulerTest, AMapRemadeDifferentlyUndoesTheReducesAlsoOnResume) {
  Start(PlanOf({1}, 3));
  Finish("digest: 1 counters {name: 'n' value: 5}");
  Finish("counters {name: 'n' value: 100}");
  Request();
  Fault("kind: LOST_INPUT");
  EXPECT_EQ(Finish("digest: 1 counters {name: 'n' value: 5}"),
            "accept map 0; end #4");
  Fault("kind: LOST_INPUT");
  EXPECT_EQ(Finish("digest: 2 counters {name: 'n' value: 6}"),
            "accept map 0; discard #1; discard #2; end #6; end #2");

  Start(PlanOf({1}, 3));
  for (const JournalEntry& entry : journal_) scheduler_->Restore(entry);
  EXPECT_EQ(Wait(0), "discard #0; discard #4; discard #1");
  for (int i = 0; i < 2; ++i) Finish();
  EXPECT_THAT(Finish(), HasSubstr("commit"));
  EXPECT_EQ(scheduler_->Snapshot(false).counters.at("n"), 6);
}

TEST_F(SchedulerTest, OutputLostBeforeCommitIsRemadeAndCommittedAgain) {
  Start(PlanOf({1}, 0));
  Finish();
  const OutputLost lost = {{0, 0}, AttemptOf(kEpoch, 0)};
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
  EXPECT_EQ(Failed(0, "kind: LOST_INPUT"), "");
  EXPECT_EQ(Failed(0, "records {record {piece: 1} message: 'why'}"), "");
  EXPECT_EQ(Step(LeaseBroken{99}), "");
  EXPECT_EQ(Step(OutputLost{{1, 5}}), "");
  EXPECT_EQ(Done(0), "accept map 0; end #0");
  Request();
  EXPECT_EQ(Failed(1, "kind: LOST_INPUT lost_input: 1"), "");
  EXPECT_EQ(Failed(1, "records {record {} message: 'why'}"), "");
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
  const JobSnapshot::StageTotals& map = job.stages[0];
  EXPECT_EQ(map.done, 1);
  EXPECT_EQ(map.running, 2);
  EXPECT_EQ(map.retries, 1);
  EXPECT_EQ(map.bytes_done, 130);
  EXPECT_EQ(map.stats.records_in(), 3);
  EXPECT_EQ(job.stages[1].bytes, 80);
  EXPECT_EQ(job.idle_workers, 1);
  ASSERT_EQ(job.failures.size(), 1);
  EXPECT_EQ(job.attempts[job.failures[0].attempt].state, AttemptState::kFailed);
}

// A task's success with one line for a later step.
constexpr char kHanded[] = "handed {byte_ends: 5 record_ends: 1} ";

TEST_F(SchedulerTest, LaterStepsAreSetUpFirstAndReadWhatIsHandedToThem) {
  Plan plan = PlanOf({1}, 0);
  AddStep(plan, 0);
  Start(plan);
  EXPECT_EQ(Request(), "run set-up 0 as #0");
  EXPECT_EQ(task_.step(), 1);
  EXPECT_EQ(Request(), "");
  EXPECT_EQ(Done(0), "accept set-up 0; end #0; run map 0 as #1");
  EXPECT_EQ(Done(1, kHanded), "accept map 0; step 2 round 1; end #1");
  EXPECT_THAT(Fault("kind: LOST_INPUT"), HasSubstr("discard #1"));
  EXPECT_EQ(task_.records().split().pieces(0).path(), "0000000000000007-1");
  EXPECT_EQ(Finish(kHanded), "accept map 0; end #3");
  EXPECT_EQ(Fault("kind: BAD_INPUT"),
            "discard #4; fail: step 2 (p): why; end #4");
}

TEST_F(SchedulerTest, ALoopKeepsWhatItsLastRoundReadAndCopiesTheLast) {
  Plan plan = PlanOf({1}, 0);
  AddLoop(plan, 0, 0, "n", 9);
  Start(plan);
  const std::string again =
      kHanded + std::string("counters {name: 'n' value: 2}");
  EXPECT_EQ(Finish(again), "accept map 0; step 1 round 2; end #0");
  EXPECT_EQ(Finish(again), "accept map 0; step 1 round 3; end #1");
  EXPECT_EQ(Finish(kHanded),
            "accept map 0; step 1 round 3; discard #0; end #2");
  EXPECT_EQ(task_.round().number(), 3);
  EXPECT_EQ(task_.round().last_counters(0).value(), 2);
  EXPECT_EQ(task_.round().counters_so_far(0).value(), 4);
  EXPECT_EQ(Finish(), "accept copy 0; commit #3; end #3");
}

TEST_F(SchedulerTest, ALossThatReachesBackToRemovedDataStartsTheJobAgain) {
  Plan plan = PlanOf({1}, 0);
  AddLoop(plan, 0, 0, "", 9);
  Start(plan);
  for (int loss = 1; loss <= 4; ++loss) {
    Finish(kHanded);
    EXPECT_EQ(task_.round().number(), 1);
    for (int round = 2; round <= 3; ++round) Finish(kHanded);
    EXPECT_THAT(Fault("kind: LOST_INPUT"), Not(HasSubstr("again")));
    EXPECT_THAT(
        Fault("kind: LOST_INPUT"),
        HasSubstr(loss < 4 ? "the job starts again"
                           : "fail: step 1 (p), round 4: the data of the "
                             "steps before was lost 4 times"));
    EXPECT_EQ(task_.round().number(), 3);
  }
}

TEST_F(SchedulerTest, ALostFileThatHasBeenReadIsNotRemade) {
  Plan plan = PlanOf({1, 1}, 0);
  AddLoop(plan, 0, 0, "", 2);
  Start(plan);
  for (int task = 0; task < 3; ++task) Finish(kHanded);
  EXPECT_EQ(Step(OutputLost{{0, 0}, AttemptOf(kEpoch, 0)}), "discard #0");
  EXPECT_EQ(Finish(), "accept map 1; commit #2 #3; end #3");
}

}  // namespace
}  // namespace millrace
