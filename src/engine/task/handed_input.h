// A split of what earlier stages have handed over, as input for Map.

#ifndef MILLRACE_ENGINE_TASK_HANDED_INPUT_H_
#define MILLRACE_ENGINE_TASK_HANDED_INPUT_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/format/handover.h"
#include "engine/format/pair_batch.h"
#include "program/program.h"
#include "records/format/record_cutter.h"

namespace millrace {

// Text goes through the same cutter as a file's, so Map sees what it would see
// in the earlier step's output folder.
class HandedInput : public ChunkSource {
 public:
  // The files are in `folder`. If `sample_bytes` is not 0, it gives only about
  // so many, in small chunks that are spread over the split.
  HandedInput(const TaskContext& context, std::string folder, WindowRoom* room,
              uint64_t sample_bytes = 0, size_t chunk_pairs = kBatchPairs);

  absl::StatusOr<const Chunk*> Next() override;
  void SkipPiece() override { reader_.reset(); }

  // In place of Next: writes all the text as it is.
  absl::Status CopyTo(ByteSink& out);

  // The piece whose file was missing or damaged, if that was the last error.
  std::optional<uint32_t> lost_piece() const { return lost_piece_; }

 private:
  class Text;

  const Piece& piece() const { return split_.pieces(next_piece_ - 1); }
  absl::Status OpenNextPiece();
  absl::Status Lost(const absl::Status& cause);
  // Refills `unread_`, which stays empty at the end of the piece.
  absl::Status ReadBlock();
  // False at the end of the piece.
  absl::StatusOr<bool> CutChunk();

  const TaskContext& context_;
  const Split& split_;
  const std::string folder_;
  WindowRoom* const room_;
  const double share_;  // Of the chunks, that it passes on.
  double credit_ = 0;   // In bytes. A chunk is due unless it is negative.

  int next_piece_ = 0;
  std::optional<HandoverReader> reader_;
  std::string_view unread_;
  InputFormat format_;
  std::optional<RecordCutter> cutter_;
  std::vector<Pair> pairs_;
  Chunk chunk_ = {};
  std::optional<uint32_t> lost_piece_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_HANDED_INPUT_H_
