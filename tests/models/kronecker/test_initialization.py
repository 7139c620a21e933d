"""The kernels that initialize a fit, each compared with a reference implementation."""

import functools
import itertools

import naive
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import poisson

import kronfit
from kronfit.analysis.subgraphs import count_subgraphs
from kronfit.models.base import FitContext
from kronfit.models.kronecker.expected_counts import compute_expected_counts
from kronfit.models.kronecker.initialization import belief_propagation as beliefs
from kronfit.models.kronecker.initialization import degree_mixture, degree_pairs, digit_beliefs
from kronfit.models.kronecker.initialization.couplings import list_coupling_directions
from kronfit.models.kronecker.initialization.estimates import has_poisson_degrees
from kronfit.models.kronecker.initialization.permutations import assign_by_beliefs
from kronfit.models.kronecker.initiator import compute_distance
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.mcmc.adjacency import build_adjacency
from kronfit.models.kronecker.moments import create_prototypes, estimate_moments
from kronfit.models.kronecker.newton import solve_box_quadratic
from kronfit.models.kronecker.options import KroneckerOptions
from kronfit.models.kronecker.problem import FitProblem

THETA = np.array([[0.95, 0.4], [0.6, 0.55]])
THETA_3X3 = np.array([[0.95, 0.6, 0.3], [0.55, 0.5, 0.2], [0.35, 0.15, 0.3]])


@pytest.mark.parametrize("seed", range(20))
def test_box_solver_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    root, gradient, low, high = rng.normal(size=(6, 6)), rng.normal(size=6), -rng.random(6), rng.random(6)
    curvature = root @ root.T + 0.01 * np.eye(6)

    def compute_loss(x):
        return x @ curvature @ x / 2 - gradient @ x

    best = minimize(compute_loss, np.zeros(6), bounds=list(zip(low, high, strict=True)), tol=1e-12)
    actual = solve_box_quadratic(gradient, curvature, low, high)
    np.testing.assert_allclose(actual, best.x, atol=1e-3)
    assert compute_loss(actual) <= best.fun + 1e-10


@pytest.mark.parametrize(("directed", "self_loops"), naive.CONVENTIONS)
def test_moments_invert_exact_counts(directed, self_loops):
    theta, layout = THETA if directed else (THETA + THETA.T) / 2, Layout(2, 12, directed, self_loops)
    counts = compute_expected_counts(theta, layout)
    actual = estimate_moments(counts, layout, False, create_prototypes(layout, counts["edges"]))
    np.testing.assert_allclose(actual.theta, theta, atol=1e-4)


def test_undirected_moments_minimize_gleich_and_owens_objective():
    layout = Layout(2, 9, False, False)
    observed = count_subgraphs(naive.plant_graph([[0.99, 0.6], [0.6, 0.3]], 9, 0, directed=False))
    observed["triangles"] *= 3  # No initiator matches these.

    def compute_objective(x):
        expected = compute_expected_counts(x[[0, 1, 1, 2]].reshape(2, 2), layout)
        return sum(
            (1 - expected[n] / observed[n]) ** 2 for n in ("edges", "wedges", "three_stars", "triangles")
        )

    actual = estimate_moments(observed, layout, False, create_prototypes(layout, observed["edges"])).theta
    best = minimize(compute_objective, [0.9, 0.5, 0.4], bounds=[(0.001, 0.999)] * 3)
    assert 0 < compute_objective(actual.ravel()[[0, 1, 3]]) <= best.fun + 1e-6


@pytest.mark.parametrize("theta", [THETA, THETA_3X3])
def test_degree_mixture_matches_dense(theta):
    layout = Layout(len(theta), 5, True, False)
    graph = naive.plant_graph(theta, layout.levels, 0)
    adjacency = build_adjacency(graph)
    histogram = degree_mixture.build_degree_histogram(*adjacency.compute_degrees(), layout)
    marginals, posterior = degree_mixture.fit_degree_mixture(histogram, layout, [theta])

    probabilities = 1
    for degrees, marginal in zip(adjacency.compute_degrees(), marginals, strict=True):
        rates = graph.num_edges * functools.reduce(np.kron, [marginal] * layout.levels)
        probabilities = probabilities * poisson.pmf(degrees[:, None], rates)
    components = list_digits(layout)[1]
    probabilities = probabilities @ np.eye(components.max() + 1)[components]
    np.testing.assert_allclose(
        posterior[histogram.node_bins], probabilities / probabilities.sum(1, keepdims=True), atol=1e-9
    )


