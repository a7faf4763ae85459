#include "rsa_models.hpp"

#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/design/features.hpp"
#include "gyrus/io/space.hpp"
#include "rsa_files.hpp"

namespace gyrus::analysis::similarity {
namespace {

namespace fs = std::filesystem;

constexpr Index values_at_once = Index{1} << 20;

void add_files(std::vector<fs::path>& files, const fs::path& file) {
  for (const fs::path& part : io::files_of(file)) {
    if (std::ranges::count(files, part) == 0) files.push_back(part);
  }
}

void stream_file(const io::ArraySource& source, const Indices& rows, const FeatureSink& sink) {
  const auto array = io::open_array(source);
  const Index width = array->columns();
  const Index step = ceil_div(values_at_once, array->rows());
  Matrix stored, ordered;
  for (const Range read : split_by_length({0, width}, array->sequential() ? width : step)) {
    stored.resize(read.size(), array->rows());
    array->read({0, array->rows()}, read, std::span(stored.data(), stored.size()));
    for (const Range some : split_by_length(read, std::max<Index>(step / 4, 256))) {
      ordered.resize(some.size(), std::ssize(rows));
      for (Index item = 0; item < ordered.cols(); ++item)
        ordered.col(item) = stored.col(rows[item]).segment(some.begin - read.begin, some.size());
      sink(some, ordered);
    }
  }
}

/// A layer of features that are at hand.
Layer layer_of(std::string title, Matrix values) {
  return {.title = std::move(title),
          .width = values.rows(),
          .distance = rsa::Distance::absolute,
          .stream = [values = std::move(values)](const FeatureSink& sink) {
            sink({0, values.rows()}, values);
          }};
}

/// The rows of the table of models.
class LayerTable {
 public:
  LayerTable(const config::Settings& settings, const Items& items, const fs::path& file)
      : settings_(settings), items_(items), table_(io::read_text_table(file)) {
    const std::set<std::string> reserved{"model", "layer", "file", "items", "depth"};
    for (const std::string& name : table_.names) {
      if (!name.empty() && !reserved.contains(lower_case(name))) columns.push_back(name);
    }
    const ItemList models = items_of(table_, "model");
    std::map<std::string, std::size_t> numbers;
    for (Index row = 0; row < table_.rows(); ++row) {
      const auto [entry, is_new] = numbers.try_emplace(models.names[row], rows.size());
      if (is_new) rows.emplace_back(entry->first, Indices());
      rows[entry->second].second.push_back(row);
    }
    files_ = table_.column("file");
    if (table_.has("depth")) depths_ = table_.numbers("depth");
  }

  /// Adds to the model's piece what the layer depends on.
  Layer open(Index row, Index place, Index count, Model& model) {
    Layer layer{.name = cell("layer", row), .depth = depth(row, place, count)};
    io::ArraySource source{.file = beside(files_[row]), .flatten = true};
    const std::string owner =
        (layer.name.empty() ? "" : fmt::format("layer '{}' of ", layer.name)) + model.piece.name;
    layer.title = fmt::format("{}: {}", source.file.string(), owner);
    add_files(model.piece.inputs, source.file);
    model.piece.settings += fmt::format("layer {} at depth {}", layer.name, layer.depth);
    for (const std::string& column : columns) {
      const std::string& text = layer.cells.emplace_back(cell(column, row));
      if (!text.empty()) model.piece.settings += fmt::format(", {} {}", column, text);
    }
    model.piece.settings += "; ";

    ItemList list = is_text_table(source.file) ? own_items(source) : ItemList{source.file};
    const auto array = io::open_array(source);
    list.count = array->rows();
    if (list.names.empty()) list.names = array->row_names();
    if (const std::string listing = cell("items", row); !listing.empty()) {
      add_files(model.piece.inputs, beside(listing));
      list.names = listed(beside(listing)).names;
      if (std::ssize(list.names) != list.count) {
        refuse("{} has {} rows, but {} lists {} items", layer.title, list.count, listing,
               list.names.size());
      }
    }
    Indices order = items_.rows_in(list, owner);
    if (!shared_order_ || *shared_order_ != order)
      shared_order_ = std::make_shared<const Indices>(std::move(order));
    layer.width = array->columns();
    layer.distance = settings_.rsa->model_distance == "correlation" ? rsa::Distance::correlation
                                                                    : rsa::Distance::euclidean;
    layer.stream = [source, order = shared_order_](const FeatureSink& sink) {
      stream_file(source, *order, sink);
    };
    const Index values = layer.width * list.count;
    layer.bytes =
        static_cast<double>(array->cache_bytes() + 8 * (array->sequential() ? values : 0) +
                            24 * std::min(values, values_at_once));
    return layer;
  }

