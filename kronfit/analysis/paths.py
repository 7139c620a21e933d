"""Shortest paths from a set of source nodes: their lengths, and the arcs that they use."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kronfit.analysis.adjacency import Adjacency, get_arcs, is_dense_frontier
from kronfit.execution.threads import map_threads
from kronfit.graph import Floats, Integers
from kronfit.kernels.jit import kernel, popcount

SOURCES_PER_WORD = 64
MAX_STRESS = 1e100  # In a large lattice, the number of shortest paths overflows float64.


class SourceSample(NamedTuple):
    nodes: Integers
    weight: float  # The inverse of the sampling rate: 1.0 if `nodes` holds every node with an out-arc.


def sample_sources(adjacency: Adjacency, max_count: int, rng: np.random.Generator) -> SourceSample:
    """Sample up to `max_count` nodes with an out-arc, systematically by degree to reduce the variance."""
    degrees = adjacency.degrees
    nodes = np.flatnonzero(degrees)
    if len(nodes) <= max_count:
        return SourceSample(nodes, 1.0)
    nodes = rng.permutation(nodes)
    nodes, stride = nodes[np.argsort(degrees[nodes], kind="stable")], len(nodes) / max_count
    return SourceSample(nodes[((np.arange(max_count) + rng.random()) * stride).astype(int)], stride)


def compute_hop_histogram(adjacency: Adjacency, sources: Integers, threads: int | None = None) -> Floats:
    """For each distance from 0, count the pairs of one of the distinct `sources` and another node."""
    counts = _sum_batches(_count_hops, adjacency, sources, SOURCES_PER_WORD, threads, adjacency.num_nodes + 1)
    return counts[: np.flatnonzero(counts).max(initial=0) + 1]


def compute_arc_stress(adjacency: Adjacency, sources: Integers, threads: int | None = None) -> Floats:
    """For each arc, count the shortest paths from `sources` that use it."""
    batch_size = max(16, len(sources) // 8)
    return _sum_batches(_accumulate_stress, adjacency, sources, batch_size, threads, len(adjacency.neighbors))


def _sum_batches(
    search: Callable[[Adjacency, Integers], Floats],
    adjacency: Adjacency,
    sources: Integers,
    batch_size: int,
    threads: int | None,
    output_length: int,
) -> Floats:
    batches = (sources[start : start + batch_size] for start in range(0, len(sources), batch_size))
    return sum(map_threads(lambda batch: search(adjacency, batch), batches, threads), np.zeros(output_length))


@kernel
def _count_hops(adjacency: Adjacency, sources: Integers) -> Floats:
    """Run a bit-parallel breadth-first search from up to 64 `sources`, one for each bit of a mask."""
    offsets, neighbors = adjacency
    size = len(offsets)
    visited_masks, frontier_masks = np.zeros(size, np.uint64), np.zeros(size, np.uint64)
    reached_masks, counts = np.zeros(size, np.uint64), np.zeros(size)  # Ahead of `visited_masks` by a level.
    frontier, next_frontier = np.zeros(size, np.uint32), np.zeros(size, np.uint32)
    for bit in range(len(sources)):
        node = frontier[bit] = sources[bit]
        visited_masks[node] = reached_masks[node] = frontier_masks[bit] = np.uint64(1) << np.uint64(bit)
    frontier_size, distance = len(sources), 0
    while frontier_size:
        next_size, distance = np.uint64(0), distance + 1
        is_dense = is_dense_frontier(offsets, frontier, 0, frontier_size)
        for index in range(frontier_size):
            node, mask = frontier[index], frontier_masks[index]
            for arc in get_arcs(offsets, node):
                neighbor = neighbors[arc]
                previous_mask = reached_masks[neighbor]
                reached_masks[neighbor] = previous_mask | mask
                if not is_dense:
                    next_frontier[next_size] = neighbor  # An unconditional store avoids a branch.
                    is_first = previous_mask == visited_masks[neighbor]
                    next_size += np.uint64(is_first & (mask & ~previous_mask != 0))
        for node in range(np.uint32(size * is_dense)):
            next_frontier[next_size] = node
            next_size += np.uint64(reached_masks[node] != visited_masks[node])
        frontier_size, pair_count = int(np.int64(next_size)), 0
        for index in range(frontier_size):
            node = frontier[index] = next_frontier[index]
            frontier_masks[index] = reached_masks[node] ^ visited_masks[node]
            visited_masks[node] = reached_masks[node]
            pair_count += int(np.int64(popcount(frontier_masks[index])))
        counts[distance] = pair_count
    return counts


@kernel
def _accumulate_stress(adjacency: Adjacency, sources: Integers) -> Floats:
    """Run Brandes's two passes: an arc's stress is the paths to its tail times the paths from its head.

    Neither pass tests whether an arc is on a shortest path. In the first, the sum of a visited node is -inf.
    In the second, a level is written only when it is complete, so only deeper nodes have a nonzero sum.
    """
    offsets, neighbors = adjacency
    size = len(offsets)
    stress, sums = np.zeros(len(neighbors)), np.zeros(size)
    queue, path_counts = np.zeros(size, np.uint32), np.zeros(size)
    level_starts = np.zeros(size + 1, np.uint64)
    for source in sources:
        queue[0], sums[source], level_starts[1], level_count = source, 1, 1, 0
        while level_starts[level_count] < level_starts[level_count + 1]:
            start, stop = level_starts[level_count], level_starts[level_count + 1]
            for index in range(start, stop):
                path_counts[index], sums[queue[index]] = min(sums[queue[index]], MAX_STRESS), -np.inf
            tail, is_dense = stop, is_dense_frontier(offsets, queue, start, stop)
            for index in range(start, stop):
                path_count = path_counts[index]
                for arc in get_arcs(offsets, queue[index]):
                    neighbor = neighbors[arc]
                    if not is_dense:
                        queue[tail] = neighbor
                        tail += np.uint64(sums[neighbor] == 0)
                    sums[neighbor] += path_count
            for node in range(np.uint32(size * is_dense)):
                queue[tail] = node
                tail += np.uint64(sums[node] > 0)
            level_count += 1
            level_starts[level_count + 1] = tail
        for index in range(level_starts[level_count]):
            sums[queue[index]] = 0
        for level in range(level_count - 1, -1, -1):
            for index in range(level_starts[level], level_starts[level + 1]):
                path_count, onward_count = path_counts[index], 1.0
                for arc in get_arcs(offsets, queue[index]):
                    term = sums[neighbors[arc]]
                    stress[arc] += min(path_count * term, MAX_STRESS)
                    onward_count += term
                path_counts[index] = onward_count
            for index in range(level_starts[level], level_starts[level + 1]):
                sums[queue[index]] = path_counts[index]
        for index in range(level_starts[level_count]):
            sums[queue[index]] = 0
    return stress
