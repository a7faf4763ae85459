#include "gyrus/engine/world.hpp"

#include <dlfcn.h>
#include <link.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <boost/numeric/conversion/cast.hpp>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "gyrus/core/error.hpp"

namespace gyrus::engine {
namespace {

constexpr char input_fault = 'i';
constexpr char interruption = 's';
constexpr char other_fault = 'o';

/// The error's kind and then its message; empty if there was none.
std::string error_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const InputError& error) {
    return input_fault + std::string(error.what());
  } catch (const Interrupted& error) {
    return interruption + std::string(error.what());
  } catch (const std::bad_alloc&) {
    return other_fault + std::string("out of memory");
  } catch (const std::exception& error) {
    return other_fault + std::string(error.what());
  }
}

}  // namespace

/// Open MPI unloads its plug-ins as it ends, which would crash a thread that is still in one.
static void keep_libraries_loaded() {
  std::vector<std::string> names;
  const auto note = [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &names);
  for (const std::string& name : names)
    dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

World::World() {
  // Open MPI's own I/O layer has lost data under HDF5 (open-mpi/ompi#10546); ROMIO has not.
  setenv("OMPI_MCA_io", "^ompio", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(comm(), &rank_);
  MPI_Comm_size(comm(), &size_);
  MPI_Comm_split_type(comm(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host_);
  MPI_Comm_rank(host_, &rank_on_host_);
  MPI_Comm_size(host_, &ranks_on_host_);
}

World::~World() {
  // PMIx takes leave of mpirun in two small writes, which TCP would hold back for 40 ms. Its socket
  // is among the first descriptors, and the call does nothing to the others.
  const int on = 1;
  for (int descriptor = 0; descriptor < 64; ++descriptor) {
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  }
  keep_libraries_loaded();
  MPI_Comm_free(&host_);
  MPI_Finalize();
}

void World::say(const std::string& line) const {
  if (is_root()) std::fputs((line + '\n').c_str(), stderr);
}

void World::abort(int code) const {
  MPI_Abort(comm(), code);
  std::_Exit(code);
}

void World::together(const std::function<void()>& work) const {
  std::string error = error_of(work);
  // A real fault says more than another rank's interruption, so it goes first.
  int first = error.empty() ? 2 * size_ : rank_ + (error[0] == interruption ? size_ : 0);
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm());
  if (first == 2 * size_) return;
  broadcast(error, first % size_);
  const std::string message = error.substr(1);
  if (error[0] == input_fault) throw InputError(message);
  if (error[0] == interruption) throw Interrupted(message);
  throw std::runtime_error(message);
}

std::string World::on_root(const std::function<std::string()>& work) const {
  std::string answer;
  together([&] {
    if (is_root()) answer = work();
  });
  broadcast(answer, 0);
  return answer;
}

int World::largest_on_host(int value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, host_);
  return value;
}

void World::broadcast(std::string& text, int from) const {
  int length = boost::numeric_cast<int>(text.size());
  MPI_Bcast(&length, 1, MPI_INT, from, comm());
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, from, comm());
}

std::vector<int> World::gather_sizes(std::size_t own) const {
  std::vector<std::uint64_t> sizes(size_);
  MPI_Allgather(&own, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, comm());
  if (std::reduce(sizes.begin(), sizes.end()) > std::numeric_limits<int>::max()) {
    fail("the index of this study's records passes the 2 GiB that MPI can count");
  }
  return {sizes.begin(), sizes.end()};
}

void World::gather_bytes(const void* own, const std::vector<int>& sizes, void* all) const {
  std::vector<int> offsets(size_);
  std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
  MPI_Allgatherv(own, sizes[rank_], MPI_BYTE, all, sizes.data(), offsets.data(), MPI_BYTE, comm());
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  return version.substr(0, version.find_first_of(",\n"));
}

}  // namespace gyrus::engine
