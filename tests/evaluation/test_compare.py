import json
import threading
import time
from functools import partial

import networkx as nx
import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import kronfit
from kronfit import generators
from kronfit.analysis import spectrum
from kronfit.analysis.patterns import PATTERNS
from kronfit.evaluation.results import Comparison, PatternComparison, ScalarComparison

THETA = [[0.95, 0.6], [0.6, 0.25]]


def get_codes(result):
    return {diagnostic.code for diagnostic in result.diagnostics}


def generate_bipartite(seed):
    return generators.erdos_renyi(150, edges=500, seed=seed, partition_sizes=(50, 100))


@pytest.fixture(scope="module")
def clustered_graph():
    return generators.barabasi_albert(1000, 4, seed=1, q=0.9)


@pytest.fixture(scope="module")
def clustered_fit(clustered_graph):
    return kronfit.fit(clustered_graph, method="moments", seed=1)


@pytest.mark.parametrize("directed", [False, True])
def test_planted_graph_is_within_the_spread_of_its_fit(directed):
    patterns = []
    for seed in range(3):
        graph = kronfit.generate(THETA, 10, directed, seed=seed)
        comparison = kronfit.compare(graph, kronfit.fit(graph, seed=seed), seed)
        patterns += comparison.patterns.values()
        assert min(comparison.patterns["degree"].distances) > 0  # No sample is the planted graph itself.
    assert np.mean([pattern.verdict in ("match", "inconclusive") for pattern in patterns]) >= 0.8


def test_erdos_renyi_control_is_far_outside_the_degree_spread():
    sampler = partial(kronfit.generate, THETA, 10, False, False)
    control = generators.erdos_renyi(1024, edges=sampler(0).num_edges, seed=1)
    degree = kronfit.compare(control, sampler, seed=1).patterns["degree"]
    assert degree.distance > 5 * degree.spread
    assert degree.verdict == "miss"


@pytest.mark.parametrize(
    ("distance", "spread", "expected"),
    [
        (0.03, 0.05, "match"),
        (0.03, 0.7, "match"),
        (0.08, 0.05, "close"),
        (0.14, 0.05, "miss"),
        (0.25, 0.3, "inconclusive"),
        (0.59, 0.9, "inconclusive"),
        (0, None, "match"),
        (0.25, None, "miss"),
    ],
)
def test_verdict_follows_distance_and_spread(distance, spread, expected):
    pattern = PatternComparison(title="", distance=distance, distances=[], spread=spread, estimate=False)
    assert pattern.verdict == expected


def test_widely_varying_samples_never_match_at_a_large_distance():
    sampler = partial(kronfit.generate, THETA, 5, False, False)
    patterns = kronfit.compare(nx.florentine_families_graph(), sampler, seed=1).patterns.values()
    assert any(pattern.verdict == "inconclusive" for pattern in patterns)
    assert all((pattern.distance <= 0.1) == (pattern.verdict in ("match", "close")) for pattern in patterns)


def test_missing_hub_is_a_miss_despite_a_small_distance():
    def sample_graph(seed):
        return generators.erdos_renyi(2000, edges=6000, seed=seed)

    hub_edges = [[0, node] for node in range(1, 120)]
    graph = kronfit.Graph(np.vstack([sample_graph(0).edges, hub_edges]), 2000, False)
    degree = kronfit.compare(graph, sample_graph, seed=1, draws=3).patterns["degree"]
    assert (degree.distance < 0.05, degree.tail_mismatch, degree.verdict) == (True, True, "miss")
    assert (
        not kronfit.compare(sample_graph(0), sample_graph, seed=1, draws=3).patterns["degree"].tail_mismatch
    )


def test_miss_states_the_ratio_and_recommends_the_structural_model(clustered_graph, clustered_fit):
    comparison = kronfit.compare(clustered_graph, clustered_fit, seed=1, draws=3)
    cliques = comparison.figures["four_cliques"]
    assert cliques.real == kronfit.statistics(clustered_graph).four_cliques
    assert cliques.low <= cliques.synthetic <= cliques.high
    assert comparison.figures["average_clustering"].describe_miss() in comparison.misses
    assert all(sentence in str(comparison) for sentence in comparison.misses)
    assert get_codes(comparison) == {"structural_model_recommended"}


