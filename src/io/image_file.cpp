#include "cells.hpp"
#include "cifti.hpp"
#include "formats.hpp"
#include "gzip.hpp"
#include "image_header.hpp"

namespace gyrus::io {
namespace {

/// A row is a volume, and a column is a voxel of the space.
class ImageFile : public ArrayFile {
 public:
  ImageFile(Space image, std::shared_ptr<const Space> space)
      : image_(std::move(image)), space_(std::move(space)), data_(image_.header->data_file) {
    if (space_ && !space_->is_grid()) {
      refuse_file(image_.file, "holds {}, but {} holds {}", describe_cells(image_),
                  space_->file.string(), describe_cells(*space_));
    }
    if (space_) require_same_grid(image_, *space_);
  }

  [[nodiscard]] Index rows() const override { return image_.header->volumes; }
  [[nodiscard]] Index columns() const override {
    return space_ ? std::ssize(space_->voxels) : image_.cells();
  }
  [[nodiscard]] bool sequential() const override { return data_.compressed(); }
  [[nodiscard]] Index cache_bytes() const override {
    return data_.cache_bytes() + image_.cells() * image_.header->decoder.bytes;
  }
  [[nodiscard]] std::optional<double> time_step() const override {
    return image_.header->time_step;
  }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    const ImageHeader& header = *image_.header;
    const Decoder& decoder = header.decoder;
    const Range cells =
        space_ ? Range{space_->voxels[columns.begin], space_->voxels[columns.end - 1] + 1}
               : columns;
    stored_.resize(cells.size() * decoder.bytes);
    for (Index volume = rows.begin; volume < rows.end; ++volume) {
      const Index first = volume * image_.cells() + cells.begin;
      data_.read(header.data_offset + first * decoder.bytes, stored_);
      const auto row = out.subspan((volume - rows.begin) * columns.size(), columns.size());
      if (cells.size() == columns.size()) {
        decoder.convert(stored_.data(), row);
      } else {
        decoder.gather(stored_.data(), &space_->voxels[columns.begin], row);
      }
      header.rescale(row);
    }
    if (rows.end == header.volumes) data_.finish();
  }

 private:
  Space image_;
  std::shared_ptr<const Space> space_;
  MaybeGzipFile data_;
  std::vector<std::byte> stored_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_image(const ArraySource& source) {
  Space image = read_geometry(source.file);
  if (image.format == Format::cifti) return open_cifti(image, source);
  return std::make_unique<ImageFile>(std::move(image), source.space);
}

}  // namespace gyrus::io
