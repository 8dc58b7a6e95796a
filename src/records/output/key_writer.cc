#include "records/output/key_writer.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "base/log.h"
#include "base/status.h"
#include "records/codec/codec.h"
#include "records/format/table_layout.h"
#include "spdlog/fmt/fmt.h"
#include "store/keyed_files.h"
#include "store/places.h"
#include "text/characters.h"

namespace millrace {
namespace {

constexpr size_t kMostWaiting = 8 << 20;
constexpr size_t kLongestName = 255;

// Each text gives another name, and none that is a path, hidden, or one of a
// job's own. In a row's, nothing that a reader takes for a pattern or for NULL
// stays either.
std::string Escaped(std::string_view text, bool in_row) {
  const std::string_view special = in_row ? "/%\\=*?[]" : "/%\\";
  const bool is_utf8 = ValidUtf8Size(text) == text.size();
  const bool is_null =
      in_row && absl::EqualsIgnoreCase({text.data(), text.size()}, "null");
  std::string name;
  for (const unsigned char byte : text) {
    const bool is_reserved =
        name.empty() && (byte == '.' || byte == '_' ||
                         text.starts_with(kOutputPrefix) || is_null);
    if (is_reserved || byte < ' ' || byte == 0x7F ||
        (byte > 0x7F && !is_utf8) ||
        special.find(static_cast<char>(byte)) != std::string_view::npos) {
      name += fmt::format("%{:02X}", byte);
    } else {
      name += static_cast<char>(byte);
    }
  }
  return name;
}

std::string FolderOfLine(std::string_view key) {
  return key.empty() ? "_EMPTY" : Escaped(key, /*in_row=*/false);
}

// For no value, DuckDB, Polars and Spark all know Hive's name.
std::string FolderOfRow(std::string_view column, std::string_view key) {
  return Escaped(column.empty() ? "1" : column, /*in_row=*/true) + "=" +
         (key.empty() ? "__HIVE_DEFAULT_PARTITION__"
                      : Escaped(key, /*in_row=*/true));
}

}  // namespace

absl::Status KeyWriter::Start() { return out_.Write(kKeyedFileStart); }

absl::Status KeyWriter::Write(std::string_view text) {
  text_ += text;
  // So a long record is not scanned again for each part of it.
  return text_.size() > 2 * left_over_ ? TakeRecords() : absl::OkStatus();
}

absl::Status KeyWriter::Finish() {
  MR_RETURN_IF_ERROR(TakeRecords());
  if (!text_.empty()) {
    text_ += '\n';
    MR_RETURN_IF_ERROR(TakeRecords());
  }
  return Flush();
}

absl::Status KeyWriter::TakeRecords() {
  const size_t size = text_.size();
  text_.append(MR_PADDING, '\0');
  const std::string_view text(text_.data(), size);
  const bool is_csv =
      spec_.rows().is_output() && spec_.rows().records() != InputFormat::JSONL;
  MR_ASSIGN_OR_RETURN(const size_t taken,
                      is_csv ? TakeCsv(text) : TakeLines(text));
  text_.erase(size).erase(0, taken);
  left_over_ = text_.size();
  return waiting_ > kMostWaiting ? Flush() : absl::OkStatus();
}

absl::StatusOr<size_t> KeyWriter::TakeCsv(std::string_view text) {
  const size_t size =
      ScanCsv(text, DialectOf(spec_.rows()), /*is_last=*/false, index_);
  std::string unquoted;
  for (size_t record = 0, start = 0; record < index_.records; ++record) {
    const size_t first_end =
        index_.field_ends[record > 0 ? index_.fields_through[record - 1] : 0];
    const size_t end = AfterLineEnd(text, index_.EndOf(record));
    std::string_view key = text.substr(start, first_end - start);
    if (key.starts_with('"')) {
      AppendUnquoted(key, unquoted.erase());
      key = unquoted;
    }
    MR_RETURN_IF_ERROR(Add(key, text.substr(start, end - start)));
    start = end;
  }
  return size;
}

absl::StatusOr<size_t> KeyWriter::TakeLines(std::string_view text) {
  size_t start = 0;
  for (size_t end = 0; (end = text.find('\n', start)) != std::string_view::npos;
       start = end + 1) {
    const std::string_view line = text.substr(start, end - start);
    MR_RETURN_IF_ERROR(
        Add(spec_.rows().is_output() ? KeyOfJson(line) : KeyOfLine(line),
            text.substr(start, end + 1 - start)));
  }
  return start;
}

// A plugin's usual line has a space where a command's has a tab.
std::string_view KeyWriter::KeyOfLine(std::string_view line) const {
  const std::string& separator = spec_.program().commands().separator();
  const size_t end = line.find(separator.empty() ? '\t' : separator[0]);
  return line.substr(0, end == std::string_view::npos &&
                                !spec_.program().has_commands() &&
                                !spec_.program().has_python()
                            ? line.find(' ')
                            : end);
}

std::string_view KeyWriter::KeyOfJson(std::string_view line) {
  unescaped_.Clear();
  if (json_ == nullptr) {
    // A task that copies runs no program to name the column.
    std::vector<JsonWalker::Member> members;
    JsonWalker::Create({})->Walk(line, nullptr, &members, unescaped_);
    if (column_.empty() && !members.empty()) column_ = members[0].name;
    json_ = JsonWalker::Create({column_});
  }
  MrField field = {};
  json_->Walk(line, &field, nullptr, unescaped_);
  return {field.data, field.size};
}

absl::Status KeyWriter::Add(std::string_view key, std::string_view record) {
  const auto [place, is_new] = keys_.try_emplace(lookup_.assign(key));
  Key& held = place->second;
  if (is_new) {
    const std::string_view start = key.substr(0, kLongestName + 1);
    held.folder = spec_.rows().is_output() ? FolderOfRow(column_, start)
                                           : FolderOfLine(start);
    if (keys_.size() > kMostKeys) return TooManyKeys();
    if (held.folder.size() > kLongestName) {
      return absl::InvalidArgumentError(fmt::format(
          "--output-by-key: the first field {} is too long for a folder's name",
          Quoted(key)));
    }
  }
  held.waiting += record;
  waiting_ += record.size();
  return absl::OkStatus();
}

absl::Status KeyWriter::Flush() {
  for (auto& [lookup, key] : keys_) {
    if (key.waiting.empty()) continue;
    MR_RETURN_IF_ERROR(WriteSegment(key.folder, key.waiting));
    std::string().swap(key.waiting);
  }
  waiting_ = 0;
  return absl::OkStatus();
}

// Each is compressed by itself, as such streams may follow each other in a
// file.
absl::Status KeyWriter::WriteSegment(std::string_view folder,
                                     std::string_view text) {
  std::string packed;
  if (const std::unique_ptr<Filter> compressor =
          MakeCompressor(spec_.output_codec())) {
    std::array<char, 16 << 10> buffer;
    for (bool ended = false; !ended;) {
      std::span<char> room = buffer;
      MR_ASSIGN_OR_RETURN(ended, compressor->Step(text, room, /*last=*/true));
      packed.append(buffer.data(), buffer.size() - room.size());
    }
    text = packed;
  }
  MR_RETURN_IF_ERROR(out_.Write(SegmentHead(folder, text.size())));
  return out_.Write(text);
}

}  // namespace millrace