def test_chance_misses_of_planted_graphs_recommend_no_other_model():
    graphs = [kronfit.generate([[0.9, 0.7], [0.5, 0.2]], 7, seed=seed) for seed in range(12)]
    comparisons = [kronfit.compare(graph, kronfit.fit(graph, seed=1), seed=1) for graph in graphs]
    assert any(comparison.misses for comparison in comparisons)
    assert not any("structural_model_recommended" in get_codes(comparison) for comparison in comparisons)


def test_model_mismatch_alone_recommends_the_structural_model(clustered_graph, clustered_fit):
    def compare_resized(diagnostics):
        result = clustered_fit.model_copy(update={"diagnostics": diagnostics})
        return kronfit.compare(clustered_graph, result, seed=1, draws=1, scale=2)

    comparison = compare_resized([])
    assert (comparison.resized, get_codes(comparison)) == (True, {"samples_resized"})
    assert not any(sentence.startswith("Edges") for sentence in comparison.misses)
    mismatch = kronfit.Diagnostic.warning("model_mismatch", "")
    assert "structural_model_recommended" in get_codes(compare_resized([mismatch]))


def test_structural_fit_gets_no_recommendation(clustered_graph):
    result = kronfit.fit(clustered_graph, "structural", seed=1)
    result.diagnostics.append(kronfit.Diagnostic.warning("model_mismatch", ""))
    assert not kronfit.compare(clustered_graph, result, seed=1, draws=1).diagnostics


def test_samples_with_missing_nodes_count_as_resized():
    graph = kronfit.generate(THETA, 7, seed=1)
    assert kronfit.compare(graph, kronfit.fit(graph, method="moments", missing_nodes=100), draws=1).resized


def test_fit_of_another_graph_is_reported(clustered_fit):
    assert get_codes(kronfit.compare(nx.karate_club_graph(), clustered_fit, draws=1)) == {"different_input"}


@pytest.mark.parametrize(
    ("real", "synthetic", "min_difference", "expected"),
    [
        (1000, 50, None, "X: 50 synthetic against 1,000 real, 20 times too low."),
        (2, 5, None, "X: 5 synthetic against 2 real, 2.5 times too high."),
        (78, 0, None, "X: 0 synthetic against 78 real."),
        (100, 80, None, None),
        (0.2, -0.1, 0.1, "X: -0.1 synthetic against 0.2 real."),
        (-0.01, -0.05, 0.1, None),
    ],
)
def test_scalar_miss_is_a_ratio_or_a_difference(real, synthetic, min_difference, expected):
    values = dict.fromkeys(["synthetic", "low", "high"], synthetic)
    assert (
        ScalarComparison(title="X", real=real, estimate=False, **values).describe_miss(min_difference)
        == expected
    )


def test_graph_is_at_distance_zero_from_itself():
    graph = kronfit.generate(THETA, 11, seed=1)
    comparison = kronfit.compare(graph, graph)
    assert set(comparison.distances.values()) == {0}
    assert (comparison.draws, comparison.misses, comparison.patterns["degree"].spread) == (1, [], None)
    assert {"mixing", "pagerank", "strong_components"} <= comparison.patterns.keys()
    assert {"assortativity", "modularity", "largest_strong_component"} <= comparison.figures.keys()


def test_comparison_depends_on_seed_but_not_on_thread_count():
    graph = kronfit.generate(THETA, 9, seed=1)
    result = kronfit.fit(graph, method="moments")
    serial, threaded, reseeded = (
        kronfit.compare(graph, result, seed, draws=3, threads=threads)
        for seed, threads in [(1, 1), (1, 2), (2, 2)]
    )
    assert serial == threaded
    assert serial.distances != reseeded.distances
    assert Comparison.model_validate_json(serial.model_dump_json()) == serial


def test_generation_options_apply_and_progress_counts_graphs():
    graph, steps = nx.karate_club_graph(), []
    comparison = kronfit.compare(graph, kronfit.fit(graph), draws=2, like_input=True, progress=steps.append)
    assert (comparison.figures["num_nodes"].high, comparison.figures["num_edges"].low) == (34, 78)
    assert ([step.done for step in steps], comparison.resized) == ([1, 2, 3], False)


def test_first_sample_seed_selects_the_generated_graph(clustered_fit):
    graph = clustered_fit.generate(7, scale=0.5)
    distances = (
        kronfit.compare(graph, clustered_fit, 1, draws=2, first_sample_seed=7, scale=0.5)
        .patterns["degree"]
        .distances
    )
    assert distances[0] == 0 < distances[1]


