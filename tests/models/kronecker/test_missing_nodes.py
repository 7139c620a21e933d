import itertools
import time
from collections import Counter

import naive
import networkx as nx
import numpy as np
import pytest

import kronfit
from kronfit.models.kronecker.expected_counts import compute_expected_counts
from kronfit.models.kronecker.initialization.permutations import assign_to_indices
from kronfit.models.kronecker.initiator import compute_distance, compute_expected_edges
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.mcmc.adjacency import build_adjacency
from kronfit.models.kronecker.mcmc.missing_nodes import SWEEPS_PER_IMPUTATION, MissingNodeChain
from kronfit.models.kronecker.unobserved_cells import compute_observed_log_likelihood

THETA = np.array([[0.9, 0.6], [0.6, 0.2]])
parametrize_conventions = pytest.mark.parametrize(("directed", "self_loops"), naive.CONVENTIONS)


def compute_dense_log_likelihood(graph, theta, permutation, layout):
    probabilities = naive.compute_power(theta, layout.levels)[np.ix_(permutation, permutation)]
    is_modeled = np.ones(probabilities.shape, bool) if graph.directed else np.tri(graph.num_nodes, dtype=bool)
    np.fill_diagonal(is_modeled, layout.self_loops)
    matrix = naive.build_adjacency_matrix(graph, range(graph.num_nodes), graph.num_nodes)
    return np.log(np.where(matrix, probabilities, 1 - probabilities)[is_modeled]).sum()


def create_chain(graph, theta, permutation, layout):
    adjacency = build_adjacency(graph)
    assignment = assign_to_indices(adjacency, layout, permutation[adjacency.nodes])
    assignment[np.delete(np.arange(layout.index_count), permutation)] += 1
    return MissingNodeChain(adjacency, layout, theta, assignment, np.random.default_rng(1))


@parametrize_conventions
@pytest.mark.parametrize(("size", "levels"), [(2, 5), (3, 3)])
def test_likelihood_and_gradient_match_dense(directed, self_loops, size, levels):
    rng = np.random.default_rng(0)
    theta, graph = naive.sample_theta(rng, size, directed), naive.sample_graph(rng, 18, directed, 0.1)
    theta[0, 0], graph = 0.97, graph if self_loops else graph.without_loops()
    layout = Layout(size, levels, directed, self_loops, unobserved_count=size**levels - 18)
    permutation = rng.permutation(size**levels)[:18]

    def compute_expected(value):
        return compute_dense_log_likelihood(graph, value, permutation, layout)

    actual = compute_observed_log_likelihood(build_adjacency(graph), permutation, theta, layout)
    assert actual == pytest.approx(compute_expected(theta), rel=1e-9)

    chain = create_chain(graph, theta, permutation, layout)
    samples = np.array([np.append(*chain.resample_weights()[:2]) for _ in range(1000)])
    gradient = naive.differentiate(compute_expected, theta, symmetric=not directed) * theta
    standard_errors = samples.std(axis=0) / np.sqrt(len(samples))
    assert (np.abs(samples.mean(axis=0) - np.append(actual, gradient)) < 4 * standard_errors).all()
    complete = kronfit.log_likelihood(graph, theta, permutation, levels, self_loops)
    assert abs(samples[:, 0].mean() - complete) > 10 * standard_errors[0]


@parametrize_conventions
def test_sampler_matches_enumerated_posterior(directed, self_loops):
    theta = np.array([[0.95, 0.3], [0.5, 0.6]] if directed else [[0.95, 0.6], [0.6, 0.15]])
    graph = kronfit.Graph([[0, 1], [1, 1]] if self_loops else [[0, 1]], 3, directed)
    layout = Layout(2, 2, directed, self_loops, unobserved_count=1)
    chain, visits = create_chain(graph, theta, np.arange(3), layout), Counter()
    for _ in range(2500):
        chain.clear_trace()
        chain.run_sweeps(2 * SWEEPS_PER_IMPUTATION)
        visits[tuple(np.argsort(chain.assignment)[graph.compute_degree_ranks()])] += 1
    permutations = list(itertools.permutations(range(4), 3))
    counts = [visits[permutation] for permutation in permutations]
    exact = [compute_dense_log_likelihood(graph, theta, p, layout) for p in permutations]
    assert naive.compute_p_value(counts, exact) > 1e-3
    as_isolated = [naive.compute_log_likelihood(graph, theta, p, 2, self_loops) for p in permutations]
    assert naive.compute_p_value(counts, as_isolated) < 1e-6


