// These tests hold at any rank count; ctest runs them on one rank and on three. They use EXPECT
// throughout, since a rank that left a test early would leave the others waiting.
#include <gmock/gmock.h>

#include <set>
#include <thread>

#include "dealer.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/machine.hpp"
#include "gyrus/engine/run.hpp"
#include "gyrus/engine/survey.hpp"
#include "journal.hpp"
#include "support/scratch.hpp"

namespace gyrus::engine {
namespace {

namespace fs = std::filesystem;
using testing::UnorderedElementsAreArray;

std::unique_ptr<World> world;

class Ranks : public testing::Environment {
  void SetUp() override {
    become_ranks(1, {});
    world = std::make_unique<World>();
  }
  void TearDown() override { world.reset(); }
};

const auto* const ranks = testing::AddGlobalTestEnvironment(new Ranks);

std::vector<Unit> numbered_units(Index count) {
  std::vector<Unit> units;
  for (const Index i : indices_in({0, count})) units.push_back({.address = {.part = i}, .cost = 1});
  return units;
}

TEST(Dealer, RunsEveryUnitOnceAndReportsAllItsCost) {
  for (const Index count : {0, 1, 2, 7, 1000}) {
    Indices ran;
    double reported = 0;
    deal_units(
        *world, numbered_units(count), [&](const Unit& unit) { ran.push_back(unit.address.part); },
        [&](double cost) { reported += cost; });
    Indices all = world->gather(ran);
    std::ranges::sort(all);
    EXPECT_EQ(all, indices_in({0, count}));
    EXPECT_EQ(reported, world->is_root() ? count : 0);
  }
}

TEST(Dealer, IdleRanksTakeOverUnitsThatAreDearerThanTheyClaim) {
  constexpr Index slow_units = 100;
  Indices ran;
  Index slow_here = 0;
  const auto run = [&](const Unit& unit) {
    ran.push_back(unit.address.part);
    if (unit.address.part >= slow_units) return;
    ++slow_here;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  };
  deal_units(*world, numbered_units(3 * slow_units), run, [](double) {});
  EXPECT_THAT(world->gather(ran), UnorderedElementsAreArray(indices_in({0, 3 * slow_units})));
  EXPECT_EQ(slow_here<slow_units, world->size()> 1);
}

TEST(Dealer, AFailingUnitIsThrownOnEveryRankAndLeavesNoMessageBehind) {
  for (Index failing = 0; failing < 30; ++failing) {
    const auto run = [&](const Unit& unit) {
      if (unit.address.part == failing) refuse("unit {}", failing);
    };
    EXPECT_THAT([&] { deal_units(*world, numbered_units(30), run, [](double) {}); },
                testing::ThrowsMessage<InputError>(fmt::format("unit {}", failing)));
  }
  Indices ran;
  deal_units(
      *world, numbered_units(30), [&](const Unit&) { ran.push_back(0); }, [](double) {});
  EXPECT_EQ(world->gather(ran).size(), 30);
}

class Journals : public testing::Test {
 protected:
  static constexpr std::uint64_t salt = 7;
  static constexpr Range strands{0, 4};

  static Indices values_of(const Unit& unit) { return Indices(3, unit.address.part); }

  void TearDown() override {
    world->together([] {});
  }

  /// Each rank takes every `stride`th unit from its own number on.
  void write(Index stride) const {
    Journal journal(*world, Folder(folder.parent_path()), {salt}, strands);
    for (Index i = world->rank(); world->rank() < stride && i < std::ssize(units); i += stride) {
      journal.put("values", units[i].address, values_of(units[i]));
      journal.commit("stage", units[i].address, {world->rank(), -1, 0});
    }
    journal.share();
  }

  /// The units that a later run finds done. It checks their values.
  [[nodiscard]] Indices done(std::uint64_t own_salt = salt, Range own = strands) const {
    Journal journal(*world, Folder(folder.parent_path()), {own_salt}, own);
    journal.verify("stage", units);
    Indices found;
    for (const Unit& unit : units) {
      if (journal.receipt("stage", unit.address) == nullptr) continue;
      found.push_back(unit.address.part);
      EXPECT_EQ(journal.get<Index>("values", unit.address), values_of(unit));
    }
    return found;
  }

  [[nodiscard]] fs::path some_file() const {
    return world->on_root([&] { return fs::directory_iterator(folder)->path().string(); });
  }

  static void replace(const fs::path& file, const std::string& bytes) {
    world->together([] {});
    world->together([&] {
      if (world->is_root()) std::ofstream(file) << bytes;
    });
  }

  const test::ScratchFolder scratch;
  const fs::path folder = world->on_root([&] {
    fs::create_directory(scratch.path() / "work");
    return (scratch.path() / "work").string();
  });
  const std::vector<Unit> units = numbered_units(3);
  const Indices all = indices_in({0, 3});
};

TEST_F(Journals, WhatAnyRankCommittedIsFoundByAll) {
  write(world->size());
  EXPECT_EQ(done(), all);
  EXPECT_EQ(done(salt, {3, 9}), all);
}

TEST_F(Journals, AnotherStudyOrOtherStrandsFindNothing) {
  write(world->size());
  EXPECT_EQ(done(salt + 1), Indices());
  EXPECT_EQ(done(salt, {4, 9}), Indices());
}

TEST_F(Journals, ACutAtAnyByteKeepsJustTheUnitsBeforeIt) {
  write(1);
  const fs::path file = some_file();
  const std::string bytes = read_text(file).value_or("");
  for (Index cut = 0; cut <= std::ssize(bytes); ++cut) {
    replace(file, bytes.substr(0, cut));
    EXPECT_EQ(done(), indices_in({0, cut * std::ssize(units) / std::ssize(bytes)})) << cut;
  }
}

TEST_F(Journals, AWrongBitAtAnyByteLosesItsUnitAndNoneBefore) {
  write(1);
  const fs::path file = some_file();
  const std::string bytes = read_text(file).value_or("");
  for (Index at = 0; at < std::ssize(bytes); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= static_cast<char>(1 << (at % 8));
    replace(file, damaged);
    const Index unit = at * std::ssize(units) / std::ssize(bytes);
    const Indices found = done();
    EXPECT_THAT(found, testing::Not(testing::Contains(unit))) << at;
    EXPECT_THAT(found, testing::IsSupersetOf(indices_in({0, unit}))) << at;
  }
}

TEST_F(Journals, AWholeCopyStandsInForADamagedOne) {
  write(1);
  write(1);
  constexpr Index in_first_values = 41;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string bytes = world->on_root([&] { return read_text(file).value_or(""); });
    replace(file, std::string(bytes).replace(in_first_values, 1, "x"));
    EXPECT_EQ(done(), all);
    replace(file, bytes);
  }
}

/// A study of named pieces, each with a file and one kept unit per draw.
class Extensions : public testing::Test {
 protected:
  using Names = std::vector<std::string>;

