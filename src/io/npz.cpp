#include <zip.h>

#include "file.hpp"
#include "formats.hpp"

namespace gyrus::io {
namespace {

using std::filesystem::path;
using Archive = std::shared_ptr<zip_t>;

constexpr Index max_members = 100'000;

Archive open_archive(const path& file) {
  const InputFile on_disk(file);
  int code = 0;
  zip_t* archive = zip_open(file.c_str(), ZIP_RDONLY, &code);
  if (archive == nullptr) refuse_file(file, "is cut off, or is not an NPZ file: use numpy.savez");
  return {archive, zip_discard};
}

class Member : public Bytes {
 public:
  Member(Archive archive, Index number, path file)
      : archive_(std::move(archive)), number_(number), file_(std::move(file)) {
    zip_stat_t facts;
    if (zip_stat_index(archive_.get(), number_, 0, &facts) < 0) damaged();
    compressed_ = facts.comp_method != ZIP_CM_STORE;
    // The archive's own figures are claims too.
    const Index most =
        claimed_size({static_cast<Index>(file_size(file_)), compressed_ ? max_deflate_ratio : 1});
    size_ = static_cast<Index>(std::min<zip_uint64_t>(facts.size, most));
    // libzip crashes on a seek beyond what is stored.
    if (!compressed_ && facts.comp_size != facts.size) size_ = 0;
    restart();
  }

  [[nodiscard]] bool compressed() const override { return compressed_; }

  void require_size(Index needed) const override {
    if (needed > size_)
      refuse_file(file_, "is cut off: an array calls for {} bytes, but has {}", needed, size_);
  }

  void read(Index offset, std::span<std::byte> out) override {
    require_size(offset + std::ssize(out));
    seek(offset);
    if (zip_fread(stream_.get(), out.data(), out.size()) != std::ssize(out)) damaged();
    position_ += std::ssize(out);
  }

  void finish() override {
    if (!compressed_) return;
    seek(size_);
    char beyond = 0;
    if (zip_fread(stream_.get(), &beyond, 1) != 0) damaged();
  }

 private:
  void restart() {
    // Only a member that is opened as it is stored can seek.
    stream_.reset(zip_fopen_index(archive_.get(), number_, compressed_ ? 0 : ZIP_FL_COMPRESSED));
    if (!stream_) damaged();
    position_ = 0;
  }

  void seek(Index offset) {
    if (!compressed_) {
      if (zip_fseek(stream_.get(), offset, SEEK_SET) < 0) damaged();
      return;
    }
    if (offset < position_) restart();
    std::vector<std::byte> dropped;
    while (position_ < offset) {
      dropped.resize(std::min<Index>(offset - position_, 1 << 16));
      read(position_, dropped);
    }
  }

  [[noreturn]] void damaged() const {
    refuse_file(file_, "is damaged: {}",
                stream_ ? zip_file_strerror(stream_.get()) : zip_strerror(archive_.get()));
  }

  Archive archive_;
  Index number_;
  path file_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream_{nullptr, zip_fclose};
  bool compressed_ = false;
  Index size_ = 0;
  Index position_ = 0;
};

}  // namespace

std::unique_ptr<StoredArray> open_npz(const ArraySource& source) {
  const Archive archive = open_archive(source.file);
  const auto open = [&](Index number) {
    return open_npy(std::make_unique<Member>(archive, number, source.file), source.file);
  };
  const Index named = zip_name_locate(archive.get(), (source.dataset + ".npy").c_str(), 0);
  const Index count = zip_get_num_entries(archive.get(), 0);
  if (named >= 0) return open(named);
  if (count == 1 && source.dataset.empty()) return open(0);
  if (count > max_members)
    refuse_file(source.file, "holds {} arrays; the limit is {}", count, max_members);

  std::vector<ArrayEntry> entries;
  Indices numbers;
  for (Index number = 0; number < count; ++number) {
    const char* stored_name = zip_get_name(archive.get(), number, 0);
    const std::string name = stored_name == nullptr ? "" : stored_name;
    try {
      entries.push_back({name.substr(0, name.rfind(".npy")), open(number)->shape});
      numbers.push_back(number);
    } catch (const InputError&) {
      // Text and objects, such as labels beside the data, are not among the options.
    }
  }
  return open(numbers[choose_array(source, entries)]);
}

}  // namespace gyrus::io
