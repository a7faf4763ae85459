#include "ledger.hpp"

#include <nlohmann/json.hpp>

#include "gyrus/core/checksum.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/file.hpp"

namespace gyrus::slurm {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ledger, shards, ranks, arguments, ids)

std::string task_name(Index task) {
  if (task == prepare_task) return "prepare";
  return task == merge_task ? "merge" : fmt::format("shard {}", task);
}

JobFolder::JobFolder(const std::filesystem::path& out)
    : path_(weakly_canonical(absolute(out) / "slurm")) {}

std::string JobFolder::job_name() const {
  return fmt::format("gyrus-{:012x}", checksum(path_.string()) >> 16U);
}

Ledger JobFolder::read() const {
  const std::optional<std::string> text = engine::read_text(ledger_file());
  try {
    return text ? json::parse(*text).get<Ledger>() : Ledger();
  } catch (const json::exception&) {
    refuse("{}: is damaged; delete it, and submit again", ledger_file().string());
  }
}

void JobFolder::write(const Ledger& ledger) const {
  engine::write_text(ledger_file(),
                     json(ledger).dump(-1, ' ', false, json::error_handler_t::replace),
                     engine::IfPresent::replace);
}

}  // namespace gyrus::slurm
