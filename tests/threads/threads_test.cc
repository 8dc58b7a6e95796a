// The threads of the coordinator and of Gearman's queue, busy all at once. They
// are here so that ThreadSanitizer can watch them.

#include <gtest/gtest.h>

#include <thread>

#include "coordinator/schedule/plans.h"
#include "coordinator/scheduler_thread.h"
#include "coordinator/state/state_writer.h"
#include "gearman/queue/queue_writer.h"
#include "store/atomic_file.h"
#include "store/folders.h"
#include "support/files.h"

namespace millrace {
namespace {

// Does tasks until it is told that there are no more.
void Work(CallId worker, CallId workers, const Places& places, Inbox& inbox,
          Channel<Assign>& assignments, const std::stop_token& stop) {
  for (CallId lease = worker; !stop.stop_requested(); lease += workers) {
    inbox.Send(WorkerWaiting{lease, "host"});
    std::vector<Assign> given;
    while (given.empty() && !stop.stop_requested()) {
      given = assignments.Receive(std::chrono::milliseconds(10));
    }
    if (given.empty()) return;
    const Task& task = given[0].task;
    inbox.Send(AttemptProgressed{task.attempt(), 1, "working"});
    EXPECT_OK(WriteFileAtomically(
        places.attempts() + "/" + AttemptFileName(task.attempt()),
        std::to_string(task.round().number()), Durability::kUnsynced));
    AttemptEnded report = {task.attempt()};
    HandedFile& file = *report.outcome.mutable_success()->mutable_handed();
    file.add_byte_ends(1);
    file.add_record_ends(1);
    inbox.Send(std::move(report));
  }
}

TEST(ThreadsTest, WorkersADisplayTheSchedulerAndTheStateWriterFinishALoop) {
  constexpr CallId kWorkers = 4;
  const TempDir dir;
  const Places places(dir.path());
  const JobLock lock = *JobLock::Acquire(places);
  ASSERT_OK(MakeFolder(places.attempts()));
  Plan plan = PlanOf({1, 2, 3, 4}, 3);
  AddLoop(plan, 0, 0, "", 40);
  JobSetup setup = {.new_plan = std::make_shared<const Plan>(plan)};
  setup.request.add_steps();

  Inbox inbox;
  Channel<Chore> chores;
  std::array<Channel<Assign>, kWorkers> assignments;
  StateWriter writer(
      {.lock = lock, .report_loss = [&](auto lost) { inbox.Send(lost); }},
      setup.request, {}, *JournalWriter::Open(places.journal(), {}));
  const auto deliver = [&](std::vector<Reply> replies) {
    for (Reply& reply : replies) {
      if (auto* assign = std::get_if<Assign>(&reply)) {
        assignments[assign->lease % kWorkers].Send(std::move(*assign));
      }
    }
  };
  SchedulerThread scheduler(setup, {.task_timeout = std::chrono::hours(1)},
                            SchedulerThread::Clock::now(),
                            {inbox, chores, deliver});
  std::vector<std::jthread> threads;
  threads.reserve(kWorkers + 1);
  for (CallId worker = 0; worker < kWorkers; ++worker) {
    threads.emplace_back([&, worker](const std::stop_token& stop) {
      Work(worker, kWorkers, places, inbox, assignments[worker], stop);
    });
  }
  threads.emplace_back([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) scheduler.AskForSnapshot(/*detailed=*/true);
  });

  std::optional<absl::Status> end;
  while (!end) end = writer.Do(chores.Receive(std::chrono::seconds(1)));
  EXPECT_OK(*end);
  EXPECT_EQ(ReadOutput(dir.path()), "404040");
}

TEST(ThreadsTest, TheQueueWriterStoresWhileTheNextBatchIsMade) {
  const TempDir dir;
  int restored = 0;
  const auto open = [&] {
    return *gearman::QueueFile::Open(dir.path(),
                                     [&](auto, auto) { ++restored; });
  };
  {
    gearman::QueueWriter writer(open());
    for (uint64_t id = 1; id <= 50; ++id) {
      gearman::ChangeBatch batch;
      batch.Add(id, {.function = "f", .payload = "p"});
      if (writer.busy()) {
        ASSERT_OK(writer.Finish());
      }
      writer.Start(std::move(batch));
    }
    ASSERT_OK(writer.Finish());
  }
  open();
  EXPECT_EQ(restored, 50);
}

}  // namespace
}  // namespace millrace
