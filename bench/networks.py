"""Times the training of SocialGNN and VisualRNN beside PyTorch, and checks that they agree."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.utils.parallel import Parallel, delayed
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))

from clip_study import write_clips
from fitting import run_gyrus
from harness import read_datasets

# The sizes of PHASE, and the published network.
CLIPS, STEPS, ENTITIES, NODE, CONTEXT, CONTACT = 100, 75, 4, 7, 24, 0.2
EDGE, HIDDEN, CLASSES, BATCH, EPOCHS, FOLDS, PENALTY = 64, 16, 3, 20, 100, 5, 0.05
SENDERS, RECEIVERS = np.nonzero(1 - np.eye(ENTITIES))


class Network(nn.Module):
    def __init__(self, graph: bool, sparse: bool = False) -> None:
        super().__init__()
        self.graph, self.sparse = graph, sparse
        self.edge = nn.Linear(2 * NODE + CONTEXT, EDGE)
        fed = len(SENDERS) * EDGE if graph else ENTITIES * NODE + CONTEXT
        self.lstm = nn.LSTM(fed, HIDDEN, batch_first=True)
        self.out = nn.Linear(HIDDEN, CLASSES)

    def forward(self, rows: Tensor, present: Tensor) -> Any:
        if self.graph and self.sparse:
            edges = rows.new_zeros(*present.shape, EDGE)
            rows = edges.index_put_((present,), self.edge(rows[present])).flatten(2)
        elif self.graph:
            rows = (self.edge(rows) * present[..., None]).flatten(2)
        return self.out(self.lstm(rows)[0][:, -1])

    def take(self, saved: dict[str, Any]) -> None:
        gates = np.arange(4 * HIDDEN).reshape(4, -1)[[0, 2, 1, 3]].ravel()
        lstm = saved["lstm_w"][:, gates].T
        state = {
            "lstm.weight_ih_l0": lstm[:, :-HIDDEN],
            "lstm.weight_hh_l0": lstm[:, -HIDDEN:],
            "lstm.bias_ih_l0": saved["lstm_b"][0, gates],
            "lstm.bias_hh_l0": np.repeat([0, 1, 0, 0], HIDDEN),
            "out.weight": saved["out_w"].T,
            "out.bias": saved["out_b"][0],
        }
        if self.graph:
            state |= {"edge.weight": saved["edge_w"].T, "edge.bias": saved["edge_b"][0]}
        self.load_state_dict({k: torch.tensor(v) for k, v in state.items()}, strict=False)


def updates_per_second(network: Network, data: tuple[Tensor, ...], seconds: float) -> float:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rows, present, labels = data
    adam = torch.optim.Adam(network.parameters(), weight_decay=PENALTY, fused=True)
    start, updates = time.perf_counter(), -3
    while updates <= 0 or time.perf_counter() < start + seconds:
        if updates == 0:
            start = time.perf_counter()
        batch = torch.randperm(CLIPS)[:BATCH]
        adam.zero_grad()
        loss: Any = nn.functional.cross_entropy(network(rows[batch], present[batch]), labels[batch])
        loss.backward()
        adam.step()
        updates += 1
    return updates / (time.perf_counter() - start)


def measure(name: str, repeats: int, seconds: float) -> str:
    rng = np.random.default_rng(0)
    labels = np.arange(CLIPS) % CLASSES
    nodes = rng.standard_normal((CLIPS, STEPS, ENTITIES, NODE)) + labels[:, None, None, None] / 3
    nodes, context = nodes.round(4), rng.standard_normal((CLIPS, CONTEXT))
    present = rng.random((CLIPS, STEPS, len(SENDERS))) < CONTACT
    targets = RECEIVERS.astype(str).reshape(ENTITIES, -1)
    edges = [
        "|".join(targets[i % ENTITIES][sent])
        for i, sent in enumerate(present.reshape(-1, ENTITIES - 1))
    ]
    table = np.concatenate([nodes, np.array(edges, object).reshape(CLIPS, STEPS, -1, 1)], 3)
    columns = {f"c{i}": values.tolist() for i, values in enumerate(context.T)}
    with tempfile.TemporaryDirectory() as scratch:
        config = write_clips(
            Path(scratch),
            "socialgnn",
            list(table),
            {"label": labels.tolist(), **columns},
            ["vx", "vy", "angle", "size", "type", "edges"],
            trajectories={"edges": "edges"},
            socialgnn={"context": list(columns)},
            cv={"folds": FOLDS, "repeats": repeats},
            model=[{"name": name}],
        )
        ours = run_gyrus(config)
        saved = read_datasets(config.parent / "results", f"models/{name}/weights")
        answers = read_datasets(config.parent / "results", f"models/{name}")["probabilities"]

    graph = name == "socialgnn"
    parts = [nodes[:, :, RECEIVERS], nodes[:, :, SENDERS]]
    parts = parts if graph else [nodes.reshape(CLIPS, STEPS, -1)]
    spread = np.expand_dims(context, (1, 2) if graph else 1) + 0 * parts[0][..., :1]
    rows = (np.concatenate([*parts, spread], -1) - saved["input_mean"]) * saved["input_scale"]
    data = torch.tensor(rows, dtype=torch.float32), torch.tensor(present), torch.tensor(labels)
    networks = [Network(graph, sparse) for sparse in {False, graph}]
    for network in networks:
        network.take(saved)
        apart = abs(network(*data[:2]).softmax(1).detach().numpy() - answers).max()
        if apart > 1e-4:
            raise SystemExit(f"{name}: the probabilities differ by {apart:.2g}")
    best = max(networks, key=lambda each: updates_per_second(each, data, seconds / 4))
    cores = len(os.sched_getaffinity(0))
    jobs = (delayed(updates_per_second)(best, data, seconds) for _ in range(cores))
    updates = EPOCHS * CLIPS / BATCH * (repeats * (FOLDS - 1) + 1)
    theirs = updates / sum(Parallel(n_jobs=cores)(jobs))
    times = f"{ours:.2f} | {theirs:.1f} | {theirs / ours:.1f}x"
    return f"| `{name}` | {updates:,.0f} | {times} | {apart:.1e} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help=f"of {FOLDS} folds")
    parser.add_argument("--seconds", type=float, default=3, help="to time PyTorch for")
    wanted = parser.parse_args()
    print("| Network | Updates | gyrus, s | PyTorch, s | Ratio | Largest difference |")
    print("|---|---|---|---|---|---|")
    for name in ("socialgnn", "visualrnn"):
        print(measure(name, wanted.repeats, wanted.seconds), flush=True)
    print(f"\nPyTorch: one process a core, timed for {wanted.seconds:g} s and scaled up.")


if __name__ == "__main__":
    main()