def test_degrees_give_the_row_and_column_sums_of_a_larger_initiator():
    layout = Layout(3, 8, True, False)
    histogram = degree_mixture.build_degree_histogram(
        *build_adjacency(naive.plant_graph(THETA_3X3, 8, 0)).compute_degrees(), layout
    )
    start, expected = (
        create_prototypes(layout, 50_000)[0],
        np.array([THETA_3X3.sum(1), THETA_3X3.sum(0)]) / THETA_3X3.sum(),
    )
    assert (
        np.abs(degree_mixture.fit_degree_mixture(histogram, layout, [start]).marginals - expected).max()
        < 0.01
    )
    assert np.abs(start.sum(1) / start.sum() - expected[0]).max() > 0.03


def list_digits(layout):
    """Return the digits of each Kronecker index, the least significant first, and its mixture component."""
    digits = np.array(list(itertools.product(range(layout.size), repeat=layout.levels)))[:, ::-1]
    return digits, np.unique(np.sort(digits), axis=0, return_inverse=True)[1]


@pytest.mark.parametrize(("theta", "levels"), [(THETA, 7), (THETA_3X3, 5)])
def test_degree_pair_likelihoods_match_dense(theta, levels):
    layout = Layout(len(theta), levels, True, False)
    adjacency = build_adjacency(naive.plant_graph(theta, levels, 0))
    histogram = degree_mixture.build_degree_histogram(*adjacency.compute_degrees(), layout)
    pairs = degree_pairs.count_degree_pairs(adjacency, histogram.node_bins)
    posterior = degree_mixture.fit_degree_mixture(histogram, layout, [theta]).posterior
    probabilities = posterior[histogram.node_bins]

    members = np.eye(posterior.shape[1])[list_digits(layout)[1]]
    arcs = members.T @ naive.compute_power(theta, levels) @ members
    ratios = probabilities @ (arcs * arcs.sum() / np.outer(arcs.sum(1), arcs.sum(0))) @ probabilities.T
    predecessors = degree_mixture.list_predecessors(layout.size, levels)
    log_ratios = degree_pairs.compute_pair_log_ratios(pairs.keys, posterior, theta, predecessors, levels)
    assert log_ratios @ pairs.counts == pytest.approx(
        np.log(ratios[tuple(adjacency.edges.T)]).sum(), rel=1e-6
    )


@pytest.mark.parametrize(("size", "directed", "count"), [(2, True, 1), (3, True, 4), (4, False, 6)])
def test_coupling_directions_preserve_row_and_column_sums(size, directed, count):
    directions = list_coupling_directions(size, directed)
    np.testing.assert_allclose(directions @ directions.T, np.eye(count), atol=1e-12)
    matrices = directions.reshape(count, size, size)
    np.testing.assert_allclose([matrices.sum(axis=1), matrices.sum(axis=2)], 0, atol=1e-12)
    assert directed or np.allclose(matrices, matrices.mT)


@pytest.mark.parametrize(("size", "levels"), [(3, 4), (4, 3)])
def test_digit_marginals_match_enumeration(size, levels):
    rng, (digits, components) = np.random.default_rng(0), list_digits(Layout(size, levels, True, False))
    weights, node_bins = rng.random((levels, size, 70), np.float32), rng.integers(5, size=70)
    likelihoods = rng.random((5, components.max() + 1), np.float32)
    joint = weights[np.arange(levels), digits].prod(axis=1) * likelihoods[node_bins][:, components].T
    expected = np.einsum("ilx,in->lxn", np.eye(size)[digits], joint)
    transitions = digit_beliefs.list_transitions(size, levels)
    actual = digit_beliefs.sum_over_digits(weights, likelihoods, node_bins, transitions)
    np.testing.assert_allclose(actual, expected, rtol=1e-4)


@pytest.mark.parametrize("directed", [True, False])
def test_belief_propagation_recovers_disassortative_3x3(directed, monkeypatch):
    theta = np.array([[0.95, 0.75, 0.45], [0.75, 0.1, 0.6], [0.45, 0.6, 0.05]])
    theta[2, 1] -= 0.25 * directed
    graph = naive.plant_graph(theta, 7, 3, directed)
    result = kronfit.fit(graph, size=3, seed=1)
    assert result.converged
    assert compute_distance(result.theta, theta) < 0.03
    monkeypatch.setattr(FitProblem, "supports_belief_propagation", False)
    control = kronfit.fit(graph, size=3, seed=1, effort=0.1)
    assert control.log_likelihood < result.log_likelihood - 0.1 * graph.num_edges


