#include <fmt/format.h>

#include "formats.hpp"
#include "gzip.hpp"
#include "image_header.hpp"

namespace gyrus::io {
namespace {

void require_same_grid(const Space& image, const Space& space) {
  if (image.shape != space.shape) {
    refuse_file(image.file, "has the grid {}, but {} has {}", fmt::join(image.shape, " x "),
                space.file.string(), fmt::join(space.shape, " x "));
  }
  if (!same_affine(image, space)) {
    refuse_file(image.file,
                "has the affine [{:g}], but {} has [{:g}]; both grids are {}. Resample one to the "
                "other",
                fmt::join(image.affine, " "), space.file.string(), fmt::join(space.affine, " "),
                fmt::join(space.shape, " x "));
  }
}

/// A row is a volume, and a column is a voxel of the space.
class ImageFile : public ArrayFile {
 public:
  explicit ImageFile(const ArraySource& source)
      : image_(read_geometry(source.file)), space_(source.space), data_(image_.header->data_file) {
    if (space_) require_same_grid(image_, *space_);
  }

  [[nodiscard]] Index rows() const override { return image_.header->volumes; }
  [[nodiscard]] Index columns() const override {
    return space_ ? std::ssize(space_->voxels) : cell_count(image_);
  }
  [[nodiscard]] bool sequential() const override { return data_.compressed(); }
  [[nodiscard]] std::optional<double> time_step() const override {
    const nifti_image& fields = image_.header->fields;
    if (fields.nt < 2 || !(fields.dt > 0)) return std::nullopt;
    if (fields.time_units == NIFTI_UNITS_SEC) return fields.dt;
    if (fields.time_units == NIFTI_UNITS_MSEC) return fields.dt / 1e3;
    if (fields.time_units == NIFTI_UNITS_USEC) return fields.dt / 1e6;
    return std::nullopt;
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
      const Index first = volume * cell_count(image_) + cells.begin;
      data_.read(header.data_offset + first * decoder.bytes, stored_);
      const auto row = out.subspan((volume - rows.begin) * columns.size(), columns.size());
      if (cells.size() == columns.size()) {
        decoder.convert(stored_.data(), row);
      } else {
        decoder.gather(stored_.data(), &space_->voxels[columns.begin], row);
      }
      rescale(row);
    }
    if (rows.end == header.volumes) data_.finish();
  }

 private:
  /// A slope of 0 means no scaling; libnifti reads a slope that is not finite as 0.
  void rescale(std::span<double> values) const {
    const double slope = image_.header->fields.scl_slope;
    const double intercept = image_.header->fields.scl_inter;
    if (slope == 0 || (slope == 1 && intercept == 0)) return;
    for (double& value : values) value = value * slope + intercept;
  }

  Space image_;
  std::shared_ptr<const Space> space_;
  MaybeGzipFile data_;
  std::vector<std::byte> stored_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_image(const ArraySource& source) {
  return std::make_unique<ImageFile>(source);
}

}  // namespace gyrus::io
