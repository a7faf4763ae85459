#include "image_header.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "cifti.hpp"
#include "gzip.hpp"

namespace gyrus::io {
namespace {

using std::filesystem::path;
using namespace std::string_view_literals;

constexpr std::string_view magic_1 = "n+1\0"sv;
constexpr std::string_view magic_2 = "n+2\0\r\n\032\n"sv;
constexpr Index max_cells = 1'000'000'000;
/// In a single file, four bytes after the header say whether extensions follow.
constexpr Index extension_flag_bytes = 4;

/// Adopts what libnifti has allocated.
nifti_image take_fields(nifti_image* image, const path& file) {
  if (image == nullptr) refuse_file(file, "has a damaged NIfTI header");
  const nifti_image fields = *image;
  nifti_image_free(image);
  return fields;
}

/// The half of a .hdr/.img pair with the given extension; either half may be compressed.
path pair_member(const path& file, const std::string& lower, const std::string& upper) {
  if (extension_of(file).starts_with(lower)) return file;
  path base = extension_of(file).ends_with(".gz") ? file.parent_path() / file.stem() : file;
  for (const std::string& extension : {lower, lower + ".gz", upper, upper + ".GZ"}) {
    std::error_code ignored;
    if (exists(path(base).replace_extension(extension), ignored)) {
      return base.replace_extension(extension);
    }
  }
  const InputFile itself(file);  // Its own absence is the better message.
  refuse_file(file, "needs {} beside it", base.replace_extension(lower).filename().string());
}

template <class Stored>
Stored read_stored(MaybeGzipFile& file) {
  Stored stored{};
  file.read(0, std::as_writable_bytes(std::span(&stored, 1)));
  return stored;
}

/// libnifti would quietly turn a size below 1 into 1.
template <class Stored>
Stored in_native_order(Stored stored, int version, bool swapped, const path& file) {
  if (swapped) swap_nifti_header(&stored, version);
  const auto rank = stored.dim[0];
  if (rank < 1 || rank > 7 || *std::min_element(stored.dim + 1, stored.dim + 1 + rank) < 1) {
    refuse_file(file, "has a damaged NIfTI header: its dimensions are not all positive");
  }
  std::fill(stored.dim + 1 + rank, stored.dim + 8, 1);
  if (!(stored.vox_offset >= 0 && stored.vox_offset < (Index{1} << 40))) {
    refuse_file(file, "has a damaged NIfTI header: its data offset is {}", stored.vox_offset);
  }
  return stored;
}

Decoder decoder_of(int datatype, bool swapped, const path& file) {
  if (const auto found = nifti_decoder(datatype, swapped)) return *found;
  refuse_file(file, "holds the type {}, not real numbers", nifti_datatype_string(datatype));
}

ImageHeader read_header(const path& file) {
  const bool single = extension_of(file).starts_with(".nii");
  ImageHeader header{.header_file = single ? file : pair_member(file, ".hdr", ".HDR")};
  MaybeGzipFile contents(header.header_file);
  const auto first = read_stored<nifti_1_header>(contents);
  nifti_set_debug_level(0);
  header.version = nifti_header_version(reinterpret_cast<const char*>(&first), sizeof first);
  if (header.version == 0) refuse_file(file, "is in the Analyze format; convert it to NIfTI");
  if (header.version < 0) refuse_file(file, "is not a NIfTI image");

  const Index header_bytes = header.version == 1 ? sizeof(nifti_1_header) : sizeof(nifti_2_header);
  const bool swapped = header.swapped = first.sizeof_hdr != header_bytes;
  const auto adopt = [&](const auto& stored, auto convert) {
    const auto native = in_native_order(stored, header.version, swapped, file);
    header.decoder = decoder_of(native.datatype, swapped, file);
    header.fields = take_fields(convert(native, nullptr), file);
    header.data_offset = std::max(static_cast<Index>(native.vox_offset),
                                  single ? header_bytes + extension_flag_bytes : 0);
  };
  if (header.version == 1) {
    adopt(first, nifti_convert_n1hdr2nim);
  } else {
    adopt(read_stored<nifti_2_header>(contents), nifti_convert_n2hdr2nim);
  }
  header.data_file = single ? file : pair_member(file, ".img", ".IMG");
  return header;
}

/// AFNI puts volumes on the fifth axis, so any one axis beyond space will do.
Index count_volumes(const nifti_image& fields, const path& file) {
  const Index volumes = claimed_size({fields.nt, fields.nu, fields.nv, fields.nw});
  if (volumes != std::max({fields.nt, fields.nu, fields.nv, fields.nw})) {
    refuse_file(file, "has {} dimensions; an image may have 3 or 4", fields.ndim);
  }
  return volumes;
}

std::optional<double> time_step_of(const nifti_image& fields) {
  if (fields.nt < 2 || !(fields.dt > 0)) return std::nullopt;
  if (fields.time_units == NIFTI_UNITS_SEC) return fields.dt;
  if (fields.time_units == NIFTI_UNITS_MSEC) return fields.dt / 1e3;
  if (fields.time_units == NIFTI_UNITS_USEC) return fields.dt / 1e6;
  return std::nullopt;
}

/// Of a float32 single-file image, with no sizes yet.
nifti_image plain_fields() {
  nifti_image map{};
  map.nifti_type = NIFTI_FTYPE_NIFTI1_1;
  map.datatype = DT_FLOAT32;
  map.nbyper = sizeof(float);
  map.scl_slope = 1;
  map.nx = map.ny = map.nz = map.nt = map.nu = map.nv = map.nw = 1;
  map.dx = map.dy = map.dz = map.dt = map.du = map.dv = map.dw = 1;
  return map;
}

/// For a space that was made, not read.
nifti_image fields_from_affine(const Space& space) {
  nifti_image fields{};
  fields.sform_code = NIFTI_XFORM_ALIGNED_ANAT;
  fields.xyz_units = NIFTI_UNITS_MM;
  const auto& a = space.affine;
  for (int i = 0; i < 12; ++i) fields.sto_xyz.m[i / 4][i % 4] = a[i];
  fields.dx = std::hypot(a[0], a[4], a[8]);
  fields.dy = std::hypot(a[1], a[5], a[9]);
  fields.dz = std::hypot(a[2], a[6], a[10]);
  return fields;
}

template <class Stored>
std::string encode(const nifti_image& fields, int (*convert)(const nifti_image*, Stored*),
                   std::string_view magic, Index extension_bytes = 0) {
  Stored stored{};
  ensure(convert(&fields, &stored) == 0, "a map's header fits its NIfTI version");
  stored.vox_offset = sizeof stored + extension_flag_bytes + extension_bytes;
  stored.pixdim[0] = fields.qfac < 0 ? -1 : 1;
  magic.copy(stored.magic, sizeof stored.magic);
  std::string bytes(sizeof stored + extension_flag_bytes, '\0');
  std::memcpy(bytes.data(), &stored, sizeof stored);
  bytes[sizeof stored] = static_cast<char>(extension_bytes > 0);
  return bytes;
}

}  // namespace

Space read_geometry(const path& file) {
  ImageHeader header = read_header(file);
  const nifti_image& fields = header.fields;
  if (fields.intent_code >= 3000 && fields.intent_code < 3100)
    return cifti_geometry(std::move(header));
  header.volumes = count_volumes(fields, file);
  header.time_step = time_step_of(fields);
  const Index cells = claimed_size({fields.nx, fields.ny, fields.nz});
  MaybeGzipFile(header.data_file)
      .require_size(header.data_offset +
                    claimed_size({cells, header.volumes, header.decoder.bytes}));
  if (cells > max_cells) refuse_file(file, "has {} voxels; the limit is {}", cells, max_cells);

  Space space{.file = file, .shape = {fields.nx, fields.ny, fields.nz}};
  const nifti_dmat44& affine = fields.sform_code > 0 ? fields.sto_xyz : fields.qto_xyz;
  for (int i = 0; i < 12; ++i) space.affine[i] = affine.m[i / 4][i % 4];
  space.header = std::make_shared<const ImageHeader>(std::move(header));
  return space;
}

std::string map_header(const Space& space, Index volumes) {
  const nifti_image source = space.header ? space.header->fields : fields_from_affine(space);
  // Only the geometry is carried over: scaling, intent, timing and notes describe the input.
  nifti_image map = plain_fields();
  map.ndim = volumes == 1 ? 3 : 4;
  std::tie(map.nx, map.ny, map.nz) = std::tuple_cat(space.shape);
  map.nt = volumes;
  for (const auto member :
       {&nifti_image::dx, &nifti_image::dy, &nifti_image::dz, &nifti_image::qfac,
        &nifti_image::quatern_b, &nifti_image::quatern_c, &nifti_image::quatern_d,
        &nifti_image::qoffset_x, &nifti_image::qoffset_y, &nifti_image::qoffset_z}) {
    map.*member = source.*member;
  }
  map.qform_code = source.qform_code;
  map.sform_code = source.sform_code;
  map.sto_xyz = source.sto_xyz;
  map.xyz_units = source.xyz_units;

  const bool too_large =
      std::max({map.nx, map.ny, map.nz, map.nt}) > std::numeric_limits<std::int16_t>::max();
  if (too_large || (space.header && space.header->version == 2)) {
    return encode(map, nifti_convert_nim2n2hdr, magic_2);
  }
  return encode(map, nifti_convert_nim2n1hdr, magic_1);
}

std::string cifti_header(Index maps, Index cells, int intent, const char* intent_name,
                         Index extension_bytes) {
  nifti_image map = plain_fields();
  map.ndim = 6;
  map.nu = maps;
  map.nv = cells;
  map.intent_code = intent;
  std::string_view(intent_name).copy(map.intent_name, sizeof map.intent_name - 1);
  return encode(map, nifti_convert_nim2n2hdr, magic_2, extension_bytes);
}

void ImageHeader::rescale(std::span<double> values) const {
  // A slope of 0 means no scaling; libnifti reads a slope that is not finite as 0.
  const double slope = fields.scl_slope;
  const double intercept = fields.scl_inter;
  if (slope == 0 || (slope == 1 && intercept == 0)) return;
  for (double& value : values) value = value * slope + intercept;
}

}  // namespace gyrus::io
