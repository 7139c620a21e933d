"""Measure how accurately fits recover planted initiators from graphs with shuffled node numbers."""

import argparse
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

import kronfit
from benchmarks.common import print_table, run_snap
from kronfit.models.kronecker.initiator import align_initiator, compute_distance

THETA_3X3 = np.array([[0.95, 0.6, 0.3], [0.55, 0.5, 0.2], [0.35, 0.15, 0.3]])
HEADER = [
    "Cases",
    "Fit",
    "Within 0.03",
    "Within 0.05",
    "Median error",
    "Max error",
    "Median s",
    "Converged",
    "Silent",
]
ERROR_WARNINGS = {"not_converged", "not_mixing", "tied_optima", "weakly_identified", "large_standard_error"}
type Case = tuple[np.ndarray, kronfit.Graph]


def plant_graph(theta: np.ndarray, levels: int, kind: str, rng: np.random.Generator) -> kronfit.Graph:
    """Sample a "directed", "undirected" or "bipartite" graph, and shuffle its node numbers."""
    graph = kronfit.generate(
        theta, levels, kind != "undirected", kind == "bipartite", int(rng.integers(2**53))
    )
    count = graph.num_nodes
    if kind != "bipartite":
        return kronfit.Graph(rng.permutation(count)[graph.edges], count, graph.directed)
    numbers = np.concatenate([rng.permutation(count), count + rng.permutation(count)])
    return kronfit.Graph(
        numbers[graph.edges + np.array([0, count])], 2 * count, False, partition_sizes=(count, count)
    )


def sample_cases(seed: int, count: int, levels: int, kind: str, restricted: bool = True) -> list[Case]:
    """Sample uniformly with a >= 0.85, a - d >= 0.3 and a sum of 2.2 to 2.5; or with a sum of 2 to 2.5."""
    rng, cases = np.random.default_rng([seed, levels, kind != "undirected", restricted]), []
    while len(cases) < count:
        theta = rng.random((2, 2))
        theta[1, 0] = theta[0, 1] if kind == "undirected" else theta[1, 0]
        a, d = np.diag(theta)
        if 2 <= theta.sum() <= 2.5 and (
            not restricted or (a >= 0.85 and a - d >= 0.3 and theta.sum() >= 2.2)
        ):
            cases.append((theta, plant_graph(theta, levels, kind, rng)))
    return cases


def remove_nodes(graph: kronfit.Graph, count: int) -> kronfit.Graph:
    node_count = graph.num_nodes - count
    return kronfit.Graph(graph.edges[graph.edges.max(axis=1) < node_count], node_count, graph.directed)


def summarize_errors(errors: Iterable[float], seconds: Iterable[float]) -> list:
    values = np.array(list(errors))
    counts = [np.count_nonzero(values <= limit) for limit in (0.03, 0.05)]
    return [*counts, f"{np.median(values):.4f}", f"{values.max():.3f}", f"{np.median(list(seconds)):.2f}"]


def fit_cases(cases: list[Case], **options) -> list:
    """Return the columns from "Fit" on. "Silent" counts the errors above 0.03 that have no warning."""
    results = [kronfit.fit(graph, seed=index, **options) for index, (_, graph) in enumerate(cases)]
    errors = [
        compute_distance(r.theta, theta, r.get_layout()) for r, (theta, _) in zip(results, cases, strict=True)
    ]
    has_warning = [any(d.code in ERROR_WARNINGS for d in result.diagnostics) for result in results]
    return [
        ", ".join(f"{name}={value!r}" for name, value in options.items()) or "default",
        *summarize_errors(errors, (result.seconds for result in results)),
        sum(result.converged for result in results),
        np.count_nonzero((np.array(errors) > 0.03) & ~np.array(has_warning)),
    ]


def measure_recovery(
    seed: int,
    count: int,
    levels: int,
    option_sets: list[dict],
    kinds=("directed", "undirected"),
    restricted=True,
) -> Iterator[list]:
    for kind in kinds:
        cases = sample_cases(seed, count, levels, kind, restricted)
        for options in option_sets:
            yield [
                f"{count} {kind}, k = {levels}" + ("" if restricted else ", any Θ"),
                *fit_cases(cases, **options),
            ]


def measure_missing_nodes(seed: int) -> Iterator[list]:
    for kind, count in itertools.product(("directed", "undirected"), (1024, 2048)):
        cases = [(theta, remove_nodes(graph, count)) for theta, graph in sample_cases(seed, 20, 12, kind)]
        yield [f"20 {kind}, k = 12", *fit_cases(cases, missing_nodes=count)]
        yield ["the same, as if complete", *fit_cases(cases)]


def measure_3x3(seed: int) -> Iterator[list]:
    rng = np.random.default_rng(seed)
    cases = [(THETA_3X3, plant_graph(THETA_3X3, 8, "directed", rng)) for _ in range(10)]
    yield ["10 directed 3x3, k = 8", *fit_cases(cases, size=3)]
    candidates = (rng.uniform(0.05, 1, (3, 3)) for _ in itertools.count())
    thetas = (t for t in candidates if 3.5 < t.sum() < 4.1 and np.ptp(t.sum(axis=0) + t.sum(axis=1)) > 1.3)
    cases = [(theta, plant_graph(theta, 8, "directed", rng)) for theta in itertools.islice(thetas, 10)]
    yield ["10 directed 3x3, k = 8, any skewed Θ", *fit_cases(cases, size=3)]


