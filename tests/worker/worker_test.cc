// mrworker as a real process, against a coordinator that follows a script.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <sstream>

#include "rpc/address.h"
#include "rpc/credentials.h"
#include "store/places.h"
#include "store/receipt.h"
#include "store/stored_file.h"
#include "support/process.h"
#include "worker/scripted_coordinator.h"

namespace millrace {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kPlugin[] = WORKER_TEST_PLUGINS "/obedient.so";

bool IsAlive(pid_t pid) {
  const auto stat = ReadFile(fmt::format("/proc/{}/stat", pid));
  return stat.ok() && stat->find(") Z ") == std::string::npos;
}

class WorkerTest : public ::testing::Test {
 protected:
  void StartCoordinator(const ScriptedCoordinator::Options& options = {}) {
    coordinator_.reset();
    coordinator_ = ScriptedCoordinator::Start(out_, options);
  }

  std::unique_ptr<Process> StartWorker(const std::string& flags = "",
                                       const std::string& before = "") {
    return std::make_unique<Process>(
        dir_.path(),
        fmt::format("{}\nexec mrworker --job '{}' {} {}", before,
                    fs::relative(out_, dir_.path()).string(), flags, kPlugin));
  }

  // Offers a map whose input is `orders`; see plugins/obedient.cc.
  uint64_t OfferMap(const std::string& orders) {
    const std::string path =
        dir_.Write(fmt::format("in-{}", ++inputs_), orders);
    Task task;
    task.mutable_sink()->mutable_partitions()->set_count(1);
    Piece& piece = *task.mutable_records()->mutable_split()->add_pieces();
    piece.set_name(path);
    piece.set_length(orders.size());
    *piece.mutable_stamp() = StampOf(path).value();
    return coordinator_->Offer(task);
  }

  TaskReport AwaitResult(uint64_t serial) {
    EXPECT_TRUE(WaitUntil(
        [&] { return coordinator_->log(serial).result.has_value(); }));
    return coordinator_->log(serial).result.value_or(TaskReport());
  }

  TaskReport RunMap(const std::string& orders) {
    TaskReport report = AwaitResult(OfferMap(orders));
    EXPECT_TRUE(report.outcome().has_success()) << report.DebugString();
    return report;
  }

  TaskReport RunReduce(const std::vector<TaskReport>& maps) {
    MapOutputPage page;
    for (const TaskReport& map : maps) {
      page.add_epochs(map.attempt().epoch());
      page.add_serials(map.attempt().serial());
      page.add_server_indexes(page.servers_size());
      page.add_servers(map.server());
    }
    Task task;
    task.mutable_partition()->set_maps(maps.size());
    return AwaitResult(coordinator_->Offer(task, page));
  }

  // The file that the attempt left in the job's folder, or the error.
  std::string OutputOf(const TaskReport& report) const {
    return ReadFile(Places(out_).attempts() + "/" +
                    AttemptFileName(report.attempt()))
        .value_or("nothing: " + report.DebugString());
  }

  // The process that was the `n`th to obey "pid", from 1.
  pid_t AwaitPid(size_t n) const {
    std::vector<pid_t> pids;
    EXPECT_TRUE(WaitUntil([&] {
      std::istringstream lines(ReadFile(dir_.Path("pids")).value_or(""));
      pids.assign(std::istream_iterator<pid_t>(lines), {});
      return pids.size() >= n;
    }));
    return pids.at(n - 1);
  }

  static void AwaitChild(const Process& worker) {
    const std::string find =
        fmt::format("pgrep -x mrworker -P {}", worker.pid());
    ASSERT_TRUE(WaitUntil([&] { return RunShell(".", find).status == 0; }));
  }

  void AwaitRegistrations(int count) const {
    ASSERT_TRUE(
        WaitUntil([&] { return coordinator_->registrations() >= count; }));
  }

