#include "program/plugin/shared_object.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <string_view>
#include <utility>

#include "base/fatal_signal.h"
#include "base/file.h"
#include "base/status.h"

namespace millrace {
namespace {

// The loader would crash on a file that was cut short, as by a partial copy.
bool IsWholeElf(std::string_view contents) {
  ElfW(Ehdr) header;
  if (contents.size() < sizeof(header) || !contents.starts_with(ELFMAG)) {
    return false;
  }
  std::memcpy(&header, contents.data(), sizeof(header));
  return header.e_shoff + size_t{header.e_shnum} * header.e_shentsize <=
         contents.size();
}

// Zeros where it lies outside `contents`.
template <typename Record>
Record RecordAt(const std::string& contents, size_t offset) {
  Record record = {};
  if (offset < contents.size()) {
    contents.copy(reinterpret_cast<char*>(&record), sizeof record, offset);
  }
  return record;
}

// GCC marks inline variables, and statics of inline functions, as unique: the
// loader then keeps one of each name for the whole process, RTLD_LOCAL or not.
// Two plugins that both call their struct Job would share its constants.
void MakeUniqueSymbolsWeak(std::string& contents) {
  const auto header = RecordAt<ElfW(Ehdr)>(contents, 0);
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const auto section =
        RecordAt<ElfW(Shdr)>(contents, header.e_shoff + i * header.e_shentsize);
    if (section.sh_type != SHT_DYNSYM) continue;
    const size_t end =
        std::min(section.sh_offset + section.sh_size, contents.size());
    for (size_t at = section.sh_offset; at + sizeof(ElfW(Sym)) <= end;
         at += sizeof(ElfW(Sym))) {
      auto symbol = RecordAt<ElfW(Sym)>(contents, at);
      if (ELF64_ST_BIND(symbol.st_info) != STB_GNU_UNIQUE) continue;
      symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
      std::memcpy(&contents[at], &symbol, sizeof symbol);
    }
  }
}

absl::StatusOr<void*> Open(const std::string& path) {
  void* library = nullptr;
  MR_RETURN_IF_ERROR(SurviveCrash([&] {  // This constructs its globals.
    library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  }));
  if (library == nullptr) return absl::InvalidArgumentError(dlerror());
  return library;
}

}  // namespace

absl::StatusOr<void*> LoadSharedObject(const std::filesystem::path& path,
                                       std::string contents) {
  if (!IsWholeElf(contents)) {
    return absl::InvalidArgumentError(
        "it is not a shared object; build one with g++ -shared -fPIC");
  }
  // With a slash in the name, dlopen searches nowhere else.
  const std::string original = "." / path;
  // The first has nothing to clash with, and debuggers find it by its path.
  static bool is_first = true;
  if (std::exchange(is_first, false)) return Open(original);

  MakeUniqueSymbolsWeak(contents);
  // It stays open, since the loader knows a library by its name.
  static auto* const copies = new std::deque<File>;
  const File& copy = copies->emplace_back(
      memfd_create(path.filename().c_str(), MFD_CLOEXEC), "a copy in memory");
  if (!copy.is_open()) return ErrnoError("create", copy.name());
  MR_RETURN_IF_ERROR(copy.Write(contents));
  const std::string name = fmt::format("/proc/self/fd/{}", copy.fd());
  if (absl::StatusOr<void*> library = Open(name); library.ok()) return library;
  // Only the original finds the libraries that lie beside it, under $ORIGIN.
  MR_RETURN_IF_ERROR(Open(original).status());
  return Open(name);
}

}  // namespace millrace
