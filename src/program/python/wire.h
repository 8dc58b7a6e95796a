// What a worker and its Python interpreter say to each other. Both include this
// file, so it needs no library but the standard one.
//
// They take turns. Each fills a shared buffer of its own with cells, and sends
// a Signal down a pipe. The worker starts with a Greeting.

#ifndef MILLRACE_PROGRAM_PYTHON_WIRE_H_
#define MILLRACE_PROGRAM_PYTHON_WIRE_H_

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <string_view>

#include "base/unaligned.h"
#include "millrace/abi.h"

namespace millrace::wire {

// The interpreter opens these descriptors under /proc/PID/fd.
struct Greeting {
  int32_t pid;
  int32_t input;
  int32_t output;
  int32_t position;
};

struct Signal {
  enum Kind : uint64_t {
    // From the worker.
    kTask,  // Cells of text; see _interpreter.py.
    kInput,
    kNoMoreInput,
    kCarryOn,
    kStop,  // Drop the task. This alone gets no answer.

    // From the interpreter. The first two bring output.
    kWantsInput,
    kFull,
    kFault,    // A message, and what names the fault's place if no record does.
    kRefusal,  // The same, when another attempt would be no use.
    kDone      // The name and the number of each counter.
  };

  Kind kind;
  uint64_t size;  // Of the sender's cells.
};

// Where the interpreter is. It outlasts a crash.
struct Position {
  static constexpr uint64_t kNoRecord = UINT64_MAX;

  volatile uint64_t record;  // In the last input.
  volatile uint64_t pulse;   // Changes while there is progress.
};

// Lower kinds are those of a table's fields, as in MrField.
enum CellKind : uint32_t {
  kMissing = 64,  // A key that the line of JSON lacks.
  kText,
  kNumber,  // An int64_t.
  kKey,     // It starts a pair, or a group.
  kValue,

  // Input for Map starts with one of these, which holds the file's name.
  kTextRecords,
  kBinaryRecords,
  kItems,   // Values that an earlier step wrote.
  kFields,  // Each record is a cell for each field.
  // Each record is a whole row, and then the fields.
  kJsonRows,
  kCsvRows  // First: how many columns, their names, and the fields' columns.
};

// The key of a row on its way to be written is this, and then each column's
// name and a NUL. A line has no key.
inline constexpr char kRowMark = 'r';

// About how much is sent at a time: few turns, yet it stays in the cache.
inline constexpr size_t kBatchBytes = 256 << 10;

struct CellHead {
  uint32_t size;
  uint32_t kind;
};

struct Cell {
  int64_t number() const { return Load<int64_t>(bytes.data()); }

  std::string_view bytes;
  uint32_t kind;
};

// Bytes with MR_PADDING more after them. Throws std::bad_alloc.
class Buffer {
 public:
  // The memory is that of the file `fd`, which stays the caller's, or private.
  explicit Buffer(int fd = -1) : fd_(fd) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (data_ != nullptr) munmap(data_, capacity_);
  }

  char* data() { return data_; }
  size_t size() const { return size_; }
  std::string_view view() const { return {data_, size_}; }
  void Truncate(size_t size = 0) { size_ = size; }

  // Adds `size` bytes to fill in. Earlier pointers are no longer valid.
  [[gnu::always_inline]] char* Extend(size_t size) {
    if (size_ + size + MR_PADDING > capacity_) [[unlikely]] {
      Map(size_ + size, /*grows_file=*/true);
    }
    size_ += size;
    return data_ + size_ - size;
  }
  void append(std::string_view bytes) {
    std::copy_n(bytes.data(), bytes.size(), Extend(bytes.size()));
  }
  template <typename Plain>
  void Put(Plain value) {
    std::memcpy(Extend(sizeof value), &value, sizeof value);
  }

  void AddCell(uint32_t kind, std::string_view bytes) {
    Put(CellHead{static_cast<uint32_t>(bytes.size()), kind});
    append(bytes);
  }
  void AddNumber(int64_t number) {
    Put(CellHead{sizeof number, kNumber});
    Put(number);
  }
  // The cell is what is added between the two.
  size_t StartCell() {
    Extend(sizeof(CellHead));
    return size_;
  }
  void EndCell(size_t start, uint32_t kind) {
    const CellHead head = {static_cast<uint32_t>(size_ - start), kind};
    std::memcpy(data_ + start - sizeof head, &head, sizeof head);
  }

  // What the other process has put in the file.
  std::string_view Receive(size_t size) {
    if (size + MR_PADDING > capacity_) Map(size, /*grows_file=*/false);
    return {data_, size};
  }

 private:
  // Both processes get the same capacity from a size, so the reader never maps
  // more than the writer has made.
  [[gnu::noinline]] void Map(size_t size, bool grows_file) {
    size_t capacity = 2 * kBatchBytes;
    while (capacity < size + MR_PADDING) capacity *= 2;
    if (fd_ >= 0 && grows_file &&
        ftruncate(fd_, static_cast<off_t>(capacity)) != 0) {
      throw std::bad_alloc();
    }
    const int flags = fd_ >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    void* const memory =
        data_ != nullptr
            ? mremap(data_, capacity_, capacity, MREMAP_MAYMOVE)
            : mmap(nullptr, capacity, PROT_READ | PROT_WRITE, flags, fd_, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    data_ = static_cast<char*>(memory);
    capacity_ = capacity;
  }

  const int fd_;
  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

class CellReader {
 public:
  explicit CellReader(std::string_view cells = {})
      : at_(cells.data()), end_(cells.data() + cells.size()) {}

  bool ended() const { return at_ >= end_; }

  // Requires !ended().
  Cell Next() {
    const auto head = Load<CellHead>(at_);
    const char* const start = at_ + sizeof head;
    at_ = start + head.size;
    return {{start, head.size}, head.kind};
  }

 private:
  const char* at_;
  const char* end_;
};

}  // namespace millrace::wire

#endif  // MILLRACE_PROGRAM_PYTHON_WIRE_H_
