#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "gyrus/core/error.hpp"
#include "gyrus/io/array_file.hpp"
#include "support/scratch.hpp"

namespace gyrus::test {

inline std::vector<double> read_block(io::ArrayFile& array, Range rows, Range columns) {
  std::vector<double> values(rows.size() * columns.size());
  array.read(rows, columns, values);
  return values;
}

inline std::vector<double> read_all(const io::ArraySource& source) {
  const auto array = io::open_array(source);
  return read_block(*array, {0, array->rows()}, {0, array->columns()});
}

inline std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

/// The message with which reading is refused, which must begin with the file's path.
inline std::string refusal(const io::ArraySource& source) {
  try {
    read_all(source);
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), testing::StartsWith(source.file.string()));
    return error.what();
  }
  return "accepted";
}

/// Real data sets, which are not part of the project.
inline std::filesystem::path real_data() {
  const char* folder = std::getenv("GYRUS_TEST_DATA");
  return folder != nullptr ? folder : GYRUS_SOURCE_DIR "/../shared/data";
}

}  // namespace gyrus::test
