// From the lines that a command prints to pairs, and from pairs to lines.

#ifndef MILLRACE_PROGRAM_COMMAND_COMMAND_LINES_H_
#define MILLRACE_PROGRAM_COMMAND_COMMAND_LINES_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "program/command/command_plan.h"
#include "program/command/command_run.h"

namespace millrace {

// Makes a pair of each line.
class PairParser : public CommandOutput {
 public:
  PairParser(const CommandPlan& plan, const InputFormat& format, PairSink& out);

  absl::Status Write(std::string_view bytes) override;
  absl::Status Finish() override;
  bool rejected() const override { return rejected_; }

 private:
  absl::Status Reject(const std::string& problem);
  // Returns what follows the last newline.
  absl::StatusOr<std::string_view> ParseLines(std::string_view text);
  absl::Status ParsePartialLine();
  absl::Status Emit(std::span<Pair> pairs);
  absl::StatusOr<std::span<Pair>> ParseNumbers(std::span<Pair> pairs);
  void EncodeKeys(std::span<Pair> pairs);

  const CommandPlan& plan_;
  const bool keep_carriage_returns_;
  const uint64_t longest_line_;
  PairSink& out_;
  bool rejected_ = false;
  std::string partial_line_;
  std::string encoded_keys_;
  std::array<uint32_t, MR_SCAN_CAPACITY> offsets_;
  std::array<Pair, MR_SCAN_CAPACITY> pairs_;
};

// Passes bytes on as the job's output. A last line of text gets its newline, so
// that it does not run into the next file's first.
class OutputCopier : public CommandOutput {
 public:
  OutputCopier(const InputFormat& format, ByteSink& out);

  absl::Status Write(std::string_view bytes) override;
  absl::Status Finish() override;

 private:
  const bool is_text_;
  ByteSink& out_;
  bool in_line_ = false;
};

// The groups of another source, with the keys as the mapper printed them.
class DecodedGroups : public GroupSource {
 public:
  DecodedGroups(const CommandPlan& plan, GroupSource& source)
      : plan_(plan), source_(source) {}

  absl::StatusOr<Groups> Next() override;

 private:
  const CommandPlan& plan_;
  GroupSource& source_;
  std::vector<Pair> pairs_;
};

// Writes the line of each pair. Never writes nothing.
absl::Status WriteLines(DecodedGroups& input, const CommandPlan& plan,
                        ByteSink& out);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_COMMAND_LINES_H_
