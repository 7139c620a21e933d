"""Adjacency lists in compressed sparse row (CSR) form, the input of the analysis kernels.

Nodes are renumbered by rank in descending degree order. This improves cache locality, bounds the cost of
subgraph enumeration, and puts the isolated nodes last.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from kronfit.execution.threads import map_threads
from kronfit.graph import Floats, Graph, Integers
from kronfit.kernels.jit import inline_kernel, kernel

# Direction bits of an adjacent pair: an arc towards the node of higher degree, and its reverse.
UP, DOWN = 1, 2
DENSE_FRONTIER_DIVISOR = 2  # A frontier is dense if its arc count exceeds the node count divided by this.
ENTRIES_PER_TASK = 2**17


class Adjacency(NamedTuple):
    """`neighbors[offsets[u]:offsets[u + 1]]` are the out-neighbors of u, in ascending order."""

    offsets: Integers  # int64.
    neighbors: Integers  # uint32, so that kernels omit the check for a negative index.

    @property
    def num_nodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def degrees(self) -> Integers:
        """The out-degree of each node, as a new array."""
        return np.diff(self.offsets)

    def multiply(self, vector: NDArray[Any], transposed: bool = False) -> Floats:
        """Return the float64 product of the adjacency matrix, or of its transpose, with `vector`."""
        product = np.zeros(self.num_nodes)
        _add_product(self, np.array(vector, float, copy=None, order="C"), transposed, product)
        return product

    def to_csr(self, values: NDArray[Any] | None = None) -> csr_array[Any]:
        """Return the sparse matrix with one of `values` for each arc, by default 1.0."""
        values = np.ones(len(self.neighbors)) if values is None else values
        offsets = self.offsets.astype(np.int32) if len(self.neighbors) < 2**31 else self.offsets
        return csr_array((values, self.neighbors.view(np.int32), offsets), (self.num_nodes, self.num_nodes))


class DegreeOrderedAdjacency(NamedTuple):
    """Each adjacent pair once, under its node of lower degree, so a list has at most sqrt(2m) entries.

    `entries[offsets[u]:offsets[u + 1]]` hold `v << 2 | direction_bits` for ranks v < u, in ascending order.
    """

    ranks: Integers  # The rank of each node of the graph.
    offsets: Integers
    entries: Integers


def build_degree_ordered_adjacency(graph: Graph) -> DegreeOrderedAdjacency:
    """Rank the nodes of `graph` by degree, and list its adjacent pairs. Self-loops are omitted."""
    ranks = graph.compute_degree_ranks()
    keys = _pack_pair_keys(graph.edges, ranks, graph.directed)
    keys.sort()
    offsets = np.zeros(graph.num_nodes + 1, np.int64)
    return DegreeOrderedAdjacency(ranks, offsets, keys[: _merge_pair_keys(keys, offsets)])


def build_adjacency(ordered: DegreeOrderedAdjacency, node_count: int, directed: bool) -> Adjacency:
    """Return the adjacency lists of the first `node_count` ranks, which must include all linked nodes.

    Unless `directed`, each adjacent pair is listed in both directions.
    """
    lower = Adjacency(ordered.offsets[: node_count + 1], (ordered.entries >> 2).astype(np.uint32))
    direction_bits = (ordered.entries & 3).astype(np.int8)
    up, down = (lower.to_csr(direction_bits & (bit if directed else UP | DOWN)) for bit in (UP, DOWN))
    matrix = up + down.T  # Sparse addition drops the explicit zeros.
    return Adjacency(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32))


def sum_over_node_ranges[Total: (int, Integers)](
    function: Callable[[int, int], Total], offsets: Integers, total: Total, threads: int | None
) -> Total:
    """Add `function(start, stop)` to `total` for node ranges of about `ENTRIES_PER_TASK` list entries.

    Short kernel calls balance the threads, and let Python handle a signal between two of them.
    """
    starts: Integers = np.searchsorted(offsets, np.arange(0, offsets[-1], ENTRIES_PER_TASK))
    ranges = list(itertools.pairwise([*np.unique(starts).tolist(), len(offsets) - 1]))
    for term in map_threads(lambda bounds: function(*bounds), ranges, threads if len(ranges) > 1 else 1):
        total += term
    return total


@inline_kernel
def get_arcs(offsets: Integers, node: Any) -> range:
    """Return the arcs of `node` as unsigned indices, for which kernels omit the check for a negative one."""
    return range(np.uint64(offsets[node]), np.uint64(offsets[np.uint64(node) + np.uint64(1)]))


@inline_kernel
def is_dense_frontier(offsets: Integers, nodes: Integers, start: Any, stop: Any) -> bool:
    """Return whether `nodes[start:stop]` have so many arcs that a scan finds the next frontier faster.

    A scan also sorts the frontier, which makes memory access sequential and list lengths predictable.
    """
    arc_count = 0
    for index in range(start, stop):
        arc_count += offsets[nodes[index] + 1] - offsets[nodes[index]]
        if arc_count * DENSE_FRONTIER_DIVISOR > len(offsets):
            return True
    return False


@kernel
def _add_product(adjacency: Adjacency, vector: Floats, transposed: bool, product: Floats) -> None:
    offsets, neighbors = adjacency
    for node in range(len(vector)):
        if transposed:
            term = vector[node]
            for arc in get_arcs(offsets, node):
                product[neighbors[arc]] += term
        else:
            total = 0.0
            for arc in get_arcs(offsets, node):
                total += vector[neighbors[arc]]
            product[node] += total


@kernel
def _pack_pair_keys(edges: Integers, ranks: Integers, directed: bool) -> Integers:
    """Return `higher_rank << 33 | lower_rank << 2 | direction_bits` for each edge that is not a self-loop."""
    keys, key_count = np.empty(len(edges), np.uint64), 0
    for edge in range(len(edges)):
        source, target = np.int64(ranks[edges[edge, 0]]), np.int64(ranks[edges[edge, 1]])
        direction_bits = UP | DOWN if not directed else UP if source > target else DOWN
        keys[key_count] = max(source, target) << 33 | min(source, target) << 2 | direction_bits
        key_count += source != target
    return keys[:key_count]


@kernel
def _merge_pair_keys(keys: Integers, offsets: Integers) -> int:
    """Convert sorted `keys` to entries in place, merging reciprocal arcs. Return the entry count."""
    entry_count, previous_pair = 0, np.int64(-1)
    for index in range(len(keys)):
        key = np.int64(keys[index])
        if key >> 2 == previous_pair:
            keys[entry_count - 1] |= np.uint64(key & 3)
        else:
            offsets[((key >> 33) & 0x7FFFFFFF) + 1] += 1
            keys[entry_count] = key & (2**33 - 1)
            entry_count, previous_pair = entry_count + 1, key >> 2
    for node in range(1, len(offsets)):
        offsets[node] += offsets[node - 1]
    return entry_count
