#include "cli/command_options.h"

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace millrace {

void AddCommandOptions(CLI::App& app, Commands& commands) {
  constexpr const char* kGroup = "Commands";
  constexpr uint32_t kMostFields = 1000;
  const auto add_command = [&app](const char* name, std::string* command,
                                  const char* help) {
    return app.add_option(name, *command, help)
        ->type_name("CMD")
        ->check([](const std::string& text) {
          return std::string(text.empty() ? "the command is empty" : "");
        })
        ->group(kGroup);
  };
  CLI::Option* mapper =
      add_command("--mapper", commands.mutable_mapper(),
                  "Shell command that turns input into KEY<TAB>VALUE lines");
  CLI::Option* reducer =
      add_command("--reducer", commands.mutable_reducer(),
                  "Shell command that reads those lines in key order, or the "
                  "built-in sum, count, min or max (default: map only)")
          ->needs(mapper);
  add_command("--combiner", commands.mutable_combiner(),
              "Shell command that shrinks the mapper's lines, keeping keys")
      ->needs(reducer);

  const auto add_field_count = [&](const char* name, auto set,
                                   const char* help) {
    return app.add_option_function<uint32_t>(name, set, help)
        ->type_name("N")
        ->check(CLI::Range(1U, kMostFields).description(""));
  };
  for (CLI::Option* key_option : {
           app.add_option_function<std::string>(
                  "--separator",
                  [&commands](const std::string& text) {
                    if (text.empty()) {
                      throw CLI::ValidationError("--separator", "it is empty");
                    }
                    commands.set_separator(text == "\\t" ? "\t" : text);
                  },
                  "What ends a field (default: tab)")
               ->type_name("CHAR"),
           add_field_count(
               "--key-fields",
               [&commands](uint32_t n) { commands.set_key_fields(n); },
               "How many leading fields make the key (default: 1)"),
           add_field_count(
               "--partition-fields",
               [&commands](uint32_t n) { commands.set_partition_fields(n); },
               "How many of them choose the reducer (default: --key-fields if "
               "given, else 1)"),
           app.add_option("--sort", *commands.mutable_sort_order(),
                          "Order of keys, as for sort(1): '-k1,1 -k2,2nr'")
               ->type_name("ORDER"),
           app.add_flag_callback(
               "--total-order", [&commands] { commands.set_total_order(true); },
               "Keep keys in order across all output files"),
       }) {
    key_option->needs(reducer)->group(kGroup);
  }

  app.add_option_function<std::vector<uint32_t>>(
         "--allow-exit",
         [&commands](const std::vector<uint32_t>& codes) {
           commands.mutable_allowed_exits()->Assign(codes.begin(), codes.end());
         },
         "Exit statuses that count as success, besides 0")
      ->type_name("N,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(0, 255).description(""))
      ->needs(mapper)
      ->group(kGroup);
  app.add_flag_callback(
         "--share-mapper", [&commands] { commands.set_share_mapper(true); },
         "Feed all files of a task to one mapper process")
      ->needs(mapper)
      ->group(kGroup);
}

}  // namespace millrace
