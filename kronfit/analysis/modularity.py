"""Community detection by the Louvain method.

Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large networks" (2008).
"""

from typing import NamedTuple

import numpy as np

from kronfit.analysis.adjacency import Adjacency, get_arcs
from kronfit.graph import Integers
from kronfit.kernels.jit import kernel

MAX_PASSES = 32
MIN_PASS_GAIN = 1e-4  # A level ends with a pass that increases the modularity by less.
MIN_SHUFFLED_CHUNKS = 1024


class Communities(NamedTuple):
    labels: Integers  # The community of each node, numbered consecutively from 0.
    modularity: float


class _WeightedGraph(NamedTuple):
    """A symmetric CSR graph without self-loops. A node's volume includes the arcs contracted into it."""

    offsets: Integers
    neighbors: Integers
    weights: Integers
    volumes: Integers


def detect_communities(adjacency: Adjacency, rng: np.random.Generator) -> Communities:
    """Partition a symmetric `adjacency` to maximize modularity. `rng` sets the order of the node moves."""
    arc_count, labels = len(adjacency.neighbors), np.arange(adjacency.num_nodes, dtype=np.uint32)
    if not arc_count:
        return Communities(labels, 0.0)
    graph = _WeightedGraph(*adjacency, np.ones(arc_count, np.int32), adjacency.degrees)
    while True:
        level_labels = _optimize_level(graph, arc_count, rng)
        community_sizes = np.bincount(level_labels)
        if community_sizes.max() == 1:
            break
        level_labels = (np.cumsum(community_sizes > 0) - 1).astype(np.uint32)[level_labels]
        labels = level_labels[labels]
        graph = _contract_communities(graph, level_labels)
    internal_share = 1 - graph.weights.sum(dtype=np.int64) / arc_count
    return Communities(labels, float(internal_share - np.square(graph.volumes / arc_count).sum()))


def _optimize_level(graph: _WeightedGraph, total_volume: int, rng: np.random.Generator) -> Integers:
    """Return community labels after local moves from singletons."""
    node_count = len(graph.volumes)
    labels, community_volumes = np.arange(node_count, dtype=np.uint32), graph.volumes.copy()
    # Within a chunk, memory access is sequential, and list lengths are predictable.
    order, chunk_size = np.arange(node_count, dtype=np.uint32), max(node_count // MIN_SHUFFLED_CHUNKS, 1)
    rng.shuffle(order[node_count % chunk_size :].reshape(-1, chunk_size))
    is_pending = np.ones(node_count, np.uint8)
    for _ in range(MAX_PASSES):
        if _move_nodes(graph, total_volume, order, is_pending, labels, community_volumes) < MIN_PASS_GAIN:
            break
    return labels


@kernel
def _move_nodes(
    graph: _WeightedGraph,
    total_volume: int,
    order: Integers,
    is_pending: Integers,
    labels: Integers,
    community_volumes: Integers,
) -> float:
    """Move each pending node of `order` to its best adjacent community, and return the gain in modularity.

    A move makes the neighbors outside the new community pending, as in the Leiden algorithm.
    """
    offsets, neighbors, weights, volumes = graph
    link_weights, candidates = np.zeros(len(offsets), np.int32), np.zeros(len(offsets), np.uint32)
    total_gain = 0.0
    for node in order:
        if not is_pending[node]:
            continue
        is_pending[node], candidate_count = 0, np.uint64(0)
        for arc in get_arcs(offsets, node):
            label = candidates[candidate_count] = labels[neighbors[arc]]
            candidate_count += np.uint64(link_weights[label] == 0)
            link_weights[label] += weights[arc]
        current_label = best_label = labels[node]
        community_volumes[current_label] -= volumes[node]
        volume_share = volumes[node] / total_volume
        current_score = best_score = link_weights[best_label] - volume_share * community_volumes[best_label]
        for index in range(candidate_count):
            label = candidates[index]
            score = link_weights[label] - volume_share * community_volumes[label]
            link_weights[label] = 0
            if score > best_score:
                best_label, best_score = label, score
        labels[node] = best_label
        community_volumes[best_label] += volumes[node]
        total_gain += best_score - current_score
        if best_label != current_label:
            for arc in get_arcs(offsets, node):
                is_pending[neighbors[arc]] |= labels[neighbors[arc]] != best_label
    return 2 * total_gain / total_volume


def _contract_communities(graph: _WeightedGraph, labels: Integers) -> _WeightedGraph:
    community_count = int(labels.max()) + 1
    offsets, volumes = np.zeros(community_count + 1, np.int64), np.zeros(community_count, np.int64)
    neighbors, weights = np.empty_like(graph.neighbors), np.empty_like(graph.weights)
    members = np.argsort(labels, kind="stable")
    _merge_arcs(graph, labels, members, _WeightedGraph(offsets, neighbors, weights, volumes))
    return _WeightedGraph(offsets, neighbors[: offsets[-1]], weights[: offsets[-1]], volumes)


@kernel
def _merge_arcs(graph: _WeightedGraph, labels: Integers, members: Integers, output: _WeightedGraph) -> None:
    """Write the graph of communities to `output`. `members` are the nodes, sorted by label."""
    output_arcs, arc_count = np.zeros(len(output.volumes), np.int64), 0  # One past the last arc to a label.
    for node in members:
        source = labels[node]
        output.volumes[source] += graph.volumes[node]
        for arc in get_arcs(graph.offsets, node):
            target = labels[graph.neighbors[arc]]
            if target == source:
                continue
            if output_arcs[target] <= output.offsets[source]:
                output.neighbors[arc_count], output.weights[arc_count] = target, 0
                output_arcs[target] = arc_count = arc_count + 1
            output.weights[output_arcs[target] - 1] += graph.weights[arc]
        output.offsets[source + 1] = arc_count
