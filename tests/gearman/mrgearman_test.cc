// mrgearman as real processes on loopback.

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <random>
#include <set>

#include "base/limits.h"
#include "gearman/client/link.h"
#include "support/process.h"

namespace millrace::gearman {
namespace {

using namespace std::literals;
using enum Type;
using testing::HasSubstr;

constexpr char kHeldWc[] = MILLRACE_BUILD_DIR "/tests/jobs/held_wc.so";
constexpr char kSessions[] =
    MILLRACE_BUILD_DIR "/tests/gearman/gearman_sessions.so";

// The next packet's arguments, which must be of this type.
std::vector<std::string> Expect(Link& link, Type type) {
  const absl::StatusOr<Message> message = link.Receive(60s);
  EXPECT_OK(message.status());
  const Packet packet = message.value_or(Message()).packet;
  EXPECT_EQ(packet.type, type) << packet.body;
  return {packet.args.begin(), packet.args.end()};
}

class Gearman : public testing::Test {
 protected:
  // On the port of the last server, if any. `before` runs in its shell first.
  void Serve(const std::string& flags = "", const std::string& before = "") {
    server_.reset();
    server_.emplace(dir_.path(),
                    fmt::format("{}\nASAN_OPTIONS=quarantine_size_mb=1 "
                                "XDG_STATE_HOME=$PWD exec mrgearman serve "
                                "-L 127.0.0.1 -p {} {}",
                                before, address_.port, flags));
    ASSERT_TRUE(Logs(*server_, "background jobs in")) << server_->err();
    const std::string log = server_->err();
    address_.port = std::stoi(log.substr(log.find("127.0.0.1:") + 10));
  }

  static bool Logs(const Process& process, std::string_view text) {
    return WaitUntil([&] { return process.err().find(text) != text.npos; });
  }

  std::string Command(std::string_view verb, std::string_view rest) const {
    return fmt::format("exec mrgearman {} --server {} {}", verb,
                       address_.ToString(), rest);
  }
  Process& Work(std::string_view rest, const std::string& environment = "") {
    return workers_.emplace_back(dir_.path(),
                                 environment + " " + Command("work", rest));
  }
  Finished Submit(std::string_view rest) const {
    return RunShell(dir_.path(), Command("submit", rest));
  }
  Link Dial() const { return Link::Open(address_).value(); }

