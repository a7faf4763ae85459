#include "gzip.hpp"

#include <cstring>
#include <limits>

namespace gyrus::io {
namespace {

constexpr Index buffer_bytes = 1 << 18;
constexpr Index max_call_bytes = 1 << 30;  // ISA-L counts in 32 bits

bool member_begins_at(const InputFile& file, Index offset) {
  return file.read_text(offset, 2) == "\x1f\x8b";
}

}  // namespace

MaybeGzipFile::MaybeGzipFile(const std::filesystem::path& path) : file_(path) {
  if (!member_begins_at(file_, 0)) return;
  state_ = std::make_unique<inflate_state>();
  start_member(0);
}

MaybeGzipFile::MaybeGzipFile(const std::filesystem::path& path, Index zlib_offset)
    : file_(path), state_(std::make_unique<inflate_state>()), zlib_offset_(zlib_offset) {
  start_member(zlib_offset);
}

void MaybeGzipFile::require_size(Index needed) const {
  if (!compressed()) return file_.require_size(needed);
  if (needed > claimed_size({file_.size(), max_deflate_ratio})) {
    refuse_file(file_.path(),
                "is cut off: its header calls for {} bytes, which {} compressed bytes cannot hold",
                needed, file_.size());
  }
}

void MaybeGzipFile::read(Index offset, std::span<std::byte> out) {
  if (!compressed()) return file_.read(offset, out);
  seek(offset);
  if (inflate(out) < std::ssize(out)) {
    refuse_file(file_.path(), "is cut off: it unpacks to {} bytes, fewer than its header calls for",
                position_);
  }
}

std::string MaybeGzipFile::read_text(Index offset, Index length) {
  if (!compressed()) return file_.read_text(offset, length);
  seek(offset);
  std::string text(length, '\0');
  text.resize(inflate(std::as_writable_bytes(std::span(text))));
  return text;
}

void MaybeGzipFile::finish() {
  if (compressed()) seek(std::numeric_limits<Index>::max());
}

void MaybeGzipFile::start_member(Index file_offset) {
  isal_inflate_init(state_.get());
  state_->crc_flag = zlib_offset_ > 0 ? ISAL_ZLIB : ISAL_GZIP;
  file_position_ = file_offset;
}

Index MaybeGzipFile::inflate(std::span<std::byte> out) {
  inflate_state& state = *state_;
  Index made = 0;
  while (made < std::ssize(out)) {
    if (!unread_.empty()) {
      const Index count = std::min(std::ssize(unread_), std::ssize(out) - made);
      std::memcpy(&out[made], unread_.data(), count);
      unread_ = unread_.subspan(count);
      made += count;
      continue;
    }
    if (state.block_state == ISAL_BLOCK_FINISH) {
      // Like gzip itself, ignore padding after the last member.
      const Index next = file_position_ - state.avail_in;
      if (!member_begins_at(file_, next)) break;
      start_member(next);
    }
    if (state.avail_in == 0) refill();
    const bool starved = state.avail_in == 0 && file_position_ == file_.size();
    const Index room = std::min(max_call_bytes, std::ssize(out) - made);
    state.next_out = reinterpret_cast<std::uint8_t*>(&out[made]);
    state.avail_out = room;
    if (const int status = isal_inflate(&state); status < 0 || status == ISAL_NEED_DICT) {
      refuse_file(file_.path(), "is damaged: {}",
                  status == ISAL_INCORRECT_CHECKSUM ? "its gzip checksum does not match"
                                                    : "its gzip stream is not valid");
    }
    if (starved && state.avail_out == room && state.block_state != ISAL_BLOCK_FINISH) {
      refuse_file(file_.path(), "is cut off: its gzip stream has no end");
    }
    made += room - state.avail_out;
    const bool drained = state.avail_in == 0 && state.avail_out > 0;
    if (drained && ahead_ && file_position_ == ahead_->joint()) take_over();
  }
  position_ += made;
  return made;
}

void MaybeGzipFile::refill() {
  // Not for whoever reads only a header.
  if (!ahead_ && file_position_ >= 2 * buffer_bytes) look_ahead({});
  const Index end = ahead_ ? ahead_->joint() : file_.size();
  input_.resize(std::min(buffer_bytes, end - file_position_));
  file_.read(file_position_, std::as_writable_bytes(std::span(input_)));
  file_position_ += std::ssize(input_);
  state_->next_in = input_.data();
  state_->avail_in = input_.size();
}

void MaybeGzipFile::take_over() {
  std::vector<std::uint8_t> output;
  const bool fits = ahead_->hand_over(*state_, file_position_, output);
  misses_ = fits ? 0 : misses_ + 1;
  taken_.swap(output);
  unread_ = taken_;
  ahead_.reset();
  look_ahead(std::move(output));
}

void MaybeGzipFile::look_ahead(std::vector<std::uint8_t> spare) {
  constexpr Index most_misses = 3;
  const Index joint = file_position_ + InflateAhead::stretch_bytes;
  if (zlib_offset_ == 0 && misses_ < most_misses &&
      joint + 2 * InflateAhead::stretch_bytes < file_.size())
    ahead_ = std::make_unique<InflateAhead>(file_, joint, std::move(spare));
}

void MaybeGzipFile::seek(Index offset) {
  if (offset < position_) {
    ahead_.reset();
    unread_ = {};
    start_member(zlib_offset_);
    position_ = 0;
  }
  Index count = offset - position_;
  std::vector<std::byte> dropped(std::min(count, buffer_bytes));
  while (count > 0) {
    const Index made = inflate(std::span(dropped).first(std::min(count, buffer_bytes)));
    if (made == 0) break;
    count -= made;
  }
}

GzipWriter::GzipWriter(const std::filesystem::path& path)
    : file_(path),
      stream_(std::make_unique<isal_zstream>()),
      workspace_(ISAL_DEF_LVL1_DEFAULT),  // NOLINT(bugprone-implicit-widening-*): ISA-L's macro
      output_(buffer_bytes) {
  isal_deflate_init(stream_.get());
  stream_->gzip_flag = IGZIP_GZIP;
  stream_->level = 1;
  stream_->level_buf = workspace_.data();
  stream_->level_buf_size = workspace_.size();
}

void GzipWriter::write(std::span<const std::byte> bytes) {
  if (stream_->total_in == 0) {
    // ISA-L's fast loop hashes the stream's address along with its first bytes, and so now and
    // then finds another match. A few bytes flushed on their own never enter that loop.
    const std::size_t lead = std::min<std::size_t>(bytes.size(), 8);
    stream_->flush = SYNC_FLUSH;
    compress(bytes.first(lead));
    stream_->flush = NO_FLUSH;
    bytes = bytes.subspan(lead);
  }
  compress(bytes);
}

void GzipWriter::compress(std::span<const std::byte> bytes) {
  for (const Range piece : split_by_length({0, std::ssize(bytes)}, max_call_bytes)) {
    // ISA-L only reads its input, but does not declare that.
    stream_->next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(&bytes[piece.begin]));
    stream_->avail_in = piece.size();
    while (stream_->avail_in > 0) deflate();
  }
}

void GzipWriter::close() {
  stream_->end_of_stream = 1;
  while (stream_->internal_state.state != ZSTATE_END) deflate();
  file_.close();
}

void GzipWriter::deflate() {
  stream_->next_out = output_.data();
  stream_->avail_out = output_.size();
  ensure(isal_deflate(stream_.get()) == COMP_OK, "compression succeeds");
  file_.write(std::as_bytes(std::span(output_).first(output_.size() - stream_->avail_out)));
}

}  // namespace gyrus::io
