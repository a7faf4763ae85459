#include <algorithm>
#include <utility>

#include "composition_parts.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/semantics/buffet.hpp"
#include "gyrus/stats/sign_flips.hpp"

namespace gyrus::analysis::composition {
namespace {

using engine::Records;

constexpr Index most_buffet_items = 500;

/// A two-word item, and the phrases that are its words alone.
struct Triple {
  Index item;
  Index modifier;
  Index head;
};

/// Refuses a phrase that has a word which is never shown alone.
std::vector<Triple> find_triples(const Study& study, Index subject) {
  const PhraseSet& set = study.cohort_of(subject).set;
  std::vector<Triple> triples;
  for (Index item = 0; item < std::ssize(set.items); ++item) {
    const Phrase& phrase = set.phrases[set.items[item].phrase];
    const auto alone = [&](const std::string& word) {
      const auto found = std::ranges::find(set.phrases, Phrase{"", word});
      if (found != set.phrases.end()) return found - set.phrases.begin();
      refuse("{}: composition.likeness compares '{}' with its words, but no trial shows '{}' alone",
             study.trials.trials[subject].table.file.string(), phrase.name(), word);
    };
    if (!phrase.is_lone()) triples.push_back({item, alone(phrase.modifier), alone(phrase.head)});
  }
  return triples;
}

Indices two_word_items(const PhraseSet& set) {
  Indices items = indices_in({0, std::ssize(set.items)});
  std::erase_if(items, [&](Index item) { return set.phrases[set.items[item].phrase].is_lone(); });
  return items;
}

/// Two-word items x 2: the inner product of each one's row with its modifier's, and with its
/// head's. `items` has a row per item, and `words` one per phrase.
Matrix overlaps(const std::vector<Triple>& triples, const Matrix& items, const Matrix& words) {
  return Matrix::NullaryExpr(std::ssize(triples), 2, [&](Index row, Index role) {
    const Triple& triple = triples[row];
    return items.row(triple.item).dot(words.row(role == 0 ? triple.modifier : triple.head));
  });
}

/// The mean of some items' differences, and its draws, in which whole phrases swap their words'
/// roles.
Vector swapped_means(const config::Settings& settings, const PhraseSet& set,
                     const Vector& differences, const Indices& places) {
  const Indices items = two_word_items(set);
  std::vector<double> by_phrase;
  Index last = -1;
  for (const Index place : places) {
    const Index phrase = set.items[items[place]].phrase;
    if (std::exchange(last, phrase) != phrase) by_phrase.push_back(0);
    by_phrase.back() += differences[place] / static_cast<double>(places.size());
  }
  if (by_phrase.empty()) return Vector::Constant(1, NAN);
  const auto terms = Vector::Map(by_phrase.data(), std::ssize(by_phrase));
  const stats::SignFlips flips(settings.seed, terms.size(), settings.draws);
  return Vector::NullaryExpr(1 + flips.count(), [&](Index place) {
    return place == 0 ? terms.sum()
                      : flips.signs({place - 1, place}).row(0).cast<double>().dot(terms);
  });
}

/// `likeness` is as overlaps() returns it.
void add_findings(Findings& findings, const Study& study, const PhraseSet& set,
                  const std::string& method, const Matrix& likeness) {
  const Indices items = two_word_items(set);
  const Vector differences = likeness.col(1) - likeness.col(0);
  for (Index level = -1; level < std::ssize(study.levels); ++level) {
    Indices places = indices_in({0, std::ssize(items)});
    std::erase_if(
        places, [&](Index place) { return level >= 0 && set.items[items[place]].level != level; });
    const std::string model = level < 0 ? method : method + "/by/" + study.levels[level];
    const RowVector means =
        likeness(places, Eigen::all).colwise().sum() / static_cast<double>(places.size());
    findings.push_back({model, "like_modifier", means.head(1)});
    findings.push_back({model, "like_head", means.tail(1)});
    findings.push_back({model, "head_minus_modifier",
                        swapped_means(study.settings, set, differences, places),
                        Finding::Kind::two_sided});
  }
  if (study.levels.empty()) return;
  findings.push_back(
      between_levels(study, set, items, method, "head_minus_modifier",
                     [&](const Indices& places) { return differences(places).mean(); }));
}

/// Each kind of pattern loses its own mean, which would make all of them alike.
Matrix correlations(const PhraseSet& set, const std::vector<Triple>& triples, Matrix items) {
  const auto standardise = [](Matrix& patterns, const Indices& kind) {
    patterns.rowwise() -= RowVector(patterns(kind, Eigen::all).colwise().mean());
    patterns.colwise() -= Vector(patterns.rowwise().mean());
    patterns.rowwise().normalize();
  };
  Matrix words = set.phrase_means(items);
  Indices lone = indices_in({0, words.rows()});
  std::erase_if(lone, [&](Index phrase) { return !set.phrases[phrase].is_lone(); });
  standardise(words, lone);
  standardise(items, two_word_items(set));
  return overlaps(triples, items, words);
}

Findings find_by_correlation(const Study& study, Records& records, Index subject) {
  const PhraseSet& set = study.cohort_of(subject).set;
  const std::vector<double>& times = study.settings.trials.slices;
  Findings findings;
  Indices voxels;
  for (Index slice = 0; slice <= std::ssize(times); ++slice) {
    const ItemPatterns patterns(study, records, subject, slice);
    if (slice == 0)
      voxels = patterns.most_stable(study.stable_voxels(subject, usual_stable_voxels));
    add_findings(findings, study, set,
                 slice == 0 ? "correlation" : fmt::format("correlation@{:g}s", times[slice - 1]),
                 correlations(set, find_triples(study, subject), patterns.means(voxels)));
  }
  return findings;
}

/// The shares of a phrase's feature frequencies that fall on its modifier's and its head's
/// features.
Matrix inherited_shares(const Study& study, const std::filesystem::path& file,
                        const PhraseSet& set) {
  const auto reading_of = [&](const Item& item) {
    const std::string name = set.phrases[item.phrase].name();
    return item.level < 0 ? name : fmt::format("{} ({})", name, study.levels[item.level]);
  };
  const Indices items = two_word_items(set);
  std::set<std::string> concepts;
  for (const Index item : items) {
    const Phrase& phrase = set.phrases[set.items[item].phrase];
    concepts.insert({phrase.modifier, phrase.head, phrase.name(), reading_of(set.items[item])});
  }
  const io::Lexicon norms = io::read_feature_norms(file, concepts);
  const auto features_of = [&](const std::string& name) {
    norms.require({name});
    return Array::Map(norms.vectors.at(name).data(), std::ssize(norms.dimensions));
  };
  return Matrix::NullaryExpr(std::ssize(items), 2, [&](Index row, Index role) {
    const Item& item = set.items[items[row]];
    const Phrase& phrase = set.phrases[item.phrase];
    const Array own =
        features_of(norms.vectors.contains(reading_of(item)) ? reading_of(item) : phrase.name());
    return (features_of(role == 0 ? phrase.modifier : phrase.head) > 0).select(own, 0).sum() /
           own.sum();
  });
}

/// Runs one chain, and keeps its second half.
void run_chain(const Study& study, Records& records, const engine::Address& at,
               const Matrix& data) {
  const std::vector<Triple> triples = find_triples(study, at.subject);
  const PhraseSet& set = study.cohort_of(at.subject).set;
  semantics::BuffetChain chain(
      data, {study.settings.seed, "buffet " + study.trials.subjects[at.subject].id,
             static_cast<std::uint64_t>(at.part)});
  const Index kept = study.wanted().sweeps / 2;
  for (Index sweep = kept; sweep < study.wanted().sweeps; ++sweep) chain.sweep();
  Matrix traces(kept, 3);
  Matrix shared = Matrix::Zero(std::ssize(triples), 2);
  for (Index sweep = 0; sweep < kept; ++sweep) {
    chain.sweep();
    const Matrix& features = chain.state().features;
    const Matrix now = overlaps(triples, features, set.phrase_means(features));
    traces.row(sweep) << chain.log_density(), (now.col(1) - now.col(0)).mean(),
        static_cast<double>(features.cols());
    shared += now / static_cast<double>(kept);
  }
  records.put("traces", at, traces);
  records.put("shared features", at, shared);
}

engine::Stage chain_stage(const SharedStudy& study) {
  engine::Stage stage{
      .name = "chains",
      .bytes = ItemPatterns::bytes(*study) + 24 * static_cast<double>(study->wanted().sweeps)};
  for (Index subject = 0; subject < study->subjects(); ++subject) {
    const Index items = std::ssize(study->cohort_of(subject).set.items);
    if (items > most_buffet_items) {
      refuse("{}: the buffet model takes up to {} items, not {}", study->settings.file.string(),
             most_buffet_items, items);
    }
    for (Index chain = 0; chain < study->wanted().chains; ++chain) {
      stage.units.push_back(
          {{.subject = subject, .part = chain},
           2e3 * static_cast<double>(study->wanted().sweeps * items * items * items),
           subject,
           300 * study->pattern_values(subject),
           study->strand_of(subject, chain)});
    }
  }
  stage.start = [study](Records& records) {
    return [&, study, data = engine::Latest<Index, Matrix>()](const engine::Unit& unit) mutable {
      const Index subject = unit.address.subject;
      run_chain(*study, records, unit.address, data(subject, [&] {
        const ItemPatterns patterns(*study, records, subject);
        const Matrix items = patterns.means(
            patterns.most_stable(study->stable_voxels(subject, usual_stable_voxels)));
        return design::centred_by_rows(items, indices_in({0, items.rows()}), true);
      }));
    };
  };
  return stage;
}

Findings find_by_buffet(const Study& study, Records& records, Index subject) {
  const PhraseSet& set = study.cohort_of(subject).set;
  const Index chains = study.wanted().chains;
  const Index kept = study.wanted().sweeps / 2;
  Matrix traces(3 * kept, chains);
  Matrix shared = Matrix::Zero(std::ssize(two_word_items(set)), 2);
  Matrix own = shared;
  for (Index chain = 0; chain < chains; ++chain) {
    records.read("traces", {.subject = subject, .part = chain}, traces.col(chain));
    records.read("shared features", {.subject = subject, .part = chain}, own);
    shared += own / static_cast<double>(chains);
  }
  const auto r_hat = [&](Index trace) {
    return Vector::Constant(1, semantics::split_r_hat(traces.middleRows(trace * kept, kept)));
  };
  Findings findings{{"buffet", "r_hat", r_hat(0), Finding::Kind::r_hat},
                    {"buffet", "r_hat_head_minus_modifier", r_hat(1), Finding::Kind::r_hat},
                    {"buffet", "features", Vector::Constant(1, traces.bottomRows(kept).mean())}};
  add_findings(findings, study, set, "buffet", shared);
  return findings;
}

}  // namespace

void add_likeness(engine::Job& job, const SharedStudy& study) {
  const config::Composition& wanted = study->wanted();
  for (Index subject = 0; subject < study->subjects(); ++subject) {
    if (two_word_items(study->cohort_of(subject).set).size() < 2) {
      refuse("{}: composition.likeness needs phrases with a modifier",
             study->trials.trials[subject].table.file.string());
    }
    if (wanted.likeness != std::set<std::string>{"norms"}) find_triples(*study, subject);
  }
  const auto add = [&](const char* name, const auto& find, bool reads_patterns) {
    add_inquiry(
        job, study,
        {name,
         [study, find](Records& records, Index subject) { return find(*study, records, subject); },
         1e6, reads_patterns});
  };
  if (wanted.likeness.contains("correlation")) add("correlation", find_by_correlation, true);
  if (wanted.likeness.contains("norms") && wanted.norms) {
    std::vector<Matrix> shares;
    for (const Cohort& cohort : study->cohorts)
      shares.push_back(inherited_shares(*study, *wanted.norms, cohort.set));
    const auto find = [shares](const Study& own, Records& /*records*/, Index subject) {
      Findings findings;
      add_findings(findings, own, own.cohort_of(subject).set, "norms",
                   shares[own.cohort_numbers[subject]]);
      return findings;
    };
    add("norms", find, false);
  }
  if (wanted.likeness.contains("buffet")) {
    job.stages.push_back(chain_stage(study));
    add("buffet", find_by_buffet, false);
  }
}

}  // namespace gyrus::analysis::composition
