#pragma once

#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <future>
#include <memory>
#include <vector>

#include "file.hpp"

namespace gyrus::io {

/// Inflates a later stretch of a deflate stream on another thread.
///
/// It starts at what looks like a block, with a made-up history. In noisy data, such as scans, no
/// copy reaches back to that history for long. The reader takes over the result only if, on
/// reaching the joint itself, it has the same history and the same place in the stream.
class InflateAhead {
 public:
  /// Of the compressed file: what the reader does itself meanwhile, and what this does.
  static constexpr Index stretch_bytes = 4 << 20;
  static constexpr Index most_output_bytes = 3 * stretch_bytes;

  /// The file must outlive this, and go on for a stretch beyond the joint. `output` is for reuse.
  InflateAhead(const InputFile& file, Index joint, std::vector<std::uint8_t> output);

  [[nodiscard]] Index joint() const { return joint_; }

  /// For a `state` that has used up the input before the joint. If it agrees, moves it and the
  /// file's position past the stretch, and swaps `output` for what lies between.
  bool hand_over(inflate_state& state, Index& file_position, std::vector<std::uint8_t>& output);

 private:
  bool run(const InputFile& file);

  Index joint_;
  Index end_ = 0;
  std::unique_ptr<inflate_state> at_joint_;
  std::unique_ptr<inflate_state> at_end_;
  std::vector<std::uint8_t> output_;
  std::future<bool> succeeded_;  ///< last, so that the thread ends before what it uses
};

}  // namespace gyrus::io
