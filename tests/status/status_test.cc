// The displays, on snapshots made by hand. tests/product runs them on real
// jobs.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "status/findings.h"
#include "status/job_display.h"
#include "status/job_text.h"
#include "status/report.h"
#include "status/status_server.h"
#include "support/process.h"

namespace millrace {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using AttemptState = JobSnapshot::Attempt::State;

JobSnapshot Mapping(double elapsed, uint64_t bytes_done) {
  JobSnapshot job = {.program = "wc", .output_dir = "out", .elapsed = elapsed};
  job.steps = {{}};
  job.stages.emplace_back() = {.tasks = 10,
                               .done = 4,
                               .running = 2,
                               .bytes = 1'000'000'000,
                               .bytes_done = bytes_done,
                               .started = 0};
  return job;
}

JobSnapshot Reduced(const std::vector<uint64_t>& megabytes) {
  JobSnapshot job = Mapping(75, 1'000'000'000);
  job.state = JobSnapshot::State::kSucceeded;
  job.hosts = {"here"};
  job.stages.push_back({.place = {.phase = JobSnapshot::kReduce}});
  for (const uint64_t size : megabytes) {
    job.attempts.push_back({.place = job.stages[1].place,
                            .task = job.stages[1].tasks++,
                            .state = AttemptState::kSucceeded,
                            .ended = 1,
                            .bytes_in = size * 1'000'000});
  }
  return job;
}

TEST(ProgressLine, RateIgnoresWhatAResumedJobInherited) {
  ProgressMeter meter;
  EXPECT_EQ(meter.Update(Mapping(1, 400'000'000)),
            "map 40% (4/10 tasks), 400 MB of 1.0 GB");
  JobSnapshot job = Mapping(11, 420'000'000);
  job.stages[0].retries = 1;
  job.task_status = "two\nlines";
  EXPECT_EQ(meter.Update(job),
            "map 42% (4/10 tasks), 420 MB of 1.0 GB, 2.0 MB/s, 4m50s left, "
            "1 retry: two lines");
}

TEST(ProgressLine, NamesTheStepAndTheRound) {
  JobSnapshot job = Mapping(1, 0);
  job.steps = {{"1", "wc"}, {"2", "rank", true}};
  job.stages[0].place = {.step = 1, .round = 7};
  EXPECT_EQ(ProgressMeter().Update(job),
            "step 2 (rank), round 7: map 0% (4/10 tasks), 0 B of 1.0 GB");
}

TEST(ProgressLine, ShowsNoRateWhenBytesAreTakenBack) {
  ProgressMeter meter;
  meter.Update(Mapping(1, 500));
  EXPECT_EQ(meter.Update(Mapping(2, 400)),
            "map 0% (4/10 tasks), 400 B of 1.0 GB");
}

TEST(Findings, AWorkerIsNeededOnlyWhenNoneIsThereAndWorkIsLeft) {
  JobSnapshot job = Mapping(1, 0);
  job.worker_command = "mrworker PLUGIN";
  job.phases[JobSnapshot::kMap].running = 2;
  EXPECT_FALSE(NeedsWorker(job));
  job.phases = {};
  EXPECT_TRUE(NeedsWorker(job));
  job.stages[0].done = 10;
  EXPECT_FALSE(NeedsWorker(job));
  job.stages = {};
  EXPECT_TRUE(NeedsWorker(job));
  job.idle_workers = 1;
  EXPECT_FALSE(NeedsWorker(job));
}

TEST(Findings, SkewIsOneLargePartitionAmongFinishedSmallOnes) {
  EXPECT_FALSE(FindSkew(Partitions(Reduced({}))));
  EXPECT_FALSE(FindSkew(Partitions(Reduced({900}))));
  EXPECT_FALSE(FindSkew(Partitions(Reduced({10, 25, 10}))));
  EXPECT_FALSE(FindSkew(Partitions(Reduced({0, 1, 0}))));

  JobSnapshot job = Reduced({10, 90, 20, 0});
  job.attempts[1].state = job.attempts[3].state = AttemptState::kRunning;
  const std::optional<Skew> skew = FindSkew(Partitions(job));
  ASSERT_TRUE(skew);
  EXPECT_EQ(skew->partition, 1);
  EXPECT_EQ(skew->typical_bytes, 15'000'000);
}

TEST(Summary, GivesTimeRecordsCountersAndPlace) {
  JobSnapshot job = Reduced({1, 50});
  job.input.set_records_in(1'234'567);
  job.input.set_bytes_in(999'999);
  job.stages[1].stats.set_records_out(1);
  job.stages[1].stats.set_bytes_out(7);
  job.counters["blank"] = -3;
  job.skipped_records = 2;
  EXPECT_THAT(
      SummaryLines(job),
      ElementsAre(
          "done in 1m15s: 1,234,567 records in (1.0 MB), 1 record out (7 B)",
          "counter blank = -3", "skipped 2 bad records",
          "skew: partition 1 held 50 MB, the others 1.0 MB on average",
          "output: out/mr-out-*"));
}

TEST(Report, UsersTextStaysText) {
  const std::string text = "</script><!--\x1b[2J\xff\"{{snapshot}}";
  const std::string shown = R"(</script><!--\x1b[2J\xff"{{snapshot}})";
  JobSnapshot job = Reduced({1});
  job.program = job.output_dir = job.error = job.task_status = text;
  job.worker_command = job.hosts[0] = text;
  job.counters[text] = 5;
  job.failures.push_back({.message = text, .stderr_tail = text});

  const std::string raw = SnapshotJson(job);
  EXPECT_EQ(raw.find_first_of("<\x1b\xff"), std::string::npos);
  const json parsed = json::parse(raw);
  EXPECT_EQ(parsed["error"], shown);
  EXPECT_EQ(parsed["counters"][shown], 5);
  EXPECT_EQ(parsed["failures"][0]["stderr"], shown);
  EXPECT_THAT(StatusPage(raw), HasSubstr(raw + "</script>"));
}

TEST(Report, ListsAttempts) {
  JobSnapshot job = Reduced({3});
  job.attempts.push_back({.task = 7, .backup = true, .started = 0.5});
  EXPECT_EQ(json::parse(SnapshotJson(job))["attempts"], json::parse(R"([
    {"step": 0, "round": 1,
     "phase": "reduce", "task": 0, "state": "succeeded", "backup": false,
     "host": 0, "started": 0, "ended": 1, "bytes": 3000000},
    {"step": 0, "round": 1,
     "phase": "map", "task": 7, "state": "running", "backup": true,
     "host": 0, "started": 0.5, "ended": null, "bytes": 0}])"));
}

TEST(Report, ReplacesOnlyAnotherReport) {
  const TempDir dir;
  for (const char* name : {"report.json", "report.html"}) {
    ASSERT_OK(CheckReportPath(dir.Path(name)));
    EXPECT_FALSE(std::filesystem::exists(dir.Path(name)));
    ASSERT_OK(SaveReport(dir.Path(name), Reduced({1})));
    EXPECT_OK(CheckReportPath(dir.Path(name)));
  }
  EXPECT_THAT(MessageOf(CheckReportPath(dir.Write("data.json", "{}"))),
              HasSubstr("data.json: the file exists and is not a report"));
  EXPECT_THAT(MessageOf(CheckReportPath(dir.Path("report.txt"))),
              HasSubstr("must end in .html or .json"));
  EXPECT_THAT(MessageOf(CheckReportPath(dir.Path("missing/report.json"))),
              HasSubstr("No such file"));
}

TEST(JobDisplay, SavesTheReportOfAFailedJob) {
  const TempDir dir;
  auto display = JobDisplay::Start({.report = dir.Path("report.json")},
                                   [](bool) { return JobSnapshot(); });
  ASSERT_OK(display.status());
  (*display)->Stop();
  ASSERT_OK((*display)->Finish({.state = JobSnapshot::State::kFailed}));
  EXPECT_EQ(json::parse(dir.Read("report.json"))["state"], "failed");
}

class StatusServerTest : public testing::Test {
 protected:
  void SetUp() override {
    auto started = StatusServer::Start("0", [](bool) { return Mapping(1, 2); });
    ASSERT_OK(started.status());
    server_ = *std::move(started);
    url_ = server_->url();
  }

  static std::string Curl(const std::string& url) {
    return fmt::format("curl -sv --noproxy '*' '{}'", url);
  }
  static Finished Get(const std::string& url) {
    return RunShell("/", Curl(url));
  }

  std::unique_ptr<StatusServer> server_;
  std::string url_;
};

TEST_F(StatusServerTest, AnswersOnlyUnderItsSecret) {
  ASSERT_THAT(url_, MatchesRegex("http://127.0.0.1:[0-9]+/[0-9a-f]{32}/"));
  EXPECT_EQ(Get(url_).out, StatusPage("null"));
  EXPECT_EQ(json::parse(Get(url_ + "status.json").out)["program"], "wc");

  std::string near_miss = url_;
  near_miss[url_.size() - 2] = 'x';
  const std::string bare = url_.substr(0, url_.size() - 33);
  for (const std::string& url :
       {bare, bare + "status.json", near_miss + "status.json", url_ + "x"}) {
    const Finished reply = Get(url);
    EXPECT_THAT(reply.err, HasSubstr("HTTP/1.1 404")) << url;
    EXPECT_EQ(reply.out, "Use the whole address that the job printed.\n");
  }
}

TEST_F(StatusServerTest, OutlivesAReaderWhoLeaves) {
  constexpr int kCurlTimedOut = 28;
  EXPECT_EQ(RunShell("/", Curl(url_ + "status.json?wait=2") + " -m 0.1").status,
            kCurlTimedOut);
  EXPECT_THAT(Get(url_ + "status.json?wait=3").out, HasSubstr("running"));
}

TEST_F(StatusServerTest, AWaitingRequestSeesTheEnd) {
  Process page("/", Curl(url_ + "status.json?wait=60"));
  ASSERT_TRUE(
      WaitUntil([&] { return page.err().find("> GET") != std::string::npos; }));
  server_->Stop();
  server_->Finish(Reduced({1}));
  ASSERT_EQ(page.Wait(), 0);
  EXPECT_EQ(json::parse(page.out())["state"], "succeeded");
}

TEST_F(StatusServerTest, RefusesATakenPortAndABadAddress) {
  const size_t start = url_.rfind(':') + 1;
  const std::string port = url_.substr(start, url_.find('/', start) - start);
  EXPECT_THAT(MessageOf(StatusServer::Start(port, nullptr).status()),
              HasSubstr(port + ": Address already in use"));
  for (const char* address : {"localhost", "65536", "127.0.0.1:"}) {
    EXPECT_THAT(MessageOf(StatusServer::Start(address, nullptr).status()),
                HasSubstr("is not HOST:PORT"));
  }
}

}  // namespace
}  // namespace millrace
