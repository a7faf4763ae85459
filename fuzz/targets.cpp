// Feeds libFuzzer's inputs to the parser that GYRUS_FUZZ_TARGET names. A refusal is a right answer;
// any other exception is a finding.
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>

#include "gyrus/config/settings.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/quantities.hpp"
#include "gyrus/io/array_file.hpp"
#include "gyrus/io/lexicon.hpp"
#include "gyrus/io/sites.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus {
namespace {

using std::filesystem::path;

template <class Work>
void attempt(const Work& work) {
  try {
    work();
  } catch (const InputError&) {
  }
}

/// In the current folder.
path save(const char* name, std::string_view bytes) {
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

/// The first and the last corner, since a small file may rightly unpack to a large array.
void read_corners(const io::ArraySource& source) {
  attempt([&] {
    const auto array = io::open_array(source);
    const Range rows{0, std::min<Index>(array->rows(), 40)};
    const Range columns{0, std::min<Index>(array->columns(), 40)};
    std::vector<double> block(rows.size() * columns.size());
    array->read(rows, columns, block);
    array->read(rows.shifted(array->rows() - rows.end),
                columns.shifted(array->columns() - columns.end), block);
  });
}

void read_image(const path& file) {
  read_corners({file});
  attempt([&] {
    const auto mask = std::make_shared<io::Space>(io::read_mask(file));
    io::site_of(*mask, std::ssize(mask->voxels) - 1);
    read_corners({.file = file, .space = mask});
  });
}

void read_arrays(const path& file) {
  read_corners({.file = file, .flatten = true});
  read_image(file);
}

void table(std::string_view bytes) {
  const path file = save("input.csv", bytes);
  read_corners({file});
  read_corners({.file = file, .columns = {"b", "1"}});
  attempt([&] {
    const io::TextTable read = io::read_text_table(file);
    attempt([&] { return read.labels("item"); });
    return read.numbers("b");
  });
}

void words(std::string_view bytes) {
  const std::set<std::string> wanted{"cat", "red car"};
  attempt([&] { io::read_word_vectors(save("input.txt", bytes), wanted); });
  attempt([&] { io::read_word_vectors(save("input.csv", bytes), wanted); });
  attempt([&] { io::read_feature_norms("input.csv", wanted); });
}

void gifti(std::string_view bytes) {
  const path file = save("input.gii", bytes);
  read_image(file);
  attempt([&] {
    io::Space space{.voxels = {0, 1, 3}, .format = io::Format::gifti, .listed_cells = 4};
    space.structures.push_back({.vertex_count = 4, .sites = {0, 1, 2, 3}});
    io::attach_meshes(space, {file});
    io::mesh_edges(space);
  });
}

/// The first line is an override.
void settings(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  attempt([&] {
    config::load_settings(save("input.toml", bytes.substr(end)),
                          {std::string(bytes.substr(0, end))});
  });
}

const std::map<std::string, std::function<void(std::string_view)>>& targets() {
  static const std::map<std::string, std::function<void(std::string_view)>> all{
      {"table", table},
      {"words", words},
      {"npy", [](std::string_view bytes) { read_arrays(save("input.npy", bytes)); }},
      {"npz", [](std::string_view bytes) { read_arrays(save("input.npz", bytes)); }},
      {"matlab", [](std::string_view bytes) { read_arrays(save("input.mat", bytes)); }},
      {"nifti", [](std::string_view bytes) { read_image(save("input.nii", bytes)); }},
      {"cifti", [](std::string_view bytes) { read_image(save("input.nii", bytes)); }},
      {"gifti", gifti},
      {"size",
       [](std::string_view bytes) { attempt([&] { engine::parse_bytes(std::string(bytes)); }); }},
      {"config", settings}};
  return all;
}

}  // namespace
}  // namespace gyrus

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto& target = gyrus::targets().at(std::getenv("GYRUS_FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
