#include "cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"
#include "base/log.h"

namespace millrace {
namespace {

absl::Status Expected(std::string_view what, std::string_view text) {
  return absl::InvalidArgumentError(
      fmt::format("expected {}, not {}", what, Quoted(text)));
}

CLI::Option* AddOption(CLI::App& app, const std::string& names,
                       const std::string& value, const std::string& help,
                       CommandLine::Reader read) {
  auto read_all = [names, read = std::move(read)](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      if (const absl::Status status = read(text); !status.ok()) {
        throw CLI::ValidationError(names.substr(names.rfind(',') + 1),
                                   MessageOf(status));
      }
    }
    return true;
  };
  return app.add_option(names, std::move(read_all), help)->type_name(value);
}

}  // namespace

absl::StatusOr<uint64_t> ParseSize(std::string_view text) {
  constexpr std::string_view kUnits = "KMGT";
  constexpr double kLargest = 0x1p62;
  const char* const end = text.data() + text.size();
  double size = 0;
  const auto [rest, error] =
      std::from_chars(text.data(), end, size, std::chars_format::fixed);
  std::string unit(rest, end);
  absl::AsciiStrToUpper(&unit);
  if (const size_t power = kUnits.find(unit[0]); power != kUnits.npos) {
    size *= uint64_t{1} << (10 * (power + 1));
    unit.erase(0, unit.ends_with("IB") ? 2 : 1);
  }
  if (error != std::errc() || !(unit.empty() || unit == "B") ||
      !(size >= 0 && size <= kLargest)) {
    return Expected("a size such as 4096 or 64M", text);
  }
  return static_cast<uint64_t>(size);
}

absl::StatusOr<std::chrono::milliseconds> ParseDuration(std::string_view text) {
  constexpr absl::Duration kLongest = absl::Hours(24 * 365);
  absl::Duration duration;
  if (!absl::ParseDuration(std::string(text), &duration) ||
      duration < absl::Milliseconds(1) || duration > kLongest) {
    return Expected("a duration such as 10s or 5m", text);
  }
  return absl::ToChronoMilliseconds(duration);
}

absl::StatusOr<int64_t> ParseNumber(std::string_view text, int64_t least,
                                    int64_t most) {
  const char* const end = text.data() + text.size();
  int64_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || rest != end || number < least || number > most) {
    return Expected(fmt::format("a number from {} to {}", least, most), text);
  }
  return number;
}

CommandLine::CommandLine(const std::string& program,
                         const std::string& description,
                         const std::string& examples)
    : root_(std::make_shared<CLI::App>(description, program)),
      app_(root_.get()) {
  app_->set_version_flag("--version", program + " (Millrace) " MILLRACE_VERSION,
                         "Print the version and exit");
  app_->footer("Examples:\n" + examples);
}

CommandLine CommandLine::Subcommand(const std::string& name,
                                    const std::string& description,
                                    const std::string& examples) {
  CLI::App* subcommand = app_->add_subcommand(name, description);
  subcommand->footer("Examples:\n" + examples);
  app_->require_subcommand(1);
  return {root_, subcommand};
}

bool CommandLine::chosen() const { return app_->parsed(); }

void CommandLine::Heading(const std::string& heading) {
  app_->option_defaults()->group(heading);
}

void CommandLine::Option(const std::string& names, const std::string& value,
                         const std::string& help, Reader read) {
  AddOption(*app_, names, value, help, std::move(read));
}

void CommandLine::RepeatedOption(const std::string& names,
                                 const std::string& value,
                                 const std::string& help, Reader read) {
  CLI::Option* option = AddOption(*app_, names, value, help, std::move(read));
  option->take_all();
  // A named option takes one value each time, so it swallows no INPUT. A
  // positional expects endless values, as with "extra" ones CLI11 would take a
  // file named [a,b] for a list.
  if (option->get_positional()) {
    option->expected(CLI::detail::expected_max_vector_size, -1)
        ->allow_extra_args(false);
  }
}

