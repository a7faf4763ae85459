#pragma once

#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

enum class Element { float32, float64, int32, int64 };

/// Groups on the path are created as needed. A shape may hold zeros; an empty one is a scalar.
struct Dataset {
  std::string path;
  Element element = Element::float32;
  Indices shape;
};

/// Fixed-length UTF-8 strings, since parallel HDF5 has no variable-length data.
struct TextDataset {
  std::string path;
  std::vector<std::string> values;
  bool scalar = false;  ///< one string instead of a list
};

struct Space;

/// Some values, one per voxel, that summaries can be made of.
struct MapEntry {
  /// Compared maps go into the tests between subjects, and their mean may be tested against zero.
  enum class Use { written, tested, compared, compared_with_zero };

  std::string subject;  ///< or "group"
  std::string map;
  std::string measure;
  Index voxels = 0;
  std::shared_ptr<const Space> space;
  Use use = Use::written;
};

/// The same on every rank.
struct Layout {
  std::vector<Dataset> datasets;
  std::vector<TextDataset> texts;
  std::map<std::string, std::variant<std::int64_t, std::string>> attributes;  ///< of the root
  std::vector<MapEntry> maps;
};

/// An HDF5 file whose structure is fixed up front, so that ranks fill their parts independently.
class ResultsWriter {
 public:
  /// Collective. Creates everything, and writes the texts and attributes. Throws on all ranks or
  /// on none.
  ResultsWriter(MPI_Comm ranks, const std::filesystem::path& file, const Layout& layout);
  ResultsWriter(ResultsWriter&&) noexcept;
  ResultsWriter& operator=(ResultsWriter&&) noexcept;
  /// Never collective: without `close`, the file is abandoned.
  ~ResultsWriter();

  /// Any rank, at any time. One range per dimension; `values` are in C order, and T is the
  /// dataset's type: float, double, std::int32_t or std::int64_t.
  template <class T>
  void write(const std::string& path, const std::vector<Range>& region, std::span<const T> values);

  /// Collective, also after a failed write: flushes, syncs and closes. Throws on all ranks or on
  /// none.
  void close();

  /// Local, after `close`: reopens the file with the serial driver, and compares a checksum of
  /// every region that this rank wrote. Regions must therefore not overlap.
  void verify() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A scalar text of a results file; empty if the file is not HDF5 or lacks it.
std::optional<std::string> read_results_text(const std::filesystem::path& file,
                                             const std::string& dataset);

std::string hdf5_version();

}  // namespace gyrus::io
