#include "provenance.hpp"

#include "folder.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::engine {
namespace {

constexpr const char* work_table = "/provenance/work/units";
constexpr const char* work_seconds = "/provenance/work/seconds";

const std::vector<std::string> work_columns{"stage",      "shard",   "rank",        "subject",
                                            "fold",       "part",    "voxel_begin", "voxel_end",
                                            "draw_begin", "draw_end"};

}  // namespace

void add_provenance(io::Layout& layout, const Job& job, const Study& study, int ranks) {
  layout.attributes["format_version"] = format_version;
  layout.attributes["ranks"] = std::int64_t{ranks};
  std::vector<std::string> files;
  std::vector<std::string> checksums;
  for (const Input& input : study.inputs) {
    files.push_back(input.file);
    checksums.push_back(input.checksum);
  }
  std::vector<std::string> stages;
  Index units = 0;
  for (const Stage& stage : job.stages) {
    stages.push_back(stage.name);
    units += std::ssize(stage.units);
  }
  layout.texts.insert(layout.texts.end(), {{study_dataset, {study.to_json()}, true},
                                           {"/provenance/overrides", job.origin.overrides},
                                           {"/provenance/notes", job.notes},
                                           {"/provenance/inputs/files", files},
                                           {"/provenance/inputs/checksums", checksums},
                                           {"/provenance/work/stages", stages},
                                           {"/provenance/work/columns", work_columns}});
  layout.datasets.push_back({work_table, io::Element::int64, {units, std::ssize(work_columns)}});
  layout.datasets.push_back({work_seconds, io::Element::float64, {units}});
}

void write_work(io::ResultsWriter& results, const Job& job, const Journal& journal) {
  std::vector<std::int64_t> table;
  std::vector<double> seconds;
  for (Index stage = 0; stage < std::ssize(job.stages); ++stage) {
    for (const Unit& unit : job.stages[stage].units) {
      const Address& at = unit.address;
      const Receipt* receipt = journal.receipt(job.stages[stage].name, at);
      ensure(receipt != nullptr, "every unit is done before the results are written");
      table.insert(table.end(), {stage, receipt->shard, receipt->rank, at.subject, at.fold, at.part,
                                 at.voxels.begin, at.voxels.end, at.draws.begin, at.draws.end});
      seconds.push_back(receipt->seconds);
    }
  }
  const Range units{0, std::ssize(seconds)};
  results.write<std::int64_t>(work_table, {units, {0, std::ssize(work_columns)}}, table);
  results.write<double>(work_seconds, {units}, seconds);
}

}  // namespace gyrus::engine
