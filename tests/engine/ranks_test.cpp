// These tests hold at any rank count; ctest runs them on one rank and on three. They use EXPECT
// throughout, since a rank that left a test early would leave the others waiting.
#include <gmock/gmock.h>

#include <thread>

#include "dealer.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/machine.hpp"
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
    Journal journal(*world, folder, salt, strands);
    for (Index i = world->rank(); world->rank() < stride && i < std::ssize(units); i += stride) {
      journal.put("values", units[i].address, values_of(units[i]));
      journal.commit("stage", units[i].address, {world->rank(), -1, 0});
    }
    journal.share();
  }

  /// The units that a later run finds done. It checks their values.
  [[nodiscard]] Indices done(std::uint64_t own_salt = salt, Range own = strands) const {
    Journal journal(*world, folder, own_salt, own);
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
  const fs::path folder = world->on_root([&] { return scratch.path().string(); });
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

}  // namespace
}  // namespace gyrus::engine
