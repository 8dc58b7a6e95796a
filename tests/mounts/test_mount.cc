#include "mounts/test_mount.h"

#include <fuse.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <random>
#include <vector>

#include "base/file.h"

namespace millrace {
namespace {

namespace fs = std::filesystem;

struct Node {
  mode_t mode = 0;
  std::map<std::string, Node*> entries;
  std::string contents;
  std::string synced_contents;
  int writer = 0;
  int64_t modified_ns = 0;
};

// Names that change together, as in a rename. It is safe once a folder that it
// touches has been synced. Until then it may or may not reach the disk, in any
// order but that of the changes to one name.
struct NameChange {
  struct Edit {
    Node* folder;
    std::string name;
    Node* node;  // Null: the name goes.
  };
  std::vector<Edit> edits;
  bool is_safe = false;
};

int CallingProcess() {
  const std::string status =
      ReadFile("/proc/" + std::to_string(fuse_get_context()->pid) + "/status")
          .value_or("Tgid: 0");
  return std::stoi(status.substr(status.find("Tgid:") + 5));
}

void Touch(Node& node) {
  node.modified_ns = std::chrono::system_clock::now().time_since_epoch() /
                     std::chrono::nanoseconds(1);
}

}  // namespace

struct TestMount::State {
  Node* Find(const fs::path& path) {
    Node* node = &root;
    for (const fs::path& name : path.relative_path()) {
      const auto found = node->entries.find(name);
      if (found == node->entries.end()) return nullptr;
      node = found->second;
    }
    return node;
  }

  NameChange::Edit EditOf(const fs::path& path, Node* node) {
    return {Find(path.parent_path()), path.filename(), node};
  }

  int Change(std::vector<NameChange::Edit> edits) {
    for (const auto& [folder, name, node] : edits) {
      if (folder == nullptr) return -ENOENT;
      folder->entries.erase(name);
      if (node != nullptr) folder->entries[name] = node;
    }
    changes.push_back({std::move(edits)});
    return Record();
  }

  int Make(const char* path, mode_t mode) {
    Node* node = nodes.emplace_back(std::make_unique<Node>(Node{mode})).get();
    Touch(*node);
    return Change({EditOf(path, node)});
  }

  int Remove(const char* path) {
    const Node* node = Find(path);
    if (node == nullptr) return -ENOENT;
    return node->entries.empty() ? Change({EditOf(path, nullptr)}) : -ENOTEMPTY;
  }

  int Sync(Node& node) {
    if (!quirks.syncs_by_process || node.writer == CallingProcess()) {
      node.synced_contents = node.contents;
    }
    for (NameChange& change : changes) {
      change.is_safe |= std::ranges::count(change.edits, &node,
                                           &NameChange::Edit::folder) > 0;
    }
    return Record();
  }

  // Each change that is not safe survives with the probability `luck`.
  Image AfterPowerLoss(double luck) {
    std::set<std::pair<Node*, std::string>> needed;
    std::map<Node*, std::map<std::string, Node*>> folders;
    for (size_t i = changes.size(); i-- > 0;) {
      bool survives =
          changes[i].is_safe || std::bernoulli_distribution(luck)(random);
      for (const auto& edit : changes[i].edits)
        survives |= needed.contains({edit.folder, edit.name});
      if (!survives) continue;
      for (const auto& [folder, name, node] : changes[i].edits) {
        if (needed.emplace(folder, name).second && node != nullptr)
          folders[folder][name] = node;
      }
    }
    Image image;
    std::vector<std::pair<std::string, Node*>> open = {{"", &root}};
    while (!open.empty()) {
      const auto [path, folder] = open.back();
      open.pop_back();
      for (const auto& [name, node] : folders[folder]) {
        if (S_ISDIR(node->mode)) {
          image[path + name].is_folder = true;
          open.emplace_back(path + name + "/", node);
        } else if (S_ISREG(node->mode)) {
          // At worst a file has its size and time, but not its data.
          std::string contents = node->synced_contents;
          if (luck > 0) contents.resize(node->contents.size());
          image[path + name] = {false, contents, node->modified_ns};
        }
      }
    }
    return image;
  }

  int Record() {
    if (!is_recording) return 0;
    for (const double luck : {0.0, 0.3, 1.0})
      images.insert(AfterPowerLoss(luck));
    return 0;
  }

  Quirks quirks;
  fuse* session = nullptr;
  std::mutex mutex;
  Node root = {S_IFDIR | 0755};
  std::vector<std::unique_ptr<Node>>
      nodes;  // None is freed, as images need them.
  std::vector<NameChange> changes;
  bool is_recording = false;
  std::set<Image> images;
  std::mt19937 random{1};
};

namespace {

// The mount's state, locked until the end of the statement or scope.
class Locked {
 public:
  TestMount::State* operator->() const { return state_; }

  Node* NodeOf(const char* path, const fuse_file_info* file) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): FUSE keeps handles as numbers.
    return file != nullptr ? reinterpret_cast<Node*>(file->fh)
                           : state_->Find(path);
  }

 private:
  TestMount::State* const state_ =
      static_cast<TestMount::State*>(fuse_get_context()->private_data);
  const std::lock_guard<std::mutex> lock_{state_->mutex};
};

int Open(const char* path, fuse_file_info* file) {
  Node* node = Locked()->Find(path);
  if (node == nullptr) return -ENOENT;
  file->fh = reinterpret_cast<uintptr_t>(node);
  return 0;
}

