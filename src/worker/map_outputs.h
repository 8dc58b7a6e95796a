// Where the inputs of one reduce attempt are, and the fastest way to each.

#ifndef MILLRACE_WORKER_MAP_OUTPUTS_H_
#define MILLRACE_WORKER_MAP_OUTPUTS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/format/map_output.h"
#include "proto/coordinator.pb.h"
#include "store/places.h"
#include "worker/shuffle_client.h"

namespace millrace {

// Has at most one file and a few downloads open at a time.
class MapOutputs : public MapOutputSource {
 public:
  // `scratch_prefix` is that of WorkerBriefing.
  MapOutputs(Places places, std::string scratch_prefix, ShuffleClient& client)
      : places_(std::move(places)),
        scratch_prefix_(std::move(scratch_prefix)),
        client_(client) {}

  absl::Status Add(const MapOutputPage& page);
  size_t size() const { return outputs_.size(); }

  absl::Status Fetch(uint32_t map, uint32_t partition, ByteSink& out) override;

  // Whether the last Fetch failed because a server did not answer.
  bool server_unreachable() const { return server_unreachable_; }

 private:
  // For each server, the folder of its files, if this host can see it.
  using Servers = std::map<std::string, std::optional<std::string>>;

  struct Output {
    uint64_t epoch;
    uint64_t serial;
    const Servers::value_type* server;

    AttemptId attempt() const;
  };

  std::optional<std::string> VisibleFolder(const std::string& server) const;
  absl::Status StartDownloads(uint32_t partition);

  const Places places_;
  const std::string scratch_prefix_;
  ShuffleClient& client_;
  Servers servers_;
  std::vector<Output> outputs_;
  std::map<uint32_t, std::unique_ptr<Download>> downloads_;  // By map.
  size_t next_download_ = 0;
  bool server_unreachable_ = false;
};

}  // namespace millrace

#endif  // MILLRACE_WORKER_MAP_OUTPUTS_H_
