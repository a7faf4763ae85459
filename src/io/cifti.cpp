#include "cifti.hpp"

#include <Cifti/CiftiXML.h>

#include <charconv>

#include "cell.hpp"
#include "columns.hpp"
#include "gzip.hpp"
#include "image_header.hpp"
#include "stored_array.hpp"

namespace gyrus::io {

struct CiftiAxis {
  std::unique_ptr<const cifti::CiftiMappingType> mapping;
};

namespace {

using cifti::CiftiMappingType;
using cifti::CiftiXML;
using std::filesystem::path;

constexpr Index max_xml_bytes = Index{256} << 20;
constexpr Index max_vertices = 10'000'000;
constexpr Index max_grid_side = 2'000;
/// After the NIfTI-2 header, and the four bytes that say that there are some.
constexpr Index first_extension = sizeof(nifti_2_header) + 4;
constexpr Index extension_head_bytes = 8;

std::string read_extension(const ImageHeader& header, MaybeGzipFile& file) {
  for (Index offset = first_extension; offset + extension_head_bytes <= header.data_offset;) {
    std::array<std::int32_t, 2> head{};
    file.read(offset, std::as_writable_bytes(std::span(head)));
    if (header.swapped) nifti_swap_4bytes(2, head.data());
    const auto [size, code] = head;
    if (size < extension_head_bytes || offset + size > header.data_offset) break;
    if (code == NIFTI_ECODE_CIFTI) {
      if (size > max_xml_bytes)
        refuse_file(file.path(), "has {} bytes of XML; the limit is {}", size, max_xml_bytes);
      const std::string text =
          file.read_text(offset + extension_head_bytes, size - extension_head_bytes);
      return text.substr(0, text.find('\0'));
    }
    offset += size;
  }
  refuse_file(file.path(), "is marked as CIFTI, but has no valid CIFTI extension");
}

/// CiftiLib makes tables as large as these attributes say.
void check_counts(std::string_view xml, std::string_view attribute, Index limit, const path& file) {
  for (std::size_t at = xml.find(attribute); at != std::string::npos; at = xml.find(attribute)) {
    xml.remove_prefix(at + attribute.size());
    std::string_view rest = xml.substr(0, std::min(xml.find_first_of("<>"), std::size_t{200}));
    rest.remove_prefix(std::min(rest.find_first_of("0123456789"), rest.size()));
    for (bool more = true; more; rest.remove_prefix(more ? 1 : 0)) {
      Index count = limit + 1;
      const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), count).ptr;
      if (count > limit) refuse_file(file, "has a {} that is not up to {}", attribute, limit);
      rest.remove_prefix(end - rest.data());
      more = rest.starts_with(',');
    }
  }
}

CiftiXML parse(const std::string& text, const path& file) {
  check_counts(text, "SurfaceNumberOfVertices=", max_vertices, file);
  check_counts(text, "SurfaceNumberOfNodes=", max_vertices, file);
  check_counts(text, "VolumeDimensions=", max_grid_side, file);
  CiftiXML xml;
  try {
    xml.readXML(std::vector<char>(text.begin(), text.end()));
  } catch (const std::exception& error) {
    refuse_file(file, "has damaged CIFTI XML: {}", excerpt(error.what(), 200));
  } catch (const Glib::Exception&) {
    refuse_file(file, "has damaged CIFTI XML");
  }
  if (xml.getParsedVersion().hasReversedFirstDims())
    refuse_file(file, "is CIFTI-1; convert it with wb_command -file-convert");
  return xml;
}

void list_structures(const cifti::CiftiBrainModelsMap& models, Space& space) {
  if (models.hasVolumeData()) {
    const cifti::VolumeSpace& grid = models.getVolumeSpace();
    std::copy_n(grid.getDims(), 3, space.shape.begin());
    for (int i = 0; i < 12; ++i) space.affine[i] = grid.getSform()[i / 4][i % 4];
  }
  for (const auto& model : models.getModelInfo()) {
    Structure& structure = space.structures.emplace_back(
        Structure{.name = cifti::StructureEnum::toGuiName(model.m_structure).raw(),
                  .first_cell = model.m_indexStart});
    if (model.m_type == cifti::CiftiBrainModelsMap::SURFACE) {
      structure.vertex_count = models.getSurfaceNumberOfNodes(model.m_structure);
      structure.sites = models.getNodeList(model.m_structure);
      continue;
    }
    for (const auto& voxel : models.getVolumeStructureMap(model.m_structure))
      structure.sites.push_back(models.getVolumeSpace().getIndex(voxel.m_ijk));
  }
}

