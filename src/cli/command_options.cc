#include "cli/command_options.h"

#include <string>

#include "absl/strings/str_split.h"
#include "base/status.h"

namespace millrace {

void AddCommandOptions(CommandLine& command_line, Commands& commands) {
  constexpr int kMostFields = 1000;
  command_line.Text(
      "--mapper", "CMD",
      "Shell command that turns input into KEY<TAB>VALUE lines (default: cat)",
      *commands.mutable_mapper());
  command_line.Text("--reducer", "CMD",
                    "Shell command that reads those lines in key order, or the "
                    "built-in sum, count, min or max (default: map only)",
                    *commands.mutable_reducer());
  command_line.Text(
      "--combiner", "CMD",
      "Shell command that shrinks the mapper's lines, keeping keys",
      *commands.mutable_combiner());
  command_line.Number(
      "--key-fields", "How many leading fields make the key (default: 1)", 1,
      kMostFields, [&commands](int n) { commands.set_key_fields(n); });
  command_line.Number(
      "--partition-fields",
      "How many of them choose the reducer (default: --key-fields if "
      "given, else 1)",
      1, kMostFields, [&commands](int n) { commands.set_partition_fields(n); });
  command_line.Option("--sort", "ORDER",
                      "Order of keys, as for sort(1): '-k1,1 -k2,2nr'",
                      [&commands](const std::string& text) {
                        commands.set_sort_order(text);
                        return absl::OkStatus();
                      });
  command_line.Flag("--total-order",
                    "Keep keys in order across all output files",
                    [&commands] { commands.set_total_order(true); });
  command_line.RepeatedOption(
      "--allow-exit", "N,...", "Exit statuses that count as success, besides 0",
      [&commands](const std::string& text) {
        for (const auto word : absl::StrSplit(text, ',')) {
          MR_ASSIGN_OR_RETURN(const int status,
                              ParseNumber(std::string(word), 0, 255));
          commands.add_allowed_exits(status);
        }
        return absl::OkStatus();
      });
  command_line.Flag("--share-mapper",
                    "Feed all files of a task to one mapper process",
                    [&commands] { commands.set_share_mapper(true); });

  command_line.Need("--reducer",
                    {"--combiner", "--key-fields", "--partition-fields",
                     "--sort", "--total-order"});
}

}  // namespace millrace
