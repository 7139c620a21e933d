"""An initiator, estimated from the degrees at the two endpoints of each edge.

The degree mixture gives the row and column sums of theta. The joint degree distribution then gives the
remaining parameters, the couplings. The estimate needs no Markov chain, and on Kronecker graphs it has about
half the error of the moment estimate.
"""

import math
from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.jit import vector_kernel
from kronfit.models.kronecker.expected_counts import Pattern, build_formulas, evaluate_counts, get_patterns
from kronfit.models.kronecker.initialization.couplings import estimate_couplings, estimate_single_coupling
from kronfit.models.kronecker.initialization.degree_mixture import (
    DegreeMixture,
    build_degree_histogram,
    fit_degree_mixture,
    list_predecessors,
)
from kronfit.models.kronecker.initiator import scale_to_edges
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.mcmc.adjacency import Adjacency
from kronfit.models.kronecker.moments import COUNT_OVERDISPERSION

# Times the squared length over the edge count, the variance that random degrees add to a log cycle count.
CYCLE_OVERDISPERSION = COUNT_OVERDISPERSION / 3**2


class DegreePairs(NamedTuple):
    keys: Integers  # The distinct pairs of degree bins on edges, as `source_bin << 32 | target_bin`.
    counts: Floats


class DegreePairEstimate(NamedTuple):
    theta: Floats
    standard_error: float  # The largest of any entry.
    bit_means: Floats  # If theta is 2x2, the posterior mean fraction of set bits of each non-isolated node.


def count_degree_pairs(adjacency: Adjacency, node_bins: Integers) -> DegreePairs:
    sources, targets = adjacency.edges.T
    keys = ((node_bins << 32)[sources] | node_bins[targets])[sources != targets]
    keys, counts = np.unique(keys, return_counts=True)
    return DegreePairs(keys, counts.astype(float))


def estimate_from_degree_pairs(
    adjacency: Adjacency, layout: Layout, initial_thetas: list[Floats], cycle_counts: dict[Pattern, float]
) -> DegreePairEstimate:
    """Estimate theta. `cycle_counts` determine the couplings where the degrees vary too little to."""
    node_bins, (marginals, posterior) = _fit_mixture(adjacency, layout, initial_thetas)
    pairs = count_degree_pairs(adjacency, node_bins)
    edge_count = float(pairs.counts.sum())
    loopless_layout = layout._replace(self_loops=layout.is_bipartite)
    formulas = build_formulas(loopless_layout, (get_patterns(layout)["edges"], *cycle_counts))
    arc_count = edge_count * (1 if layout.directed else 2) / layout.compute_observed_probability(2)
    rank_one = arc_count ** (1 / layout.levels) * np.outer(marginals[0], marginals[-1])
    # The relative variance of the degree sum that comes from which nodes are missing.
    observed_fraction, concentration = (
        layout.compute_observed_probability(1),
        (marginals**2).sum(axis=1).max(),
    )
    sampling_variance = (1 / observed_fraction - 1) * concentration**layout.levels

    def compute_terms(theta: Floats) -> tuple[Floats, Floats]:
        """Return the log-likelihood of each degree pair, and the deviance residual of each cycle count."""
        expected_edges, *expected_counts = evaluate_counts(formulas, theta)
        residuals = []
        for (pattern, count), expected in zip(cycle_counts.items(), expected_counts, strict=True):
            length = len(pattern.arcs)  # Each count is an overdispersed Poisson variable.
            mean = expected * (edge_count / expected_edges) ** length + 1e-9
            overdispersion = length**2 * (CYCLE_OVERDISPERSION / edge_count + sampling_variance)
            deviance = (
                2 * (count * math.log(max(count, 1) / mean) + mean - count) / (1 + overdispersion * count)
            )
            residuals.append(math.copysign(math.sqrt(abs(deviance)), mean - count))
        predecessors = list_predecessors(layout.size, layout.levels)
        log_ratios = compute_pair_log_ratios(pairs.keys, posterior, theta, predecessors, layout.levels)
        return log_ratios, np.array(residuals)

    if layout.size > 2:
        theta, standard_error = estimate_couplings(compute_terms, pairs.counts, rank_one, layout.directed)
        return DegreePairEstimate(
            scale_to_edges(theta, loopless_layout, edge_count), standard_error, np.empty(0)
        )
    theta, standard_error = estimate_single_coupling(compute_terms, pairs.counts, rank_one)
    theta = scale_to_edges(theta, loopless_layout, edge_count)
    bit_means = (posterior * np.linspace(0, 1, layout.levels + 1)).sum(axis=1)[node_bins]
    return DegreePairEstimate(theta, standard_error, bit_means)


