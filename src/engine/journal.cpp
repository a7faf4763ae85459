#include "journal.hpp"

#include <fcntl.h>

#include <array>
#include <limits>
#include <random>
#include <set>
#include <sstream>

#include "gyrus/core/checksum.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::engine {
namespace {

namespace fs = std::filesystem;

/// The page cache outlives a killed process; this bounds what a crashed node loses.
constexpr double seconds_between_syncs = 45;
constexpr std::size_t most_open_files = 64;
constexpr Range all_strands{0, std::numeric_limits<std::int32_t>::max()};

template <typename T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <typename T>
std::span<std::byte> room_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

struct Header {
  std::uint64_t key;
  std::int64_t size;
  std::uint64_t checksum;  ///< of the bytes that follow
  std::uint64_t is_receipt;
  std::uint64_t own_checksum;

  [[nodiscard]] std::uint64_t expected_checksum() const {
    return gyrus::checksum(bytes_of(*this).first(offsetof(Header, own_checksum)));
  }
};

std::uint64_t unique_number() {
  std::random_device source;
  return std::uint64_t{source()} << 32U | source();
}

}  // namespace

std::string Journal::Name::text() const {
  return fmt::format("{}-{}-{:016x}.journal", strands.begin, strands.end, number);
}

Journal::Journal(const World& world, const Folder& folder, Salts salts, Range strands)
    : world_(world),
      folders_{folder.work(), folder.kept()},
      salts_(std::move(salts)),
      files_(world.gather(
          std::vector<Name>{{strands, unique_number(), 0}, {strands, unique_number(), 1}})) {
  const std::size_t own = files_.size();
  std::vector<Name> earlier;
  world.together([&] {
    if (world.is_root()) earlier = list_files(strands);
  });
  std::ranges::copy(world.gather(earlier), std::back_inserter(files_));
  world.together([&] {
    for (std::size_t i = own + world.rank(); i < files_.size(); i += world.size()) scan(i);
  });
  share();
}

std::vector<Journal::Name> Journal::list_files(Range strands) const {
  std::vector<Name> names;
  for (const std::int64_t kept : {0, 1}) {
    if (!fs::is_directory(folders_.at(kept))) continue;
    for (const fs::path& file : fs::directory_iterator(folders_.at(kept))) {
      Name name{.kept = kept};
      char dash = 0;
      std::istringstream(file.stem()) >> name.strands.begin >> dash >> name.strands.end >> dash >>
          std::hex >> name.number;
      if (name.text() == file.filename() && !name.strands.overlap(strands).empty()) {
        names.push_back(name);
      }
    }
  }
  return names;
}

void Journal::scan(std::uint64_t file) {
  const File& source = reader(file);
  std::size_t committed = unshared_.size();
  Header header{};
  for (Index offset = 0; source.read(offset, room_of(header)); offset += header.size) {
    if (header.own_checksum != header.expected_checksum()) break;
    offset += sizeof(Header);
    Entry entry{
        {header.key, file, offset, header.size, header.checksum}, {}, header.is_receipt != 0};
    if (entry.is_receipt != 0) {
      if (!source.read(offset, room_of(entry.receipt))) break;
      if (checksum(bytes_of(entry.receipt)) != header.checksum) break;
      committed = unshared_.size() + 1;
    }
    unshared_.push_back(entry);
  }
  unshared_.resize(committed);
}

Journal::Record Journal::append(std::uint64_t key, std::span<const std::byte> bytes,
                                bool is_receipt) {
  const Stopwatch watch;
  const std::size_t kept = keeping_ ? 1 : 0;
  const std::uint64_t file = writers_.size() * world_.rank() + kept;
  Writer& writer = writers_.at(kept);
  if (!writer.file) {
    if (keeping_) fs::create_directory(folders_.at(kept));
    writer.file = std::make_unique<File>(path_of(files_[file]), O_WRONLY | O_CREAT | O_EXCL);
  }
  Header header{key, std::ssize(bytes), checksum(bytes), is_receipt ? 1U : 0U, 0};
  header.own_checksum = header.expected_checksum();
  const Index offset = writer.size + Index{sizeof(Header)};
  writer.file->write(writer.size, bytes_of(header));
  writer.file->write(offset, bytes);
  writer.size = offset + header.size;
  effort_ = {writers_[0].size + writers_[1].size, effort_.seconds + watch.seconds()};
  return {key, file, offset, header.size, header.checksum};
}

void Journal::put_bytes(std::string_view kind, const Address& address,
                        std::span<const std::byte> bytes) {
  unshared_.push_back({append(key_of(kind, address), bytes, false), {}, 0});
}

void Journal::commit(std::string_view stage, const Address& unit, const Receipt& receipt) {
  unshared_.push_back({append(unit_key(stage, unit), bytes_of(receipt), true), receipt, 1});
  if (since_sync_.seconds() > seconds_between_syncs) sync();
}

