"""The network community profile, by approximate personalized PageRank and sweep cuts.

The method is Andersen, Chung and Lang's, "Local graph partitioning using PageRank vectors" (FOCS 2006).
"""

import numpy as np

from kronfit.analysis.adjacency import Adjacency, get_arcs, is_dense_frontier
from kronfit.graph import Floats, Integers
from kronfit.kernels.jit import kernel

TELEPORT_PROBABILITY = 0.05
# The initial PageRank mass ranges from MAX_MASS_PER_ARC times the component's volume down to MIN_MASS.
MAX_MASS_PER_ARC, MIN_MASS = 3, 32
MIN_ARC_VISITS = 2**18  # The work for each initial mass, if the component has fewer arcs.
MAX_MASS_PER_SEED_VOLUME = 64  # Excludes seed nodes whose neighborhood is small for the initial mass.


def compute_min_conductances(
    adjacency: Adjacency, node_triangles: Integers, component: Integers, rng: np.random.Generator
) -> Floats:
    """For each set size up to half of `component`, return the minimum conductance found, or infinity.

    Half of the seed nodes are random. The others have the neighborhoods of lowest conductance, as in Gleich
    and Seshadhri, "Vertex neighborhoods, low conductance cuts, and good seeds" (KDD 2012).
    """
    degrees = adjacency.degrees
    volume, conductances = int(degrees[component].sum()), np.full(len(component) // 2 + 1, np.inf)
    neighborhood_volumes = degrees + adjacency.multiply(degrees)
    internal_shares = (degrees + node_triangles) / neighborhood_volumes
    shuffled = rng.permutation(component)
    candidates = shuffled[np.argsort(-internal_shares[shuffled], kind="stable")]
    mass = max(MAX_MASS_PER_ARC * volume, 2048)
    while mass >= MIN_MASS:
        seed_count = max(MIN_ARC_VISITS, volume) // (2 * mass) + 1
        eligible = candidates[neighborhood_volumes[candidates] >= mass / MAX_MASS_PER_SEED_VOLUME]
        random_nodes = rng.choice(component, min(len(component), seed_count), replace=False)
        seed_nodes = np.union1d(eligible[:seed_count], random_nodes)
        _sweep_from_seeds(adjacency, degrees.astype(np.float32), seed_nodes, mass, volume, conductances)
        mass //= 4
    return conductances


@kernel
def _sweep_from_seeds(
    adjacency: Adjacency, degrees: Floats, seed_nodes: Integers, mass: int, volume: int, conductances: Floats
) -> None:
    """Push `mass` from each seed until all residuals are below the degrees, then evaluate the sweep cuts."""
    offsets, neighbors = adjacency
    size = len(offsets)
    pagerank, residuals, is_inside = np.zeros(size), np.zeros(size, np.float32), np.zeros(size, np.uint8)
    frontier, next_frontier = np.zeros(size, np.uint32), np.zeros(size, np.uint32)
    support, sort_keys = np.zeros(size, np.uint32), np.zeros(size)
    for seed_node in seed_nodes:
        frontier[0], residuals[seed_node] = seed_node, mass
        frontier_size, support_size = 1, 0
        while frontier_size:
            next_size, is_dense = np.uint64(0), is_dense_frontier(offsets, frontier, 0, frontier_size)
            for index in range(frontier_size):
                node = support[support_size] = frontier[index]
                support_size += pagerank[node] == 0
                pagerank[node] += TELEPORT_PROBABILITY * residuals[node]
                increment = np.float32((1 - TELEPORT_PROBABILITY) * residuals[node] / degrees[node])
                residuals[node] = 0
                for arc in get_arcs(offsets, node):
                    neighbor = neighbors[arc]
                    previous = residuals[neighbor]
                    residuals[neighbor] = previous + increment
                    if not is_dense:
                        threshold, next_frontier[next_size] = degrees[neighbor], neighbor
                        next_size += np.uint64((previous < threshold) & (previous + increment >= threshold))
            for node in range(np.uint32((size - 1) * is_dense)):
                next_frontier[next_size] = node
                next_size += np.uint64(residuals[node] >= degrees[node])
            frontier, next_frontier, frontier_size = next_frontier, frontier, int(np.int64(next_size))

        for index in range(support_size):
            node = support[index]
            sort_keys[index] = -(pagerank[node] + TELEPORT_PROBABILITY * residuals[node]) / degrees[node]
        cut_size = set_volume = 0
        # numba's default quicksort is quadratic on some key sequences.
        for position, index in enumerate(np.argsort(sort_keys[:support_size], kind="mergesort")):
            node = support[index]
            degree = offsets[node + 1] - offsets[node]
            is_inside[node], set_volume, cut_size = 1, set_volume + degree, cut_size + degree
            for arc in get_arcs(offsets, node):
                cut_size -= 2 * is_inside[neighbors[arc]]
                residuals[neighbors[arc]] = 0
            if position + 1 < len(conductances):
                conductance = cut_size / min(set_volume, volume - set_volume)
                conductances[position + 1] = min(conductances[position + 1], conductance)
        for node in support[:support_size]:
            pagerank[node] = residuals[node] = is_inside[node] = 0
