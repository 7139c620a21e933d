"""The adjacency lists that the sampler reads: non-isolated nodes only, by descending degree."""

from typing import NamedTuple

import numpy as np

from kronfit.graph import Graph, Integers, pack_edge_keys, unpack_edge_keys
from kronfit.kernels.jit import kernel
from kronfit.models.kronecker.layout import Layout

INLINE_NEIGHBOR_COUNT = 4
MIN_CORE_FRACTION = 2 / 3  # Of the edge endpoints, which the core nodes hold.


class Adjacency(NamedTuple):
    """Node u has out-neighbors `neighbors[offsets[u]:in_offsets[u]]`, then in-neighbors to `offsets[u + 1]`.

    An undirected edge is stored as one arc. Self-loops are in `edges` only. The likelihood does not
    distinguish an isolated node from an unassigned Kronecker index, so one sentinel node, numbered
    `len(nodes)`, represents all of them.
    """

    nodes: Integers  # The number of each node in the input graph.
    edges: Integers
    offsets: Integers
    in_offsets: Integers
    neighbors: Integers
    # A copy of each node's first neighbors, padded with dummy nodes numbered above the sentinel. Most nodes
    # that move have no more, and a fixed trip count of `INLINE_NEIGHBOR_COUNT` avoids branch mispredictions.
    inline_neighbors: Integers
    high_degree_count: int  # All neighbors of the nodes from this one on are in `inline_neighbors`.
    core_count: int  # The nodes before this one mix slowly, so most proposals include one of them.

    def compute_degrees(self) -> tuple[Integers, Integers]:
        """Return the out-degrees and in-degrees without self-loops."""
        out_degrees, in_degrees = self.in_offsets - self.offsets[:-1], self.offsets[1:] - self.in_offsets
        return out_degrees[:-1].astype(int), in_degrees[:-1].astype(int)

    def list_side_nodes(self, layout: Layout) -> list[Integers]:
        """Return the nodes of each of `layout.side_levels`, by descending degree."""
        if not layout.is_bipartite:
            return [np.arange(len(self.nodes))]
        return [np.flatnonzero(degrees) for degrees in self.compute_degrees()]


def build_adjacency(graph: Graph) -> Adjacency:
    ranks = graph.compute_degree_ranks()
    # Sorting makes a fit independent of the order of the input edges.
    is_oriented = graph.directed or graph.partition_sizes is not None
    edges = unpack_edge_keys(pack_edge_keys(ranks[graph.edges], is_oriented))
    return index_edges(np.argsort(ranks)[: edges.max(initial=-1) + 1], edges)


def index_edges(nodes: Integers, edges: Integers) -> Adjacency:
    """Build the adjacency lists of `edges`, whose endpoints are positions in `nodes`."""
    offsets, in_offsets = np.zeros(len(nodes) + 2, np.uint32), np.zeros(len(nodes) + 1, np.uint32)
    neighbors = np.empty(edges.size, np.uint32)
    dummy_nodes = np.arange(INLINE_NEIGHBOR_COUNT, dtype=np.uint32) + len(in_offsets)
    inline_neighbors = np.tile(dummy_nodes, (len(in_offsets), 1))
    _fill_adjacency(edges, offsets, in_offsets, neighbors, inline_neighbors)
    high_degree_count = int(np.flatnonzero(np.diff(offsets) > INLINE_NEIGHBOR_COUNT).max(initial=-1)) + 1
    core_count = max(high_degree_count, int(np.searchsorted(offsets, MIN_CORE_FRACTION * offsets[-1])), 1)
    return Adjacency(
        nodes, edges, offsets, in_offsets, neighbors, inline_neighbors.ravel(), high_degree_count, core_count
    )


@kernel
def _fill_adjacency(
    edges: Integers, offsets: Integers, in_offsets: Integers, neighbors: Integers, inline_neighbors: Integers
) -> None:
    next_out, next_in = np.zeros(len(in_offsets), np.uint32), np.zeros(len(in_offsets), np.uint32)
    for edge in range(len(edges)):
        source, target = edges[edge, 0], edges[edge, 1]
        next_out[source] += source != target
        next_in[target] += source != target
    for node in range(len(in_offsets)):
        in_offsets[node] = offsets[node] + next_out[node]
        offsets[node + 1] = in_offsets[node] + next_in[node]
        next_out[node], next_in[node] = offsets[node], in_offsets[node]
    for edge in range(len(edges)):
        source, target = edges[edge, 0], edges[edge, 1]
        if source != target:
            neighbors[next_out[source]], neighbors[next_in[target]] = target, source
            next_out[source] += 1
            next_in[target] += 1
    for node in range(len(in_offsets)):
        for index in range(min(INLINE_NEIGHBOR_COUNT, offsets[node + 1] - offsets[node])):
            inline_neighbors[node, index] = neighbors[offsets[node] + index]


def split_sides(values: Integers, layout: Layout) -> list[Integers]:
    """Return views of an array with one element per Kronecker index, one for each side."""
    return np.split(values, np.cumsum(layout.side_sizes)[:-1])


def compute_permutation(
    adjacency: Adjacency, layout: Layout, assignment: Integers, graph: Graph, rng: np.random.Generator
) -> Integers:
    """Return the Kronecker index of each node of `graph`, given the node at each index.

    Isolated nodes get indices of the sentinel at random. Indices of higher numbers are not used.
    """
    permutation, sentinel = np.full(graph.num_nodes, -1, np.int64), len(adjacency.nodes)
    side_permutations = np.split(permutation, graph.partition_sizes[:1] if graph.partition_sizes else [])
    for nodes, side_permutation in zip(split_sides(assignment, layout), side_permutations, strict=True):
        permutation[adjacency.nodes[nodes[nodes < sentinel]]] = np.flatnonzero(nodes < sentinel)
        is_isolated = side_permutation < 0
        free_indices = np.flatnonzero(nodes == sentinel)
        side_permutation[is_isolated] = rng.choice(free_indices, np.count_nonzero(is_isolated), replace=False)
    return permutation
