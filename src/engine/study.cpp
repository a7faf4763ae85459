#include "study.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "gyrus/core/checksum.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::engine {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, file, checksum, stamp, piece)

namespace {

std::string dump(const json& value) {
  return value.dump(1, ' ', false, json::error_handler_t::replace);
}

/// Unlike the time of modification, that of the inode's change cannot be set back.
std::string stamp_of(const std::filesystem::path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) refuse("{}: cannot be read", file.string());
  return fmt::format("{} {}.{:09} {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/// With the same settings, the inputs come in the same order, wherever the study was moved to.
std::vector<std::string> changed_inputs(const Study& stored, const Study& wanted) {
  std::map<std::string, std::vector<std::string>> checksums;
  for (const Input& input : stored.inputs) checksums[input.piece].push_back(input.checksum);
  std::map<std::string, std::size_t> seen;
  std::vector<std::string> changes;
  for (const Input& input : wanted.inputs) {
    if (!input.piece.empty() && !stored.pieces.contains(input.piece)) continue;
    const std::vector<std::string>& before = checksums[input.piece];
    const std::size_t place = seen[input.piece]++;
    if (place >= before.size() || before[place] != input.checksum) {
      changes.push_back(fmt::format("{} has other contents", input.file));
    }
  }
  return changes;
}

}  // namespace

std::string Study::to_json() const {
  json record({{"format_version", format_version},
               {"config", origin.config.string()},
               {"overrides", origin.overrides},
               {"device", origin.device},
               {"settings", settings},
               {"extents", extents},
               {"pieces", pieces},
               {"inputs", inputs}});
  record["checksum"] = std::to_string(checksum(dump(record)));
  return dump(record);
}

bool Study::is_intact(const std::string& text) {
  json record = json::parse(text, nullptr, false);
  if (!record.contains("checksum")) return false;
  const json stored = record["checksum"];
  record.erase("checksum");
  return stored == std::to_string(checksum(dump(record)));
}

Study Study::from_json(const std::string& text, const std::string& source) {
  try {
    const json stored = json::parse(text);
    if (stored.at("format_version") > format_version) {
      refuse("{}: written by a later release of gyrus", source);
    }
    return {{stored.at("config").get<std::string>(), stored.at("overrides"), stored.at("device")},
            stored.at("settings"),
            stored.at("extents"),
            stored.at("pieces"),
            stored.at("inputs")};
  } catch (const json::exception& error) {
    refuse("{}: not a record of a gyrus study: {}", source, error.what());
  }
}

Salts Study::salts(const Identity& identity) const {
  std::map<std::string, json> checksums;
  for (const Input& input : inputs) checksums[input.piece].push_back(input.checksum);
  const std::uint64_t common =
      checksum(dump({origin.device, settings, identity.partition, checksums[""]}));
  Salts found{};
  for (const Piece& piece : identity.pieces) {
    found.pieces.push_back(
        checksum(dump({common, piece.name, piece.settings, checksums[piece.name]})));
  }
  found.whole = checksum(dump({common, found.pieces}));
  return found;
}

Study identify(const World& world, const Job& job, const std::vector<Input>& known) {
  Study study{job.origin, job.identity.settings, job.identity.extents};
  for (const auto& file : job.identity.inputs) study.inputs.push_back({.file = file});
  for (const Piece& piece : job.identity.pieces) {
    study.pieces[piece.name] = piece.settings;
    for (const auto& file : piece.inputs)
      study.inputs.push_back({.file = file, .piece = piece.name});
  }
  std::map<std::pair<std::string, std::string>, std::string> checksums;
  for (const Input& input : known) checksums[{input.file, input.stamp}] = input.checksum;

  std::string share;
  world.together([&] {
    for (const Index i :
         indices_in(split_evenly({0, std::ssize(study.inputs)}, world.size())[world.rank()])) {
      Input& input = study.inputs[i];
      input.stamp = stamp_of(input.file);
      std::string& sum = checksums[{input.file, input.stamp}];
      if (sum.empty()) sum = file_checksum(input.file);
      input.checksum = sum;
      share += dump(input);
    }
  });
  const std::vector<char> all = world.gather(std::vector(share.begin(), share.end()));
  std::istringstream text({all.begin(), all.end()});
  for (Input& input : study.inputs) {
    json stored;
    text >> stored;
    input = stored;
  }
  return study;
}

Comparison compare(const Study& stored, const Study& wanted, const Identity& identity) {
  Comparison result;
  const auto changed = [&](const std::string& name, const auto& before, const auto& now) {
    result.changes.push_back(fmt::format("{} was {}, and is now {}", name, before, now));
  };
  if (stored.origin.device != wanted.origin.device) {
    changed("--device", stored.origin.device, wanted.origin.device);
  }
  for (const auto& [name, before] : stored.settings) {
    const auto now = wanted.settings.find(name);
    if (now == wanted.settings.end()) {
      changed(name, before, "not set");
    } else if (now->second != before) {
      changed(name, before, now->second);
    }
  }
  for (const auto& entry : wanted.settings) {
    if (stored.settings.contains(entry.first)) continue;
    const auto opens = [&](const std::string& prefix) { return entry.first.starts_with(prefix); };
    if (std::ranges::any_of(identity.open_prefixes, opens)) {
      result.extends = true;
    } else {
      changed(entry.first, "not set", entry.second);
    }
  }
  for (const auto& [name, before] : stored.extents) {
    const Index now = wanted.extents.contains(name) ? wanted.extents.at(name) : 0;
    if (now < before) changed(name, before, now);
    result.extends = result.extends || now > before;
  }
  for (const auto& [name, before] : stored.pieces) {
    const auto now = wanted.pieces.find(name);
    if (now == wanted.pieces.end() || now->second != before) {
      changed(name, before.empty() ? "there" : before,
              now == wanted.pieces.end() ? "missing" : now->second);
    }
  }
  result.extends = result.extends || wanted.pieces.size() > stored.pieces.size();
  if (result.changes.empty()) result.changes = changed_inputs(stored, wanted);
  return result;
}

}  // namespace gyrus::engine
