// A file system in memory, on FUSE. It plays mounts that lack what ext4 has,
// and knows what a power loss would leave of it at any moment.

#ifndef MILLRACE_TESTS_MOUNTS_TEST_MOUNT_H_
#define MILLRACE_TESTS_MOUNTS_TEST_MOUNT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>

namespace millrace {

class TestMount {
 public:
  struct Quirks {
    bool fakes_permissions = false;  // Anybody may do anything.
    bool lacks_sockets = false;
    bool lacks_locks = false;
    bool has_one_inode_number = false;
    // As with the hosts of Lustre, a sync saves only the caller's own writes.
    bool syncs_by_process = false;
  };

  struct Entry {
    bool is_folder = false;
    std::string contents;
    int64_t modified_ns = 0;
    auto operator<=>(const Entry&) const = default;
  };
  using Image = std::map<std::string, Entry>;  // By relative path.

  // Null if this user cannot mount. It makes the folder `path`.
  static std::unique_ptr<TestMount> At(const std::string& path, Quirks quirks);
  ~TestMount();

  // Makes all that is there safe, and starts to gather images.
  void SyncAndRecord();
  // What power losses since then could have left.
  std::set<Image> Images() const;
  // What a power loss now is sure to leave.
  Image SafeImage() const;

  struct State;

 private:
  TestMount() = default;

  std::string path_;
  std::unique_ptr<State> state_;
  std::thread thread_;
};

}  // namespace millrace

#endif  // MILLRACE_TESTS_MOUNTS_TEST_MOUNT_H_