def test_degree_pairs_are_not_used_for_a_graph_that_matches_only_the_counts():
    clustered = kronfit.generators.barabasi_albert(5000, 6, seed=8, q=0.3)
    context = FitContext(0, 1, np.inf, lambda _: None)
    for graph, expected in ((clustered, False), (naive.plant_graph(THETA_3X3, 8, 0), True)):
        layout, options = Layout(3, 8, graph.directed, False), KroneckerOptions(size=3)
        problem = FitProblem(build_adjacency(graph), count_subgraphs(graph), layout, options, context)
        assert problem.moments.matches_counts
        assert has_poisson_degrees(problem) == expected


def test_chain_that_contradicts_the_degree_pairs_is_not_used(monkeypatch):
    theta = np.array([[0.95, 0.75, 0.45], [0.75, 0.1, 0.6], [0.45, 0.6, 0.05]])
    monkeypatch.setattr(digit_beliefs, "MAX_MEAN_RATIO", 0)  # Belief propagation then finds a wrong order.
    result = kronfit.fit(naive.plant_graph(theta, 7, 3), size=3, seed=1, effort=0.1)
    assert "coupling_fixed" in {diagnostic.code for diagnostic in result.diagnostics}
    assert compute_distance(result.theta, result.trace[0].theta[0]) < 0.005
    assert compute_distance(result.theta, theta) < 0.06  # The chain's own error is above 0.1.


def test_belief_propagation_stops_when_there_is_no_partition():
    adjacency = build_adjacency(naive.plant_graph([[0.8, 0.6], [0.6, 0.45]], 10, 0))
    layout, bit_means = Layout(2, 10, True, False), np.full(len(adjacency.nodes), 0.5)
    theta = np.array([[0.85, 0.55], [0.55, 0.5]])
    run = beliefs.BeliefPropagation(adjacency, layout, theta, bit_means, np.random.default_rng(0), 200)
    run.run_iterations(200)
    assert run.iteration_count < run.max_iterations / 2
    assert not run.has_detected_partitions


def test_belief_propagation_iteration_matches_dense():
    levels, rng = 9, np.random.default_rng(0)
    adjacency = build_adjacency(naive.plant_graph(THETA, levels, 0))
    nodes = len(adjacency.nodes)
    run = beliefs.BeliefPropagation(
        adjacency, Layout(2, levels, True, False), THETA, rng.uniform(0.2, 0.8, nodes), rng, 10
    )
    run.run_iterations(5)
    fields, damped_messages = run.beliefs.fields.copy(), run.beliefs.damped_messages / beliefs.MESSAGE_SCALE
    messages = run.beliefs.messages / beliefs.MESSAGE_SCALE
    matrix = np.zeros((nodes, nodes))
    matrix[tuple(adjacency.edges.T)] = 1
    sums = ((matrix + matrix.T) @ messages).T
    onsager_term = run.coupling * (1 - 1.25 / levels) * sums[levels] * damped_messages

    beliefs.aggregate_messages(adjacency, run.beliefs, run.coupling)
    np.testing.assert_allclose(
        run.beliefs.fields, (fields + run.coupling * (sums[:levels] - onsager_term)) / 2, atol=1e-4
    )
    np.testing.assert_allclose(
        run.beliefs.damped_messages / beliefs.MESSAGE_SCALE,
        (damped_messages + messages[:, :levels].T) / 2,
        atol=1e-4,
    )


def test_belief_assignment_resolves_collisions():
    requested = np.array([5, 3, 5, 5, 0])
    inverse_permutation = assign_by_beliefs(
        (requested >> np.arange(3)[:, None, None] & 1) * np.float32(4) - 2,
        np.uint32([0, 1, 2, 3, 4, 5, 5, 5]),
        Layout(2, 3, True, False),
    )
    assert inverse_permutation[[5, 3]].tolist() == [0, 1]
    assert sorted(inverse_permutation) == [0, 1, 2, 3, 4, 5, 5, 5]


@pytest.mark.parametrize(("size", "levels"), [(2, 4), (3, 3)])
def test_belief_assignment_moves_a_colliding_node_to_its_second_best_index(size, levels):
    layout, rng = Layout(size, levels, True, False), np.random.default_rng(0)
    digits = list_digits(layout)[0]
    for _ in range(20):
        log_odds = rng.standard_normal((levels, size - 1, 1), np.float32)
        scores = np.pad(log_odds[:, :, 0], ((0, 0), (1, 0)))[np.arange(levels), digits].sum(axis=1)
        default = np.minimum(np.arange(layout.index_count), 12).astype(np.uint32)
        assignment = assign_by_beliefs(np.repeat(log_odds, 12, axis=2), default, layout)
        assert assignment[np.argsort(-scores)[:2]].tolist() == [0, 1]
        assert sorted(assignment) == sorted(default)
