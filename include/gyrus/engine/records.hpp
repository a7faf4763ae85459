#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "gyrus/engine/unit.hpp"

namespace gyrus::engine {

/// How stages pass results on. A unit reads what units of earlier stages put, on any rank.
class Records {
 public:
  virtual ~Records() = default;

  /// `values` is anything with data() and size(), such as a vector or a matrix.
  template <typename Values>
  void put(std::string_view kind, const Address& address, const Values& values) {
    put_bytes(kind, address, std::as_bytes(std::span(values.data(), values.size())));
  }

  /// Fills `values` from the record's element `first` on.
  template <typename Values>
  void read(std::string_view kind, const Address& address, Values&& values, Index first = 0) {
    read_bytes(kind, address, first * Index{sizeof(*values.data())},
               std::as_writable_bytes(std::span(values.data(), values.size())));
  }

  template <typename T>
  Index count(std::string_view kind, const Address& address) {
    return size_of(kind, address) / Index{sizeof(T)};
  }

  template <typename T>
  std::vector<T> get(std::string_view kind, const Address& address) {
    std::vector<T> values(count<T>(kind, address));
    read(kind, address, values);
    return values;
  }

 private:
  virtual void put_bytes(std::string_view kind, const Address& address,
                         std::span<const std::byte> bytes) = 0;
  virtual void read_bytes(std::string_view kind, const Address& address, Index offset,
                          std::span<std::byte> bytes) = 0;
  virtual Index size_of(std::string_view kind, const Address& address) = 0;
};

}  // namespace gyrus::engine
