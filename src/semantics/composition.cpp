#include "gyrus/semantics/composition.hpp"

namespace gyrus::semantics {
namespace {

Matrix with_lone_words(Matrix phrases, const Constituents& words) {
  phrases(words.lone_words, Eigen::all) = words.heads(words.lone_words, Eigen::all);
  return phrases;
}

}  // namespace

Matrix weighted_sum(const Constituents& words, double weight) {
  return with_lone_words(weight * words.modifiers + (1 - weight) * words.heads, words);
}

Matrix product(const Constituents& words) {
  return with_lone_words(words.modifiers.cwiseProduct(words.heads), words);
}

Matrix dilation(const Constituents& words, double factor) {
  const Array squares = words.modifiers.rowwise().squaredNorm();
  const Array overlaps = words.modifiers.cwiseProduct(words.heads).rowwise().sum();
  const Vector along = (squares > 0).select(overlaps / squares, 0);
  return words.heads + (factor - 1) * along.asDiagonal() * words.modifiers;
}

}  // namespace gyrus::semantics
