#include "rsa_measured.hpp"

#include "gyrus/core/error.hpp"
#include "gyrus/io/space.hpp"
#include "rsa_files.hpp"

namespace gyrus::analysis::similarity {
namespace {

namespace fs = std::filesystem;

bool same_order(const ItemList& first, const ItemList& second) {
  return first.names == second.names;
}

/// What the kinds of table share.
class Tables : public Measured {
 public:
  [[nodiscard]] const Items& items() const override { return *items_; }

  [[nodiscard]] engine::Job start_job(const config::Settings& settings) const override {
    engine::Job job{.identity = {settings.keys, {{"null.draws", settings.draws}}, {}, inputs_}};
    job.identity.settings.erase("null.draws");
    job.notes.push_back(fmt::format("Subjects: {}, with {}", subjects.size(), description_));
    return job;
  }

 protected:
  explicit Tables(const config::Settings& settings) {
    subjects = settings.data.subjects;
    if (subjects.empty()) subjects = {"1"};
  }

  /// One file per subject.
  std::vector<fs::path> files_of(const config::PathPattern& pattern) {
    std::vector<fs::path> files;
    for (const std::string& subject : subjects) {
      if (!files.empty() && files.front() == pattern.for_subject(subject))
        refuse("{}: must hold {{subject}}, since there are {} subjects", pattern.text,
               subjects.size());
      add_input(files.emplace_back(pattern.for_subject(subject)));
    }
    return files;
  }

  void add_input(const fs::path& file) {
    for (const fs::path& part : io::files_of(file)) {
      if (inputs_.empty() || inputs_.back() != part) inputs_.push_back(part);
    }
  }

  std::unique_ptr<Items> items_;
  std::string description_;

 private:
  std::vector<fs::path> inputs_;
};

class ReadyMatrices final : public Tables {
 public:
  explicit ReadyMatrices(const config::Settings& settings) : Tables(settings) {
    const config::Rsa& rsa = *settings.rsa;
    for (const auto& [name, pattern] : rsa.rdms) {
      regions.push_back(name);
      open_region(pattern, !settings.keys.contains("data.subjects") && regions.size() == 1);
    }
    std::optional<io::TextTable> first_table;
    for (Index subject = 0; rsa.rdm_items && subject < std::ssize(subjects); ++subject) {
      const io::TextTable table =
          io::read_text_table(rsa.rdm_items->for_subject(subjects[subject]));
      add_input(table.file);
      if (subject == 0) first_table = table;
      for (std::vector<Source>& region : sources_) name_items(region[subject], table, settings);
    }

    const ItemList& first = sources_[0][0].items;
    bool alike = true;
    for (const auto& region : sources_) {
      for (const Source& source : region) alike = alike && same_order(source.items, first);
    }
    items_ = std::make_unique<Items>(settings, first, alike, first_table ? &*first_table : nullptr);
    for (auto& region : sources_) {
      for (std::size_t subject = 0; subject < subjects.size(); ++subject)
        region[subject].rows =
            items_->rows_in(region[subject].items, "subject " + subjects[subject]);
    }
    description_ = fmt::format("ready matrices of {} items", items_->count());
  }

  [[nodiscard]] Measurement measure(engine::Records& /*records*/, Index subject, Index region,
                                    const PatternSink& /*sink*/) const override {
    const Source& source = sources_[region][subject];
    return {source.file->read(source.number, source.rows)};
  }

 private:
  struct Source {
    std::shared_ptr<const RdmFile> file;
    Index number;
    ItemList items;
    Indices rows;
  };

  void open_region(const config::PathPattern& pattern, bool counts_subjects) {
    std::vector<Source>& sources = sources_.emplace_back();
    const bool is_stack = pattern.for_subject("a") == pattern.for_subject("b");
    if (is_stack) add_input(pattern.for_subject(""));
    for (const fs::path& path :
         is_stack ? std::vector{pattern.for_subject("")} : files_of(pattern)) {
      const auto file = std::make_shared<const RdmFile>(path);
      while (counts_subjects && std::ssize(subjects) < file->count())
        subjects.push_back(std::to_string(subjects.size() + 1));
      if (const Index expected = is_stack ? std::ssize(subjects) : 1; file->count() != expected) {
        refuse("{}: holds {} matrices, but must hold {}: one per subject", path.string(),
               file->count(), expected);
      }
      for (Index number = 0; number < file->count(); ++number)
        sources.push_back({file, number, file->items()});
    }
  }

  static void name_items(Source& source, const io::TextTable& table,
                         const config::Settings& settings) {
    if (table.rows() != source.items.count) {
      refuse("{}: has {} rows, but {} has {} items", table.file.string(), table.rows(),
             source.items.file.string(), source.items.count);
    }
    if (source.items.names.empty()) source.items = items_of(table, settings.data.item);
  }

  std::vector<std::vector<Source>> sources_;  ///< by region and subject
};

class Judgments final : public Tables {
 public:
  Judgments(const config::Settings& settings, const config::PathPattern& pattern)
      : Tables(settings) {
    regions = {""};
    for (const fs::path& file : files_of(pattern)) files_.emplace_back(file, settings.data.item);
    items_ = std::make_unique<Items>(settings, files_.front().items(), false);
    for (const TripletFile& file : files_) triplets.push_back(file.trials(*items_));
    description_ = fmt::format("{} odd-one-out trials that show three different ones of {} items",
                               triplets.front().size(), items_->count());
  }

  [[nodiscard]] Measurement measure(engine::Records& /*records*/, Index subject, Index /*region*/,
                                    const PatternSink& /*sink*/) const override {
    const auto matrix = [&](std::optional<Index> half) {
      return rsa::triplet_rdm(items_->count(), files_[subject].trials(*items_, half));
    };
    return {matrix({}), {matrix(0), matrix(1)}};
  }

 private:
  std::vector<TripletFile> files_;
};

/// Each column is a region of one voxel.
class Ratings final : public Tables {
 public:
  Ratings(const config::Settings& settings, const config::PathPattern& pattern) : Tables(settings) {
    std::vector<RatingFile> files;
    for (const fs::path& file : files_of(pattern)) files.emplace_back(file, settings);
    regions = files.front().columns;
    const bool alike = std::ranges::all_of(
        files, [&](const RatingFile& file) { return same_order(file.items, files.front().items); });
    items_ = std::make_unique<Items>(settings, files.front().items, alike, &files.front().table);
    for (RatingFile& file : files) {
      file.columns = regions;
      values_.push_back(file.values(items_->rows_in(file.items, "the table of ratings")));
    }
    description_ = fmt::format("{} ratings of {} items", regions.size(), items_->count());
  }

  [[nodiscard]] Measurement measure(engine::Records& /*records*/, Index subject, Index region,
                                    const PatternSink& sink) const override {
    const Matrix rating = values_[subject].row(region);
    sink({0, 1}, rating);
    rsa::Products products(rating.cols());
    products.add(rating);
    return {products.distances(distance)};
  }

  [[nodiscard]] Index voxels(Index /*subject*/, Index /*region*/) const override { return 1; }

 private:
  std::vector<Matrix> values_;
};

}  // namespace

std::unique_ptr<Measured> open_tables(const config::Settings& settings) {
  const config::Rsa& rsa = *settings.rsa;
  if (rsa.triplets) return std::make_unique<Judgments>(settings, *rsa.triplets);
  if (rsa.ratings) return std::make_unique<Ratings>(settings, *rsa.ratings);
  return std::make_unique<ReadyMatrices>(settings);
}

}  // namespace gyrus::analysis::similarity