def compare_with_snap(seed: int, snap: Path | None, kronem: Path | None) -> Iterator[list]:
    for binary, count, levels, missing_count in ((snap, 10, 13, 0), (kronem, 2, 12, 1024)):
        if binary is None:
            continue
        cases = [
            (t, remove_nodes(g, missing_count)) for t, g in sample_cases(seed, count, levels, "directed")
        ]
        estimates, seconds = zip(*(run_snap(binary, graph.edges) for _, graph in cases), strict=True)
        # SNAP tends to return the transpose, so it is scored by the better of the two orientations.
        errors = [
            min(compute_distance(estimate, theta), compute_distance(estimate.T, theta))
            for estimate, (theta, _) in zip(estimates, cases, strict=True)
        ]
        yield [f"{count} directed, k = {levels}", *fit_cases(cases, missing_nodes=missing_count)]
        yield ["the same", f"SNAP's {binary.name}", *summarize_errors(errors, seconds), "", ""]


def print_imputation_accuracy(seed: int) -> None:
    """Compare each observed node's imputed edges, and a constant share of its degree, with the true count."""
    for count in (1024, 2048):
        edge_errors, correlations = [], []
        for index, (_, complete) in enumerate(sample_cases(seed, 20, 12, "directed")):
            graph = remove_nodes(complete, count)
            imputed = kronfit.fit(graph, missing_nodes=count, seed=index).impute_missing_edges(graph, index)
            true, sampled = (g.degrees()[: graph.num_nodes] - graph.degrees() for g in (complete, imputed))
            edge_errors.append(abs(imputed.num_edges / complete.num_edges - 1))
            correlations.append(np.corrcoef([true, sampled, graph.degrees()])[0, 1:])
        sampled_correlation, degree_correlation = np.mean(correlations, axis=0)
        print(
            f"{count} missing nodes: the edge count is within 5% in {np.less(edge_errors, 0.05).sum()} of "
            f"{len(edge_errors)} cases, and off by {np.median(edge_errors):.1%} in the median and "
            f"{max(edge_errors):.1%} at most. Correlation with each node's missing edges: "
            f"{sampled_correlation:.2f} imputed, {degree_correlation:.2f} for its observed degree."
        )


def print_crawl_bias(seed: int) -> None:
    """Observe the first half of the nodes in breadth-first order from a random edge's source."""
    theta, rng = np.array([[0.9, 0.6], [0.6, 0.2]]), np.random.default_rng(seed)
    complete = plant_graph(theta, 12, "directed", rng)
    matrix = coo_array((np.ones(complete.num_edges), tuple(complete.edges.T)), (4096, 4096))
    order = breadth_first_order(matrix, rng.choice(complete.edges[:, 0]), directed=False)[0]
    numbers = np.argsort(np.concatenate([order, np.setdiff1d(np.arange(4096), order)]))
    for name, edges in (("random", complete.edges), ("breadth-first", numbers[complete.edges])):
        graph = remove_nodes(kronfit.Graph(edges, 4096, True), 2048)
        result = kronfit.fit(graph, missing_nodes=2048, seed=seed)
        ratio = result.impute_missing_edges(graph, seed).num_edges / complete.num_edges
        print(
            f"A {name} half: theta {result.theta.round(3).tolist()}, {ratio:.2f} times the true edge count."
        )


def print_size_selection(seed: int) -> None:
    """Isolated nodes are dropped, so that the node count does not reveal the size."""
    rng = np.random.default_rng(seed)
    thetas = [np.clip(THETA_3X3 + rng.uniform(-0.04, 0.04, (3, 3)), 0, 1) for _ in range(5)]
    cases = sample_cases(seed, 5, 11, "directed") + [(t, plant_graph(t, 7, "directed", rng)) for t in thetas]
    correct_count = sum(len(kronfit.fit(g.edges, size="auto", seed=0).theta) == len(t) for t, g in cases)
    print(f'size="auto" is correct in {correct_count} of {len(cases)} cases.')


def print_interval_coverage(seed: int) -> None:
    is_covered = []
    for index, (theta, graph) in enumerate(sample_cases(seed, 50, 10, "directed")):
        result = kronfit.fit(graph, seed=index, bootstrap=20)
        (lower, upper), aligned = result.intervals, align_initiator(theta, result.theta)
        is_covered.append((lower <= aligned) & (aligned <= upper))
    print(f"95% intervals cover {np.sum(is_covered)} of {np.size(is_covered)} planted entries.")


def main() -> None:
    methods = [{}, {"method": "moments"}]
    tables = {
        "k13": lambda seed: measure_recovery(seed, 50, 13, methods),
        "random": lambda seed: measure_recovery(seed, 50, 13, [{"init": "random"}]),
        "k10": lambda seed: measure_recovery(seed, 50, 10, methods),
        "any": lambda seed: measure_recovery(seed, 40, 13, methods, restricted=False),
        "k17": lambda seed: measure_recovery(seed, 5, 17, methods),
        "bipartite": lambda seed: measure_recovery(seed, 20, 12, methods, ["bipartite"]),
        "missing": measure_missing_nodes,
        "3x3": measure_3x3,
        "snap": lambda seed: compare_with_snap(seed, arguments.snap, arguments.kronem),
    }
    checks = {
        "imputation": print_imputation_accuracy,
        "crawl": print_crawl_bias,
        "size": print_size_selection,
        "coverage": print_interval_coverage,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*tables, *checks], default=[*tables, *checks])
    parser.add_argument("--snap", type=Path, help="the path of SNAP's kronfit binary")
    parser.add_argument("--kronem", type=Path, help="the path of SNAP's kronem binary")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    kronfit.fit(kronfit.generate([[0.95, 0.25], [0.55, 0.65]], 11), effort=0.1)  # Loads the kernels.
    print_table(
        HEADER, (row for name in arguments.only if name in tables for row in tables[name](arguments.seed))
    )
    for name in arguments.only:
        if name in checks:
            checks[name](arguments.seed)


if __name__ == "__main__":
    main()
