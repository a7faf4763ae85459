#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "folder.hpp"
#include "gyrus/engine/file.hpp"
#include "gyrus/engine/records.hpp"
#include "gyrus/engine/world.hpp"
#include "stopwatch.hpp"

namespace gyrus::engine {

/// Who ran a unit, and for how long.
struct Receipt {
  std::int64_t rank;
  std::int64_t shard;  ///< -1: not in a shard
  double seconds;
};

/// A study's records on disk, which are also its checkpoint. Each rank of each run appends to a
/// file of its own, so runs need no agreement; docs/checkpoints.md gives the format. A unit counts
/// as done once a receipt follows its records.
class Journal final : public Records {
 public:
  /// Collective. Finds what earlier runs on any of these strands left. Records under other
  /// `salts` are never seen.
  Journal(const World& world, const Folder& folder, Salts salts, Range strands);

  /// Whether the units from now on go to a file that outlives the publication.
  void keep(bool kept) { keeping_ = kept; }

  /// Closes the unit whose records were just put.
  void commit(std::string_view stage, const Address& unit, const Receipt& receipt);
  /// Collective. Makes what each rank has put readable on all.
  void share();
  /// Waits until this rank's records are on the disk.
  void sync();
  void sync_kept() const;
  /// On the root, as it publishes. Deletes the kept files that serve none of these stages, and
  /// opens the others to every shard, since a study that grows may have other strands.
  void settle_kept(const std::vector<Stage>& stages);

  /// What this rank has written, and the time that took.
  struct Effort {
    Index bytes = 0;
    double seconds = 0;
  };
  [[nodiscard]] Effort effort() const { return effort_; }

  /// Of a unit that was committed; null otherwise.
  [[nodiscard]] const Receipt* receipt(std::string_view stage, const Address& unit) const;
  /// Collective. Reads these units' records in full, and forgets the units that are damaged.
  void verify(std::string_view stage, const std::vector<Unit>& units);

 private:
  /// The strands spare a shard from opening the files of all the others.
  struct Name {
    Range strands;
    std::uint64_t number;
    std::int64_t kept;

    [[nodiscard]] std::string text() const;
  };

  struct Writer {
    std::unique_ptr<File> file;
    Index size = 0;
  };

  struct Record {
    std::uint64_t key;
    std::uint64_t file;  ///< its place in `files_`
    std::int64_t offset;
    std::int64_t size;
    std::uint64_t checksum;
  };

  /// A record as ranks exchange it. A unit's records come before its receipt.
  struct Entry {
    Record record;
    Receipt receipt;
    std::int64_t is_receipt;
  };

  struct Copy {
    Receipt receipt;
    std::uint64_t file;
    std::vector<Record> records;
  };

  void put_bytes(std::string_view kind, const Address& address,
                 std::span<const std::byte> bytes) override;
  void read_bytes(std::string_view kind, const Address& address, Index offset,
                  std::span<std::byte> bytes) override;
  Index size_of(std::string_view kind, const Address& address) override;

  [[nodiscard]] std::uint64_t key_of(std::string_view kind, Address address) const;
  [[nodiscard]] std::uint64_t unit_key(std::string_view stage, const Address& unit) const;
  [[nodiscard]] std::filesystem::path path_of(const Name& name) const;
  [[nodiscard]] const Record& find(std::string_view kind, const Address& address) const;
  const File& reader(std::uint64_t file);
  Record append(std::uint64_t key, std::span<const std::byte> bytes, bool is_receipt);
  [[nodiscard]] std::vector<Name> list_files(Range strands) const;
  void scan(std::uint64_t file);
  bool is_whole(const Copy& copy);
  void use(const Copy& copy);

  const World& world_;
  std::array<std::filesystem::path, 2> folders_;  ///< by Name::kept
  Salts salts_;
  std::vector<Name> files_;  ///< the same on all ranks: first their own, then the earlier ones
  std::array<Writer, 2> writers_;  ///< by Name::kept
  bool keeping_ = false;
  Effort effort_;
  Stopwatch since_sync_;
  std::map<std::uint64_t, File> readers_;
  std::vector<Entry> unshared_;
  std::unordered_map<std::uint64_t, Record> records_;
  /// A unit that ran twice has two copies. The last is in use.
  std::unordered_map<std::uint64_t, std::vector<Copy>> units_;
};

}  // namespace gyrus::engine