  void TearDown() override {
    world->together([] {});
  }

  void on_root(const std::function<void()>& work) const {
    world->together([&] {
      if (world->is_root()) work();
    });
  }

  Job job_of(const Names& names, Index draws) {
    Job job{.identity = {.extents = {{"draws", draws}}}, .strands = std::ssize(names) * draws};
    Stage stage{.name = "draw", .kept = true};
    for (const Index piece : indices_in({0, std::ssize(names)})) {
      const fs::path file = folder / names[piece];
      on_root([&] { write_text(file, names[piece], IfPresent::keep); });
      job.identity.pieces.push_back({names[piece], "", {file}});
      for (const Index draw : indices_in({0, draws})) {
        const auto strand = std::ssize(stage.units);
        stage.units.push_back({.address = {.draws = {draw, draw + 1}, .piece = piece},
                               .cost = 1,
                               .strands = {strand, strand + 1}});
      }
    }
    stage.start = [this, names](Records& records) {
      return [this, names, &records](const Unit& unit) {
        const Address& at = unit.address;
        records.put("text", at, names[at.piece] + std::to_string(at.draws.begin));
        ++computed;
      };
    };
    job.publication.summarise = [units = stage.units](Records& records) {
      Table table{"texts", {"text"}};
      for (const Unit& unit : units) {
        const std::vector<char> text = records.get<char>("text", unit.address);
        table.rows.push_back({std::string(text.begin(), text.end())});
      }
      return Summary{.tables = {table}};
    };
    job.stages = {stage};
    return job;
  }

  /// The number of units that it takes to finish the study.
  Index finish(const Names& names, Index draws, Index shards = 0) {
    const Job job = job_of(names, draws);
    computed = 0;
    for (const Index shard : indices_in({0, shards}))
      run(*world, job, {out, Scope::shard, {shard, shards}});
    run(*world, job, {out, shards > 0 ? Scope::merge : Scope::whole});
    const Indices counts = world->gather(Indices{computed});
    return std::reduce(counts.begin(), counts.end());
  }

  [[nodiscard]] std::string table() const { return read_text(out / "texts.tsv").value_or(""); }

  const test::ScratchFolder scratch;
  const fs::path folder = world->on_root([&] { return scratch.path().string(); });
  const fs::path out = folder / "out";
  Index computed = 0;
};

TEST_F(Extensions, MoreDrawsAndPiecesComputeOnlyWhatIsNew) {
  EXPECT_EQ(finish({"b"}, 2, 2), 2);
  EXPECT_FALSE(fs::exists(out / "work"));
  EXPECT_EQ(finish({"b"}, 3), 1);
  EXPECT_EQ(survey(*world, job_of({"a", "b"}, 3), out, Trust::checksums).pending[0].size(), 3);
  EXPECT_EQ(finish({"a", "b"}, 3, 6), 3);
  EXPECT_EQ(table(), "text\na0\na1\na2\nb0\nb1\nb2\n");
}

TEST_F(Extensions, DeletedOrDamagedFilesCostOnlyTheirWorkAndAreNotKept) {
  finish({"a"}, 1);
  on_root([&] { fs::remove_all(out / "kept"); });
  EXPECT_EQ(finish({"a"}, 2), 2);
  std::set<fs::path> damaged;
  on_root([&] {
    for (const fs::path& file : fs::directory_iterator(out / "kept")) damaged.insert(file);
    for (const fs::path& file : damaged) fs::resize_file(file, 41);
  });
  EXPECT_EQ(finish({"a"}, 3), 3);
  EXPECT_EQ(table(), "text\na0\na1\na2\n");
  for (const fs::path& file : damaged) EXPECT_FALSE(fs::exists(file));
}

TEST_F(Extensions, APieceThatChangedOrWentIsRefusedAndNeverReused) {
  using testing::HasSubstr;
  using testing::ThrowsMessage;
  finish({"a", "b"}, 1);
  EXPECT_THAT(
      [&] {
        finish({"b", "c"}, 1);
      },
      ThrowsMessage<InputError>(HasSubstr("a was there, and is now missing")));
  on_root([&] { write_text(folder / "b", "other", IfPresent::replace); });
  EXPECT_THAT(
      [&] {
        finish({"c", "a", "b"}, 1);
      },
      ThrowsMessage<InputError>(HasSubstr("b has other contents")));
  on_root([&] {
    for (const char* file : {"results.h5", "summary.tsv"}) fs::remove(out / file);
  });
  EXPECT_EQ(finish({"a", "b"}, 1), 1);
}

}  // namespace
}  // namespace gyrus::engine