class CiftiArray : public RawArray {
 public:
  explicit CiftiArray(const Space& image)
      : RawArray(std::make_unique<MaybeGzipFile>(image.file), image.header->data_offset,
                 image.header->decoder, {image.header->volumes, image.cells()}, true),
        header_(image.header) {
    time_step = header_->time_step;
  }

  void read(Range slices, Range part, std::span<double> out) override {
    RawArray::read(slices, part, out);
    header_->rescale(out);
  }

 private:
  std::shared_ptr<const ImageHeader> header_;
};

}  // namespace

Space cifti_geometry(ImageHeader header) {
  const nifti_image& fields = header.fields;
  Space space{.file = header.data_file, .format = Format::cifti, .listed_cells = fields.nv};
  header.volumes = fields.nu;
  if (header.version != 2 ||
      claimed_size({fields.nx, fields.ny, fields.nz, fields.nt, fields.nw}) > 1)
    refuse_file(space.file, "is marked as CIFTI, but is not a matrix in a NIfTI-2 file");
  MaybeGzipFile file(space.file);
  file.require_size(header.data_offset +
                    claimed_size({fields.nu, fields.nv, header.decoder.bytes}));

  const CiftiXML xml = parse(read_extension(header, file), space.file);
  if (xml.getDimensions() != Indices{fields.nu, fields.nv})
    refuse_file(space.file, "has XML that does not describe its {} x {} values", fields.nu,
                fields.nv);
  const CiftiMappingType& cells = *xml.getMap(CiftiXML::ALONG_COLUMN);
  if (cells.getType() == CiftiMappingType::BRAIN_MODELS) {
    list_structures(xml.getBrainModelsMap(CiftiXML::ALONG_COLUMN), space);
  } else if (cells.getType() != CiftiMappingType::PARCELS) {
    refuse_file(space.file, "has neither brain models nor parcels on its second axis");
  }
  if (xml.getMappingType(CiftiXML::ALONG_ROW) == CiftiMappingType::SERIES) {
    const cifti::CiftiSeriesMap& series = xml.getSeriesMap(CiftiXML::ALONG_ROW);
    if (series.getUnit() == cifti::CiftiSeriesMap::SECOND && series.getStep() > 0)
      header.time_step = series.getStep();
  }
  header.cifti = std::make_shared<CiftiAxis>(
      CiftiAxis{std::unique_ptr<const CiftiMappingType>(cells.clone())});
  space.header = std::make_shared<const ImageHeader>(std::move(header));
  return space;
}

std::unique_ptr<ArrayFile> open_cifti(const Space& image, const ArraySource& source) {
  auto array = as_matrix(std::make_unique<CiftiArray>(image), source);
  return source.space ? fit_to_space(std::move(array), image, *source.space) : std::move(array);
}

bool same_parcels(const Space& a, const Space& b) {
  return a.header->cifti->mapping->approximateMatch(*b.header->cifti->mapping);
}

void write_cifti(const path& file, const Space& space, std::span<const float> maps) {
  const Index count = std::ssize(maps) / space.cells();
  cifti::CiftiScalarsMap names(count);
  for (Index i = 0; i < count; ++i) names.setMapName(i, fmt::format("map {}", i + 1));
  CiftiXML xml;
  xml.setNumberOfDimensions(2);
  xml.setMap(CiftiXML::ALONG_ROW, names);
  xml.setMap(CiftiXML::ALONG_COLUMN, *space.header->cifti->mapping);
  std::vector<char> text = xml.writeXMLToVector();
  const Index size = round_up(extension_head_bytes + std::ssize(text), 16);
  text.resize(size - extension_head_bytes);
  std::array<char, 16> intent_name{};
  const int intent = xml.getIntentInfo(cifti::CiftiVersion(), intent_name.data());

  std::vector<float> by_cell(maps.size());
  for (Index i = 0; i < std::ssize(maps); ++i)
    by_cell[i % space.cells() * count + i / space.cells()] = maps[i];
  const std::array<std::int32_t, 2> head{static_cast<std::int32_t>(size), NIFTI_ECODE_CIFTI};
  OutputFile out(file);
  out.write(cifti_header(count, space.cells(), intent, intent_name.data(), size));
  out.write(std::as_bytes(std::span(head)));
  out.write(std::as_bytes(std::span(text)));
  out.write(std::as_bytes(std::span(by_cell)));
  out.close();
}

}  // namespace gyrus::io