void CommandLine::Flag(const std::string& names, const std::string& help,
                       bool& target) {
  app_->add_flag(names, target, help);
}

void CommandLine::Flag(const std::string& names, const std::string& help,
                       std::function<void()> set) {
  app_->add_flag_callback(names, std::move(set), help);
}

void CommandLine::Text(const std::string& names, const std::string& value,
                       const std::string& help, std::string& target) {
  Option(names, value, help, [&target](const std::string& text) {
    target = text;
    return text.empty() ? Expected("a value", text) : absl::OkStatus();
  });
}

void CommandLine::Texts(const std::string& names, const std::string& value,
                        const std::string& help,
                        std::vector<std::string>& target) {
  RepeatedOption(names, value, help, [&target](const std::string& text) {
    target.push_back(text);
    return absl::OkStatus();
  });
}

void CommandLine::Size(const std::string& names, const std::string& help,
                       uint64_t least, uint64_t& target) {
  Option(names, "SIZE", help, [least, &target](const std::string& text) {
    MR_ASSIGN_OR_RETURN(target, ParseSize(text));
    return target >= least
               ? absl::OkStatus()
               : Expected(fmt::format("a size of at least {}", least), text);
  });
}

void CommandLine::Duration(const std::string& names, const std::string& help,
                           std::chrono::milliseconds& target) {
  Option(names, "DURATION", help, [&target](const std::string& text) {
    MR_ASSIGN_OR_RETURN(target, ParseDuration(text));
    return absl::OkStatus();
  });
}

void CommandLine::Number(const std::string& names, const std::string& help,
                         int least, int most, int& target) {
  Number(names, help, least, most, [&target](int number) { target = number; });
}

void CommandLine::Number(const std::string& names, const std::string& help,
                         int least, int most, std::function<void(int)> set) {
  Option(names, "N", help,
         [least, most, set = std::move(set)](const std::string& text) {
           MR_ASSIGN_OR_RETURN(const int number,
                               ParseNumber(text, least, most));
           set(number);
           return absl::OkStatus();
         });
}

void CommandLine::Need(const std::string& needed,
                       const std::vector<std::string>& names) {
  for (const std::string& name : names) app_->get_option(name)->needs(needed);
}

std::map<std::string, std::string> CommandLine::Given() const {
  std::map<std::string, std::string> given;
  for (const CLI::Option* option : app_->parse_order()) {
    if (!option->get_positional())
      given[option->get_name()] = option->get_group();
  }
  return given;
}

void CommandLine::HelpFor(const std::string& name,
                          std::function<bool(const std::string&)> print) {
  help_name_ = name;
  print_help_ = std::move(print);
}

void CommandLine::Exclude(const std::string& name, const std::string& other) {
  app_->get_option(name)->excludes(other);
}

void CommandLine::Require(const std::string& name) {
  app_->get_option(name)->required();
}

std::optional<int> CommandLine::Parse(int argc, const char* const* argv) {
  try {
    root_->parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::CallForHelp& help) {
    const std::optional<std::string> topic =
        print_help_ ? ValueOf(help_name_) : std::nullopt;
    return topic && print_help_(*topic) ? 0 : root_->exit(help);
  } catch (const CLI::Success& version) {
    return root_->exit(version);
  } catch (const CLI::ParseError& error) {
    return UsageError(error.what());
  }
}

std::optional<std::string> CommandLine::ValueOf(const std::string& name) const {
  const CLI::Option* option = app_->get_option_no_throw(name);
  if (option == nullptr || option->results().empty()) return std::nullopt;
  return option->results().back();
}

int CommandLine::UsageError(std::string_view message) const {
  LogError(fmt::format("{}\nSee `{} --help`.", message, root_->get_name()));
  return kExitUsage;
}

}  // namespace millrace
