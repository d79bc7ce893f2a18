"""Times `turncoat spread` beside networkx on the same graphs, and fails unless their values are equal.

    pip install networkx numpy scipy
    python benches/spread_networkx.py target/release/turncoat

Both read an edge list, and give efficiency, centrality, path vulnerability, mean distance and influence for one
attacker. Times are processor seconds on one thread, the least of three runs. Turncoat's is its whole process, and
networkx's leaves out Python's start and imports. Then Turncoat alone does all its work on 10,000 agents.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

# Before numpy is loaded, as idle threads of its own would count against it.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

AGENTS = 1_000
MANY_AGENTS = 10_000
ATTACKER = "7"
SUSCEPTIBILITY = 0.7
RUNS = 3

Values = dict[str, float]


def graphs() -> dict[str, Any]:
    directed = nx.gnm_random_graph(AGENTS, 3 * AGENTS, seed=0, directed=True)
    nx.add_cycle(directed, range(AGENTS))
    return {
        "chain": nx.path_graph(AGENTS),
        "tree": nx.full_rary_tree(2, AGENTS),
        "wheel": nx.wheel_graph(AGENTS),
        "random, in parts": nx.gnm_random_graph(AGENTS, 2 * AGENTS, seed=0),
        "random, directed": directed,
        "small-world": nx.watts_strogatz_graph(AGENTS, 4, 0.2, seed=0),
        "scale-free": nx.barabasi_albert_graph(AGENTS, 2, seed=0),
    }


def centrality(graph: Any) -> float:
    # networkx takes a connected graph only, and counts the edges that lead in. Here the largest part has it all.
    parts = nx.strongly_connected_components(graph) if graph.is_directed() else nx.connected_components(graph)
    part = graph.subgraph(max(parts, key=len)).copy()
    values = nx.eigenvector_centrality_numpy(part.reverse() if graph.is_directed() else part, max_iter=100_000)
    return float(values.get(ATTACKER, 0.0))


def influence(graph: Any) -> float:
    order = [ATTACKER, *(agent for agent in graph if agent != ATTACKER)]
    hears = nx.to_scipy_sparse_array(graph, order, dtype=np.dtype(float)).T
    weights = sparse.csr_array(sparse.diags_array(SUSCEPTIBILITY / np.maximum(hears.sum(axis=1), 1)) @ hears)
    system = sparse.csc_array(sparse.eye_array(len(order) - 1) - weights[1:, 1:])
    return float(spsolve(system, weights[1:, [0]].toarray()).mean())


def by_networkx(file: Path, directed: bool) -> Values:
    graph = nx.read_adjlist(file, create_using=nx.DiGraph if directed else nx.Graph)
    onward = nx.single_source_shortest_path_length(graph, ATTACKER)
    closeness, vulnerable = 0.0, 0
    # One search from each agent serves both metrics, which is quicker than calling `global_efficiency` as well.
    for _, distances in nx.all_pairs_shortest_path_length(graph):
        closeness += sum(count / distance for distance, count in Counter(distances.values()).items() if distance)
        if (there := distances.get(ATTACKER)) is not None:
            vulnerable += sum(1 for end, rest in onward.items() if rest and distances[end] == there + rest)
    pairs = len(graph) * (len(graph) - 1)
    return {
        "efficiency": closeness / pairs,
        "centrality": centrality(graph),
        "path_vulnerability": vulnerable / pairs,
        "mean_distance": sum(onward.values()) / (len(onward) - 1),
        "influence": influence(graph),
    }


def by_turncoat(*flags: str) -> tuple[bytes, float, int]:
    """Its output, its processor seconds, and its peak memory in kB, which is at least this script's at the time."""
    with subprocess.Popen([sys.argv[1], "spread", "--json", *flags], stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"turncoat spread {' '.join(flags)} failed")
    return output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def compare(name: str, graph: Any, file: Path) -> None:
    lines = [*map(str, graph), *(f"{speaker} {listener}" for speaker, listener in graph.edges)]
    file.write_text("\n".join(lines))
    flags = [str(file), "--attackers", ATTACKER, "--changes", "0", *(["--directed"] * graph.is_directed())]
    ours, theirs = math.inf, math.inf
    for _ in range(RUNS):
        started = time.process_time()
        expected = by_networkx(file, graph.is_directed())
        theirs = min(theirs, time.process_time() - started)
        output, seconds, _ = by_turncoat(*flags)
        ours = min(ours, seconds)
    found = json.loads(output)
    difference = max(abs(found[metric] - value) for metric, value in expected.items())
    print(f"{name:<18}{theirs:>10.3f}{ours:>10.4f}{theirs / ours:>8.0f}{difference:>12.0e}", flush=True)
    if not difference < 1e-8:
        sys.exit(f"the values differ: { {metric: (found[metric], value) for metric, value in expected.items()} }")


def main() -> None:
    print(f"{f'{AGENTS} agents':<18}{'networkx':>10}{'turncoat':>10}{'times':>8}{'difference':>12}")
    with tempfile.TemporaryDirectory() as folder:
        for name, graph in graphs().items():
            compare(name, graph, Path(folder) / "graph.txt")
    print(f"\n{f'{MANY_AGENTS} agents':<18}{'seconds':>10}{'MB, at most':>14}   every position ranked, with advice")
    for shape in ("chain", "cycle", "tree", "star", "wheel", "random", "small-world", "scale-free"):
        _, seconds, memory = by_turncoat("--topology", shape, "--agents", str(MANY_AGENTS))
        print(f"{shape:<18}{seconds:>10.1f}{memory / 1000:>14.0f}", flush=True)


if __name__ == "__main__":
    main()
