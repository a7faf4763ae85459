#include "clip_results.hpp"

#include <fmt/format.h>

#include <sstream>

#include "gyrus/core/error.hpp"
#include "gyrus/io/array_file.hpp"
#include "publications.hpp"

namespace gyrus::analysis {
namespace {

std::span<const double> values_of(const Matrix& matrix) {
  return {matrix.data(), static_cast<std::size_t>(matrix.size())};
}

}  // namespace

engine::Job start_clip_job(const config::Settings& settings,
                           const std::shared_ptr<const Clips>& clips) {
  const config::Trajectories& wanted = *settings.trajectories;
  engine::Job job{.identity = {settings.keys}, .notes = clips->notes, .bytes = clips->bytes()};
  job.identity.inputs.push_back(wanted.file);
  for (const auto& file : {wanted.clips, wanted.ratings, wanted.features}) {
    if (file) job.identity.inputs.push_back(*file);
  }
  job.publication.layout.texts.push_back({"/clips/names", clips->names});
  job.publication.summarise = [](engine::Records&) { return engine::Summary(); };
  const Index steps = clips->steps.back().end;
  MatrixGroup group("/steps");
  group.declare("clip", steps, 1);
  group.declare("time", steps, 1);
  std::move(group).publish(job, [clips, steps](engine::Records&) {
    Matrix owners(steps, 1);
    Matrix times(steps, 1);
    for (Index clip = 0; clip < clips->count(); ++clip) {
      for (const Index step : indices_in(clips->steps[clip])) {
        owners(step) = static_cast<double>(clip);
        times(step) = clips->clocks[clip].time(step - clips->steps[clip].begin);
      }
    }
    return Matrices{{"clip", owners}, {"time", times}};
  });
  return job;
}

void put_matrices(engine::Records& records, const std::string& kind, const engine::Address& at,
                  const Matrices& matrices) {
  std::string shapes;
  std::vector<double> values;
  for (const auto& [name, matrix] : matrices) {
    shapes += fmt::format("{} {} {} ", name, matrix.rows(), matrix.cols());
    values.insert(values.end(), matrix.data(), matrix.data() + matrix.size());
  }
  records.put(kind + " shapes", at, shapes);
  records.put(kind, at, values);
}

Matrices get_matrices(engine::Records& records, const std::string& kind,
                      const engine::Address& at) {
  const auto letters = records.get<char>(kind + " shapes", at);
  std::istringstream shapes({letters.begin(), letters.end()});
  Matrices matrices;
  std::string name;
  for (Index first = 0, rows = 0, columns = 0; shapes >> name >> rows >> columns;) {
    records.read(kind, at, matrices[name] = Matrix(rows, columns), first);
    first += rows * columns;
  }
  return matrices;
}

void MatrixGroup::declare(const std::string& name, Index rows, Index columns) {
  publication_.layout.datasets.push_back(
      {group_ + "/" + name, io::Element::float64, {rows, columns}});
  publication_.bytes += 24 * static_cast<double>(rows * columns);
}

void MatrixGroup::declare(const Matrices& like) {
  for (const auto& [name, matrix] : like) declare(name, matrix.rows(), matrix.cols());
}

void MatrixGroup::publish(engine::Job& job, std::function<Matrices(engine::Records&)> make) && {
  publication_.units = {{.cost = 20 * publication_.bytes}};
  publication_.start = [group = group_, make = std::move(make)](engine::Records& records,
                                                                const engine::Output& output) {
    return [&, group, make](const engine::Unit&) {
      for (const auto& [name, matrix] : make(records)) {
        output.results.write(fmt::format("{}/{}", group, name),
                             {{0, matrix.rows()}, {0, matrix.cols()}},
                             values_of(matrix.transpose()));
      }
    };
  };
  append(job.publication, std::move(publication_));
}

engine::Table clip_table(const std::string& name, const Clips& clips,
                         const std::vector<std::string>& columns, const Matrix& values) {
  engine::Table table{name, {"item"}};
  table.header.insert(table.header.end(), columns.begin(), columns.end());
  for (Index clip = 0; clip < clips.count(); ++clip) {
    table.rows.push_back({clips.names[clip]});
    for (const double value : values.row(clip))
      table.rows.back().push_back(fmt::format("{:.9g}", value));
  }
  return table;
}

std::vector<std::string> numbered(const std::string& prefix, Index count) {
  std::vector<std::string> names;
  for (const Index i : indices_in({0, count})) names.push_back(prefix + std::to_string(i));
  return names;
}

SavedWeights::SavedWeights(std::filesystem::path path, const std::string& model)
    : path_(std::move(path)), group_(group_of(model)) {
  if (!exists(path_)) refuse("{}: does not exist", path_.string());
}

Matrix SavedWeights::read(const std::string& name) {
  const io::ArraySource source = is_folder() ? io::ArraySource{path_ / (name + ".npy")}
                                             : io::ArraySource{path_, group_ + "/" + name};
  const auto array = io::open_array(source);
  if (std::ranges::count(files_, source.file) == 0) files_.push_back(source.file);
  if (array->rows() * array->columns() > Index{1} << 28)
    refuse("{}: {} is too large to be weights", source.file.string(), name);
  Matrix values(array->columns(), array->rows());
  array->read({0, array->rows()}, {0, array->columns()},
              {values.data(), static_cast<std::size_t>(values.size())});
  if (!values.allFinite()) refuse("{}: {} is not finite", source.file.string(), name);
  return values.transpose();
}

Matrices SavedWeights::read_like(Matrices blank) {
  for (auto& [name, matrix] : blank) {
    Matrix found = read(name);
    if (matrix.rows() == 1 && found.cols() == 1) found.transposeInPlace();
    if (found.rows() != matrix.rows() || found.cols() != matrix.cols()) {
      refuse("{}: {} is {} x {}, but these inputs and classes need {} x {}", path_.string(), name,
             found.rows(), found.cols(), matrix.rows(), matrix.cols());
    }
    matrix = found;
  }
  return blank;
}

std::string SavedWeights::text(const std::string& name) const {
  const auto found = io::read_results_text(path_, group_ + "/" + name);
  if (!found) refuse("{}: is not a results.h5 with the weights {}", path_.string(), group_);
  return *found;
}

void SavedWeights::require_inputs(const std::string& inputs, double step) const {
  if (is_folder()) return;
  if (text("inputs") != inputs)
    refuse("{}: the model takes {}, but is given {}", path_.string(), text("inputs"), inputs);
  if (std::abs(std::strtod(text("step").c_str(), nullptr) / step - 1) < 0.01) return;
  refuse("{}: the model has a step of {}, but the clips one of {:g}; set trajectories.step",
         path_.string(), text("step"), step);
}

void describe_inputs(io::Layout& layout, const std::string& model, const std::string& inputs,
                     double step) {
  const std::string group = SavedWeights::group_of(model);
  layout.texts.push_back({group + "/inputs", {inputs}, true});
  layout.texts.push_back({group + "/step", {fmt::format("{:.9g}", step)}, true});
}

}  // namespace gyrus::analysis
