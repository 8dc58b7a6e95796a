#include "worker/map_outputs.h"

#include <cstdlib>

#include "store/places.h"
#include "store/private_folder.h"

namespace millrace {
namespace {

// Servers send these while the reducer is busy with what came before.
constexpr size_t kDownloadsAtOnce = 4;

}  // namespace

AttemptId MapOutputs::Output::attempt() const {
  AttemptId id;
  id.set_epoch(epoch);
  id.set_serial(serial);
  return id;
}

absl::Status MapOutputs::Add(const MapOutputPage& page) {
  const auto malformed = [] {
    return absl::InternalError("the list of map outputs is malformed");
  };
  std::vector<const Servers::value_type*> servers;
  for (const std::string& server : page.servers()) {
    if (server.find('/') != std::string::npos) return malformed();
    const auto [entry, is_new] = servers_.try_emplace(server);
    if (is_new) entry->second = VisibleFolder(server);
    servers.push_back(&*entry);
  }
  const int count = page.epochs_size();
  if (page.serials_size() != count || page.server_indexes_size() != count) {
    return malformed();
  }
  for (int i = 0; i < count; ++i) {
    if (page.server_indexes(i) >= servers.size()) return malformed();
    outputs_.push_back(
        {page.epochs(i), page.serials(i), servers[page.server_indexes(i)]});
  }
  return absl::OkStatus();
}

std::optional<std::string> MapOutputs::VisibleFolder(
    const std::string& server) const {
  if (server.empty()) return places_.attempts();
  // The variable lets one machine measure the network's path.
  if (scratch_prefix_.empty() || std::getenv("MILLRACE_ALWAYS_FETCH")) {
    return std::nullopt;
  }
  std::string folder = scratch_prefix_ + server;
  if (!OpenPrivateFolder(folder).ok()) return std::nullopt;
  return folder;
}

absl::Status MapOutputs::Fetch(uint32_t map, uint32_t partition,
                               ByteSink& out) {
  MR_RETURN_IF_ERROR(StartDownloads(partition));
  const auto& [server, folder] = *outputs_[map].server;
  if (folder) {
    return ReadMapOutput(
        *folder + "/" + AttemptFileName(outputs_[map].attempt()), partition,
        out);
  }
  absl::Status status = downloads_.extract(map).mapped()->CopyTo(out);
  server_unreachable_ = absl::IsUnavailable(status);
  if (server_unreachable_) client_.Forget(server);
  return status;
}

absl::Status MapOutputs::StartDownloads(uint32_t partition) {
  for (; next_download_ < size() && downloads_.size() < kDownloadsAtOnce;
       ++next_download_) {
    const Output& output = outputs_[next_download_];
    const auto& [server, folder] = *output.server;
    if (folder) continue;
    MR_ASSIGN_OR_RETURN(downloads_[next_download_],
                        client_.Start(server, output.attempt(), partition));
  }
  return absl::OkStatus();
}

}  // namespace millrace
