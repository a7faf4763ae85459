#include "gyrus/ridge/plan.hpp"

#include <algorithm>
#include <map>

#include "cost.hpp"

namespace gyrus::ridge {
namespace {

constexpr double batch_bytes = 48e6;

void append(Indices& to, const Indices& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void sort_distinct(Indices& indices) {
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
}

/// Narrowest first.
std::vector<Atom> find_atoms(const Problem& problem) {
  std::vector<Indices> lacking_models(problem.features.values.cols());
  for (Index model = 0; model < std::ssize(problem.models); ++model) {
    for (const Index column : problem.models[model]) lacking_models[column].push_back(model);
  }
  std::vector<Atom> atoms;
  for (Index band = 0; band < std::ssize(problem.features.bands); ++band) {
    std::map<Indices, Indices> alike;
    for (const Index column : indices_in(problem.features.bands[band])) {
      alike[lacking_models[column]].push_back(column);
    }
    for (auto& entry : alike) atoms.push_back({band, std::move(entry.second)});
  }
  std::ranges::stable_sort(atoms, {}, [](const Atom& atom) { return atom.columns.size(); });
  return atoms;
}

class Grouper {
 public:
  Grouper(const Problem& problem, const std::vector<Atom>& atoms, Index voxels, Index widest_border)
      : problem_(problem),
        atoms_(atoms),
        sizes_(problem),
        voxels_(static_cast<double>(voxels)),
        widest_border_(widest_border),
        kept_(problem.models.size(), atoms.size()) {
    for (Index model = 0; model < kept_.rows(); ++model) {
      Indices lacked = problem.models[model];
      std::ranges::sort(lacked);
      for (Index atom = 0; atom < kept_.cols(); ++atom) {
        kept_(model, atom) = std::ranges::binary_search(lacked, atoms[atom].columns[0]) ? 0 : 1;
      }
    }
  }

  /// Tries each border of the narrowest atoms, and keeps the cheapest. Slots with no weight in
  /// the core are then grouped in the same way over that border's atoms.
  [[nodiscard]] std::vector<Family> group(std::vector<Slot> slots) const {
    std::vector<Family> families;
    for (Index atoms = std::ssize(atoms_); !slots.empty();) {
      Grouping best = group_with_border(slots, 0, atoms);
      Index border_width = 0;
      for (Index border = 1; border < atoms; ++border) {
        border_width += std::ssize(atoms_[border - 1].columns);
        if (border_width > widest_border_) break;
        if (atoms_[border].columns.size() == atoms_[border - 1].columns.size()) continue;
        Grouping tried = group_with_border(slots, border, atoms);
        if (tried.cost < best.cost) best = std::move(tried);
      }
      std::ranges::move(best.families, std::back_inserter(families));
      slots = std::move(best.coreless);
      atoms = best.border;
    }
    return families;
  }

 private:
  struct Grouping {
    Index border;
    std::vector<Family> families;
    std::vector<Slot> coreless;
    double cost = 0;
  };

  [[nodiscard]] double weight(Slot slot, Index atom) const {
    return kept_(slot.model, atom) * problem_.candidates(slot.candidate, atoms_[atom].band);
  }

  [[nodiscard]] Grouping group_with_border(const std::vector<Slot>& slots, Index border,
                                           Index atoms) const {
    Grouping grouping{border};
    std::map<std::vector<WeightedAtom>, std::vector<Member>> by_core;
    for (const Slot slot : slots) {
      double scale = 0;
      for (Index atom = border; atom < atoms; ++atom) scale = std::max(scale, weight(slot, atom));
      if (scale == 0 && border > 0) {
        grouping.coreless.push_back(slot);
        continue;
      }
      std::vector<WeightedAtom> core;
      for (Index atom = border; atom < atoms; ++atom) {
        if (weight(slot, atom) > 0) core.push_back({atom, weight(slot, atom) / scale});
      }
      by_core[core].push_back({slot.model, slot.candidate, scale > 0 ? scale : 1});
    }
    for (auto& [core, members] : by_core) {
      grouping.families.push_back(make_family(core, border, std::move(members)));
      const Cost cost = search_cost(grouping.families.back(), sizes_);
      grouping.cost += cost.setup + voxels_ * cost.per_voxel;
    }
    if (!grouping.coreless.empty()) {
      grouping.cost += group_with_border(grouping.coreless, 0, border).cost;
    }
    return grouping;
  }

  [[nodiscard]] Family make_family(const std::vector<WeightedAtom>& core, Index border,
                                   std::vector<Member> members) const {
    Family family{.core = core, .members = std::move(members)};
    std::vector<double> roots;
    for (const WeightedAtom& part : core) {
      append(family.core_columns, atoms_[part.atom].columns);
      roots.resize(family.core_columns.size(), std::sqrt(part.weight));
    }
    family.core_roots = Eigen::Map<Vector>(roots.data(), std::ssize(roots));

    Indices border_atoms;
    for (Index atom = 0; atom < border; ++atom) {
      append(family.border, atoms_[atom].columns);
      border_atoms.resize(family.border.size(), atom);
    }
    for (Member& member : family.members) {
      member.border_weights.resize(std::ssize(border_atoms));
      for (Index i = 0; i < std::ssize(border_atoms); ++i) {
        member.border_weights[i] = weight({member.model, member.candidate}, border_atoms[i]);
      }
    }
    const auto core_width = static_cast<double>(family.core_columns.size());
    family.primal = core_width < sizes_.inner_training;
    family.uses_sums =
        core_width + static_cast<double>(border_atoms.size()) < 0.4 * sizes_.training;
    return family;
  }

  const Problem& problem_;
  const std::vector<Atom>& atoms_;
  FoldSizes sizes_;
  double voxels_;
  Index widest_border_;
  Matrix kept_;  ///< models x atoms
};

void complete(Batch& batch, const FoldSizes& sizes) {
  for (const Family& family : batch.families) {
    for (const Member& member : family.members) {
      batch.slots.push_back({member.model, member.candidate});
    }
    if (family.primal) append(batch.gram_columns, family.core_columns);
    if (family.uses_sums) {
      append(batch.summed_columns, family.core_columns);
      append(batch.summed_columns, family.border);
    }
  }
  sort_distinct(batch.gram_columns);
  sort_distinct(batch.summed_columns);
  std::sort(batch.slots.begin(), batch.slots.end());
  for (Family& family : batch.families) {
    for (Member& member : family.members) {
      const Slot slot{member.model, member.candidate};
      member.slot =
          std::lower_bound(batch.slots.begin(), batch.slots.end(), slot) - batch.slots.begin();
    }
  }
  const double sums = sizes.training * static_cast<double>(batch.summed_columns.size());
  batch.search.per_voxel += sums;
  batch.fit.per_voxel += 4 * sums + 100 * sizes.training;
}

}  // namespace

Range Batch::slots_of(Index model) const {
  const auto first_of = [&](Index wanted) {
    return std::ranges::lower_bound(slots, wanted, {}, &Slot::model) - slots.begin();
  };
  return {first_of(model), first_of(model + 1)};
}

Plan make_plan(const Problem& problem, Index voxels, Index widest_border) {
  Plan plan{find_atoms(problem)};
  std::vector<Slot> slots;
  for (Index model = 0; model < std::ssize(problem.models); ++model) {
    for (Index candidate = 0; candidate < problem.candidates.rows(); ++candidate) {
      slots.push_back({model, candidate});
    }
  }
  const FoldSizes sizes(problem);
  const double share = 1 / static_cast<double>(problem.candidates.rows());
  for (Family& family :
       Grouper(problem, plan.atoms, voxels, widest_border).group(std::move(slots))) {
    const Cost search = search_cost(family, sizes);
    if (plan.batches.empty() || plan.batches.back().search.bytes + search.bytes > batch_bytes) {
      plan.batches.emplace_back();
    }
    Batch& batch = plan.batches.back();
    batch.search += search;
    batch.fit += fit_cost(family, sizes, share);
    batch.families.push_back(std::move(family));
  }
  for (Batch& batch : plan.batches) complete(batch, sizes);
  plan.fold_bytes = fold_bytes(problem, plan);
  return plan;
}

}  // namespace gyrus::ridge
