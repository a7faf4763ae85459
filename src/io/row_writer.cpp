#include "gyrus/io/row_writer.hpp"

#include <fmt/format.h>

#include <fstream>

#include "file.hpp"
#include "gyrus/io/npy.hpp"

namespace gyrus::io {

RowWriter::RowWriter(std::filesystem::path file, const std::vector<std::string>& columns)
    : file_(std::move(file)),
      out_(std::make_unique<OutputFile>(file_)),
      is_npy_(file_.extension() == ".npy"),
      columns_(std::ssize(columns)) {
  out_->write(is_npy_ ? npy_header(0, columns_) : fmt::format("{}\n", fmt::join(columns, "\t")));
}

RowWriter::~RowWriter() = default;

void RowWriter::add(std::span<const float> row) {
  ensure(std::ssize(row) == columns_, "a row has one value per column");
  ++rows_;
  if (is_npy_) return out_->write(std::as_bytes(row));
  out_->write(fmt::format("{}\n", fmt::join(row, "\t")));
}

void RowWriter::close() {
  out_->close();
  if (!is_npy_) return;
  std::fstream start(file_, std::ios::in | std::ios::out | std::ios::binary);
  if (!(start << npy_header(rows_, columns_)).flush())
    fail("{}: cannot be written", file_.string());
}

}  // namespace gyrus::io