  std::vector<std::string> columns;
  std::vector<std::pair<std::string, Indices>> rows;  ///< of each model

 private:
  [[nodiscard]] std::string cell(const std::string& column, Index row) const {
    return table_.has(column) ? table_.column(column)[row] : "";
  }

  [[nodiscard]] fs::path beside(const std::string& name) const {
    return table_.file.parent_path() / name;
  }

  [[nodiscard]] double depth(Index row, Index place, Index count) const {
    if (depths_.empty() || std::isnan(depths_[row]))
      return count > 1 ? static_cast<double>(place) / static_cast<double>(count - 1) : NAN;
    if (depths_[row] >= 0 && depths_[row] <= 1) return depths_[row];
    refuse("{}: row {}: the depth {} is not from 0 to 1", table_.file.string(), row + 1,
           depths_[row]);
  }

  const ItemList& listed(const fs::path& file) {
    ItemList& list = lists_[file];
    if (list.names.empty()) list = items_of(io::read_text_table(file), settings_.data.item);
    return list;
  }

  /// Where a table has a column of items, the others are its features.
  [[nodiscard]] ItemList own_items(io::ArraySource& source) const {
    const io::TextTable table = io::read_text_table(source.file);
    const std::string& item = settings_.data.item;
    if (!table.has(item)) return {source.file};
    std::ranges::copy_if(table.names, std::back_inserter(source.columns),
                         [&](const std::string& name) {
                           return !name.empty() && lower_case(name) != lower_case(item);
                         });
    return items_of(table, item);
  }