  // A blocking socket that has sent `bytes`, or as many as the server took.
  File SendRaw(std::string_view bytes) const {
    File socket = Connect(address_).value();
    fcntl(socket.fd(), F_SETFL, 0);
    send(socket.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return socket;
  }
  static std::string ReadToEnd(const File& socket) {
    std::string bytes(1000, '\0');
    bytes.resize(socket.Read(bytes.data(), bytes.size()).value_or(0));
    return bytes;
  }

  void ExpectServed() const {
    Link link = Dial();
    link.Send(kEchoReq, {"alive"});
    EXPECT_EQ(Expect(link, kEchoRes)[0], "alive");
  }

  size_t Megabytes(const std::string& field) const {
    const std::string status =
        ReadFile(fmt::format("/proc/{}/status", server_->pid())).value();
    return std::stoul(status.substr(status.find(field) + field.size())) >> 10;
  }
  size_t PeakMegabytes() const { return Megabytes("VmHWM:"); }

  // Submits background jobs without waiting for each, until one is refused.
  // Returns how many were accepted.
  int Flood(std::string_view function, int count, size_t bytes,
            int in_flight) const {
    Link link = Dial();
    const std::string payload(bytes, 'x');
    for (int accepted = 0; accepted < count; accepted += in_flight) {
      for (int i = 0; i < in_flight; ++i)
        link.Send(kSubmitJobBg, {function, "", payload});
      for (int i = 0; i < in_flight; ++i) {
        if (link.Receive(60s).value_or(Message()).packet.type != kJobCreated)
          return accepted + i;
      }
    }
    return count;
  }

  // Completes all the jobs of `function`, and returns their number.
  int Drain(std::string_view function) const {
    constexpr int kAtOnce = 100;
    Link link = Dial();
    link.Send(kCanDo, {function});
    for (int done = 0;;) {
      const int before = done;
      for (int i = 0; i < kAtOnce; ++i) link.Send(kGrabJob, {});
      for (int i = 0; i < kAtOnce; ++i) {
        const Packet packet = link.Receive(60s).value().packet;
        if (packet.type != kJobAssign) continue;
        link.Send(kWorkComplete, {packet.args[0], ""});
        ++done;
      }
      if (done == before) return done;
    }
  }

  // Writes `book`, with enough different words for several sub-jobs.
  void WriteBook() const {
    std::mt19937 random(1);
    std::string book;
    for (int word = 0; word < 60'000; ++word) {
      for (int i = random() % 6; i >= 0; --i) book += 'a' + random() % 26;
      book += word % 10 == 0 ? "é.\r\n" : " ";
    }
    dir_.Write("book", book);
  }
  std::string Sequential(std::string_view plugin, std::string_view file) const {
    const Finished run =
        RunShell(dir_.path(),
                 fmt::format("mrsequential --overwrite {} {}", plugin, file));
    EXPECT_EQ(run.status, 0) << run.err;
    return ReadOutput(dir_.path());
  }
  bool Appears(std::string_view name) const {
    return WaitUntil([&] { return std::filesystem::exists(dir_.Path(name)); });
  }

  TempDir dir_;
  Endpoint address_ = {"127.0.0.1", 0};
  std::optional<Process> server_;
  std::deque<Process> workers_;
};

TEST_F(Gearman, OneWorkerGivesWhatMrsequentialGives) {
  Serve();
  WriteBook();
  std::filesystem::rename(dir_.Path("book"), dir_.Path("payload"));
  for (const std::string plugin : {"wc", "indexer"}) {
    Work(plugin);
    const std::string expected = Sequential(plugin, "payload");
    EXPECT_TRUE(Submit(plugin + " payload").out == expected);
    const std::string reduce = fmt::format("--reducer {0}.reduce {0}", plugin);
    for (int again = 0; again < 2; ++again) {
      EXPECT_TRUE(Submit(reduce + " <payload").out == expected);
    }
    const Finished empty = Submit(reduce);
    EXPECT_EQ(empty.status, 0);
    EXPECT_EQ(empty.out, "");
  }
}

TEST_F(Gearman, SubJobsKeepGroupsWholeAndBytesIntact) {
  Serve();
  std::string lines;
  for (int i = 0; i < 20'000; ++i) {
    lines += fmt::format("user\t\\{}/{}\n", i % 7, i * 7919 % 10'007);
  }
  dir_.Write("lines", lines);
  Work(fmt::format("-j2 --memory 256K --name s {}", kSessions));
  EXPECT_TRUE(Submit("--reducer s.reduce s lines").out ==
              Sequential(kSessions, "lines"));
  EXPECT_THAT(Submit("s.reduce <<< $'b\\t1\\na\\t1'").err,
              HasSubstr("line 2 of the payload is out of key order"));
}

TEST_F(Gearman, AKilledMapperOrReducerChangesNothing) {
  WriteBook();
  const std::string expected = Sequential("wc", "book");
  for (const auto& [name, hold] : {std::pair("map", "HOLD_MAP=held"),
                                   {"map", "HOLD_REDUCE=held"},
                                   {"other", "HOLD_REDUCE=held"}}) {
    Serve();
    const bool is_mapper = name == "map"sv;
    Process& victim = Work(fmt::format("--name {} {}", name, kHeldWc), hold);
    if (!is_mapper) Work("--name map wc");
    Process client(dir_.path(), Command("submit", "map book --reducer "s +
                                                      name + ".reduce"));
    ASSERT_TRUE(Appears("held"));
    victim.SignalGroup(SIGKILL);
    Work(fmt::format("--name {} wc", name));
    EXPECT_EQ(client.Wait(), 0);
    EXPECT_TRUE(client.out() == expected) << name << ' ' << hold;
    workers_.clear();
    std::filesystem::remove(dir_.Path("held"));
  }
}

TEST_F(Gearman, DataFromALostReducerIsNotCountedTwice) {
  Serve();
  Work("wc");
  Process client(dir_.path(), Command("submit", "--reducer r wc <<< 'b a b'"));
  for (const bool finishes : {false, true}) {
    Link reducer = Dial();
    reducer.Send(kCanDo, {"r"});
    reducer.Send(kPreSleep);
    Expect(reducer, kNoop);
    reducer.Send(kGrabJobAll);
    const std::vector<std::string> job = Expect(reducer, kJobAssignUniq);
    EXPECT_EQ(job[2], "");
    EXPECT_EQ(job[3], "a\t1\nb\t2\n");
    reducer.Send(kWorkData, {job[0], "first\n"});
    if (finishes) reducer.Send(kWorkComplete, {job[0], "second\n"});
    reducer.Flush();
  }
  EXPECT_EQ(client.Wait(), 0);
  EXPECT_EQ(client.out(), "first\nsecond\n");
}

TEST_F(Gearman, AFailedJobSaysWhyAndTheWorkerGoesOn) {
  Serve("--max-packet 1K");
  Work(fmt::format("--reducer-timeout 1s --name s {}", kSessions));
  for (const auto& [job, reason] :
       {std::pair("s <<< throw", "a bad line"),
        {"--reducer s.reduce s <<< reject", "a sub-job failed: s.reduce: "},
        {"--reducer nobody s <<< x", "no worker has served the reducer"},
        {"--reducer s s <<< x", "cannot be its own reducer"},
        {"s < <(seq 1000)", "packet is over the server's --max-packet"},
        {"s < <(head -c 30M /dev/zero)", "packet is over the server's"},
        {"s < <(seq 200)", "result is over the server's --max-packet"},
        {"--reducer s.reduce s < <(seq 200)", "a sub-job failed"},
        {"s <<< crash", "lost too many workers"},
        {"s missing", "cannot open missing"}}) {
    const Finished run = Submit(job);
    EXPECT_EQ(run.status, 1) << job;
    EXPECT_EQ(run.out, "");
    EXPECT_THAT(run.err, HasSubstr(reason));
  }
  EXPECT_TRUE(Logs(*server_, "lost its worker or timed out 25 times"));
  EXPECT_EQ(Submit("--reducer s.reduce s <<< x").out, "x x\xFF\\n\n\r\n");
  Process& map_only = Work("-D pattern=x grep");
  EXPECT_EQ(map_only.Wait(), 1);
  EXPECT_THAT(map_only.err(), HasSubstr("grep has no Reduce"));
}

TEST_F(Gearman, AWorkerOutlivesItsServer) {
  Serve();
  Work("wc");
  for (int start = 0; start < 2; ++start) {
    EXPECT_EQ(Submit("--reducer wc.reduce wc <<< word").out, "word 1\n");
    Serve();
  }
}

TEST_F(Gearman, AcknowledgedJobsSurviveSigkillUnderLoad) {
  std::set<std::string> acknowledged;
  std::set<std::string> handles;
  for (int life = 0; life < 4; ++life) {
    Serve();
    Link client = Dial();
    int sent = 0;
    for (int acks = 0;; ++acks) {
      for (; acks < 2000 && sent < acks + 256; ++sent) {
        client.Send(kSubmitReduceJobBg,
                    {"f", "", "r", "", fmt::format("{}-{}", life, sent)});
      }
      if (acks == 1500 + 97 * life) server_->Signal(SIGKILL);
      const absl::StatusOr<Message> ack = client.Receive();
      if (!ack.ok()) break;
      ASSERT_EQ(ack->packet.type, kJobCreated);
      ASSERT_TRUE(handles.emplace(ack->packet.last).second);
      acknowledged.insert(fmt::format("{}-{}", life, acks));
    }
  }
  ASSERT_GE(acknowledged.size(), 6000);

  Serve();
  Link worker = Dial();
  worker.Send(kCanDo, {"f"});
  while (true) {
    worker.Send(kGrabJobAll);
    const Packet job = worker.Receive().value().packet;
    if (job.type == kNoJob) break;
    ASSERT_EQ(job.args[3], "r");
    acknowledged.erase(std::string(job.last));
    worker.Send(kWorkComplete, {job.args[0], ""});
  }
  EXPECT_EQ(acknowledged.size(), 0);

  server_->Signal(SIGTERM);
  EXPECT_EQ(server_->Wait(), 0);
  Serve();
  EXPECT_EQ(ReadToEnd(SendRaw("status\n\0BYE"sv)).substr(0, 2), ".\n");
}

TEST_F(Gearman, AFullDiskRefusesBackgroundJobsUntilThereIsRoom) {
  Serve("", "ulimit -S -f 16");
  EXPECT_EQ(Submit("--background f <<< kept").status, 0);
  EXPECT_EQ(Submit("--background g < <(seq 10000)").status, 1);
  EXPECT_THAT(Submit("--background h").err, HasSubstr("QUEUE_ERROR"));
  ExpectServed();
  RunShell(dir_.path(),
           fmt::format("prlimit --pid {} --fsize=unlimited", server_->pid()));
  ASSERT_TRUE(Logs(*server_, "accepting background jobs again"));
  EXPECT_EQ(Submit("--background f <<< too").status, 0);
  Serve();
  EXPECT_THAT(ReadToEnd(SendRaw("status\n\0BYE"sv)), HasSubstr("f\t2\t0\t0\n"));
}

TEST_F(Gearman, AQueueThatFillsItsDiskRecoversByItself) {
  // The mount lives as long as this process, and servers reach it through
  // /proc.
  const Process disk(dir_.path(),
                     "mkdir disk; exec unshare -rm sh -c 'mount -t tmpfs -o "
                     "size=8m none disk; echo $? >&2; exec sleep 600'");
  ASSERT_TRUE(Logs(disk, "\n"));
  if (disk.err() != "0\n")
    GTEST_SKIP() << "this user cannot mount a small file system";
  const std::string folder =
      fmt::format("/proc/{}/root{}/disk", disk.pid(), dir_.path());
  const std::string state = "--state " + folder + "/jobs";

  Serve(state);
  ASSERT_EQ(Flood("unserved", 200, 4000, 10), 200);
  for (const bool neighbour_takes_the_rest : {false, true}) {
    const int accepted = Flood("f", 10'000, 4000, 1);
    EXPECT_GT(accepted, 500);
    ASSERT_LT(accepted, 10'000);
    if (neighbour_takes_the_rest) RunShell(folder, "cat /dev/zero > ballast");
    EXPECT_GE(Drain("f"), accepted);
    if (neighbour_takes_the_rest) {
      server_->Signal(SIGTERM);
      server_->Wait();
      Serve(state);
      EXPECT_EQ(Drain("f"), 0);
      EXPECT_EQ(Drain("unserved"), 200);
    }
    EXPECT_TRUE(WaitUntil([&] { return Flood("g", 1, 4000, 1) == 1; }));
    Serve(state);
    EXPECT_EQ(Drain("f"), 0);
  }
}

TEST_F(Gearman, MemoryFollowsTheQueueUpAndDown) {
  constexpr int kJobs = 50'000;
  constexpr size_t kQueueMegabytes = kJobs * 4000 >> 20;
  Serve();
  ASSERT_EQ(Flood("f", kJobs, 4000, 10'000), kJobs);
  ASSERT_EQ(Flood("last", 1, 4000, 1), 1);
  EXPECT_LT(PeakMegabytes(), 1.25 * kQueueMegabytes);
  Serve();
  EXPECT_EQ(Drain("f"), kJobs);
  EXPECT_TRUE(WaitUntil([&] { return Megabytes("VmRSS:") < 64; }));
  EXPECT_LT(PeakMegabytes(), 1.25 * kQueueMegabytes);
}

TEST_F(Gearman, AStateFolderHasOneServer) {
  Serve("--state jobs");
  const Finished second =
      RunShell(dir_.path(), "mrgearman serve -p 0 --state jobs");
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("another server keeps its jobs in jobs"));
}

TEST_F(Gearman, TakesGearmandsFlagsAndListensOnLoopback) {
  Process server(dir_.path(),
                 "HOME=$PWD XDG_STATE_HOME= exec mrgearman serve --port=0 "
                 "--log-file=log --pid-file=pid --verbose=DEBUG -t 4 "
                 "--job-retries=3 --exceptions --round-robin");
  ASSERT_TRUE(Appears("log"));
  ASSERT_TRUE(WaitUntil([&] { return !dir_.Read("log").empty(); }));
  EXPECT_THAT(dir_.Read("log"), HasSubstr("listening on 127.0.0.1:"));
  EXPECT_THAT(dir_.Read("log"), HasSubstr("/.local/state/millrace/gearman-"));
  EXPECT_EQ(dir_.Read("pid"), fmt::format("{}\n", server.pid()));
  server.Signal(SIGTERM);
  EXPECT_EQ(server.Wait(), 0);
  EXPECT_FALSE(std::filesystem::exists(dir_.Path("pid")));
}

TEST_F(Gearman, BadBytesGetAnErrorAndAClose) {
  Serve("--stall-timeout 1s");
  const File half_sent = SendRaw("\0REQ\0\0\0\20\0\0\1\0half"sv);
  EXPECT_THAT(ReadToEnd(SendRaw("\0REQ\0\0\0\20\4\0\0\1"sv)),
              HasSubstr("--max-packet of 67108864 bytes"));
  for (const std::string& garbage :
       {"\0junk"s, std::string(100'000, 'x'), "POST / HTTP/1.1\r\n"s}) {
    EXPECT_THAT(ReadToEnd(SendRaw(garbage)), HasSubstr("not the Gearman"));
  }
  ExpectServed();
  EXPECT_EQ(ReadToEnd(half_sent), "");
}

TEST_F(Gearman, AClientThatNeverReadsIsDropped) {
  Serve("--stall-timeout 1s");
  std::string echo;
  Encode(Magic::kRequest, kEchoReq, {std::string(100'000, 'x')}, echo);
  const File deaf = SendRaw("");
  size_t sent = 0;
  while (sent < 10'000 &&
         send(deaf.fd(), echo.data(), echo.size(), MSG_NOSIGNAL) > 0) {
    if (++sent % 100 == 0) ExpectServed();
  }
  EXPECT_TRUE(Logs(*server_, "does not read its replies"));
  EXPECT_LT(PeakMegabytes(), 150);
}

TEST_F(Gearman, ManyHalfSentPacketsShareOneBudget) {
  Serve("--max-packet 8M");
  const std::string half =
      "\0REQ\0\0\0\20\0\x80\0\0"s + std::string(7 << 20, 0);
  std::vector<File> sockets;
  while (sockets.size() < 48) sockets.push_back(SendRaw(half));
  ExpectServed();
  EXPECT_TRUE(Logs(*server_, "the server's buffers are full"));
  EXPECT_LT(PeakMegabytes(), 280);
}

TEST_F(Gearman, LargePacketsSentAtOnceAllArrive) {
  Serve("--max-packet 8M");
  std::string packet;
  Encode(Magic::kRequest, kSubmitJob, {"f", "u", std::string(8'000'000, 'x')},
         packet);
  std::vector<std::pair<File, std::string_view>> uploads;
  while (uploads.size() < 32)
    uploads.emplace_back(Connect(address_).value(), packet);
  ASSERT_TRUE(WaitUntil([&] {
    std::erase_if(uploads, [](auto& upload) {
      auto& [socket, rest] = upload;
      const ssize_t sent =
          send(socket.fd(), rest.data(), std::min<size_t>(rest.size(), 1 << 20),
               MSG_NOSIGNAL);
      rest.remove_prefix(std::max<ssize_t>(sent, 0));
      char reply = 0;
      return recv(socket.fd(), &reply, 1, 0) >= 0 || errno != EAGAIN;
    });
    return uploads.empty();
  }));
  EXPECT_THAT(server_->err(), testing::Not(HasSubstr("dropping")));
}

TEST_F(Gearman, ALateReaderGetsEveryReply) {
  Serve();
  Link link = Dial();
  const std::string large(20 << 20, 'x');
  link.Send(kEchoReq, {large});
  link.Send(kEchoReq, {"behind the backlog"});
  EXPECT_TRUE(Expect(link, kEchoRes)[0] == large);
  EXPECT_EQ(Expect(link, kEchoRes)[0], "behind the backlog");
}

TEST_F(Gearman, Holds5000Connections) {
  RaiseFileLimit();
  if (sysconf(_SC_OPEN_MAX) < 5100) GTEST_SKIP() << "the file limit is too low";
  Serve("", "ulimit -S -n 1024");
  std::vector<Link> workers;
  while (workers.size() < 5000) {
    Link& worker = workers.emplace_back(Dial());
    worker.Send(kCanDo, {"f"});
    worker.Send(kPreSleep);
    worker.Flush();
  }
  EXPECT_EQ(Submit("--background f").status, 0);
  for (Link& worker : workers) Expect(worker, kNoop);
  EXPECT_LT(PeakMegabytes(), 150);
}

}  // namespace
}  // namespace millrace::gearman
