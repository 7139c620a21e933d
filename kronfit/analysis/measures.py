"""`statistics`: lazily computed statistics of one graph."""

from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kronfit.analysis import paths, spectrum
from kronfit.analysis.adjacency import (
    Adjacency,
    DegreeOrderedAdjacency,
    build_adjacency,
    build_degree_ordered_adjacency,
)
from kronfit.analysis.community_profile import compute_min_conductances
from kronfit.analysis.components import compute_largest_component_sizes, label_components
from kronfit.analysis.cores import compute_core_decomposition
from kronfit.analysis.degrees import Distribution, compute_distribution
from kronfit.analysis.four_node_subgraphs import count_four_cliques, count_node_four_cycles
from kronfit.analysis.modularity import Communities, detect_communities
from kronfit.analysis.pagerank import compute_pagerank_scores
from kronfit.analysis.subgraphs import count_node_triangles
from kronfit.errors import KronfitError
from kronfit.execution.seeds import resolve_seed
from kronfit.graph import Floats, Graph, Integers
from kronfit.io import as_graph
from kronfit.validation import validate_thread_count

# A search samples as many sources as its budget of arc visits allows, and at least the minimum.
HOP_ARC_VISITS, MIN_HOP_SOURCES = 2**25, 512
STRESS_ARC_VISITS, MIN_STRESS_SOURCES = 2**23, 64
REMOVAL_ARC_VISITS, MAX_REMOVAL_ORDERS = 2**21, 32
EFFECTIVE_DIAMETER_QUANTILE = 0.9
REMOVED_SHARES = 0.9 * np.linspace(0, 1, 31) ** 2  # Denser near 0, where hub removal has most effect.


class _RandomStream(IntEnum):
    """Independent streams of one seed, so that no statistic depends on the order of evaluation."""

    HOPS = 0
    STRESS = 1
    SPECTRUM = 2
    REMOVAL = 3
    COMMUNITY_PROFILE = 4
    MODULARITY = 5


class Curve(NamedTuple):
    """Two arrays of equal length, with `x` in ascending order."""

    x: NDArray[Any]
    y: NDArray[Any]


