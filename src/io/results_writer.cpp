#include "file.hpp"
#include "gyrus/core/checksum.hpp"
#include "results_layout.hpp"

namespace gyrus::io {
namespace {

/// Far below the 2 GiB that MPI can count, and small enough to read back at little memory.
constexpr Index max_piece_bytes = Index{1} << 25;

/// What one call of H5Dwrite stored.
struct Piece {
  const Dataset* dataset;
  std::vector<Range> region;
  std::size_t bytes;
  std::uint64_t sum;
};

template <class T>
constexpr Element element_of = std::is_same_v<T, float>          ? Element::float32
                               : std::is_same_v<T, double>       ? Element::float64
                               : std::is_same_v<T, std::int32_t> ? Element::int32
                                                                 : Element::int64;

void check_region(const Dataset& dataset, const std::vector<Range>& region, Index values) {
  ensure(region.size() == dataset.shape.size(), "a region has one range per dimension");
  Index count = 1;
  for (std::size_t axis = 0; axis < region.size(); ++axis) {
    const Range range = region[axis];
    ensure(0 <= range.begin && range.begin <= range.end && range.end <= dataset.shape[axis],
           "a region lies inside its dataset");
    count *= range.size();
  }
  ensure(count == values, "a region has one value per cell");
}

/// Collective. ROMIO takes what precedes a colon for the name of a file system, so a path with
/// one is given by way of a descriptor.
hid_t open_in_parallel(const std::filesystem::path& file, const Handle& access) {
  std::string name = file.string();
  std::unique_ptr<std::FILE, CloseFile> alias;
  if (name.find(':') != std::string::npos) alias.reset(std::fopen(name.c_str(), "rbe"));
  if (alias) name = fmt::format("/proc/self/fd/{}", fileno(alias.get()));
  return checked(H5Fopen(name.c_str(), H5F_ACC_RDWR, *access));
}

}  // namespace

struct ResultsWriter::State {
  MPI_Comm ranks;
  std::filesystem::path path;
  std::map<std::string, Dataset> datasets;
  /// Not a Handle, since closing is collective and so must never happen by unwinding.
  hid_t file = H5I_INVALID_HID;
  std::vector<Piece> written;
  std::string failure;  ///< this rank's first

  /// Runs `step`, keeping a failure for later so that the next collective call is still made.
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const std::exception& error) {
      if (failure.empty())
        failure = fmt::format("{}: cannot be written: {}", path.string(), error.what());
    }
  }

  /// Collective: if any rank has failed, all throw the message of the lowest one.
  void share_failure() {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(ranks, &rank);
    MPI_Comm_size(ranks, &size);
    int first = failure.empty() ? size : rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, ranks);
    if (first == size) return;
    int length = static_cast<int>(failure.size());
    MPI_Bcast(&length, 1, MPI_INT, first, ranks);
    failure.resize(length);
    MPI_Bcast(failure.data(), length, MPI_CHAR, first, ranks);
    fail("{}", failure);
  }

  /// Halves the region along its slowest axis until a piece is small enough.
  void store(const Dataset& dataset, std::vector<Range> region, std::span<const std::byte> bytes) {
    if (std::ssize(bytes) > max_piece_bytes) {
      Range& axis =
          *std::find_if(region.begin(), region.end(), [](Range r) { return r.size() > 1; });
      const Range whole = axis;
      const std::size_t stride = bytes.size() / whole.size();
      for (const Range half : split_evenly(whole, 2)) {
        axis = half;
        store(dataset, region,
              bytes.subspan((half.begin - whole.begin) * stride, half.size() * stride));
      }
      return;
    }
    const Handle opened(checked(H5Dopen2(file, dataset.path.c_str(), H5P_DEFAULT)));
    const Selection selection(opened, region);
    checked(H5Dwrite(*opened, native_type(dataset.element), *selection.in_memory,
                     *selection.in_file, H5P_DEFAULT, bytes.data()));
    written.push_back({&dataset, std::move(region), bytes.size(), checksum(bytes)});
  }
};

ResultsWriter::ResultsWriter(MPI_Comm ranks, const std::filesystem::path& file,
                             const Layout& layout)
    : state_(std::make_unique<State>(State{.ranks = ranks, .path = file})) {
  State& state = *state_;
  for (const Dataset& dataset : layout.datasets) state.datasets.emplace(dataset.path, dataset);

  // One rank makes the structure: a failure among collective changes of metadata would hang.
  int rank = 0;
  MPI_Comm_rank(ranks, &rank);
  if (rank == 0) state.attempt([&] { create_results_file(file, layout); });
  state.share_failure();

  state.attempt([&] {
    silence_hdf5();
    const Handle access(checked(H5Pcreate(H5P_FILE_ACCESS)));
    checked(H5Pset_fapl_mpio(*access, ranks, MPI_INFO_NULL));
    state.file = open_in_parallel(file, access);
  });
  state.share_failure();
}

ResultsWriter::ResultsWriter(ResultsWriter&&) noexcept = default;
ResultsWriter& ResultsWriter::operator=(ResultsWriter&&) noexcept = default;
ResultsWriter::~ResultsWriter() = default;

template <class T>
void ResultsWriter::write(const std::string& path, const std::vector<Range>& region,
                          std::span<const T> values) {
  State& state = *state_;
  ensure(state.file >= 0, "the results file is open");
  const auto found = state.datasets.find(path);
  ensure(found != state.datasets.end(), fmt::format("the layout has {}", path));
  const Dataset& dataset = found->second;
  ensure(dataset.element == element_of<T>, "values have the type of their dataset");
  check_region(dataset, region, std::ssize(values));
  if (values.empty()) return;
  state.attempt([&] { state.store(dataset, region, std::as_bytes(values)); });
  if (!state.failure.empty()) fail("{}", state.failure);
}

template void ResultsWriter::write(const std::string&, const std::vector<Range>&,
                                   std::span<const float>);
template void ResultsWriter::write(const std::string&, const std::vector<Range>&,
                                   std::span<const double>);
template void ResultsWriter::write(const std::string&, const std::vector<Range>&,
                                   std::span<const std::int32_t>);
template void ResultsWriter::write(const std::string&, const std::vector<Range>&,
                                   std::span<const std::int64_t>);

void ResultsWriter::close() {
  State& state = *state_;
  if (state.file < 0) return;
  const hid_t file = std::exchange(state.file, H5I_INVALID_HID);
  // Under the MPI driver, a flush ends with MPI_File_sync.
  state.attempt([&] { checked(H5Fflush(file, H5F_SCOPE_GLOBAL)); });
  state.attempt([&] { checked(H5Fclose(file)); });
  state.share_failure();
}

void ResultsWriter::verify() const {
  const State& state = *state_;
  ensure(state.file < 0, "the results file is closed before it is verified");
  try {
    const Handle file = open_read_only(state.path);
    checked(*file);
    std::vector<std::byte> bytes;
    for (const Piece& piece : state.written) {
      const Handle dataset(checked(H5Dopen2(*file, piece.dataset->path.c_str(), H5P_DEFAULT)));
      const Selection selection(dataset, piece.region);
      bytes.resize(piece.bytes);
      checked(H5Dread(*dataset, native_type(piece.dataset->element), *selection.in_memory,
                      *selection.in_file, H5P_DEFAULT, bytes.data()));
      if (checksum(bytes) != piece.sum)
        fail("{} differs from what was written", piece.dataset->path);
    }
  } catch (const std::runtime_error& error) {
    fail("{}: failed its check after writing: {}", state.path.string(), error.what());
  }
}

}  // namespace gyrus::io
