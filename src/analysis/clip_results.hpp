#pragma once

#include "clips.hpp"
#include "gyrus/engine/job.hpp"

// What the models of trajectories share in saving, loading and publishing their matrices.
namespace gyrus::analysis {

using Matrices = agents::Parameters;

/// With the identity, the notes, and the clips' names and times in the publication.
engine::Job start_clip_job(const config::Settings& settings,
                           const std::shared_ptr<const Clips>& clips);

void put_matrices(engine::Records& records, const std::string& kind, const engine::Address& at,
                  const Matrices& matrices);
Matrices get_matrices(engine::Records& records, const std::string& kind, const engine::Address& at);

/// Publishes the matrices that `make` returns below `group`.
class MatrixGroup {
 public:
  explicit MatrixGroup(std::string group) : group_(std::move(group)) {}

  void declare(const std::string& name, Index rows, Index columns);
  void declare(const Matrices& like);
  void publish(engine::Job& job, std::function<Matrices(engine::Records&)> make) &&;

 private:
  std::string group_;
  engine::Publication publication_;
};

/// A row for each clip, whose name is in the column `item`.
engine::Table clip_table(const std::string& name, const Clips& clips,
                         const std::vector<std::string>& columns, const Matrix& values);

/// "prefix0", "prefix1", and so on.
std::vector<std::string> numbered(const std::string& prefix, Index count);

/// A model's weights: a group of a results file, or else a folder of NPY files.
class SavedWeights {
 public:
  SavedWeights(std::filesystem::path path, const std::string& model);

  static std::string group_of(const std::string& model) { return "/models/" + model + "/weights"; }

  [[nodiscard]] bool is_folder() const { return is_directory(path_); }
  [[nodiscard]] Matrix read(const std::string& name);
  /// Replaces each of `blank` with the matrix of that name and shape.
  [[nodiscard]] Matrices read_like(Matrices blank);
  /// A text beside the weights in a results file.
  [[nodiscard]] std::string text(const std::string& name) const;
  /// Refuses a results file whose model took other inputs, or had another step.
  void require_inputs(const std::string& inputs, double step) const;
  [[nodiscard]] const std::vector<std::filesystem::path>& files_read() const { return files_; }

 private:
  std::filesystem::path path_;
  std::string group_;
  std::vector<std::filesystem::path> files_;
};

/// What SavedWeights::require_inputs will ask for.
void describe_inputs(io::Layout& layout, const std::string& model, const std::string& inputs,
                     double step);

}  // namespace gyrus::analysis