def _fit_mixture(
    adjacency: Adjacency, layout: Layout, initial_thetas: list[Floats]
) -> tuple[Integers, DegreeMixture]:
    """Return each node's degree bin, and the mixture. Each side of a bipartite graph has its own bins."""
    degrees = adjacency.compute_degrees()
    if not layout.is_bipartite:
        histogram = build_degree_histogram(*degrees, layout)
        # The largest row sum and the largest column sum may belong to different digits.
        initial_thetas = [*initial_thetas, *[initial_thetas[0][:, ::-1]] * layout.directed]
        return histogram.node_bins, fit_degree_mixture(histogram, layout, initial_thetas)
    side_layout, node_bins = (
        Layout(layout.size, layout.levels, False, False),
        np.empty(len(adjacency.nodes), int),
    )
    mixtures: list[DegreeMixture] = []
    for nodes, thetas in zip(
        adjacency.list_side_nodes(layout), (initial_thetas, [t.T for t in initial_thetas]), strict=True
    ):
        histogram = build_degree_histogram(degrees[0][nodes], degrees[1][nodes], side_layout)
        node_bins[nodes] = histogram.node_bins + sum(len(mixture.posterior) for mixture in mixtures)
        mixtures.append(fit_degree_mixture(histogram, side_layout, thetas))
    return node_bins, DegreeMixture(*map(np.concatenate, zip(*mixtures, strict=True)))


@vector_kernel
def compute_pair_log_ratios(
    keys: Integers, posterior: Floats, theta: Floats, predecessors: Integers, levels: int
) -> Floats:
    """Return the log-likelihood of each degree pair, relative to that of independent endpoints."""
    bin_count, component_count = posterior.shape
    arcs = np.zeros((component_count, component_count))  # The expected arcs between each two components.
    arcs[0, 0] = 1
    for _ in range(levels):  # A predecessor has a lower number, so descending order allows updates in place.
        for source in range(component_count - 1, -1, -1):
            for target in range(component_count - 1, -1, -1):
                total = 0.0
                for row in range(len(theta)):
                    for column in range(len(theta) if predecessors[row, source] >= 0 else 0):
                        if predecessors[column, target] >= 0:
                            previous = arcs[predecessors[row, source], predecessors[column, target]]
                            total += theta[row, column] * previous
                arcs[source, target] = total
    out_arcs, in_arcs, total_arcs = np.zeros(component_count), np.zeros(component_count), 0.0
    for source in range(component_count):
        for target in range(component_count):
            out_arcs[source] += arcs[source, target]
            in_arcs[target] += arcs[source, target]
        total_arcs += out_arcs[source]
    # The rate of arcs from each bin to each component, relative to independent endpoints.
    affinities = np.zeros((bin_count, component_count))
    for source in range(component_count):
        for target in range(component_count):
            arcs[source, target] *= total_arcs / (out_arcs[source] * in_arcs[target])
        for index in range(bin_count):
            for target in range(component_count if posterior[index, source] else 0):
                affinities[index, target] += posterior[index, source] * arcs[source, target]
    log_ratios = np.empty(len(keys))
    for index in range(len(keys)):
        source_bin, target_bin = np.uint32(keys[index] >> 32), np.uint32(keys[index])
        ratio = 1e-12
        for target in range(component_count):
            ratio += affinities[source_bin, target] * posterior[target_bin, target]
        log_ratios[index] = math.log(ratio)
    return log_ratios