def test_interruption_stops_running_profiles_at_the_next_statistic(monkeypatch):
    graph, is_interrupted, finished_node_counts = nx.path_graph(5), threading.Event(), []
    first_spec, last_spec = PATTERNS["degree"], PATTERNS["communities"]

    def wait_for_interruption(statistics):
        if statistics.num_nodes != 5:
            is_interrupted.wait(10)
            time.sleep(0.2)
        return first_spec.compute_curve(statistics)

    def record_finish(statistics):
        finished_node_counts.append(statistics.num_nodes)
        return last_spec.compute_curve(statistics)

    def interrupt(_):
        is_interrupted.set()
        raise KeyboardInterrupt

    monkeypatch.setitem(PATTERNS, "degree", first_spec._replace(compute_curve=wait_for_interruption))
    monkeypatch.setitem(PATTERNS, "communities", last_spec._replace(compute_curve=record_finish))
    with pytest.raises(KeyboardInterrupt):
        kronfit.compare(graph, lambda _: nx.path_graph(9), threads=2, progress=interrupt)
    assert finished_node_counts == [5]


def test_eigensolver_uses_one_blas_thread_in_worker_threads(monkeypatch):
    graph, thread_counts, run_lanczos = nx.star_graph(400), set(), spectrum._run_lanczos

    def run_and_record(*arguments):
        thread_counts.update(library["num_threads"] for library in blas.info())
        return run_lanczos(*arguments)

    assert kronfit.statistics(graph).leading_eigenvalue == pytest.approx(20)  # In the main thread first.
    blas = ThreadpoolController().select(user_api="blas")
    monkeypatch.setattr(spectrum, "_run_lanczos", run_and_record)
    with blas.limit(limits=2):
        kronfit.compare(graph, graph, threads=2)
    assert thread_counts == {1}


def test_direction_of_only_one_side_is_ignored():
    graph = kronfit.generate(THETA, 7, seed=1)
    for sides in (graph, graph.with_direction(False)), (graph.with_direction(False), graph):
        comparison = kronfit.compare(*sides)
        assert (comparison.directed, comparison.distances["degree"]) == (False, 0)
        assert "direction_ignored" in get_codes(comparison)


def test_bipartite_comparison_has_sides_and_four_cycles_in_place_of_triangles():
    comparison = kronfit.compare(generate_bipartite(0), generate_bipartite, seed=1, draws=3)
    assert comparison.bipartite
    assert {"row_degree", "column_degree", "four_cycles"} <= comparison.patterns.keys()
    assert comparison.figures["four_cycles"].real == kronfit.statistics(generate_bipartite(0)).four_cycles
    assert not {"triangles", "clustering", "four_cliques"} & {*comparison.patterns, *comparison.figures}


def test_partition_of_only_one_side_is_ignored_so_that_triangles_show():
    comparison = kronfit.compare(generate_bipartite(0), generators.erdos_renyi(150, edges=500, seed=1))
    assert (comparison.bipartite, get_codes(comparison)) == (False, {"partition_ignored"})
    assert comparison.patterns["triangles"].verdict == "miss"


def test_graph_without_edges_gives_finite_json():
    comparison = kronfit.compare(nx.karate_club_graph(), kronfit.Graph(np.empty((0, 2)), 3, False))
    assert comparison.distances["degree"] == 1
    assert json.loads(json.dumps(comparison.to_dict(full=True), allow_nan=False))["patterns"]["degree"][
        "real"
    ]


def test_dataframe_has_a_row_for_each_scalar_and_pattern():
    comparison = kronfit.compare(nx.karate_club_graph(), nx.les_miserables_graph(), seed=1)
    frame = comparison.to_dataframe().set_index(["kind", "name"])
    assert frame.loc["pattern", "distance"].to_dict() == comparison.distances
    assert list(frame.loc["figure"].index) == list(comparison.figures)
    assert frame.loc[("figure", "triangles"), ["real", "synthetic"]].tolist() == [45, 467]
    assert frame.loc[("pattern", "triangles"), "verdict"] == "miss"
    assert set(frame[["real", "low", "distance", "spread"]].dtypes) == {np.dtype(float)}


def test_invalid_arguments_are_rejected():
    graph = nx.karate_club_graph()
    result = kronfit.fit(graph)
    for message, sides, options in [
        ("first argument", (result, graph), {}),
        ("draws", (graph, result), {"draws": 0}),
        ("`like_input`", (graph, graph), {"like_input": True}),
        ("color", (graph, result), {"color": 1}),
    ]:
        with pytest.raises(kronfit.KronfitError, match=message):
            kronfit.compare(*sides, **options)
