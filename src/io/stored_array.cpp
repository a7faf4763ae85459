#include "stored_array.hpp"

#include <fmt/format.h>

#include "cell.hpp"
#include "file.hpp"

namespace gyrus::io {
namespace {

std::string describe(const std::vector<ArrayEntry>& entries) {
  constexpr std::size_t most_listed = 20;
  if (entries.empty()) return "it holds no array of real numbers";
  std::vector<std::string> shown;
  for (const ArrayEntry& entry : std::span(entries).first(std::min(entries.size(), most_listed)))
    shown.push_back(fmt::format("{} ({})", excerpt(entry.name), fmt::join(entry.shape, " x ")));
  return fmt::format("it holds {}{}", fmt::join(shown, ", "),
                     shown.size() < entries.size() ? " and more" : "");
}

}  // namespace

Index element_count(const Indices& shape) {
  Index count = 1;
  for (const Index size : shape) count = claimed_size({count, size});
  return count;
}

Index StoredArray::slice_size() const {
  return first_fastest ? element_count({shape.begin(), shape.end() - 1})
                       : element_count({shape.begin() + 1, shape.end()});
}

RawArray::RawArray(std::unique_ptr<Bytes> bytes, Index offset, Decoder decoder, Indices sizes,
                   bool is_first_fastest)
    : bytes_(std::move(bytes)), offset_(offset), decoder_(decoder) {
  shape = std::move(sizes);
  first_fastest = is_first_fastest;
  sequential = bytes_->compressed();
  const Index size = claimed_size({element_count(shape), decoder.bytes});
  bytes_->require_size(offset + size);
  // Each row of such a matrix is spread over the whole stream.
  if (sequential && first_fastest && shape.size() == 2) cache_bytes = size;
}

void LinearArray::read(Range slices, Range part, std::span<double> out) {
  const Index size = slice_size();
  if (part.size() == size) return read_elements(slices.begin * size, out);
  for (Index i = 0; i < slices.size(); ++i)
    read_elements((slices.begin + i) * size + part.begin,
                  out.subspan(i * part.size(), part.size()));
}

void RawArray::read_elements(Index first, std::span<double> out) {
  if (cache_bytes > 0) {
    if (stored_.empty()) {
      stored_.resize(cache_bytes);
      bytes_->read(offset_, stored_);
      bytes_->finish();
    }
    return decoder_.convert(&stored_[first * decoder_.bytes], out);
  }
  constexpr Index piece_length = 1 << 14;  // stays in cache between reading and converting
  for (Index done = 0; done < std::ssize(out); done += piece_length) {
    const Index count = std::min(piece_length, std::ssize(out) - done);
    stored_.resize(count * decoder_.bytes);
    bytes_->read(offset_ + (first + done) * decoder_.bytes, stored_);
    decoder_.convert(stored_.data(), out.subspan(done, count));
  }
  if (first + std::ssize(out) == element_count(shape)) bytes_->finish();
}

Index choose_array(const ArraySource& source, const std::vector<ArrayEntry>& entries) {
  if (!source.dataset.empty()) {
    const auto found = std::ranges::find(entries, source.dataset, &ArrayEntry::name);
    if (found != entries.end()) return found - entries.begin();
    refuse_file(source.file, "has no array of real numbers named '{}'; {}", source.dataset,
                describe(entries));
  }
  if (entries.empty()) refuse_file(source.file, "{}", describe(entries));
  // Single numbers beside the data, such as a TR, are no rivals.
  Indices rivals = indices_in({0, std::ssize(entries)});
  if (rivals.size() > 1)
    std::erase_if(rivals, [&](Index i) { return element_count(entries[i].shape) <= 1; });
  if (rivals.size() > 1 && !source.space && !source.flatten)
    std::erase_if(rivals, [&](Index i) { return entries[i].shape.size() > 2; });
  if (rivals.size() == 1) return rivals.front();
  refuse_file(source.file, "set `dataset`, or add :NAME to the path, to choose: {}",
              describe(entries));
}

}  // namespace gyrus::io