int Describe(const char* path, struct stat* info, fuse_file_info* file) {
  const Locked mount;
  const Node* node = mount.NodeOf(path, file);
  if (node == nullptr) return -ENOENT;
  info->st_mode = node->mode | (mount->quirks.fakes_permissions ? 0777 : 0);
  info->st_ino = mount->quirks.has_one_inode_number
                     ? 7
                     : reinterpret_cast<uintptr_t>(node);
  info->st_nlink = 1;
  info->st_uid = geteuid();
  info->st_size = std::ssize(node->contents);
  info->st_ctim = info->st_mtim = {node->modified_ns / 1'000'000'000,
                                   node->modified_ns % 1'000'000'000};
  return 0;
}

int Write(const char* path, const char* bytes, size_t size, off_t offset,
          fuse_file_info* file) {
  const Locked mount;
  Node& node = *mount.NodeOf(path, file);
  node.contents.resize(std::max(node.contents.size(), offset + size));
  node.contents.replace(offset, size, bytes, size);
  node.writer = CallingProcess();
  Touch(node);
  return static_cast<int>(size);
}

int Sync(const char* path, int /*data_only*/, fuse_file_info* file) {
  const Locked mount;
  return mount->Sync(*mount.NodeOf(path, file));
}

fuse_operations Operations(const TestMount::Quirks& quirks) {
  fuse_operations does = {};
  does.init = [](fuse_conn_info* connection, fuse_config* config) {
    connection->want &= ~FUSE_CAP_ATOMIC_O_TRUNC;
    config->use_ino = config->hard_remove = config->nullpath_ok = 1;
    config->attr_timeout = 0;
    return fuse_get_context()->private_data;
  };
  does.getattr = Describe;
  does.open = does.opendir = Open;
  does.write = Write;
  does.fsync = does.fsyncdir = Sync;
  does.unlink =
      does.rmdir = [](const char* path) { return Locked()->Remove(path); };
  does.mkdir = [](const char* path, mode_t mode) {
    return Locked()->Make(path, mode | S_IFDIR);
  };
  does.mknod = [](const char* path, mode_t mode, dev_t) {
    const Locked mount;
    return S_ISSOCK(mode) && mount->quirks.lacks_sockets
               ? -EOPNOTSUPP
               : mount->Make(path, mode);
  };
  does.rename = [](const char* from, const char* to, unsigned) {
    const Locked mount;
    Node* node = mount->Find(from);
    if (node == nullptr) return -ENOENT;
    return mount->Change(
        {mount->EditOf(from, nullptr), mount->EditOf(to, node)});
  };
  does.chmod = [](const char*, mode_t, fuse_file_info*) { return 0; };
  does.utimens = [](const char* path, const timespec*, fuse_file_info* file) {
    Touch(*Locked().NodeOf(path, file));
    return 0;
  };
  does.truncate = [](const char* path, off_t size, fuse_file_info* file) {
    Locked().NodeOf(path, file)->contents.resize(size);
    return 0;
  };
  does.read = [](const char* path, char* bytes, size_t size, off_t offset,
                 fuse_file_info* file) {
    const Locked mount;
    const std::string& contents = mount.NodeOf(path, file)->contents;
    return static_cast<int>(
        contents.copy(bytes, size, std::min<size_t>(offset, contents.size())));
  };
  does.readdir = [](const char* path, void* list, fuse_fill_dir_t add, off_t,
                    fuse_file_info* file, fuse_readdir_flags) {
    const Locked mount;
    for (const auto& [name, node] : mount.NodeOf(path, file)->entries) {
      add(list, name.c_str(), nullptr, 0, {});
    }
    return 0;
  };
  // Without this, the kernel does the locking.
  if (quirks.lacks_locks) {
    does.flock = [](const char*, fuse_file_info*, int) { return -ENOLCK; };
  }
  return does;
}

}  // namespace

std::unique_ptr<TestMount> TestMount::At(const std::string& path,
                                         Quirks quirks) {
  fs::create_directories(path);
  auto state = std::make_unique<State>();
  state->quirks = quirks;
  fuse_args arguments = {};
  // So that a test that crashes leaves no dead mount.
  for (const char* word : {"test", "-oauto_unmount"})
    fuse_opt_add_arg(&arguments, word);
  const fuse_operations operations = Operations(quirks);
  state->session =
      fuse_new(&arguments, &operations, sizeof(operations), state.get());
  fuse_opt_free_args(&arguments);
  if (fuse_mount(state->session, path.c_str()) != 0) {
    fuse_destroy(state->session);
    return nullptr;
  }
  std::unique_ptr<TestMount> mount(new TestMount);
  mount->thread_ = std::thread(fuse_loop, state->session);
  mount->state_ = std::move(state);
  mount->path_ = path;
  return mount;
}

TestMount::~TestMount() {
  // The loop sees the flag after its next request.
  fuse_exit(state_->session);
  std::jthread last_request(
      [this] { File::Open(path_ + "/wake", O_RDONLY).IgnoreError(); });
  thread_.join();
  fuse_unmount(state_->session);
  fuse_destroy(state_->session);
}

void TestMount::SyncAndRecord() {
  const std::lock_guard lock(state_->mutex);
  for (NameChange& change : state_->changes) change.is_safe = true;
  for (const auto& node : state_->nodes) node->synced_contents = node->contents;
  state_->is_recording = true;
}

std::set<TestMount::Image> TestMount::Images() const {
  const std::lock_guard lock(state_->mutex);
  return state_->images;
}

TestMount::Image TestMount::SafeImage() const {
  const std::lock_guard lock(state_->mutex);
  return state_->AfterPowerLoss(0);
}

}  // namespace millrace
