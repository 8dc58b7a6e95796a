// A program's command line: how its options are declared, parsed and refused.

#ifndef MILLRACE_CLI_COMMAND_LINE_H_
#define MILLRACE_CLI_COMMAND_LINE_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace CLI {
class App;
}  // namespace CLI

namespace millrace {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// "4096", "64K", "64M", "1.5G" or "2T"; units are powers of 1024.
absl::StatusOr<uint64_t> ParseSize(std::string_view text);
// "250ms", "10s", "5m" or "1h30m"; above zero.
absl::StatusOr<std::chrono::milliseconds> ParseDuration(std::string_view text);
absl::StatusOr<int64_t> ParseNumber(std::string_view text, int64_t least,
                                    int64_t most);

// `names` is "-o,--output" for an option, or "INPUT" for a positional argument.
// `value` names the option's value in the help. Targets must outlive Parse, and
// keep what they hold unless the option is given.
class CommandLine {
 public:
  // Takes one value of an option. An error is bad usage.
  using Reader = std::function<absl::Status(const std::string&)>;

  // Comes with --help, which ends with `examples`, and --version.
  CommandLine(const std::string& program, const std::string& description,
              const std::string& examples);

  // Once there are subcommands, exactly one must be given.
  CommandLine Subcommand(const std::string& name,
                         const std::string& description,
                         const std::string& examples);
  // Of a subcommand, after Parse.
  bool chosen() const;

  // The heading in the help of the options that are added from now on.
  void Heading(const std::string& heading);

  void Option(const std::string& names, const std::string& value,
              const std::string& help, Reader read);
  void RepeatedOption(const std::string& names, const std::string& value,
                      const std::string& help, Reader read);
  void Flag(const std::string& names, const std::string& help, bool& target);
  void Flag(const std::string& names, const std::string& help,
            std::function<void()> set);
  void Text(const std::string& names, const std::string& value,
            const std::string& help, std::string& target);
  void Texts(const std::string& names, const std::string& value,
             const std::string& help, std::vector<std::string>& target);
  void Size(const std::string& names, const std::string& help, uint64_t least,
            uint64_t& target);
  void Duration(const std::string& names, const std::string& help,
                std::chrono::milliseconds& target);
  void Number(const std::string& names, const std::string& help, int least,
              int most, int& target);
  void Number(const std::string& names, const std::string& help, int least,
              int most, std::function<void(int)> set);

  // If `name` is given with --help, `print` gets its value. Unless that returns
  // true, the usual help follows.
  void HelpFor(const std::string& name,
               std::function<bool(const std::string&)> print);

  // Makes an option or argument that has been added compulsory.
  void Require(const std::string& name);
  // Refuses each of `names` unless `needed` is given too.
  void Need(const std::string& needed, const std::vector<std::string>& names);

  // Refuses the two together.
  void Exclude(const std::string& name, const std::string& other);

  // An exit status if the program should stop here: 0 after --help or
  // --version, kExitUsage after a message.
  [[nodiscard]] std::optional<int> Parse(int argc, const char* const* argv);
  // After Parse, even one that failed: what was given for an option, if any.
  std::optional<std::string> ValueOf(const std::string& name) const;
  bool Has(const std::string& name) const { return ValueOf(name).has_value(); }
  // After Parse: the named options that were given, each with its heading.
  std::map<std::string, std::string> Given() const;

  // Prints `message` as Parse would, and returns kExitUsage.
  [[nodiscard]] int UsageError(std::string_view message) const;

 private:
  CommandLine(std::shared_ptr<CLI::App> root, CLI::App* app)
      : root_(std::move(root)), app_(app) {}

  std::shared_ptr<CLI::App> root_;
  CLI::App* app_;
  std::string help_name_;
  std::function<bool(const std::string&)> print_help_;
};

}  // namespace millrace

#endif  // MILLRACE_CLI_COMMAND_LINE_H_
