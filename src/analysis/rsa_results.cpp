#include "rsa_results.hpp"

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/io/table.hpp"
#include "map_writer.hpp"
#include "rsa_ceilings.hpp"
#include "rsa_matrices.hpp"
#include "rsa_scores.hpp"

namespace gyrus::analysis::similarity {
namespace {

using engine::Output;
using engine::Records;

/// All that is known of one subject, or of the group.
struct Findings {
  Findings(const Study& study, Records& records, Index subject)
      : ceilings(read_ceilings(study, records, subject)) {
    for (const Method method : methods_of(study)) {
      const Scores& own = scores.try_emplace(method, study, records, method, subject).first->second;
      for (const Model& model : study.models.all) {
        for (Index region = 0; region < study.regions(); ++region)
          best[method].push_back(own.best_layer(model, region));
      }
    }
  }

  std::map<Method, Scores> scores;
  std::map<Method, Indices> best;  ///< models x regions
  std::vector<Ceilings> ceilings;
};

struct Column {
  std::string name;
  std::function<double(const Findings&, Index layer, Index region)> value;
};

void add_columns_of(Method method, const Study& study, std::vector<Column>& columns) {
  const std::string name = name_of(method);
  const auto add = [&](const std::string& title, const std::function<double(const Score&)>& field) {
    columns.push_back({title, [=](const Findings& found, Index layer, Index region) {
                         return field(found.scores.at(method).at(layer, region));
                       }});
  };
  const auto add_p = [&](const std::string& title, Array Scores::*p) {
    columns.push_back({title, [=](const Findings& found, Index layer, Index region) {
                         const Scores& scores = found.scores.at(method);
                         return (scores.*p)[layer * scores.regions + region];
                       }});
  };
  add(name, &Score::value);
  if (study.options.bootstrap > 0 && method != Method::partial) {
    add(name + "_low",
        [](const Score& score) { return std::max(score.value - score.margin, -1.0); });
    add(name + "_high",
        [](const Score& score) { return std::min(score.value + score.margin, 1.0); });
  }
  if (study.settings.draws > 0) {
    add_p(name + "_p", &Scores::p);
    add_p(name + "_p_fwer", &Scores::p_fwer);
  }
  if (method == Method::partial) return add("unique_variance", &Score::beside);
  if (method == Method::encoding) add("voxel_r", &Score::beside);
  if (!study.measured->triplets.empty()) add("triplet_accuracy", &Score::beside);
  if (!study.items.is_split()) return;
  add(method == Method::encoding ? "voxel_train_r2" : name + "_train", &Score::training);
  if (method == Method::classical) add(name + "_test", &Score::test);
  columns.push_back(
      {name + "_best", [&study, method](const Findings& found, Index layer, Index region) {
         const Index model = study.models.layers[layer].model;
         return found.best.at(method)[model * study.regions() + region] == layer ? 1 : 0;
       }});
}

/// The layer makes no difference to these.
std::vector<Column> ceiling_columns(const Study& study) {
  std::vector<Column> columns;
  const auto add_all = [&](const std::string& prefix, Ceiling Ceilings::*items) {
    const auto add = [&](const char* name, const std::function<double(const Ceiling&)>& field) {
      columns.push_back({prefix + name, [=](const Findings& found, Index /*layer*/, Index region) {
                           return field(found.ceilings[region].*items);
                         }});
    };
    add("split_half", &Ceiling::split_half);
    add("reliability", &Ceiling::reliability);
    if (study.subjects() == 1) return;
    add("ceiling_lower", &Ceiling::lower);
    add("ceiling_upper", &Ceiling::upper);
  };
  add_all("", &Ceilings::all);
  if (study.items.is_split()) add_all("test_", &Ceilings::test);
  return columns;
}

class Report {
 public:
  explicit Report(SharedStudy study)
      : owner_(std::move(study)), study_(*owner_), ceilings_(ceiling_columns(study_)) {
    for (const Method method : methods_of(study_)) add_columns_of(method, study_, scores_);
    header_ = {"model", "layer", "depth", "region", "subject"};
    for (const auto* columns : {&scores_, &ceilings_}) {
      for (const Column& column : *columns) header_.push_back(column.name);
    }
    for (const std::string& name : study_.models.columns) {
      if (std::ranges::count(header_, lower_case(name)) == 0) continue;
      refuse("{}: the column '{}' has the name of one in the results; rename it",
             study_.options.models ? study_.options.models->text : "", name);
    }
    header_.insert(header_.begin() + 3, study_.models.columns.begin(), study_.models.columns.end());
  }

  [[nodiscard]] io::Layout layout() const {
    io::Layout layout{
        .texts = {{"/rsa/items", study_.items.names()}, {"/rsa/regions"}, {"/rsa/layers"}}};
    for (Index region = 0; region < study_.regions(); ++region)
      layout.texts[1].values.push_back(region_label(study_, region));
    for (Index layer = 0; layer < study_.layers(); ++layer)
      layout.texts[2].values.push_back(study_.models.label(layer));
    if (study_.items.is_split()) {
      io::TextDataset& test = layout.texts.emplace_back(io::TextDataset{"/rsa/test_items"});
      for (const Index item : study_.items.test) test.values.push_back(study_.items.names()[item]);
    }
    for (Index subject = 0; subject < study_.reported(); ++subject) {
      layout.datasets.push_back(
          {path(subject, "rdms"), io::Element::float32, {study_.regions(), study_.pairs()}});
      for (const Column& column : scores_)
        layout.datasets.push_back({path(subject, column.name),
                                   io::Element::float64,
                                   {study_.layers(), study_.regions()}});
    }
    return layout;
  }

