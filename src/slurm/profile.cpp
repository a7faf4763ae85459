#include "gyrus/slurm/profile.hpp"

#include <fmt/core.h>

#include <regex>

#include "gyrus/config/document.hpp"

namespace gyrus::slurm {
namespace {

using config::Value;

constexpr Index most_items = 1000;
constexpr std::size_t longest_word = 4096;  // std::regex recurses for each letter
constexpr Index most_count = 1'000'000;

/// Of a key that holds a string or a list of them, each of which must match `pattern`.
Words read_words(const Value& list, const char* pattern, const char* expected) {
  Words words;
  for (const Value& item : list.items(most_items)) {
    const std::optional<std::string> word = item.text();
    if (!word) continue;
    if (word->size() > longest_word || !std::regex_match(*word, std::regex(pattern)))
      item.must_be(expected);
    words.push_back(*word);
  }
  return words;
}

Words read_lines(const Value& list) {
  return read_words(list, "[^[:cntrl:]]+", "one line of text");
}

Words read_command(const Value& list) {
  if (list.is_list()) return read_lines(list);
  return read_words(list, "[[:graph:]]+", R"(a list of words, such as ["srun", "--mpi=pmix"])");
}

Words read_directives(const Value& root) {
  Words directives;
  for (const char* key : {"account", "partition"}) {
    for (const std::string& name :
         read_words(root[key], R"([-\w.,:@+/]+)", "a name without spaces, quotes, $, % or #")) {
      directives.push_back(fmt::format("--{}={}", key, name));
    }
  }
  std::ranges::copy(
      read_words(
          root["sbatch"],
          R"(--(?!(array|clusters|dependency|error|job-name|output|signal|wait)(=| |$))[^[:cntrl:]]+)",
          "one line with a long option that gyrus does not set itself, such as --qos=normal"),
      std::back_inserter(directives));
  return directives;
}

}  // namespace

Profile read_profile(const std::filesystem::path& file) {
  const config::Document document(file);
  const Value root = document.root();
  Profile profile{.directives = read_directives(root),
                  .modules = read_lines(root["modules"]),
                  .setup = read_lines(root["setup"]),
                  .launcher = read_command(root["launcher"]),
                  .container = read_command(root["container"]),
                  .program = root["program"].text(),
                  .concurrent = root["concurrent"].integer(1, most_count),
                  .prepare = root["prepare"].boolean()};
  const auto count = [&](const char* key, Index otherwise) {
    return root[key].integer(1, most_count).value_or(otherwise);
  };
  profile.nodes = count("nodes", profile.nodes);
  profile.gpus = count("gpus", profile.nodes);
  profile.ranks = count("ranks", profile.ranks * (root["gpus"] ? profile.gpus : profile.nodes));
  profile.minutes = count("minutes", profile.minutes);
  profile.ask_for_memory = root["ask_for_memory"].boolean().value_or(profile.ask_for_memory);
  if (profile.nodes > 1 && profile.launcher.empty())
    root["nodes"].fault("above 1 needs a launcher");
  if (profile.ranks % profile.nodes != 0 || profile.gpus % profile.nodes != 0) {
    root["nodes"].fault("must divide ranks and gpus");
  }
  document.finish();
  return profile;
}

}  // namespace gyrus::slurm
