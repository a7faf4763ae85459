#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::engine {

/// A signal asked the run to stop. Its finished work is saved.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// It was interrupted before it had saved anything, so the same time again would gain nothing.
class Stalled : public Interrupted {
 public:
  using Interrupted::Interrupted;
};

/// Starts and ends MPI. Everything here but the accessors, say() and abort() is collective.
class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  [[nodiscard]] MPI_Comm comm() const { return MPI_COMM_WORLD; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  [[nodiscard]] int rank_on_host() const { return rank_on_host_; }
  [[nodiscard]] int ranks_on_host() const { return ranks_on_host_; }

  /// One line on standard error, from the root only.
  void say(const std::string& line) const;

  /// Ends all ranks at once.
  [[noreturn]] void abort(int code) const;

  /// Runs `work`, which is not collective. If it throws on any rank, every rank throws the first
  /// such error, so that none is left waiting.
  void together(const std::function<void()>& work) const;
  /// Likewise for work on the root alone, whose answer all ranks get.
  std::string on_root(const std::function<std::string()>& work) const;

  /// The largest `value` among the ranks of this host.
  [[nodiscard]] int largest_on_host(int value) const;

  /// Every rank's values, in rank order.
  template <typename T>
  [[nodiscard]] std::vector<T> gather(const std::vector<T>& own) const {
    const std::vector<int> sizes = gather_sizes(own.size() * sizeof(T));
    std::vector<T> all(std::reduce(sizes.begin(), sizes.end(), std::size_t{0}) / sizeof(T));
    gather_bytes(own.data(), sizes, all.data());
    return all;
  }

 private:
  [[nodiscard]] std::vector<int> gather_sizes(std::size_t own) const;
  void gather_bytes(const void* own, const std::vector<int>& sizes, void* all) const;
  void broadcast(std::string& text, int from) const;

  MPI_Comm host_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int rank_on_host_ = 0;
  int ranks_on_host_ = 1;
};

std::string mpi_version();

}  // namespace gyrus::engine