  void write_datasets(Records& records, const Output& output, Index subject) const {
    const Findings found(study_, records, subject);
    const Index regions = study_.regions();
    for (const Column& column : scores_) {
      const Array values = Array::NullaryExpr(study_.layers() * regions, [&](Index i) {
        return column.value(found, i / regions, i % regions);
      });
      write_region(output, path(subject, column.name), {{0, study_.layers()}, {0, regions}},
                   values);
    }
    for (Index region = 0; region < regions; ++region) {
      rsa::MeanRdm matrix;
      for (const Index member :
           subject == study_.subjects() ? indices_in({0, subject}) : Indices{subject})
        matrix.add(read_matrix(study_, records, member, region));
      write_region(output, path(subject, "rdms"), {{region, region + 1}, {0, study_.pairs()}},
                   matrix.mean());
    }
  }

  /// A subject at a time, as it may have millions of rows.
  void write_table(Records& records, const Output& output) const {
    const Index each = study_.layers() * study_.regions();
    engine::Latest<Index, Findings> latest;
    io::write_table(
        output.maps.parent_path() / "rsa.tsv", header_, study_.reported() * each, [&](Index row) {
          const Index subject = row / each;
          const Findings& found =
              latest(subject, [&] { return Findings(study_, records, subject); });
          return cells(found, subject, row % each / study_.regions(), row % study_.regions());
        });
  }

  /// A lone matrix's scores, and the test score of any other model's best layer.
  void summarise(Records& records, Index subject, engine::Summary& summary) const {
    const Findings found(study_, records, subject);
    const std::string id = study_.id(subject);
    for (Index region = 0; region < study_.regions(); ++region) {
      for (const auto& [method, scores] : found.scores) {
        const std::string measure =
            (method == Method::classical ? "" : name_of(method) + "_") + study_.options.compare;
        for (const Model& model : study_.models.all) {
          const std::string where = joined(model.name, study_.measured->regions[region]);
          if (model.layers.size() > 1) {
            const Index best = scores.best_layer(model, region);
            if (best >= 0)
              summary.figures.push_back(
                  {id, where, "best_" + measure, scores.at(best, region).test});
            continue;
          }
          const Index place = model.layers.begin * study_.regions() + region;
          summary.figures.push_back({id, where, measure, scores.all[place].value, scores.p[place]});
        }
      }
      for (const Column& column : ceilings_) {
        const double value = column.value(found, 0, region);
        if (!std::isnan(value))
          summary.figures.push_back({id, region_label(study_, region), column.name, value});
      }
    }
  }

  [[nodiscard]] Index columns() const { return std::ssize(header_); }

 private:
  [[nodiscard]] std::string path(Index subject, const std::string& name) const {
    return (subject == study_.subjects() ? "/group" : "/subjects/" + study_.id(subject)) + "/rsa/" +
           name;
  }

  [[nodiscard]] std::vector<std::string> cells(const Findings& found, Index subject, Index number,
                                               Index region) const {
    const Layer& layer = study_.models.layers[number];
    std::vector<std::string> row{study_.models.all[layer.model].name, layer.name,
                                 cell_of(layer.depth)};
    row.insert(row.end(), layer.cells.begin(), layer.cells.end());
    std::ranges::replace(row, std::string(), cell_of(NAN));
    row.insert(row.end(), {region_label(study_, region), study_.id(subject)});
    for (const auto* columns : {&scores_, &ceilings_}) {
      for (const Column& column : *columns)
        row.push_back(cell_of(column.value(found, number, region)));
    }
    return row;
  }

  SharedStudy owner_;
  const Study& study_;
  std::vector<Column> scores_, ceilings_;
  std::vector<std::string> header_;
};

}  // namespace

std::string cell_of(double value) {
  return std::isnan(value) ? "n/a" : fmt::format("{:.8g}", value);
}

std::string region_label(const Study& study, Index region) {
  const std::string& name = study.measured->regions[region];
  return name.empty() ? "all" : name;
}

engine::Publication publication(const SharedStudy& study) {
  const auto report = std::make_shared<const Report>(study);
  const auto methods = static_cast<double>(methods_of(*study).size());
  const auto figures = methods * static_cast<double>(std::ssize(study->models.all) *
                                                     study->regions() * study->reported());
  engine::Publication result{.layout = report->layout(),
                             .bytes = (1 + methods) * Scores::bytes(*study) + 500 * figures +
                                      24 * static_cast<double>(study->pairs())};
  const auto cells = static_cast<double>(study->layers() * study->regions() * report->columns());
  // The table's unit has no subject.
  result.units.push_back({{}, 1e4 * cells * static_cast<double>(study->reported())});
  for (Index subject = 0; subject < study->reported(); ++subject)
    result.units.push_back({{.subject = subject}, 1e8 + 1000 * cells});
  result.start = [report](Records& records, const Output& output) {
    return [&, report](const engine::Unit& unit) {
      const Index subject = unit.address.subject;
      subject < 0 ? report->write_table(records, output)
                  : report->write_datasets(records, output, subject);
    };
  };
  result.summarise = [study, report](Records& records) {
    engine::Summary summary;
    for (Index subject = 0; subject < study->reported(); ++subject)
      report->summarise(records, subject, summary);
    return summary;
  };
  return result;
}

}  // namespace gyrus::analysis::similarity
