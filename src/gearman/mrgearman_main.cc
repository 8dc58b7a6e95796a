// mrgearman: a Gearman job server, worker and client.

#include <algorithm>

#include "base/log.h"
#include "base/start.h"
#include "gearman/commands.h"

namespace millrace::gearman {
namespace {

int Main(int argc, char** argv) {
  std::optional<SupervisedChild> child = SupervisedChild::Attach(argc, argv);
  StartProgram("mrgearman");
  // A child is given its parent's whole command line.
  const std::vector<std::string> arguments =
      child ? child->arguments() : std::vector<std::string>(argv, argv + argc);

  CommandLine program("mrgearman",
                      "Map and reduce on request, over the Gearman protocol.",
                      "  mrgearman serve &\n"
                      "  mrgearman work wc &\n"
                      "  mrgearman submit wc book.txt");
  const Command commands[] = {
      AddServeCommand(program),
      AddWorkCommand(program, arguments, child ? &*child : nullptr),
      AddSubmitCommand(program)};
  std::vector<const char*> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), &std::string::c_str);
  if (const auto status = program.Parse(words.size(), words.data())) {
    return *status;
  }

  for (const Command& command : commands) {
    if (!command.options.chosen()) continue;
    if (const absl::Status status = command.run(); !status.ok()) {
      LogError(MessageOf(status));
      return kExitFailure;
    }
  }
  return 0;
}

}  // namespace
}  // namespace millrace::gearman

int main(int argc, char** argv) { return millrace::gearman::Main(argc, argv); }
