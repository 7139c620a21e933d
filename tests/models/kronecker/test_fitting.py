import time

import naive
import networkx as nx
import numpy as np
import pytest
from support import get_shared_path

import kronfit
from kronfit.models.kronecker import problem
from kronfit.models.kronecker.initialization import chains
from kronfit.models.kronecker.initialization.belief_propagation import BeliefPropagation
from kronfit.models.kronecker.initiator import align_initiator

SNAP_CONVENTIONS = {"directed": True, "self_loops": True, "match_edges": False}
CORE_PERIPHERY = [[0.9, 0.75], [0.35, 0.2]]
DETECTABLE = [[0.95, 0.25], [0.55, 0.65]]  # Far above the Kesten-Stigum threshold at k = 12.


def compute_error(result, theta):
    return np.abs(align_initiator(result.theta, np.array(theta)) - theta).max()


def get_codes(result):
    return {diagnostic.code for diagnostic in result.diagnostics}


def get_fields_without_time(result):
    return result.to_dict(full=True) | {"seconds": 0, "options": None}


@pytest.mark.parametrize("method", ["mle", "moments"])
@pytest.mark.parametrize("theta", [CORE_PERIPHERY, [[0.6, 0.95], [0.2, 0.5]]])
def test_fit_recovers_initiator_without_transposition(theta, method):
    result = kronfit.fit(naive.plant_graph(theta, 12, 1), method=method, levels=12, seed=1)
    assert np.abs(result.theta - theta).max() < 0.03
    assert np.abs(result.theta.T - theta).max() > 0.3
    assert result.converged
    assert result.family_misfit < 0.05


@pytest.mark.parametrize("method", ["mle", "moments"])
def test_undirected_fit_is_symmetric(method):
    theta = [[0.95, 0.55], [0.55, 0.3]]
    result = kronfit.fit(naive.plant_graph(theta, 12, 2, directed=False), method=method, seed=1)
    assert not result.directed
    assert (result.theta == result.theta.T).all()
    assert compute_error(result, theta) < 0.03
    assert (result.permutation is None) == (result.log_likelihood is None) == (method == "moments")


def test_belief_propagation_is_required_above_the_threshold(monkeypatch):
    graph = naive.plant_graph(DETECTABLE, 12, 3)
    result = kronfit.fit(graph, seed=1)
    assert result.converged
    assert compute_error(result, DETECTABLE) < 0.01
    monkeypatch.setattr(chains, "compute_signal_to_noise", lambda *_: 0)
    assert compute_error(kronfit.fit(graph, seed=1), DETECTABLE) > 0.02


def test_chain_that_does_not_mix_is_reported_and_theta_is_accurate(monkeypatch):
    run_iterations = BeliefPropagation.run_iterations
    monkeypatch.setattr(
        BeliefPropagation,
        "run_iterations",
        lambda run, _: (run_iterations(run, 1), setattr(run, "is_finished", True)),
    )
    result = kronfit.fit(naive.plant_graph(DETECTABLE, 12, 3), seed=1)
    assert not result.converged
    assert "not_mixing" in get_codes(result)
    assert compute_error(result, DETECTABLE) < 0.015


def test_random_init_recovers_initiator():
    assert (
        compute_error(kronfit.fit(naive.plant_graph(DETECTABLE, 12, 4), init="random", seed=1), DETECTABLE)
        < 0.01
    )


def test_reported_likelihood_is_that_of_theta_and_the_permutation():
    graph = naive.plant_graph([[0.3, 0.5], [0.7, 0.95]], 6, 0)
    result = kronfit.fit(graph, init=[[0.3, 0.5], [0.7, 0.95]], seed=0)
    assert result.theta[0, 0] > result.theta[1, 1]
    assert sorted(result.permutation) == list(range(64))
    reference = naive.compute_log_likelihood(graph, result.theta, result.permutation, 6, False)
    assert result.log_likelihood == pytest.approx(reference, rel=1e-9)
    assert result.log_likelihood > naive.compute_log_likelihood(
        graph, result.theta, 63 - result.permutation, 6, False
    )