  const TempDir dir_;
  std::string out_ = dir_.Path("out");
  std::unique_ptr<ScriptedCoordinator> coordinator_;
  int inputs_ = 0;
};

// Running tasks.

TEST_F(WorkerTest, RunsTasksAndExitsWhenTheJobEnds) {
  StartCoordinator();
  const auto worker = StartWorker("-j 2");
  const TaskReport reduce = RunReduce({RunMap("b\na\n"), RunMap("b\n")});
  EXPECT_EQ(OutputOf(reduce), "a 1\nb 2\n");
  EXPECT_TRUE(worker->Running());
  coordinator_->EndJob(true);
  EXPECT_EQ(worker->Wait(), 0);
  EXPECT_EQ(worker->err(), "");
}

TEST_F(WorkerTest, FailsWithItsJob) {
  StartCoordinator();
  const auto worker = StartWorker("-j 3");
  coordinator_->EndJob(false);
  EXPECT_EQ(worker->Wait(), 1);
  EXPECT_THAT(SortedLines(worker->err()),
              ElementsAre(HasSubstr("did not finish")));
}

TEST_F(WorkerTest, ReachesAnOwnerOnlySocketInADeepFolder) {
  out_ =
      dir_.Path(std::string(200, 'd') + "/a b%20?#/" + std::string(200, 'e'));
  StartCoordinator();
  const auto worker = StartWorker();
  RunMap("a\n");
  EXPECT_EQ(fs::status(Places(out_).state() + "/socket").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(WorkerTest, OutlivesSigpipeAndAChangeOfDirectory) {
  StartCoordinator();
  const auto worker = StartWorker();
  EXPECT_EQ(OutputOf(RunReduce({RunMap("sigpipe\nchdir\n")})),
            "chdir 1\nsigpipe 1\n");
}

TEST_F(WorkerTest, ReportsProgressOnlyWhileThereIsSome) {
  StartCoordinator();
  const auto worker = StartWorker("-j 2");
  const uint64_t silent = OfferMap("pid\nhang\n");
  AwaitPid(1);
  const uint64_t lively = OfferMap("tick\n");
  ASSERT_TRUE(WaitUntil(
      [&] { return coordinator_->log(lively).progress.size() >= 30; }));
  EXPECT_EQ(coordinator_->log(lively).progress.back().status(), "ticking");
  EXPECT_LE(coordinator_->log(silent).progress.size(), 3);
}

// Deaths and cancellation.

TEST_F(WorkerTest, ReplacesAChildThatExitsAnyNumberOfTimes) {
  StartCoordinator();
  const auto worker = StartWorker();
  for (int i = 0; i < 5; ++i) {
    const uint64_t serial = OfferMap("exit\n");
    ASSERT_TRUE(
        WaitUntil([&] { return coordinator_->log(serial).lease_broken; },
                  std::chrono::seconds(8)));
    EXPECT_FALSE(coordinator_->log(serial).result);
  }
  RunMap("a\n");
}

TEST_F(WorkerTest, ReportsACrashAndCarriesOn) {
  StartCoordinator();
  const auto worker = StartWorker();
  const Failure failure = AwaitResult(OfferMap("segv\n")).outcome().failure();
  EXPECT_EQ(failure.kind(), Failure::FAULT);
  EXPECT_THAT(failure.message(), HasSubstr("SIGSEGV"));
  RunMap("a\n");
}

TEST_F(WorkerTest, DropsCancelledAttemptsEvenIfTheyAreStuck) {
  StartCoordinator();
  const auto worker = StartWorker();
  const uint64_t lively = OfferMap("pid\ntick\n");
  AwaitPid(1);
  coordinator_->Cancel(lively);
  const uint64_t stuck = OfferMap("pid\nhang\n");
  const pid_t stuck_pid = AwaitPid(2);
  coordinator_->Cancel(stuck);
  RunMap("pid\n");
  EXPECT_NE(AwaitPid(3), stuck_pid);
  EXPECT_FALSE(coordinator_->log(lively).result);
  EXPECT_FALSE(coordinator_->log(stuck).result);
}

TEST_F(WorkerTest, HandsItsTaskBackOnSigterm) {
  StartCoordinator();
  const auto worker = StartWorker();
  const uint64_t serial = OfferMap("pid\nhang\n");
  const pid_t child = AwaitPid(1);
  worker->Signal(SIGTERM);
  EXPECT_EQ(AwaitResult(serial).outcome().failure().kind(), Failure::CANCELLED);
  EXPECT_EQ(worker->Wait(), 128 + SIGTERM);
  EXPECT_FALSE(IsAlive(child));
}

TEST_F(WorkerTest, ChildrenDieWithTheSupervisor) {
  StartCoordinator();
  const auto worker = StartWorker();
  OfferMap("exit\n");  // The rule holds for replacements too.
  OfferMap("pid\nhang\n");
  const pid_t child = AwaitPid(1);
  worker->Signal(SIGKILL);
  EXPECT_TRUE(WaitUntil([&] { return !IsAlive(child); }));
}

TEST_F(WorkerTest, TheJobsEndStopsAStuckChild) {
  StartCoordinator();
  const auto worker = StartWorker("-j 2");
  OfferMap("pid\nhang\n");
  const pid_t child = AwaitPid(1);
  coordinator_->EndJob(true);
  EXPECT_EQ(worker->Wait(), 0);
  EXPECT_FALSE(IsAlive(child));
}

// Failing for good.

TEST_F(WorkerTest, SaysOnceWhyAPluginCannotRun) {
  dir_.Write("text.so", "no plugin");
  const std::pair<std::string, std::string> cases[] = {
      {"./text.so", "cannot load the plugin ./text.so"},
      {WORKER_TEST_PLUGINS "/crash_at_load.so",
       "crash_at_load.so died 3 times in a row while starting: it was killed "
       "by signal 9"}};
  StartCoordinator();
  for (const auto& [plugin, message] : cases) {
    const Finished run =
        RunShell(dir_.path(), "mrworker -j 4 --job out " + plugin);
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(SortedLines(run.err), ElementsAre(HasSubstr(message)));
  }
}

TEST_F(WorkerTest, SaysOnceWhyItWasRefused) {
  StartCoordinator({.refusal = "the job runs another plugin"});
  const auto worker = StartWorker("-j 4");
  EXPECT_EQ(worker->Wait(), 1);
  EXPECT_THAT(SortedLines(worker->err()),
              ElementsAre(HasSubstr("the job runs another plugin")));
}

TEST_F(WorkerTest, SaysWhatItLookedForAfterFiveSeconds) {
  const auto start = std::chrono::steady_clock::now();
  const auto worker = StartWorker("-j 2");
  EXPECT_EQ(worker->Wait(), 1);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(5));
  EXPECT_THAT(SortedLines(worker->err()),
              ElementsAre(HasSubstr("out/.millrace/address: it is missing")));
}

TEST_F(WorkerTest, RefusesACoordinatorWithAnotherCertificate) {
  StartCoordinator({.listen = "127.0.0.1:0"});
  JobAddress address = ReadAddress(Places(out_)).value();
  ASSERT_OK(MakeCertificate(address));
  ASSERT_OK(WriteAddress(Places(out_), address));
  const auto worker = StartWorker();
  EXPECT_EQ(worker->Wait(), 1);
  EXPECT_THAT(worker->err(), HasSubstr("handshake"));
  EXPECT_EQ(coordinator_->registrations(), 0);
}

// Finding the coordinator, and losing it.

TEST_F(WorkerTest, WaitsForACoordinatorBehindAKilledJobsAddress) {
  StartCoordinator({.job_id = "killed"});
  coordinator_.reset();
  const auto worker = StartWorker();
  AwaitChild(*worker);
  StartCoordinator({.job_id = "new"});
  RunMap("a\n");
}

TEST_F(WorkerTest, IsContentToHaveMissedAShortJob) {
  const auto worker = StartWorker();
  AwaitChild(*worker);
  dir_.Write("out/_SUCCESS", "");
  EXPECT_EQ(worker->Wait(), 0);
}

TEST_F(WorkerTest, FollowsARestartAndDropsTheOldAttempt) {
  for (const std::string listen : {"", "127.0.0.1:0"}) {
    fs::remove(dir_.Path("pids"));
    StartCoordinator({.epoch = 1, .listen = listen});
    const auto worker =
        StartWorker("--scratch scratch", "export MILLRACE_ALWAYS_FETCH=1");
    const TaskReport before = RunMap("a\n");
    OfferMap("pid\nhang\n");
    AwaitPid(1);
    StartCoordinator({.epoch = 2, .listen = listen});
    EXPECT_EQ(OutputOf(RunReduce({before, RunMap("a\n")})), "a 2\n");
  }
}

TEST_F(WorkerTest, NeverJoinsAnotherJob) {
  StartCoordinator({.job_id = "first"});
  const auto worker = StartWorker();
  AwaitRegistrations(1);
  worker->SignalGroup(SIGSTOP);
  StartCoordinator({.job_id = "second"});
  worker->SignalGroup(SIGCONT);
  EXPECT_EQ(worker->Wait(), 1);
  EXPECT_THAT(worker->err(), HasSubstr("another job"));
  EXPECT_EQ(coordinator_->registrations(), 0);
}

TEST_F(WorkerTest, ExitsOnWakingAfterTheJobHasEnded) {
  StartCoordinator();
  const auto worker = StartWorker();
  OfferMap("pid\nhang\n");
  AwaitPid(1);
  worker->SignalGroup(SIGSTOP);
  dir_.Write("out/_SUCCESS", "");
  Receipt receipt;
  receipt.set_job_id(ReadAddress(Places(out_))->job_id());
  ASSERT_OK(WriteReceipt(out_, receipt).status());
  coordinator_.reset();
  fs::remove_all(Places(out_).state());
  worker->SignalGroup(SIGCONT);
  EXPECT_EQ(worker->Wait(), 0);
  EXPECT_EQ(worker->err(), "");
}

// Scratch folders and the shuffle, over each transport.

class ShuffleTest : public WorkerTest,
                    public ::testing::WithParamInterface<std::string> {
 protected:
  ShuffleTest() { StartCoordinator({.listen = GetParam()}); }

  // A worker that holds a map's output, and is too busy to reduce.
  std::unique_ptr<Process> StartHolder(const std::string& input,
                                       TaskReport& map) {
    auto holder = StartWorker("--scratch held");
    map = RunMap(input);
    OfferMap("pid\nhang\n");
    AwaitPid(1);
    return holder;
  }

  fs::path HeldFolder() const {
    return fs::directory_iterator(dir_.Path("held"))->path();
  }
};

INSTANTIATE_TEST_SUITE_P(, ShuffleTest, ::testing::Values("", "127.0.0.1:0"),
                         [](const auto& test) {
                           return test.param.empty() ? "Unix" : "Tls";
                         });

TEST_P(ShuffleTest, FetchesLargeOutputPastAProxySetting) {
  std::string input;
  std::string expected;
  for (int i = 100'000; i < 200'000; ++i) {
    input += fmt::format("{:x<80}\n", i);
    expected += fmt::format("{:x<80} 1\n", i);
  }
  TaskReport map;
  const auto holder = StartHolder(input, map);
  EXPECT_TRUE(fs::is_empty(Places(out_).attempts()));
  EXPECT_EQ(fs::status(HeldFolder()).permissions(), fs::perms::owner_all);
  // This is no proxy, but it is the test's own port.
  const auto reducer =
      StartWorker("", "export https_proxy=http://" + map.server());
  EXPECT_TRUE(OutputOf(RunReduce({map})) == expected);
}

TEST_P(ShuffleTest, ReadsDirectlyOnTheSameHostAndSweepsUpAfterTheDead) {
  TaskReport map;
  const auto holder = StartHolder("a\n", map);
  holder->SignalGroup(SIGKILL);
  holder->Wait();
  const auto reducer = StartWorker("--scratch held");
  EXPECT_EQ(OutputOf(RunReduce({map})), "a 1\n");
  coordinator_->EndJob(true);
  EXPECT_EQ(reducer->Wait(), 0);
  EXPECT_TRUE(fs::is_empty(dir_.Path("held")));
}

TEST_P(ShuffleTest, ACrashLosesNoOutputAndManyMapsNeedFewDescriptors) {
  const auto worker = StartWorker(
      "--scratch held", "ulimit -n 48; export MILLRACE_ALWAYS_FETCH=1");
  const TaskReport map = RunMap("a\n");
  AwaitResult(OfferMap("segv\n"));
  EXPECT_EQ(OutputOf(RunReduce(std::vector(500, map))), "a 500\n");
}

TEST_P(ShuffleTest, TellsALostFileFromALostServer) {
  TaskReport held;
  const auto holder = StartHolder("a\n", held);
  const auto reducer = StartWorker();
  const TaskReport own = RunMap("b\n");
  const auto expect_loss = [&](bool unreachable) {
    const TaskReport report = RunReduce({own, held, held});
    EXPECT_EQ(report.outcome().failure().kind(), Failure::LOST_INPUT);
    EXPECT_EQ(report.outcome().failure().lost_input(), 1);
    EXPECT_EQ(report.server_unreachable(), unreachable);
  };
  const fs::path file = HeldFolder() / AttemptFileName(held.attempt());
  fs::resize_file(file, fs::file_size(file) - 1);
  expect_loss(false);
  fs::remove(file);
  expect_loss(false);

  holder->Signal(SIGTERM);
  holder->Wait();
  EXPECT_TRUE(fs::is_empty(dir_.Path("held")));
  expect_loss(true);
}

}  // namespace
}  // namespace millrace
