#include "gzip_ahead.hpp"

#include <isa-l/crc.h>

#include <array>

namespace gyrus::io {
namespace {

constexpr Index history_bytes = 1 << 15;
/// Before the joint: where a block is looked for, and then room for the made-up history to fade.
constexpr Index searched_bytes = 1 << 17;
constexpr Index run_up_bytes = 1 << 19;

/// A dynamic block that is not the last, and whose code of code lengths is complete (RFC 1951).
bool might_begin_block(const std::uint8_t* bytes, Index bit) {
  const auto take = [&](int count) {
    const unsigned two = bytes[bit / 8] | bytes[bit / 8 + 1] << 8U;
    const unsigned value = two >> (bit % 8) & ((1U << count) - 1);
    bit += count;
    return value;
  };
  if (take(3) != 0b100 || take(5) > 29 || take(5) > 29) return false;
  unsigned filled = 0;
  for (unsigned left = take(4) + 4; left > 0; --left) {
    if (const unsigned length = take(3); length > 0) filled += 128U >> length;
  }
  return filled == 128;
}

/// True unless the stream is not valid, or ends.
bool advance(inflate_state& state, std::span<std::uint8_t> input, std::span<std::uint8_t> output) {
  state.next_in = input.data();
  state.avail_in = input.size();
  state.next_out = output.data();
  state.avail_out = output.size();
  return isal_inflate(&state) == ISAL_DECOMP_OK && state.bfinal == 0;
}

bool same_place(const inflate_state& a, const inflate_state& b) {
  const auto history = [](const inflate_state& state) {
    return std::span(state.tmp_out_buffer).first(state.tmp_out_valid).last(history_bytes);
  };
  return a.block_state == b.block_state && a.read_in_length == b.read_in_length &&
         a.tmp_in_size == b.tmp_in_size && a.bfinal == b.bfinal &&
         std::min(a.tmp_out_valid, b.tmp_out_valid) >= history_bytes &&
         std::ranges::equal(history(a), history(b));
}

}  // namespace

InflateAhead::InflateAhead(const InputFile& file, Index joint, std::vector<std::uint8_t> output)
    : joint_(joint),
      at_end_(std::make_unique<inflate_state>()),
      output_(std::move(output)),
      succeeded_(std::async(std::launch::async, [this, &file] { return run(file); })) {}

bool InflateAhead::run(const InputFile& file) {
  std::vector<std::uint8_t> input(run_up_bytes);
  file.read(joint_ - run_up_bytes, std::as_writable_bytes(std::span(input)));
  output_.resize(most_output_bytes);
  inflate_state& state = *at_end_;
  std::array<std::uint8_t, history_bytes> made_up{};
  for (Index bit = 0; !at_joint_; ++bit) {
    if (bit == 8 * searched_bytes) return false;
    if (!might_begin_block(input.data(), bit)) continue;
    isal_inflate_init(&state);
    isal_inflate_set_dict(&state, made_up.data(), made_up.size());
    state.read_in = input[bit / 8] >> (bit % 8);
    state.read_in_length = static_cast<std::int32_t>(8 - bit % 8);
    if (!advance(state, std::span(input).subspan(bit / 8 + 1), output_)) continue;
    if (state.avail_out == 0) return false;
    at_joint_ = std::make_unique<inflate_state>(state);
  }

  std::span<std::uint8_t> room = output_;
  for (end_ = joint_; end_ < joint_ + stretch_bytes && !room.empty();) {
    file.read(end_, std::as_writable_bytes(std::span(input)));
    if (!advance(state, input, room)) return false;
    end_ += run_up_bytes - state.avail_in;
    room = room.last(state.avail_out);
  }
  output_.resize(output_.size() - room.size());
  return true;
}

bool InflateAhead::hand_over(inflate_state& state, Index& file_position,
                             std::vector<std::uint8_t>& output) {
  if (!succeeded_.get() || !same_place(state, *at_joint_)) return false;
  // The member's checksum and length, which are verified at its end, cover this stretch too.
  at_end_->crc_flag = state.crc_flag;
  at_end_->wrapper_flag = state.wrapper_flag;
  at_end_->crc = crc32_gzip_refl(state.crc, output_.data(), output_.size());
  at_end_->total_out = state.total_out + output_.size();
  at_end_->avail_in = 0;
  state = *at_end_;
  file_position = end_;
  output.swap(output_);
  return true;
}

}  // namespace gyrus::io