@pytest.mark.parametrize("theta", [CORE_PERIPHERY, DETECTABLE])
def test_one_seed_gives_one_result(theta, monkeypatch):
    graph = naive.plant_graph(theta, 10, 5)
    first = kronfit.fit(graph, threads=1)
    monkeypatch.setattr(problem, "OPERATIONS_PER_CHECK", 1)
    reversed_graph = kronfit.Graph.unchecked(graph.edges[::-1], graph.num_nodes, True)
    assert get_fields_without_time(
        kronfit.fit(reversed_graph, seed=first.seed, threads=3)
    ) == get_fields_without_time(first)
    assert (kronfit.fit(graph, seed=first.seed + 1).theta != first.theta).any()


@pytest.mark.parametrize("stage", ["beliefs", "sweeps"])
def test_max_sweeps_reproduces_fit_stopped_at_deadline(stage, monkeypatch):
    graph, now = naive.plant_graph(DETECTABLE, 11, 6), [0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(problem, "OPERATIONS_PER_CHECK", 100_000)
    stopped = kronfit.fit(
        graph, seed=1, max_seconds=1, progress=lambda step: now.insert(0, 2 * (step.stage == stage))
    )
    assert not stopped.converged
    assert (stopped.sweeps > 0) == (stage == "sweeps")
    assert get_fields_without_time(
        kronfit.fit(graph, seed=1, max_sweeps=stopped.sweeps)
    ) == get_fields_without_time(stopped)


def test_progress_can_stop_a_fit():
    def interrupt(step):
        assert 0 < step.done <= step.total
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kronfit.fit(naive.plant_graph(CORE_PERIPHERY, 10, 0), progress=interrupt)


GRAPHS = {
    "one edge": nx.path_graph(2),
    "one arc": nx.DiGraph([(0, 1)]),
    "star": nx.star_graph(600),
    "out-star": nx.DiGraph((0, leaf) for leaf in range(1, 600)),
    "path": nx.path_graph(700),
    "ring": nx.cycle_graph(1024, nx.DiGraph),
    "matching": nx.Graph((2 * i, 2 * i + 1) for i in range(512)),
    "complete": nx.complete_graph(16),
    "large complete": nx.complete_graph(300),
    "bipartite": nx.complete_bipartite_graph(8, 8),
    "random": nx.gnm_random_graph(512, 2000, seed=0),
    "2^k + 1": nx.gnm_random_graph(33, 100, seed=0),
}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(
    "options", [{}, {"method": "moments"}, {"size": 3}, {"self_loops": True, "match_edges": False}]
)
def test_degenerate_graphs_get_a_finite_fit(name, options):
    result = kronfit.fit(GRAPHS[name], seed=0, effort=0.1, **options)
    assert ((result.theta > 0) & (result.theta < 1)).all()
    assert result.log_likelihood is None or np.isfinite(result.log_likelihood)
    if options.get("match_edges", True):
        assert result.expected_edges == pytest.approx(result.num_edges, rel=0.01)


def test_graph_of_self_loops_has_finite_likelihood():
    loops = kronfit.Graph([[node, node] for node in range(600)], 600, True)
    assert np.isfinite(kronfit.fit(loops, self_loops=True, seed=0, effort=0.1).log_likelihood)


def test_padded_graph_generates_expected_edge_count():
    result = kronfit.fit(GRAPHS["2^k + 1"], seed=0)
    assert np.mean([result.generate(seed).num_edges for seed in range(200)]) == pytest.approx(100, abs=3)
    assert "padded_with_isolated_nodes" in get_codes(result)
    assert "small_graph" in get_codes(result)


@pytest.mark.parametrize(
    ("theta", "is_precise"), [([[0.95, 0.6], [0.6, 0.3]], True), ([[0.5, 0.75], [0.75, 0.1]], False)]
)
def test_moment_fit_warns_if_counts_leave_the_coupling_undetermined(theta, is_precise):
    graphs = [kronfit.generate(theta, 12, directed=False, seed=seed) for seed in range(10)]
    results = [kronfit.fit(graph, method="moments") for graph in graphs]
    assert (max(np.abs(result.theta - theta).max() for result in results) < 0.03) == is_precise
    assert {"weakly_identified" in get_codes(result) for result in results} == {not is_precise}


def test_weak_identification_and_unreachable_edge_count_have_diagnostics():
    assert "weakly_identified" in get_codes(kronfit.fit(GRAPHS["random"], seed=0))
    assert "edge_count_unreachable" in get_codes(kronfit.fit(nx.complete_graph(2**11), method="moments"))


@pytest.mark.parametrize(
    ("edges", "nodes", "options", "pattern"),
    [
        ([], 3, {}, "no edges"),
        ([[0, 0], [1, 1]], 2, {}, "only self-loops"),
        ([[0, 0]], 1, {"self_loops": True}, "one node"),
        ([[0, 4]], 5, {"levels": 2}, "too few"),
        ([[0, 4]], 5, {"levels": 25}, "at most"),
        ([[0, 4]], 5, {"levels": 60}, "levels"),
        ([[0, 4]], 5, {"size": 7}, "size"),
        ([[0, 4]], 5, {"missing_nodes": 10**5}, "a tenth of the nodes"),
        ([[0, 4]], 5, {"missing_nodes": -1}, "missing_nodes"),
        ([[0, 4]], 5, {"missing_nodes": 1, "levels": "auto"}, "fixed values"),
        ([[0, 4]], 5, {"size": 3, "method": "moments"}, "2x2"),
        ([[0, 4]], 5, {"init": [[0.5, 2], [0.5, 0.5]]}, "init"),
        ([[0, 4]], 5, {"init": [[0.5], [0.5, 0.5]]}, "init"),
        ([[0, 4]], 5, {"init": np.eye(3)}, "has 3 rows"),
        ([[0, 4]], 5, {"seed": -1}, "seed"),
        ([[0, 4]], 5, {"max_seconds": float("nan")}, "max_seconds"),
        ([[0, 4]], 5, {"bootstrap": 2}, "at least 5"),
        ([[0, 4]], 5, {"sead": 1}, "sead"),
    ],
)
def test_invalid_input_is_rejected(edges, nodes, options, pattern):
    with pytest.raises(kronfit.KronfitError, match=pattern):
        kronfit.fit(kronfit.Graph(edges, nodes, True), **options)


def test_bootstrap_errors_match_error_of_independent_fits():
    fits = [kronfit.fit(naive.plant_graph(CORE_PERIPHERY, 9, seed), seed=seed) for seed in range(20)]
    rms_error = np.sqrt(np.mean([compute_error(fit, CORE_PERIPHERY) ** 2 for fit in fits]))
    result = kronfit.fit(naive.plant_graph(CORE_PERIPHERY, 9, 0), seed=0, bootstrap=20)
    assert (result.theta == fits[0].theta).all()
    assert 0.5 < result.standard_errors.max() / rms_error < 1.5
    low, high = result.intervals
    assert ((low < CORE_PERIPHERY) & (high > CORE_PERIPHERY)).all()
    assert not ((low < np.add(CORE_PERIPHERY, 0.1)) & (high > np.add(CORE_PERIPHERY, 0.1))).any()


def test_as20_reaches_the_published_initiator():
    result = kronfit.fit(get_shared_path("graphs/as20graph.txt.gz"), seed=1, **SNAP_CONVENTIONS)
    assert np.abs(result.theta - [[0.987, 0.571], [0.571, 0.049]]).max() < 0.02
    assert result.log_likelihood > -150_000
    assert result.converged


def test_drifting_fit_has_not_converged():
    result = kronfit.fit(
        get_shared_path("graphs/ca-GrQc.txt.gz"),
        seed=1,
        effort=0.1,
        init=[[0.9, 0.4], [0.4, 0.4]],
        **SNAP_CONVENTIONS,
    )
    assert not result.converged
    assert "not_converged" in get_codes(result)


def test_all_seeds_select_the_same_of_several_optima():
    graph = kronfit.read_graph(get_shared_path("graphs/p2p-Gnutella25.txt.gz"))
    first, second = (kronfit.fit(graph, seed=seed, effort=0.2, **SNAP_CONVENTIONS) for seed in (1, 2))
    assert 0 < np.abs(first.theta - second.theta).max() < 0.01
    assert get_codes(first) & {"multiple_optima", "tied_optima"}
    best, other = first.optima
    assert (best.theta == first.theta).all()
    assert np.abs(best.theta - other.theta).max() > 0.2


def test_nearly_regular_triangle_free_graph_has_negative_coupling():
    result = kronfit.fit(
        naive.plant_graph([[0.11, 0.98], [0.98, 0.06]], 13, 1, directed=False), seed=1, effort=0.2
    )
    assert np.linalg.det(result.theta) < 0
