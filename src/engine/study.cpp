#include "study.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "gyrus/core/checksum.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::engine {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, file, checksum, stamp)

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

}  // namespace

std::string Study::to_json() const {
  json record({{"format_version", format_version},
               {"config", origin.config.string()},
               {"overrides", origin.overrides},
               {"device", origin.device},
               {"settings", settings},
               {"extents", extents},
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
            stored.at("inputs")};
  } catch (const json::exception& error) {
    refuse("{}: not a record of a gyrus study: {}", source, error.what());
  }
}

std::uint64_t Study::salt(const Identity& identity) const {
  json parts{origin.device, settings, identity.partition};
  for (const Input& input : inputs) parts.push_back(input.checksum);
  return checksum(dump(parts));
}

Study identify(const World& world, const Job& job, const std::vector<Input>& known) {
  const auto& files = job.identity.inputs;
  std::string share;
  world.together([&] {
    for (const Index i :
         indices_in(split_evenly({0, std::ssize(files)}, world.size())[world.rank()])) {
      Input input{files[i], "", stamp_of(files[i])};
      const bool unchanged =
          i < std::ssize(known) && known[i].file == input.file && known[i].stamp == input.stamp;
      input.checksum = unchanged ? known[i].checksum : file_checksum(files[i]);
      share += dump(input);
    }
  });
  const std::vector<char> all = world.gather(std::vector(share.begin(), share.end()));
  std::istringstream text({all.begin(), all.end()});
  Study study{job.origin, job.identity.settings, job.identity.extents};
  for (json input; study.inputs.size() < files.size(); study.inputs.push_back(input)) text >> input;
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
  // With the same settings, the inputs come in the same order, wherever the study was moved to.
  if (!result.changes.empty()) return result;
  for (std::size_t i = 0; i < wanted.inputs.size(); ++i) {
    if (i >= stored.inputs.size() || stored.inputs[i].checksum != wanted.inputs[i].checksum) {
      result.changes.push_back(fmt::format("{} has other contents", wanted.inputs[i].file));
    }
  }
  return result;
}

}  // namespace gyrus::engine
