#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace gyrus {

/// The user's input is at fault: exit code 2. The message names the file and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// The machine is at fault (a full disk, a lost file): exit code 1.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

/// An invariant, checked in release builds too.
inline void ensure(bool holds, std::string_view invariant) {
  if (!holds) throw std::logic_error(fmt::format("internal error: expected that {}", invariant));
}

}  // namespace gyrus
