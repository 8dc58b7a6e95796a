#include "gearman/queue/queue_records.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace millrace::gearman {
namespace {

// A change to this layout needs a new version in queue_file.cc. The function,
// unique, reducer and payload of an added job follow it.
struct [[gnu::packed]] RecordHeader {
  uint64_t id;
  uint64_t not_before;
  uint32_t payload_size;
  uint16_t function_size;
  uint8_t unique_size;
  uint8_t reducer_size;
  uint8_t priority;
  uint8_t removed;
};
static_assert(sizeof(RecordHeader) == kRemovalBytes);
static_assert(std::endian::native == std::endian::little);

void AppendHeader(const RecordHeader& header, std::string& out) {
  out.append(reinterpret_cast<const char*>(&header), sizeof header);
}

std::array<std::string_view, 4> Parts(const Submission& job) {
  return {job.function, job.unique, job.reducer, job.payload};
}

JobTally TallyOf(const Submission& job) {
  JobTally tally = {1, sizeof(RecordHeader)};
  for (const std::string_view part : Parts(job)) tally.bytes += part.size();
  return tally;
}

}  // namespace

JobTally& JobTally::operator+=(const JobTally& other) {
  return *this = {jobs + other.jobs, bytes + other.bytes};
}

JobTally& JobTally::operator-=(const JobTally& other) {
  return *this = {jobs - other.jobs, bytes - other.bytes};
}

void ChangeBatch::Add(uint64_t id, const Submission& job) {
  AppendHeader({.id = id,
                .not_before = job.not_before,
                .payload_size = static_cast<uint32_t>(job.payload.size()),
                .function_size = static_cast<uint16_t>(job.function.size()),
                .unique_size = static_cast<uint8_t>(job.unique.size()),
                .reducer_size = static_cast<uint8_t>(job.reducer.size()),
                .priority = job.priority},
               records);
  for (const std::string_view part : Parts(job)) records += part;
  added += TallyOf(job);
}

void ChangeBatch::Remove(uint64_t id, const Submission& job) {
  AppendHeader({.id = id, .removed = 1}, records);
  removed += TallyOf(job);
}

void ChangeBatch::Append(ChangeBatch later) {
  records = records.empty() ? std::move(later.records)
                            : std::move(records) + later.records;
  added += later.added;
  removed += later.removed;
}

ChangeBatch ChangeBatch::TakeRemovals() {
  const ChangeBatch all = std::exchange(*this, {});
  const std::vector<Record> parsed = RecordsOf(all);
  absl::flat_hash_set<uint64_t> gone;
  for (const Record& record : parsed) {
    if (!record.added) gone.insert(record.id);
  }
  ChangeBatch removals = {.removed = all.removed};
  for (const Record& record : parsed) {
    if (!record.added) {
      if (gone.contains(record.id)) removals.records += record.bytes;
    } else if (gone.erase(record.id) > 0) {
      removals.removed -= TallyOf(*record.added);
    } else {
      Add(record.id, *record.added);
    }
  }
  return removals;
}

std::vector<Record> RecordsOf(const ChangeBatch& batch) {
  std::vector<Record> records;
  for (std::string_view rest = batch.records; !rest.empty();) {
    rest.remove_prefix(records.emplace_back(*ParseRecord(rest)).bytes.size());
  }
  return records;
}

std::optional<Record> ParseRecord(std::string_view records) {
  RecordHeader header;
  if (records.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, records.data(), sizeof header);
  const size_t size = sizeof header + header.function_size +
                      header.unique_size + header.reducer_size +
                      header.payload_size;
  if (records.size() < size || header.priority >= kPriorities) {
    return std::nullopt;
  }

  Record record = {.id = header.id, .bytes = records.substr(0, size)};
  if (header.removed) return record;
  const char* next = records.data() + sizeof header;
  const auto take = [&](size_t count) {
    next += count;
    return std::string_view(next - count, count);
  };
  record.added = {.function = take(header.function_size),
                  .unique = take(header.unique_size),
                  .reducer = take(header.reducer_size),
                  .payload = take(header.payload_size),
                  .priority = static_cast<Priority>(header.priority),
                  .not_before = header.not_before};
  return record;
}

}  // namespace millrace::gearman