  const config::Settings& settings_;
  const Items& items_;
  io::TextTable table_;
  std::vector<std::string> files_;
  std::vector<double> depths_;
  std::map<fs::path, ItemList> lists_;
  std::shared_ptr<const Indices> shared_order_;
};

Model& begin_model(Models& models, const std::string& name) {
  const Index first = std::ssize(models.layers);
  return models.all.emplace_back(Model{{fmt::format("model '{}'", name)}, name, {first, first}});
}

void add_layer(Models& models, Layer layer) {
  layer.model = std::ssize(models.all) - 1;
  layer.cells.resize(models.columns.size());
  models.layers.push_back(std::move(layer));
  ++models.all.back().layers.end;
}

void add_table(Models& models, LayerTable table) {
  models.columns = table.columns;
  for (const auto& [name, rows] : table.rows) {
    Model& model = begin_model(models, name);
    for (Index place = 0; place < std::ssize(rows); ++place)
      add_layer(models, table.open(rows[place], place, std::ssize(rows), model));
  }
}

void add_matrices(Models& models, const config::Rsa& rsa, const Items& items,
                  const fs::path& path) {
  const auto file = std::make_shared<const RdmFile>(path);
  const Indices rows = items.rows_in(file->items(), "rsa.model_rdms", Items::Others::ignored);
  std::vector<std::string> names;
  names.reserve(file->count());
  for (Index number = 0; number < file->count(); ++number)
    names.push_back(file->count() == 1 ? path.stem().string()
                                       : fmt::format("matrix-{}", number + 1));
  if (rsa.model_names) {
    const io::TextTable table = io::read_text_table(rsa.model_names->for_subject(""));
    names = items_of(table, table.has("model") ? "model" : "name").names;
    if (table.rows() != file->count()) {
      refuse("{}: has {} names, but {} holds {} matrices", table.file.string(), table.rows(),
             path.string(), file->count());
    }
  }
  for (Index number = 0; number < file->count(); ++number) {
    begin_model(models, names[number]);
    add_layer(models, {.title = fmt::format("{}: model '{}'", path.string(), names[number]),
                       .matrix = [=] { return file->read(number, rows); }});
  }
}

/// Each column, and all of them together.
void add_ratings(Models& models, const RatingFile& file, const Items& items) {
  const Matrix values =
      file.values(items.rows_in(file.items, "the table of ratings", Items::Others::ignored));
  const auto add = [&](const std::string& name, Matrix features) {
    begin_model(models, name);
    add_layer(models, layer_of(fmt::format("{}: '{}'", file.table.file.string(), name),
                               std::move(features)));
  };
  for (Index column = 0; column < values.rows(); ++column)
    add(file.columns[column], values.row(column));
  if (values.rows() == 1) return;
  add("ratings", design::centred_by_rows(values.transpose(), indices_in({0, values.cols()}), true)
                     .transpose());
}

void add_triplets(Models& models, const TripletFile& file, const Items& items) {
  begin_model(models, "triplets");
  add_layer(models, {.title = file.items().file.string() + ": the matrix of the triplets",
                     .matrix = [rdm = rsa::triplet_rdm(items.count(), file.trials(items))] {
                       return rdm;
                     }});
}

}  // namespace

Models::Models(const config::Settings& settings, const Items& items) {
  const config::Rsa& rsa = *settings.rsa;
  const auto path = [](const config::PathPattern& pattern) { return pattern.for_subject(""); };
  if (rsa.models) add_table(*this, LayerTable(settings, items, path(*rsa.models)));
  if (rsa.model_rdms) add_matrices(*this, rsa, items, path(*rsa.model_rdms));
  if (rsa.model_ratings) add_ratings(*this, RatingFile(path(*rsa.model_ratings), settings), items);
  if (rsa.model_triplets)
    add_triplets(*this, TripletFile(path(*rsa.model_triplets), settings.data.item), items);
  for (const auto& file :
       {rsa.items, rsa.model_rdms, rsa.model_names, rsa.model_ratings, rsa.model_triplets}) {
    if (file) add_files(inputs, path(*file));
  }

  std::vector<std::string> labels;
  std::set<std::string> seen;
  for (Index layer = 0; layer < std::ssize(layers); ++layer) {
    const Model& model = all[layers[layer].model];
    const bool repeats_model = layer == model.layers.begin && !seen.insert(model.piece.name).second;
    if (repeats_model || !seen.insert(labels.emplace_back(label(layer))).second)
      refuse("{} has the name of an earlier one", layers[layer].title);
  }
  for (const std::string& name : rsa.control) {
    const auto model = std::ranges::find(all, name, &Model::name);
    const Index layer = model != all.end() && model->layers.size() == 1
                            ? model->layers.begin
                            : std::ranges::find(labels, name) - labels.begin();
    if (layer == std::ssize(layers)) {
      refuse("{}: rsa.control has '{}', which is no single matrix; the nearest is '{}'",
             settings.file.string(), name, nearest_name(name, labels));
    }
    controls.push_back(layer);
    for (const fs::path& file : all[layers[layer].model].piece.inputs) add_files(inputs, file);
  }
}

std::string Models::label(Index layer) const {
  const Layer& own = layers[layer];
  return all[own.model].name + (own.name.empty() ? "" : "/") + own.name;
}

}  // namespace gyrus::analysis::similarity
