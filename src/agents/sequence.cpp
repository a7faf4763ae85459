#include "gyrus/agents/network.hpp"

namespace gyrus::agents {
namespace {

/// Ordered pairs are numbered 0 -> 1, 0 -> 2, ..., 1 -> 0, 1 -> 2, and so on.
Index slot_of(const Edge& edge, Index entities) {
  return edge.sender * (entities - 1) + edge.receiver - (edge.receiver > edge.sender ? 1 : 0);
}

std::vector<std::vector<Edge>> edges_by_slot(const Clip& clip, bool as_listed) {
  const Index entities = std::ssize(clip.tracks);
  std::vector<std::vector<Edge>> by_step(clip.steps());
  for (const Edge& edge : clip.edges) by_step[edge.step].push_back(edge);
  std::vector<std::vector<Edge>> by_slot(entities * (entities - 1));
  for (const std::vector<Edge>& edges : by_step) {
    Indices slots;
    for (const Edge& edge : edges) slots.push_back(slot_of(edge, entities));
    if (as_listed) std::ranges::sort(slots);
    for (std::size_t i = 0; i < edges.size(); ++i) by_slot[slots[i]].push_back(edges[i]);
  }
  return by_slot;
}

/// Appends a row's values at `to`, and returns their end.
float* put_row(const Clip& clip, const Indices& entities, const Indices& columns, Index step,
               float* to) {
  for (const Index entity : entities) {
    for (const Index column : columns)
      *to++ = static_cast<float>(clip.tracks[entity].values(step, column));
  }
  for (const double value : clip.context) *to++ = static_cast<float>(value);
  return to;
}

}  // namespace

Sequence::Sequence(const Clip& clip, const Encoding& encoding) : steps(clip.steps()) {
  const Index entities = std::ssize(clip.tracks);
  const Index node = std::ssize(encoding.columns);
  if (encoding.wiring == Wiring::graph) {
    rows.resize(std::ssize(clip.edges), 2 * node + clip.context.size());
    float* to = rows.data();
    for (const std::vector<Edge>& edges : edges_by_slot(clip, encoding.slots_as_listed)) {
      slots.push_back(Range{0, std::ssize(edges)}.shifted(std::ssize(row_steps)));
      for (const Edge& edge : edges) {
        to = put_row(clip, {edge.receiver, edge.sender}, encoding.columns, edge.step, to);
        row_steps.push_back(edge.step);
      }
    }
    return;
  }
  const bool flags_edges = encoding.wiring == Wiring::nodes_and_edges;
  const Index width = entities * node + clip.context.size();
  rows.setZero(steps, width + (flags_edges ? entities * (entities - 1) : 0));
  row_steps = indices_in({0, steps});
  slots = {{0, steps}};
  const Indices all = indices_in({0, entities});
  for (const Index step : row_steps) put_row(clip, all, encoding.columns, step, &rows(step, 0));
  if (!flags_edges) return;
  for (const Edge& edge : clip.edges) rows(edge.step, width + slot_of(edge, entities)) = 1;
}

}  // namespace gyrus::agents