@parametrize_conventions
def test_expected_counts_match_mean_over_subsets(directed, self_loops):
    theta = naive.sample_theta(np.random.default_rng(0), 2, directed)
    probabilities, layout = (
        naive.compute_power(theta, 3),
        Layout(2, 3, directed, self_loops, unobserved_count=3),
    )
    counts = [
        naive.count_subgraphs(probabilities[np.ix_(nodes, nodes)], directed, self_loops)
        for nodes in itertools.combinations(range(8), 5)
    ]
    expected = {name: np.mean([subset[name] for subset in counts]) for name in counts[0]}
    assert compute_expected_counts(theta, layout) == pytest.approx(expected)
    assert compute_expected_edges(theta, layout) == pytest.approx(expected["edges"])


@pytest.mark.parametrize("method", ["mle", "moments"])
def test_fit_recovers_initiator_from_half_of_the_nodes(method):
    graph = naive.take_first_nodes(naive.plant_graph(THETA, 12, 1), 2048)
    assert compute_distance(kronfit.fit(graph, method=method, missing_nodes=2048, seed=1).theta, THETA) < 0.05
    assert compute_distance(kronfit.fit(graph, method=method, levels=12, seed=1).theta, THETA) > 0.1


@pytest.mark.parametrize("theta", [[[0.95, 0.82], [0.01, 0.62]], [[0.96, 0.96], [0.54, 0.01]]])
def test_fit_recovers_strongly_coupled_initiator_from_a_sample(theta):
    for seed in range(3):
        graph = naive.take_first_nodes(naive.plant_graph(theta, 12, seed), 3072)
        assert compute_distance(kronfit.fit(graph, missing_nodes=1024, seed=1).theta, np.array(theta)) < 0.03


@pytest.mark.parametrize("directed", [True, False])
def test_imputed_graph_contains_input_and_has_expected_size(directed):
    complete = naive.plant_graph(THETA, 11, 2, directed)
    graph = naive.take_first_nodes(complete, 1536)
    result = kronfit.fit(graph, missing_nodes=512, seed=1)
    imputed = result.impute_missing_edges(graph, seed=1)
    assert (
        imputed == result.impute_missing_edges(graph, seed=1) == kronfit.Graph(imputed.edges, 2048, directed)
    )
    np.testing.assert_array_equal(imputed.edges[: graph.num_edges], graph.edges)
    assert naive.take_first_nodes(imputed, 1536) == graph
    assert imputed.num_edges == pytest.approx(complete.num_edges, rel=0.05)


@pytest.mark.parametrize(
    "options", [{}, {"size": 3}, {"self_loops": True, "match_edges": False}, {"bootstrap": 5}]
)
def test_imputation_adds_distinct_labels_for_any_node_count(options):
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"missing_{node}")
    result = kronfit.fit(graph, missing_nodes=10, seed=1, effort=0.1, **options)
    labels = result.impute_missing_edges(graph, seed=1).labels
    assert labels[:34] == result.labels
    assert len(set(labels)) == 44


def test_deadline_is_checked_more_often_when_sweeps_impute_many_edges(monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    steps = []

    def expire_deadline(step):
        steps.append(step.done)
        now[0] = 2

    graph = nx.barabasi_albert_graph(60, 6, seed=0)
    result = kronfit.fit(graph, missing_nodes=500, seed=1, max_seconds=1, progress=expire_deadline)
    assert len(steps) == 1
    assert steps[0] <= 2 * SWEEPS_PER_IMPUTATION
    assert "stopped_early" in {diagnostic.code for diagnostic in result.diagnostics}


def test_imputation_rejects_another_graph_and_a_fit_without_permutation():
    graph = nx.karate_club_graph()
    for options, source, pattern in [
        ({"missing_nodes": 5}, nx.path_graph(34), "graph that was fitted"),
        ({"missing_nodes": 5}, nx.relabel_nodes(graph, str), "graph that was fitted"),
        ({"missing_nodes": 5, "method": "moments"}, graph, "permutation"),
        ({}, graph, "missing_nodes=0"),
    ]:
        with pytest.raises(kronfit.KronfitError, match=pattern):
            kronfit.fit(graph, seed=1, effort=0.1, **options).impute_missing_edges(source)