void Journal::sync() {
  since_sync_ = {};
  if (writers_[0].file) writers_[0].file->sync();
  sync_kept();
  effort_.seconds += since_sync_.seconds();
}

void Journal::sync_kept() const {
  if (writers_[1].file) writers_[1].file->sync();
}

void Journal::settle_kept(const std::vector<Stage>& stages) {
  std::set<std::uint64_t> serving;
  for (const Stage& stage : stages) {
    if (!stage.kept) continue;
    for (const Unit& unit : stage.units) {
      serving.insert(files_[units_.at(unit_key(stage.name, unit.address)).back().file].number);
    }
  }
  std::error_code ignored;  // at worst, work is done again
  for (const Name& name : list_files(all_strands)) {
    if (name.kept == 0) continue;
    if (serving.contains(name.number)) {
      fs::rename(path_of(name), path_of({all_strands, name.number, name.kept}), ignored);
    } else {
      fs::remove(path_of(name), ignored);
    }
  }
}

void Journal::share() {
  // NFS shows another host's writes only after they are flushed and the file is opened anew.
  readers_.clear();
  world_.together([&] {
    if (world_.ranks_on_host() < world_.size()) sync();
  });
  Copy copy{};
  for (const Entry& entry : world_.gather(std::exchange(unshared_, {}))) {
    if (entry.is_receipt == 0) {
      copy.records.push_back(entry.record);
      continue;
    }
    copy.receipt = entry.receipt;
    copy.file = entry.record.file;
    use(copy);
    units_[entry.record.key].push_back(std::exchange(copy, {}));
  }
}

void Journal::use(const Copy& copy) {
  for (const Record& record : copy.records) records_[record.key] = record;
}

const Receipt* Journal::receipt(std::string_view stage, const Address& unit) const {
  const auto found = units_.find(unit_key(stage, unit));
  return found == units_.end() || found->second.empty() ? nullptr : &found->second.back().receipt;
}

bool Journal::is_whole(const Copy& copy) {
  std::vector<std::byte> bytes;
  return std::ranges::all_of(copy.records, [&](const Record& record) {
    bytes.resize(record.size);
    return reader(record.file).read(record.offset, bytes) && checksum(bytes) == record.checksum;
  });
}

void Journal::verify(std::string_view stage, const std::vector<Unit>& units) {
  std::vector<std::uint64_t> damaged;  // a unit's key, once per damaged copy
  world_.together([&] {
    for (std::size_t i = world_.rank(); i < units.size(); i += world_.size()) {
      const auto found = units_.find(unit_key(stage, units[i].address));
      if (found == units_.end()) continue;
      for (auto copy = found->second.rbegin(); copy != found->second.rend() && !is_whole(*copy);
           ++copy) {
        damaged.push_back(found->first);
      }
    }
  });
  for (const std::uint64_t key : world_.gather(damaged)) {
    std::vector<Copy>& copies = units_[key];
    copies.pop_back();
    if (!copies.empty()) use(copies.back());
  }
}

void Journal::read_bytes(std::string_view kind, const Address& address, Index offset,
                         std::span<std::byte> bytes) {
  const Record& record = find(kind, address);
  ensure(offset + std::ssize(bytes) <= record.size, "a read stays within its record");
  if (!reader(record.file).read(record.offset + offset, bytes) ||
      (std::ssize(bytes) == record.size && checksum(bytes) != record.checksum)) {
    fail("{}: changed during the run. Run again to redo the damaged part",
         path_of(files_[record.file]).string());
  }
}

Index Journal::size_of(std::string_view kind, const Address& address) {
  return find(kind, address).size;
}

const Journal::Record& Journal::find(std::string_view kind, const Address& address) const {
  const auto found = records_.find(key_of(kind, address));
  if (found == records_.end()) ensure(false, fmt::format("an earlier stage put \"{}\"", kind));
  return found->second;
}

const File& Journal::reader(std::uint64_t file) {
  if (readers_.size() >= most_open_files && !readers_.contains(file)) readers_.clear();
  const auto found = readers_.find(file);
  if (found != readers_.end()) return found->second;
  return readers_.try_emplace(file, path_of(files_[file]), O_RDONLY).first->second;
}

std::uint64_t Journal::key_of(std::string_view kind, Address address) const {
  const Index piece = std::exchange(address.piece, -1);
  const std::array parts{piece < 0 ? salts_.whole : salts_.pieces.at(piece), checksum(kind),
                         checksum(bytes_of(address))};
  return checksum(bytes_of(parts));
}

std::uint64_t Journal::unit_key(std::string_view stage, const Address& unit) const {
  return ~key_of(stage, unit);
}

fs::path Journal::path_of(const Name& name) const {
  return folders_.at(name.kept) / name.text();
}

}  // namespace gyrus::engine
