// The codec, and the job table as a state machine driven by scripts.

#include "gearman/server/job_table.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "gearman/server/admin.h"

namespace millrace::gearman {
namespace {

using namespace std::literals;
using enum Type;

TEST(Codec, APayloadMayHoldNuls) {
  std::string bytes;
  Encode(Magic::kRequest, kSubmitJob, {"f", "", "a\0b"sv}, bytes);
  EXPECT_EQ(bytes, "\0REQ\0\0\0\7\0\0\0\6f\0\0a\0b"sv);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_EQ(Decode(bytes.substr(0, size), 6).kind, Message::kIncomplete);
  }
  const Message message = Decode(bytes, 6);
  EXPECT_EQ(message.packet.args[0], "f");
  EXPECT_EQ(message.packet.last, "a\0b"sv);
  EXPECT_EQ(Decode(bytes.substr(0, kHeaderBytes), 5).kind, Message::kTooLarge);
}

TEST(Codec, TellsLinesAndFaultsApart) {
  EXPECT_EQ(Decode("status\r\nversion\n", 9).line, "status");
  EXPECT_EQ(Decode("\0RAW"sv, 9).kind, Message::kGarbage);
  EXPECT_EQ(Decode("\0REQ\0\0\0\53\0\0\0\0"sv, 9).kind, Message::kGarbage);
  EXPECT_EQ(Decode(std::string(kLongestLine, 'x'), 9).kind, Message::kGarbage);
  EXPECT_EQ(Decode("\0REQ\0\0\0\7\0\0\0\1f"sv, 9).kind,
            Message::kTooFewArguments);
}

TEST(Outbox, GivesBackEveryByteInOrderOnceReleased) {
  std::mt19937 random(1);
  Outbox outbox;
  std::string appended;
  std::string sent;
  for (uint64_t batch = 1; batch <= 60; ++batch) {
    const size_t released = appended.size();
    outbox.HoldFor(batch);
    const std::string bytes(random() % 700'000, static_cast<char>(batch));
    outbox.tail() += bytes;
    appended += bytes;
    while (!outbox.Sendable().empty() && (batch == 60 || random() % 4 != 0)) {
      const std::string_view part = outbox.Sendable().substr(0, 300'000);
      sent += part;
      outbox.MarkSent(part.size());
    }
    ASSERT_LE(sent.size(), released);
    ASSERT_TRUE(batch < 60 || sent.size() == released);
    ASSERT_EQ(outbox.size(), appended.size() - sent.size());
    outbox.Release(batch);
  }
  EXPECT_TRUE(appended.starts_with(sent));
}

// A packet as text, to compare and to show.
std::string Said(Type type, std::string_view body = "") {
  std::string text = fmt::format("<{} {}>", static_cast<int>(type), body);
  std::ranges::replace(text, '\0', '|');
  return text;
}

class Table : public testing::Test {
 protected:
  Table() { Start({}); }

  void Start(TableOptions options) {
    options.handle_prefix = "H";
    table_.emplace(options);
    for (Session* session : {&client_, &other_, &worker_, &spare_}) {
      table_->Connect(*session = Session());
    }
    Wait(0s);
  }

  // Sends a packet, with | for NUL, and returns what the session has heard.
  std::string Say(Session& session, Type type, std::string body = "") {
    std::ranges::replace(body, '|', '\0');
    std::string bytes;
    Encode(Magic::kRequest, type, {body}, bytes);
    const Message message = Decode(bytes, kLargestPacket);
    EXPECT_EQ(message.kind, Message::kPacket);
    table_->Handle(session, message.packet);
    return Heard(session);
  }

  std::string Admin(std::string_view line) {
    RunAdminCommand(line, {}, *table_, other_);
    return Heard(other_);
  }

  // An error is shown by its code alone.
  std::string Heard(Session& session) {
    std::string heard;
    while (!session.outbox.Sendable().empty()) {
      const std::string_view bytes = session.outbox.Sendable();
      const Message message = Decode(bytes, kLargestPacket);
      const Packet& packet = message.packet;
      if (message.kind == Message::kLine) {
        heard += bytes.substr(0, message.size);
      } else {
        heard += packet.type == kError ? std::string(packet.args[0])
                                       : Said(packet.type, packet.body);
      }
      table_->MarkSent(session, message.size);
    }
    return heard;
  }

  // Returns the payload that `worker` gets.
  std::string Take(Session& worker) {
    const std::string heard = Say(worker, kGrabJob);
    if (heard == Said(kNoJob)) return "nothing";
    const size_t start = heard.rfind('|') + 1;
    return heard.substr(start, heard.size() - 1 - start);
  }

  void Reconnect(Session& session) {
    table_->Disconnect(session);
    table_->Connect(session = Session());
  }

  void Wait(std::chrono::milliseconds time) {
    now_ += time;
    table_->Advance(Clock::time_point(now_), 1000 + now_ / 1s);
  }

  std::optional<JobTable> table_;
  std::chrono::milliseconds now_ = 0ms;
  Session client_, other_, worker_, spare_;
};

TEST_F(Table, CarriesAJobAndItsUpdates) {
  Say(worker_, kCanDo, "f");
  EXPECT_EQ(Say(worker_, kPreSleep), "");
  EXPECT_EQ(Say(client_, kSubmitJob, "f|u|in"), Said(kJobCreated, "H:1"));
  Say(client_, kSubmitJobLow, "f||later");
  EXPECT_EQ(Heard(worker_), Said(kNoop));
  EXPECT_EQ(Say(worker_, kGrabJobAll), Said(kJobAssignUniq, "H:1|f|u|in"));
  Say(worker_, kWorkStatus, "H:1|3|4");
  Say(worker_, kWorkData, "H:1|a|b");
  EXPECT_EQ(Say(other_, kGetStatus, "H:1"), Said(kStatusRes, "H:1|1|1|3|4"));
  EXPECT_EQ(Say(other_, kGetStatusUnique, "u"),
            Said(kStatusResUnique, "u|1|1|3|4|1"));
  EXPECT_EQ(Say(spare_, kWorkComplete, "H:1|forged"), "JOB_NOT_FOUND");
  Say(worker_, kWorkComplete, "H:1|out");
  EXPECT_EQ(Heard(client_), Said(kWorkStatus, "H:1|3|4") +
                                Said(kWorkData, "H:1|a|b") +
                                Said(kWorkComplete, "H:1|out"));
  EXPECT_EQ(Say(other_, kGetStatus, "H:1"), Said(kStatusRes, "H:1|0|0|0|0"));
}

TEST_F(Table, OnlyGrabAllNamesTheReducer) {
  Say(worker_, kCanDo, "f");
  for (int i = 0; i < 3; ++i) Say(client_, kSubmitReduceJob, "f||r||in");
  EXPECT_EQ(Say(worker_, kGrabJobAll), Said(kJobAssignAll, "H:1|f||r|in"));
  EXPECT_EQ(Say(worker_, kGrabJobUniq), Said(kJobAssignUniq, "H:2|f||in"));
  EXPECT_EQ(Say(worker_, kGrabJob), Said(kJobAssign, "H:3|f|in"));
}

TEST_F(Table, PriorityHoldsAcrossFunctions) {
  Say(worker_, kCanDo, "f");
  Say(worker_, kCanDo, "g");
  Say(client_, kSubmitJobLowBg, "g||low");
  Say(client_, kSubmitJob, "f||f1");
  Say(client_, kSubmitJob, "g||g1");
  Say(client_, kSubmitJobBg, "g||g2");
  Say(client_, kSubmitJobHigh, "f||high");
  for (const char* next : {"high", "g1", "g2", "f1", "low", "nothing"}) {
    EXPECT_EQ(Take(worker_), next);
  }
}

TEST_F(Table, RoundRobinTakesFunctionsInTurn) {
  Start({.round_robin = true});
  Say(worker_, kCanDo, "f");
  Say(worker_, kCanDo, "g");
  for (const char* job : {"f||f1", "f||f2", "g||g1", "g||g2"}) {
    Say(client_, kSubmitJob, job);
  }
  for (const char* next : {"g1", "f1", "g2", "f2"}) {
    EXPECT_EQ(Take(worker_), next);
  }
}

TEST_F(Table, CoalescesOnFunctionAndUnique) {
  for (const auto& [job, handle] : {std::pair("f|u|a", "H:1"),
                                    {"f|u|b", "H:1"},
                                    {"g|u|a", "H:2"},
                                    {"f||a", "H:3"},
                                    {"f||a", "H:4"},
                                    {"f|-|u", "H:5"},
                                    {"f|-|u", "H:5"},
                                    {"f|-|b", "H:6"},
                                    {"f|-|", "H:7"},
                                    {"f|-|", "H:8"}}) {
    EXPECT_EQ(Say(client_, kSubmitJob, job), Said(kJobCreated, handle)) << job;
  }
  Say(worker_, kCanDo, "f");
  EXPECT_EQ(Take(worker_), "a");
  Say(worker_, kWorkFail, "H:1");
  EXPECT_EQ(Heard(client_), Said(kWorkFail, "H:1") + Said(kWorkFail, "H:1"));
}

TEST_F(Table, ALeavingClientTakesOnlyItsOwnJobs) {
  Say(other_, kSubmitJobBg, "f|background|1");
  Say(other_, kSubmitJob, "f|shared|2");
  for (const char* job : {"f|background|", "f|shared|", "f|own|3"}) {
    Say(client_, kSubmitJob, job);
  }
  Reconnect(client_);
  Say(worker_, kCanDo, "f");
  for (const char* next : {"1", "2", "nothing"}) EXPECT_EQ(Take(worker_), next);
}

TEST_F(Table, AnExceptionIsAFailureUnlessAskedFor) {
  EXPECT_EQ(Say(other_, kOptionReq, "Exceptions"),
            Said(kOptionRes, "Exceptions"));
  Say(client_, kSubmitJob, "f|u|in");
  Say(other_, kSubmitJob, "f|u|in");
  Say(worker_, kCanDo, "f");
  Take(worker_);
  Say(worker_, kWorkException, "H:1|why");
  EXPECT_EQ(Say(worker_, kWorkFail, "H:1"), "");
  EXPECT_EQ(Heard(client_), Said(kWorkFail, "H:1"));
  EXPECT_EQ(Heard(other_), Said(kWorkException, "H:1|why"));
}

TEST_F(Table, AJobFailsWhenItHasLost25Workers) {
  Say(client_, kSubmitJob, "f||poison");
  for (int tries = 0; tries < 25; ++tries) {
    EXPECT_EQ(Heard(client_), "");
    Say(worker_, kCanDo, "f");
    EXPECT_EQ(Take(worker_), "poison");
    Reconnect(worker_);
  }
  EXPECT_EQ(Heard(client_), Said(kWorkFail, "H:1"));
  EXPECT_EQ(table_->TakeWarnings().size(), 1);
}

TEST_F(Table, ATimeoutGivesTheJobToAnother) {
  Say(client_, kOptionReq, std::string(kRestartOption));
  Say(client_, kSubmitJob, "f||in");
  Say(worker_, kCanDoTimeout, "f|5");
  Take(worker_);
  Say(spare_, kCanDo, "f");
  Say(spare_, kPreSleep);
  Wait(999ms);
  EXPECT_EQ(Heard(spare_), "");
  Wait(1ms);
  EXPECT_EQ(Heard(spare_), Said(kNoop));
  EXPECT_EQ(Heard(client_), Said(kWorkWarning, "H:1|millrace-restart"));
  EXPECT_EQ(Say(worker_, kWorkComplete, "H:1|late"), "JOB_NOT_FOUND");
  EXPECT_EQ(Take(spare_), "in");
}

TEST_F(Table, AnEpochJobWakesWorkersWhenDue) {
  Say(client_, kSubmitJobEpoch, "f||1060|in");
  Say(worker_, kCanDo, "f");
  Wait(59s);
  EXPECT_EQ(Take(worker_), "nothing");
  EXPECT_EQ(Say(worker_, kPreSleep), "");
  Wait(1s);
  EXPECT_EQ(Heard(worker_), Said(kNoop));
  EXPECT_EQ(Take(worker_), "in");
}

TEST_F(Table, RefusesWithGearmandsCodes) {
  EXPECT_EQ(Say(client_, kAllYours), "INVALID_COMMAND");
  EXPECT_EQ(Say(client_, kOptionReq, "x"), "UNKNOWN_OPTION");
  EXPECT_EQ(Say(client_, kSubmitJob, "f|" + std::string(65, 'u') + "|"),
            "ARGUMENT_TOO_LARGE");
  Say(client_, kSubmitJob, "f|u|");
  EXPECT_EQ(Admin("maxqueue f 1"), "OK\r\n");
  EXPECT_EQ(Say(client_, kSubmitJob, "f|v|"), "QUEUE_ERROR");
  EXPECT_EQ(Say(client_, kSubmitJob, "f|u|"), Said(kJobCreated, "H:1"));
}

TEST_F(Table, AdminListsCancelsAndDrops) {
  Say(worker_, kSetClientId, "w\n\x1b[2J");
  Say(worker_, kCanDo, "f");
  Say(client_, kSubmitJob, "f|u|running");
  Say(client_, kSubmitJobLowBg, "f|v|queued");
  Take(worker_);
  EXPECT_EQ(Admin("status"), "f\t2\t1\t1\n.\n");
  EXPECT_EQ(Admin("prioritystatus"), "f\t0\t0\t1\t1\n.\n");
  EXPECT_EQ(Admin("show unique jobs"), "u\nv\n.\n");
  EXPECT_NE(Admin("workers").find(" w\\x0a\\x1b[2J : f\n"), std::string::npos);
  EXPECT_EQ(Admin("cancel job H:1"), "OK\r\n");
  EXPECT_EQ(Admin("show jobs"), "H:1\t0\t1\t0\nH:2\t0\t0\t1\n.\n");
  EXPECT_EQ(Say(worker_, kWorkComplete, "H:1|late"), "");
  EXPECT_EQ(Heard(client_), Said(kWorkFail, "H:1"));
  EXPECT_TRUE(Admin("drop function f").starts_with("ERR there are still"));
  Reconnect(worker_);
  EXPECT_EQ(Admin("drop function f"), "OK\r\n");
  EXPECT_EQ(Admin("status") + Admin("show jobs"), ".\n.\n");
}

TEST_F(Table, OnlyBackgroundAcknowledgementsWaitForTheDisk) {
  Start({.durable = true});
  EXPECT_EQ(Say(client_, kSubmitJobBg, "f|u|in"), "");
  EXPECT_EQ(Say(client_, kSubmitJob, "f||behind"), "");
  EXPECT_EQ(Say(other_, kSubmitJob, "f||beside"), Said(kJobCreated, "H:3"));
  const uint64_t batch = table_->batch_number();
  EXPECT_EQ(ParseRecord(table_->TakeChanges().records)->id, 1);
  EXPECT_EQ(Say(other_, kSubmitJobBg, "f|u|twin"), "");
  EXPECT_EQ(Say(client_, kSubmitJobBg, "f||next"), "");
  client_.outbox.Release(batch);
  EXPECT_EQ(Heard(client_),
            Said(kJobCreated, "H:1") + Said(kJobCreated, "H:2"));
}

TEST_F(Table, AResultIsNotCopiedPastTheLimit) {
  Start({.most_unsent = 100'000});
  for (int i = 0; i < 1000; ++i) Say(client_, kSubmitJob, "f|u|");
  Say(worker_, kCanDo, "f");
  Take(worker_);
  Say(worker_, kWorkComplete, "H:1|" + std::string(10'000, 'x'));
  EXPECT_TRUE(client_.overflowed);
  EXPECT_LE(table_->unsent_bytes(), 100'000);
}

// Whatever happens, the records describe just the unfinished background jobs.
TEST_F(Table, TheChangesTrackTheBackgroundJobs) {
  Start({.tries = 3, .durable = true});
  std::mt19937 random(1);
  const std::array sessions = {&client_, &other_, &worker_, &spare_};
  std::set<uint64_t> stored;
  size_t additions = 0;
  for (int step = 0; step < 10'000; ++step) {
    Session& session = *sessions[random() % sessions.size()];
    const std::string job = fmt::format("f|{}|", random() % 8);
    const std::vector<Job*> jobs = table_->jobs().All();
    const std::string handle = fmt::format(
        "H:{}", jobs.empty() ? 0 : jobs[random() % jobs.size()]->id());
    switch (random() % 10) {
      case 0:
        Say(session, kSubmitJob, job);
        break;
      case 1:
        Say(session, kSubmitJobHighBg, job);
        break;
      case 2:
        Say(session, kSubmitJobEpoch,
            job + fmt::format("{}|", 1002 + now_ / 1s));
        break;
      case 3:
        Say(session, kCanDoTimeout, "f|2000");
        break;
      case 4:
        Reconnect(session);
        break;
      case 5:
        Admin("cancel job " + handle);
        break;
      case 6:
        Wait(700ms);
        break;
      case 7:
        Say(session, kGrabJob);
        break;
      default:
        Say(session, kWorkComplete, handle + "|");
        break;
    }
    const ChangeBatch changes = table_->TakeChanges();
    for (std::string_view rest = changes.records; !rest.empty();) {
      const Record record = *ParseRecord(rest);
      ASSERT_TRUE(record.added ? stored.insert(record.id).second
                               : stored.erase(record.id) == 1);
      additions += record.added.has_value();
      rest.remove_prefix(record.bytes.size());
    }
    std::set<uint64_t> background;
    for (const Job* each : table_->jobs().All()) {
      ASSERT_TRUE(each->wanted() || each->running());
      if (each->background()) background.insert(each->id());
    }
    ASSERT_EQ(stored, background) << "at step " << step;
  }
  EXPECT_GT(additions, 500);
}

}  // namespace
}  // namespace millrace::gearman
