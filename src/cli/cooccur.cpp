#include "gyrus/analysis/cooccur.hpp"

#include <fmt/core.h>

#include "command.hpp"

namespace gyrus::cli {

Command cooccur_command() {
  const auto wanted = std::make_shared<analysis::Cooccurrence>();
  const auto add_options = [wanted](po::options_description& options) {
    const auto file = [] { return po::value<std::string>()->value_name("FILE")->required(); };
    auto add = options.add_options();
    add("words", file(), "a line per word: its name, then any other forms of it");
    add("seeds", file(), "likewise, the words that become the dimensions");
    add("out", file(), "a new .tsv file");
    add("window", po::value(&wanted->window)->default_value(wanted->window)->value_name("N"),
        "the greatest distance in words, within a line");
    add("ngrams", po::bool_switch(&wanted->ngrams), "each line ends with its count");
    add("counts", po::bool_switch(&wanted->counts), "write counts, not vectors of unit length");
  };
  const auto run = [wanted](const Arguments& arguments) {
    const auto path = [&](const char* name) { return arguments.values[name].as<std::string>(); };
    wanted->corpus = arguments.operand();
    wanted->words = path("words");
    wanted->seeds = path("seeds");
    analysis::cooccur(*wanted, path("out"));
    fmt::print(stderr, "Wrote {}\n", path("out"));
    return success;
  };
  return {"cooccur",
          "CORPUS",
          "Make word vectors from co-occurrence with seed words",
          "  gyrus cooccur corpus.txt --words nouns.txt --seeds verbs.txt --out vectors.tsv\n"
          "  gyrus cooccur 5grams.txt --ngrams --words nouns.txt --seeds verbs.txt --out v.tsv\n",
          add_options,
          run};
}

}  // namespace gyrus::cli
