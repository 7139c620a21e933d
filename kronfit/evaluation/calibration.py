"""The model families of rankings and significance tests, and the calibration of each to a graph."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np

from kronfit import generators
from kronfit.analysis.measures import Statistics
from kronfit.analysis.patterns import PATTERNS
from kronfit.errors import KronfitError
from kronfit.evaluation.sampling import Sampler, spawn_seeds
from kronfit.fitting import fit
from kronfit.graph import Graph
from kronfit.models.base import FitResult
from kronfit.models.kronecker.result import KroneckerResult, format_matrix
from kronfit.models.registry import get_models

MAX_GRID_POINTS = 6
BISECTION_STEPS = 6
# At the default effort, the initiators above 2x2 would take most of the time of ranking a larger graph.
FULL_EFFORT_NODE_COUNT, MIN_EFFORT = 2000, 0.15


class CalibratedModel(NamedTuple):
    sampler: Sampler
    num_parameters: int  # Excludes the node count, which every model takes.
    description: str


class Calibrator:
    """Calibrates model families to one graph."""

    def __init__(self, graph: Graph, seed: int, threads: int | None, *, linked_nodes_only: bool) -> None:
        """With `linked_nodes_only`, the baselines omit the isolated nodes, as the patterns do."""
        self.real, self.seed, self.threads = Statistics(graph, threads=threads), seed, threads
        self.directed, self.partition_sizes = graph.directed, graph.partition_sizes
        self.node_count, self.edge_count = graph.num_nodes, self.real.num_edges
        if not self.edge_count:
            raise KronfitError("The graph has no edges other than self-loops, so no model can be calibrated.")
        if linked_nodes_only:
            self.node_count = self.real.linked_nodes
            self.partition_sizes = self.partition_sizes and (self.real.linked_rows, self.real.linked_columns)
        self.trial_seed = spawn_seeds(seed + 1, 1)[0]  # Independent of the samples that are evaluated.

    def calibrate_family(self, name: str) -> CalibratedModel:
        """Calibrate one of `get_family_names()`. A `KronfitError` means that it cannot model the graph."""
        if name in _UNIPARTITE_FAMILIES and self.partition_sizes:
            raise KronfitError("The graph is bipartite, and samples would not keep its partition.")
        if name in _FAMILIES:
            return _FAMILIES[name](self)
        result = self._fit_model(name)
        return CalibratedModel(partial(result.generate, threads=1), result.num_parameters, "default fit")

    def calibrate_erdos_renyi(self) -> CalibratedModel:
        def sample_graph(seed: int) -> Graph:
            return generators.erdos_renyi(
                self.node_count,
                edges=self.edge_count,
                directed=self.directed,
                seed=seed,
                partition_sizes=self.partition_sizes,
            )

        return CalibratedModel(sample_graph, 1, f"{self.edge_count:,} edges")

    def calibrate_watts_strogatz(self) -> CalibratedModel:
        degree = 2 * min(self._edges_per_node, (self.node_count - 1) // 2)

        def create_model(p: float) -> CalibratedModel:
            sampler = self._orient_samples(partial(generators.watts_strogatz, self.node_count, degree, p))
            return CalibratedModel(sampler, 2, f"degree {degree}, p = {p:.3g}")

        # Clustering is insensitive to small p, and is 0 for degree 2, so a grid is searched as well.
        candidates = [self._match_clustering(lambda complement: create_model(1 - complement))]
        candidates += map(create_model, np.geomspace(0.001, 1, 7).tolist())
        return self._select_nearest(candidates, "clustering", "hops")

    def calibrate_barabasi_albert(self) -> CalibratedModel:
        return self._create_attachment_model(self._edges_per_node)

    def calibrate_generalized_barabasi_albert(self) -> CalibratedModel:
        grid = np.unique(np.geomspace(1, self._edges_per_node, MAX_GRID_POINTS).round().astype(int)).tolist()
        edges_per_node = self.edge_count / self.node_count
        candidates = (self._create_attachment_model(m, c=max(0, edges_per_node / m - 1)) for m in grid)
        return self._select_nearest(candidates, "degree")

    def calibrate_clustered_barabasi_albert(self) -> CalibratedModel:
        return self._match_clustering(lambda q: self._create_attachment_model(self._edges_per_node, q=q))

    def calibrate_chung_lu(self) -> CalibratedModel:
        degrees = self.real.out_degrees, self.real.in_degrees if self.directed else None
        sampler = partial(generators.chung_lu, *degrees, partition_sizes=self.real.partition_sizes)
        return CalibratedModel(sampler, self.real.linked_nodes * (1 + self.directed), "every node's degree")

    def calibrate_bter(self) -> CalibratedModel:
        undirected = Statistics(self.real.graph.with_direction(False))
        mutual_share = self.edge_count / undirected.num_edges - 1
        sampler = self._orient_samples(partial(generators.generate_bter, undirected.graph), mutual_share)
        # A node count and a clustering coefficient for each degree, and the reciprocity.
        parameter_count = 2 * np.count_nonzero(undirected.degree_distribution.values) + self.directed
        return CalibratedModel(sampler, int(parameter_count), "degrees, clustering by degree")

    def calibrate_rmat(self) -> CalibratedModel:
        """Search the element-wise powers of the Kronecker initiator, normalized to sum 1."""
        result = self._kronecker_result

        def create_model(exponent: float) -> CalibratedModel:
            theta = result.theta**exponent / (result.theta**exponent).sum()
            arguments = result.levels, self.edge_count, theta, self.directed, False
            sampler = partial(generators.rmat, *arguments, threads=1)
            return CalibratedModel(
                sampler, result.num_parameters, f"{format_matrix(theta)}, k = {result.levels}"
            )

        return self._select_nearest(map(create_model, (0.8, 0.9, 1, 1.1, 1.25, 1.5)), "degree")

    def calibrate_kronecker(self, size: int = 2) -> CalibratedModel:
        if size == 2:
            result = self._kronecker_result
        else:
            effort = min(max(FULL_EFFORT_NODE_COUNT / self.node_count, MIN_EFFORT), 1)
            result = cast(KroneckerResult, self._fit_model("kronecker", size=size, effort=effort))
        initiator = format_matrix(result.theta) if size == 2 else f"{size}x{size}"
        sampler = partial(result.generate, threads=1)
        return CalibratedModel(sampler, result.num_parameters, f"{initiator}, k = {result.levels}")

    def calibrate_noisy_kronecker(self) -> CalibratedModel:
        result = self._kronecker_result

        def create_model(noise: float) -> CalibratedModel:
            sampler = partial(result.generate, threads=1, noise=noise)
            return CalibratedModel(sampler, result.num_parameters + 1, f"as Kronecker, noise {noise:.3f}")

        max_noise = min(generators.noise_limit(result.theta), 0.5)
        return self._select_nearest(
            (create_model(share * max_noise) for share in (0.2, 0.4, 0.6, 0.8)), "degree"
        )

    @cached_property
    def _kronecker_result(self) -> KroneckerResult:
        return cast(KroneckerResult, self._fit_model("kronecker"))

    @property
    def _edges_per_node(self) -> int:
        return max(1, round(self.edge_count / self.node_count))

    def _fit_model(self, model: str, **options: Any) -> FitResult:
        return fit(self.real.graph, model, seed=self.seed, threads=self.threads, progress=False, **options)

    def _create_attachment_model(self, m: int, **extensions: Any) -> CalibratedModel:
        sampler = self._orient_samples(partial(generators.barabasi_albert, self.node_count, m, **extensions))
        description = ", ".join(
            [f"m = {m}", *(f"{name} = {value:.3g}" for name, value in extensions.items())]
        )
        return CalibratedModel(sampler, 1 + len(extensions), description)

    def _orient_samples(self, sampler: Sampler, mutual_share: float = 0) -> Sampler:
        """For a directed graph, give `mutual_share` of a sample's edges both directions, and the rest one."""

        def sample_oriented(seed: int) -> Graph:
            graph = sampler(seed)
            rng = np.random.default_rng(seed)
            arcs = np.where(rng.random((graph.num_edges, 1)) < 0.5, graph.edges[:, ::-1], graph.edges)
            edges = np.concatenate([arcs, arcs[rng.random(len(arcs)) < mutual_share, ::-1]])
            return Graph.unchecked(edges, graph.num_nodes, True)

        return sample_oriented if self.directed else sampler

    def _select_nearest(self, candidates: Iterable[CalibratedModel], *pattern_names: str) -> CalibratedModel:
        real_curves = [(PATTERNS[name], PATTERNS[name].compute_curve(self.real)) for name in pattern_names]

        def compute_distance(model: CalibratedModel) -> float:
            trial = self._sample_trial(model)
            return sum(spec.compute_distance(curve, spec.compute_curve(trial)) for spec, curve in real_curves)

        return min(candidates, key=compute_distance)

    def _match_clustering(self, create_model: Callable[[float], CalibratedModel]) -> CalibratedModel:
        """Bisect a parameter in [0, 1] in which the average clustering increases."""
        low, high, target = 0.0, 1.0, self.real.clustering.sum() / self.node_count
        for _ in range(BISECTION_STEPS):
            middle = (low + high) / 2
            if self._sample_trial(create_model(middle)).average_clustering < target:
                low = middle
            else:
                high = middle
        return create_model((low + high) / 2)

    def _sample_trial(self, model: CalibratedModel) -> Statistics:
        return Statistics(model.sampler(self.trial_seed), threads=self.threads)


