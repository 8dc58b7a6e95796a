#include "gearman/server/admin.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/log.h"

namespace millrace::gearman {
namespace {

constexpr char kOk[] = "OK\r\n";
constexpr char kEndOfList[] = ".\n";
constexpr char kIncomplete[] =
    "ERR INVALID_ARGUMENTS "
    "An+incomplete+set+of+arguments+was+sent+to+this+command\r\n";

// A client's text, such that it cannot forge a row or steer a terminal.
std::string Cell(std::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"\n", "\\x0a"}});
}

std::string ListFunctions(const JobTable& table, bool by_priority) {
  std::vector<const Function*> functions;
  for (const auto& [name, function] : table.functions()) {
    functions.push_back(function.get());
  }
  std::ranges::sort(functions, {}, &Function::name);
  std::string reply;
  for (const Function* function : functions) {
    const auto& queued = function->queued;
    const std::string counts =
        by_priority
            ? fmt::format("{}\t{}\t{}", queued[kHigh], queued[kNormal],
                          queued[kLow])
            : fmt::format("{}\t{}", function->total(), function->running);
    reply += fmt::format("{}\t{}\t{}\n", Cell(function->name), counts,
                         function->workers);
  }
  return reply + kEndOfList;
}

std::string ListSessions(const JobTable& table) {
  std::vector<const Session*> sessions(table.sessions().begin(),
                                       table.sessions().end());
  std::ranges::sort(sessions, {}, &Session::number);
  std::string reply;
  for (const Session* session : sessions) {
    reply += fmt::format("{} {} {} :", session->number, session->address,
                         Cell(session->client_id));
    const auto& abilities = session->abilities;
    for (auto it = abilities.rbegin(); it != abilities.rend(); ++it) {
      reply += ' ' + Cell(it->function->name);
    }
    reply += '\n';
  }
  return reply + kEndOfList;
}

std::string ListJobs(JobTable& table) {
  std::string reply;
  for (const Job* job : table.jobs().All()) {
    reply += fmt::format("{}\t{}\t{:d}\t{:d}\n", table.HandleOf(*job),
                         job->activity().lost_tries, job->activity().cancelled,
                         job->background());
  }
  return reply + kEndOfList;
}

std::string ListUniques(const JobTable& table) {
  std::string reply;
  for (const Job* job : table.jobs().All()) {
    reply += (job->unique() == "." ? "\\x2e" : Cell(job->unique())) + '\n';
  }
  return reply + kEndOfList;
}

// `limits` has one number for each priority, one for all, or none to lift it.
std::string LimitQueue(Function* function,
                       std::span<const std::string> limits) {
  for (size_t i = 0; function != nullptr && i < kPriorities; ++i) {
    function->max_total[i] =
        limits.empty()
            ? 0
            : LeadingNumber(limits[i < limits.size() ? i : 0]).value_or(0);
  }
  return kOk;
}

std::string Drop(JobTable& table, Session& session, std::string_view name) {
  Function* function = table.FindFunction(name);
  if (function == nullptr) return "ERR function not found\r\n";
  if (function->workers > 0) {
    return "ERR there are still connected workers or executing clients\r\n";
  }
  table.DropFunction(session, *function);
  return kOk;
}

std::string Cancel(JobTable& table, Session& session, std::string_view handle) {
  Job* job = table.FindJob(handle);
  if (job == nullptr) return "ERR UNKNOWN_JOB\r\n";
  table.Cancel(session, *job);
  return kOk;
}

std::string Reply(const std::vector<std::string>& words,
                  const ServerFacts& facts, JobTable& table, Session& session) {
  const auto keyword = [&](size_t i) {
    return i < words.size() ? absl::AsciiStrToLower(words[i]) : "";
  };
  const std::string verb = keyword(0);
  const std::string noun = keyword(1);

  if (verb == "status") return ListFunctions(table, false);
  if (verb == "prioritystatus") return ListFunctions(table, true);
  if (verb == "workers") return ListSessions(table);
  if (verb == "version") return "OK " MILLRACE_VERSION "\n";
  if (verb == "verbose") return fmt::format("OK {}\n", facts.verbose);
  if (verb == "getpid") return fmt::format("OK {}\n", facts.pid);
  if (verb == "show" && noun == "jobs") return ListJobs(table);
  if (verb == "show" && noun == "unique" && keyword(2) == "jobs") {
    return ListUniques(table);
  }
  if (verb == "maxqueue" && words.size() >= 2) {
    return LimitQueue(table.FindFunction(words[1]),
                      std::span(words).subspan(2));
  }
  if (words.size() == 3) {
    if (verb == "create" && noun == "function") {
      table.GetFunction(words[2]);
      return kOk;
    }
    if (verb == "drop" && noun == "function") {
      return Drop(table, session, words[2]);
    }
    if (verb == "cancel" && noun == "job") {
      return Cancel(table, session, words[2]);
    }
  }
  for (const char* known : {"show", "maxqueue", "create", "drop", "cancel"}) {
    if (verb == known) return kIncomplete;
  }
  return fmt::format("ERR UNKNOWN_COMMAND Unknown+server+command{}\r\n",
                     words.empty() ? "" : Cell(words[0]));
}

}  // namespace

void RunAdminCommand(std::string_view line, const ServerFacts& facts,
                     JobTable& table, Session& session) {
  const std::vector<std::string> words = absl::StrSplit(
      absl::string_view(line.data(), line.size()), ' ', absl::SkipEmpty());
  table.SendText(session, Reply(words, facts, table, session));
}

}  // namespace millrace::gearman