class Statistics:
    """The statistics of a graph, each computed on first access. `kronfit.statistics` creates instances.

    Self-loops are ignored. Degrees, assortativity, paths, the spectrum, PageRank and strong components
    follow the direction of arcs. The other statistics ignore it.

    Attributes
    ----------
    graph : Graph
        The graph without its self-loops.
    num_nodes, num_edges, num_loops : int
        `num_edges` excludes the self-loops.
    partition_sizes : (int, int) or None
        The row and column counts of a bipartite graph.
    """

    def __init__(self, graph: Graph, seed: int = 0, exact: bool = False, threads: int | None = None) -> None:
        self.graph, self.seed, self.exact, self.threads = graph.without_loops(), seed, exact, threads
        self.directed, self.num_nodes, self.num_edges = graph.directed, graph.num_nodes, self.graph.num_edges
        self.num_loops, self.partition_sizes = graph.num_edges - self.num_edges, graph.partition_sizes

    def __repr__(self) -> str:
        return f"<Statistics of {self.graph!r}>"

    @cached_property
    def estimates(self) -> frozenset[str]:
        """The names of the statistics that are not exact for this graph."""
        names = [
            "robustness_random",
            "robustness_hubs",
            "community_profile",
            "modularity",
            "community_labels",
        ]
        if self._hop_sources.weight > 1:
            names += ["hop_plot", "effective_diameter", "mean_path_length", "diameter"]
        if self._stress_sources.weight > 1:
            names += ["stress"]
        if not spectrum.uses_dense_solver(self._out_adjacency):
            names += ["eigenvalues", "leading_eigenvalue", "network_values"]
        return frozenset(names)

    # Degrees

    @cached_property
    def degrees(self) -> Integers:
        """The total degree of each node: in-degree plus out-degree, if directed."""
        return self.graph.degrees()

    @cached_property
    def out_degrees(self) -> Integers:
        """The out-degree of each node. Equal to `degrees` if undirected."""
        if not self.directed:
            return self.degrees
        return np.bincount(self.graph.edges[:, 0], minlength=self.num_nodes)

    @cached_property
    def in_degrees(self) -> Integers:
        """The in-degree of each node. Equal to `degrees` if undirected."""
        return self.degrees - self.out_degrees if self.directed else self.degrees

    @cached_property
    def neighbours(self) -> Integers:
        """The number of distinct neighbors of each node, ignoring direction."""
        return self._to_node_order(self._adjacency.degrees)

    @cached_property
    def degree_distribution(self) -> Distribution:
        """The histogram of `degrees`."""
        return compute_distribution(self.degrees)

    @cached_property
    def out_degree_distribution(self) -> Distribution:
        """The histogram of `out_degrees`."""
        return compute_distribution(self.out_degrees)

    @cached_property
    def in_degree_distribution(self) -> Distribution:
        """The histogram of `in_degrees`."""
        return compute_distribution(self.in_degrees)

    @property
    def tail_exponent(self) -> float | None:
        """The power-law exponent of the tail of `degrees`, or None if the tail is too short."""
        return self.degree_distribution.tail_exponent

    @property
    def max_degree(self) -> int:
        """The maximum of `degrees`."""
        return int(self.degrees.max(initial=0))

    @cached_property
    def linked_nodes(self) -> int:
        """The number of nodes with at least one edge."""
        return int(np.count_nonzero(self.degrees))

    @property
    def isolated_nodes(self) -> int:
        """The number of nodes without an edge."""
        return self.num_nodes - self.linked_nodes

    @property
    def reciprocity(self) -> float:
        """The share of arcs whose reverse exists. 1 if undirected."""
        if not self.directed:
            return 1.0
        return 2 * (self.num_edges - len(self._ordered.entries)) / max(self.num_edges, 1)

    @cached_property
    def assortativity(self) -> float | None:
        """The Pearson correlation of the degrees at the two ends of an edge. None if one is constant.

        If directed, it correlates the source's out-degree with the target's in-degree. If bipartite, it
        correlates the row's degree with the column's.
        """
        if not self.num_edges:
            return None
        sources, targets = self.graph.edges.T
        first, second = self.out_degrees[sources].astype(float), self.in_degrees[targets].astype(float)
        if self.directed or self.partition_sizes:
            first, second = first - first.mean(), second - second.mean()
            variance_product = np.square(first).sum() * np.square(second).sum()
        else:
            mean = (first.mean() + second.mean()) / 2
            first, second = first - mean, second - mean
            variance_product = ((np.square(first).sum() + np.square(second).sum()) / 2) ** 2
        return float((first * second).sum() / np.sqrt(variance_product)) if variance_product else None

    @cached_property
    def degree_mixing(self) -> Curve:
        """Each positive neighbor count that occurs, and the mean neighbor count of its nodes' neighbors."""
        degrees = self._adjacency.degrees
        return _average_by_key(degrees, self._adjacency.multiply(degrees) / degrees)

    # Sides of a bipartite graph

    @property
    def row_degrees(self) -> Integers:
        """The degree of each row node of a bipartite graph."""
        return self.degrees[: self._get_row_count()]

    @property
    def column_degrees(self) -> Integers:
        """The degree of each column node of a bipartite graph."""
        return self.degrees[self._get_row_count() :]

    @cached_property
    def row_degree_distribution(self) -> Distribution:
        """The histogram of `row_degrees`."""
        return compute_distribution(self.row_degrees)

    @cached_property
    def column_degree_distribution(self) -> Distribution:
        """The histogram of `column_degrees`."""
        return compute_distribution(self.column_degrees)

    @property
    def linked_rows(self) -> int:
        """The number of row nodes with at least one edge."""
        return int(np.count_nonzero(self.row_degrees))

    @property
    def linked_columns(self) -> int:
        """The number of column nodes with at least one edge."""
        return int(np.count_nonzero(self.column_degrees))

    @property
    def max_row_degree(self) -> int:
        """The maximum of `row_degrees`."""
        return int(self.row_degrees.max(initial=0))

    @property
    def max_column_degree(self) -> int:
        """The maximum of `column_degrees`."""
        return int(self.column_degrees.max(initial=0))

    # Subgraphs

    @cached_property
    def node_triangles(self) -> Integers:
        """The number of triangles at each node."""
        return self._to_node_order(self._triangles_by_rank)

    @property
    def triangles(self) -> int:
        """The number of triangles."""
        return int(self.node_triangles.sum()) // 3

    @cached_property
    def clustering(self) -> Floats:
        """The local clustering coefficient of each node. 0 with fewer than two neighbors."""
        pair_counts: Floats = np.maximum(self.neighbours * (self.neighbours - 1) / 2, 1)
        return self.node_triangles / pair_counts

    @property
    def average_clustering(self) -> float:
        """The mean of `clustering` over all nodes, including isolated ones."""
        return float(self.clustering.sum() / max(self.num_nodes, 1))

    @cached_property
    def clustering_by_degree(self) -> Curve:
        """Each neighbor count that occurs, and the mean clustering coefficient of its nodes."""
        return _average_by_key(self.neighbours, self.clustering)

    @cached_property
    def node_four_cycles(self) -> Integers:
        """The number of 4-cycles, with or without chords, at each node."""
        return self._to_node_order(count_node_four_cycles(self._adjacency, self.threads))

    @property
    def four_cycles(self) -> int:
        """The number of 4-cycles, with or without chords."""
        return int(self.node_four_cycles.sum()) // 4

    @cached_property
    def four_cliques(self) -> int:
        """The number of complete subgraphs on 4 nodes."""
        return count_four_cliques(self._ordered, self.threads)

    # Paths

    @cached_property
    def hop_plot(self) -> Floats:
        """For each h from 0, the number of ordered pairs of distinct nodes at distance at most h."""
        sources, weight = self._hop_sources
        histogram = paths.compute_hop_histogram(self._out_adjacency, sources, self.threads)
        pair_counts: Floats = weight * histogram.cumsum()
        return pair_counts

    @property
    def effective_diameter(self) -> float:
        """The interpolated 90th percentile of the distances between connected pairs."""
        pair_count = EFFECTIVE_DIAMETER_QUANTILE * self.hop_plot[-1]
        return float(np.interp(pair_count, self.hop_plot, np.arange(len(self.hop_plot))))

    @property
    def mean_path_length(self) -> float:
        """The mean distance between connected pairs, or 0 if there is none."""
        return float((self.hop_plot[-1] - self.hop_plot).sum() / max(self.hop_plot[-1], 1))

    @property
    def diameter(self) -> int:
        """The maximum distance between connected pairs. A lower bound if the sources are sampled."""
        return len(self.hop_plot) - 1

    @cached_property
    def stress(self) -> Floats:
        """The shortest paths through each row of `graph.edges`. An undirected path counts once."""
        if not self.num_edges:
            return np.zeros(0)
        sources, weight = self._stress_sources
        arc_stress = weight * paths.compute_arc_stress(self._out_adjacency, sources, self.threads)
        matrix = self._out_adjacency.to_csr(arc_stress)
        tails, heads = self._ordered.ranks[self.graph.edges.T]
        forward = np.asarray(matrix[tails, heads])
        return forward if self.directed else (forward + np.asarray(matrix[heads, tails])) / 2

    # Spectrum

    @property
    def eigenvalues(self) -> Floats:
        """The 16 largest adjacency eigenvalues, without isolated nodes. Singular values, if directed."""
        return self._spectrum.values

    @property
    def leading_eigenvalue(self) -> float:
        """The largest of `eigenvalues`."""
        return float(self.eigenvalues.max(initial=0))

    @cached_property
    def network_values(self) -> Floats:
        """Each node's absolute entry in the leading eigenvector, or right singular vector if directed."""
        return self._to_node_order(self._spectrum.leading_vector)

    @cached_property
    def pagerank(self) -> Floats:
        """The PageRank of each node, with the damping factor 0.85. The values sum to 1."""
        scores = self._to_node_order(compute_pagerank_scores(self._out_adjacency), isolated_value=1)
        pagerank: Floats = scores / scores.sum()
        return pagerank

    # Connectivity

    @cached_property
    def component_sizes(self) -> Integers:
        """The sizes of the weakly connected components, in descending order. An isolated node is one."""
        return self._count_component_sizes(self._component_labels)

    @property
    def components(self) -> int:
        """The number of weakly connected components."""
        return len(self.component_sizes)

    @property
    def largest_component(self) -> int:
        """The node count of the largest weakly connected component."""
        return int(self.component_sizes.max(initial=0))

    @cached_property
    def strong_component_sizes(self) -> Integers:
        """The sizes of the strongly connected components, in descending order."""
        return self._count_component_sizes(label_components(self._out_adjacency))

    @property
    def strong_components(self) -> int:
        """The number of strongly connected components."""
        return len(self.strong_component_sizes)

    @property
    def largest_strong_component(self) -> int:
        """The node count of the largest strongly connected component."""
        return int(self.strong_component_sizes.max(initial=0))

    @cached_property
    def core_numbers(self) -> Integers:
        """For each node, the maximum k such that the k-core contains it."""
        return self._to_node_order(compute_core_decomposition(self._adjacency).core_numbers)

    @property
    def max_core(self) -> int:
        """The maximum of `core_numbers`."""
        return int(self.core_numbers.max(initial=0))

    @cached_property
    def robustness_random(self) -> Curve:
        """The share of linked nodes removed at random, and of the rest outside the largest component."""
        return self._compute_robustness(hubs_first=False)

    @cached_property
    def robustness_hubs(self) -> Curve:
        """As `robustness_random`, in descending order of initial neighbor count. Ties are random."""
        return self._compute_robustness(hubs_first=True)

    # Communities

    @property
    def modularity(self) -> float:
        """The modularity of `community_labels`, a lower bound of the maximum. 0 without edges."""
        return self._communities.modularity

    @cached_property
    def community_labels(self) -> Integers:
        """The community of each node by the Louvain method, from 0. An isolated node is a community."""
        labels = self._communities.labels.astype(np.int64)
        isolated_labels = labels.max(initial=-1) + 1 + np.arange(self.isolated_nodes)
        return np.concatenate([labels, isolated_labels])[self._ordered.ranks]

    @cached_property
    def community_profile(self) -> Curve:
        """Set sizes in the largest component, and an upper bound on the minimum conductance at each."""
        if not self.num_edges:
            return Curve(np.zeros(0, int), np.zeros(0))
        component = np.flatnonzero(self._component_labels == np.bincount(self._component_labels).argmax())
        rng = self._create_rng(_RandomStream.COMMUNITY_PROFILE)
        conductances = compute_min_conductances(self._adjacency, self._triangles_by_rank, component, rng)
        sizes = np.flatnonzero(np.isfinite(conductances))
        return Curve(sizes, conductances[sizes])

    # Intermediate results. They cover the linked nodes only, indexed by degree rank.

    @cached_property
    def _ordered(self) -> DegreeOrderedAdjacency:
        return build_degree_ordered_adjacency(self.graph)

    @cached_property
    def _adjacency(self) -> Adjacency:
        return build_adjacency(self._ordered, self.linked_nodes, directed=False)

    @cached_property
    def _out_adjacency(self) -> Adjacency:
        return build_adjacency(self._ordered, self.linked_nodes, True) if self.directed else self._adjacency

    @cached_property
    def _triangles_by_rank(self) -> Integers:
        return count_node_triangles(self._ordered, self.threads)[: self.linked_nodes]

    @cached_property
    def _hop_sources(self) -> paths.SourceSample:
        return self._sample_sources(HOP_ARC_VISITS, MIN_HOP_SOURCES, _RandomStream.HOPS)

    @cached_property
    def _stress_sources(self) -> paths.SourceSample:
        return self._sample_sources(STRESS_ARC_VISITS, MIN_STRESS_SOURCES, _RandomStream.STRESS)

    @cached_property
    def _spectrum(self) -> spectrum.Spectrum:
        rng = self._create_rng(_RandomStream.SPECTRUM)
        return spectrum.compute_spectrum(self._out_adjacency, self.directed, rng)

    @cached_property
    def _component_labels(self) -> Integers:
        return label_components(self._adjacency)

    @cached_property
    def _communities(self) -> Communities:
        return detect_communities(self._adjacency, self._create_rng(_RandomStream.MODULARITY))

    def _get_row_count(self) -> int:
        if self.partition_sizes is None:
            raise KronfitError("The graph has no rows and columns. Read it with `bipartite=True`.")
        return self.partition_sizes[0]

    def _count_component_sizes(self, labels: Integers) -> Integers:
        return np.concatenate([-np.sort(-np.bincount(labels)), np.ones(self.isolated_nodes, int)])

    def _sample_sources(self, arc_visits: int, min_count: int, stream: _RandomStream) -> paths.SourceSample:
        budgeted_count = max(min_count, arc_visits // max(len(self._out_adjacency.neighbors), 1))
        max_count = self.num_nodes if self.exact else budgeted_count
        return paths.sample_sources(self._out_adjacency, max_count, self._create_rng(stream))

    def _compute_robustness(self, hubs_first: bool) -> Curve:
        """Average over several removal orders: in a single one, the position of a hub shifts the curve."""
        order_count = min(
            MAX_REMOVAL_ORDERS, 1 + REMOVAL_ARC_VISITS // max(len(self._adjacency.neighbors), 1)
        )
        removed_counts = (REMOVED_SHARES * self.linked_nodes).astype(int)
        rng, largest_sizes = self._create_rng(_RandomStream.REMOVAL), []
        for _ in range(order_count):
            order = rng.permutation(self.linked_nodes)
            if hubs_first:
                order = order[np.argsort(-self._adjacency.degrees[order], kind="stable")]
            largest_sizes.append(compute_largest_component_sizes(self._adjacency, order)[removed_counts])
        remaining_counts = self.linked_nodes - removed_counts
        outside_counts = remaining_counts - np.mean(largest_sizes, axis=0)
        return Curve(REMOVED_SHARES, outside_counts / np.maximum(remaining_counts, 1))

    def _to_node_order(self, values_by_rank: NDArray[Any], isolated_value: int = 0) -> NDArray[Any]:
        """Index the values of the linked ranks by node, with `isolated_value` for the other nodes."""
        padded = np.pad(values_by_rank, (0, self.isolated_nodes), constant_values=isolated_value)
        return padded[self._ordered.ranks]

    def _create_rng(self, stream: _RandomStream) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])


def _average_by_key(keys: Integers, values: Floats) -> Curve:
    histogram = compute_distribution(keys)
    return Curve(histogram.values, np.bincount(keys, values)[histogram.values] / histogram.counts)


def statistics(
    source: Any,
    directed: bool | None = None,
    *,
    seed: int = 0,
    exact: bool = False,
    threads: int | None = None,
) -> Statistics:
    """Return the statistics of a graph, which are computed on first access.

    Parameters
    ----------
    source : Graph, path or graph object
        Any source that `fit` accepts.
    directed : bool, optional
        By default, as the source declares or its arcs suggest.
    seed : int, default 0
        The seed of the statistics that use sampling.
    exact : bool, default False
        Search shortest paths from every node, in quadratic time, instead of from a sample.
    threads : int, optional
        By default, all cores. It changes no result.

    Returns
    -------
    Statistics
        Its attribute `estimates` names the statistics that are not exact.
    """
    validate_thread_count(threads)
    return Statistics(as_graph(source, directed), resolve_seed(seed), exact, threads)