type _Calibration = Callable[[Calibrator], CalibratedModel]

_UNIPARTITE_FAMILIES: dict[str, _Calibration] = {
    "watts-strogatz": Calibrator.calibrate_watts_strogatz,
    "barabasi-albert": Calibrator.calibrate_barabasi_albert,
    "generalised-ba": Calibrator.calibrate_generalized_barabasi_albert,
    "clustered-ba": Calibrator.calibrate_clustered_barabasi_albert,
    "bter": Calibrator.calibrate_bter,
    "rmat": Calibrator.calibrate_rmat,
    "noisy-kronecker": Calibrator.calibrate_noisy_kronecker,
}
# Any other registered model is calibrated by its default fit.
_FAMILIES: dict[str, _Calibration] = {
    "erdos-renyi": Calibrator.calibrate_erdos_renyi,
    "chung-lu": Calibrator.calibrate_chung_lu,
    **_UNIPARTITE_FAMILIES,
    "kronecker": Calibrator.calibrate_kronecker,
    "kronecker-3x3": partial(Calibrator.calibrate_kronecker, size=3),
    "kronecker-4x4": partial(Calibrator.calibrate_kronecker, size=4),
}


def get_family_names() -> list[str]:
    """Return the names of the baselines, the Kronecker variants and all registered models."""
    return list(dict.fromkeys([*_FAMILIES, *get_models()]))
