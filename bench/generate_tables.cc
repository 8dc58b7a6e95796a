// Generated tables: web events as CSV and as JSON lines, and a few other
// shapes.

#include <fmt/format.h>

#include <array>
#include <iterator>
#include <string_view>

#include "generate.h"

namespace {

constexpr uint64_t kUsers = 1'000'000;
constexpr uint64_t kUserBytes = 32;
constexpr int kWideColumns = 200;

struct Spellings {
  std::string_view csv;
  std::string_view json;
};

constexpr auto kAgents = std::to_array<Spellings>({
    {R"-("Mozilla/5.0 (X11; Linux, like Gecko)")-",
     "Mozilla/5.0 (X11; Linux, like Gecko)"},
    {R"-("Safari/17.4 (iPhone, ""Mobile"")")-",
     R"-(Safari/17.4 (iPhone, \"Mobile\"))-"},
    {R"-("Edge/124.0 (Windows NT 10.0, x64)")-",
     "Edge/124.0 (Windows NT 10.0, x64)"},
    {R"-("Crawler/2.1 (""polite"", daily)")-",
     R"-(Crawler/2.1 (\"polite\", daily))-"},
    {"curl/8.5.0", "curl/8.5.0"},
});
constexpr auto kCities = std::to_array<std::string_view>(
    {"Lyon", "Oslo", "Kraków", "Lagos", "São Paulo", "Osaka", "Lima", "Perth"});
constexpr std::array kStatuses = {200, 200, 200, 200, 200,
                                  200, 304, 302, 404, 500};

LineWriter Events(bool as_json) {
  return [as_json, path = Zipf(100'000)](Random& random, uint64_t offset,
                                         std::string& out) {
    const uint64_t time = 1'700'000'000 + offset / 1000;
    const uint64_t user = random() % kUsers;
    const size_t page = path(random);
    const int status = kStatuses[random() % kStatuses.size()];
    const uint64_t scale = random() % 14;
    const uint64_t bytes = 100 + random() % (uint64_t{128} << scale);
    const uint64_t tenths = 1 + random() % 20'000;
    const Spellings agent = kAgents[random() % kAgents.size()];
    const std::string_view city = kCities[random() % kCities.size()];
    const bool has_note = random() % 200 == 0;
    if (as_json) {
      fmt::format_to(
          std::back_inserter(out),
          R"({{"ts":{},"user":"u{}","path":"/page/{}/view","status":{},"bytes":{},"ms":{}.{},)"
          R"("agent":"{}","geo":{{"city":"{}"}},"note":"{}"}})"
          "\n",
          time, user, page, status, bytes, tenths / 10, tenths % 10, agent.json,
          city, has_note ? R"(slow,\nretried)" : "");
    } else {
      fmt::format_to(std::back_inserter(out),
                     "{},u{},/page/{}/view,{},{},{}.{},{},{},{}\n", time, user,
                     page, status, bytes, tenths / 10, tenths % 10, agent.csv,
                     city, has_note ? "\"slow,\nretried\"" : "");
    }
  };
}

// Each user once, in rows of kUserBytes.
void WriteUser(Random& random, uint64_t offset, std::string& out) {
  const std::string start = fmt::format("u{},{},", offset / kUserBytes,
                                        random() % 4 == 0 ? "paid" : "free");
  out.append(start);
  while (out.size() % kUserBytes != kUserBytes - 1)
    out += static_cast<char>('a' + random() % 26);
  out += '\n';
}

void WriteWideRow(Random& random, uint64_t /*offset*/, std::string& out) {
  for (int column = 0; column < kWideColumns; ++column) {
    fmt::format_to(std::back_inserter(out), "{}{}{}",
                   column % 3 == 1 ? "k" : "", random() % 10'000,
                   column + 1 < kWideColumns ? ',' : '\n');
  }
}

std::string WideHeader() {
  std::string header;
  for (int column = 0; column < kWideColumns; ++column)
    header += fmt::format("c{},", column);
  header.back() = '\n';
  return header;
}

// The two fields that are read lie eight objects deep, among others.
void WriteNestedLine(Random& random, uint64_t /*offset*/, std::string& out) {
  constexpr int kDepth = 8;
  for (int level = 0; level < kDepth; ++level) {
    const uint64_t id = random() % 100'000;
    fmt::format_to(std::back_inserter(out),
                   R"({{"id":{},"tags":["t{}",{{"on":true}}],"{}":)", id,
                   id % 50, static_cast<char>('a' + level));
  }
  const uint64_t key = random() % 10'000;
  fmt::format_to(std::back_inserter(out), R"({{"key":"k{}","n":{}}})", key,
                 random() % 1000);
  out.append(kDepth, '}') += '\n';
}

}  // namespace

std::map<std::string, Kind> TableKinds() {
  return {
      {"events-csv",
       {[] { return Events(false); }, "csv",
        "ts,user,path,status,bytes,ms,agent,city,note\n"}},
      {"events-json", {[] { return Events(true); }, "jsonl"}},
      {"users-csv", {[] { return WriteUser; }, "csv", "user,plan,name\n"}},
      {"wide-csv", {[] { return WriteWideRow; }, "csv", WideHeader()}},
      {"nested-json", {[] { return WriteNestedLine; }, "jsonl"}},
  };
}
