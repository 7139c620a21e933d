"""The initial values of theta."""

from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats
from kronfit.models.kronecker.initialization.degree_mixture import (
    build_degree_histogram,
    fit_degree_mixture,
    matches_degrees,
)
from kronfit.models.kronecker.initiator import MAX_ENTRY, scale_to_edges
from kronfit.models.kronecker.moments import PROTOTYPE_NAMES, create_prototypes, estimate_log_moments
from kronfit.models.kronecker.problem import FitProblem, RandomStream

MAX_CANDIDATES = 16
RANDOM_MIXTURE_STARTS = 6
MAX_SAMPLE_MISFIT = 0.4  # The largest `family_misfit` of a Kronecker-like graph with missing nodes.
DEGREE_BURN_IN_SWEEPS, COMMUNITY_BURN_IN_SWEEPS = 2, 150
MIN_INITIAL_ENTRY = 0.05  # Steps in log theta are bounded, so a smaller entry takes many sweeps to grow.
HALVING_NAME = "successive halving"


class InitialEstimate(NamedTuple):
    name: str
    theta: Floats
    burn_in_sweeps: int = DEGREE_BURN_IN_SWEEPS


def create_initial_estimates(problem: FitProblem) -> tuple[list[InitialEstimate], list[InitialEstimate]]:
    """Return the starts of the search, and the candidates that may replace the first of them."""
    init, layout, start_count = problem.options.init, problem.layout, problem.chain_count
    candidate_count = min(MAX_CANDIDATES, problem.sweep_limit // 100)
    if layout.size == 2 or candidate_count <= start_count:
        candidate_count = 0
    if init == "random":
        return (
            [InitialEstimate("random", theta) for theta in _sample_initiators(problem, start_count)],
            [InitialEstimate(HALVING_NAME, theta) for theta in _sample_initiators(problem, candidate_count)],
        )
    if init is not None:
        return [InitialEstimate("given", scale_to_edges(np.array(init), layout, problem.edge_count))], []

    theta = scale_to_edges(np.maximum(problem.moments.theta, MIN_INITIAL_ENTRY), layout, problem.edge_count)
    moments = InitialEstimate("moments", theta)
    core_periphery, communities, bipartite_like = create_prototype_estimates(problem)
    if layout.size == 2:  # One start has each sign of ad - bc.
        return [moments, core_periphery if np.linalg.det(moments.theta) > 0 else communities], []

    marginals = np.array([problem.moments.theta.sum(axis=1), problem.moments.theta.sum(axis=0)])

    def create_candidate(matrix: Floats) -> InitialEstimate:
        initial = _scale_to_marginals(problem, matrix, marginals)[None]
        estimate = estimate_log_moments(problem.counts, layout, problem.options.match_edges, initial)
        return InitialEstimate(HALVING_NAME, estimate.theta)

    # A chain removes a spurious contrast between digits much faster than it develops a real one.
    assortative = _scale_to_marginals(problem, 1 + 2 * np.eye(layout.size), marginals)
    communities = InitialEstimate("communities", assortative, COMMUNITY_BURN_IN_SWEEPS)
    candidates = problem.map_chains(create_candidate, _sample_initiators(problem, candidate_count))
    return [moments, communities, core_periphery, bipartite_like][:start_count], candidates


def create_prototype_estimates(problem: FitProblem) -> list[InitialEstimate]:
    prototypes = create_prototypes(problem.layout, problem.edge_count)
    return list(map(InitialEstimate, PROTOTYPE_NAMES, prototypes, strict=False))


def has_poisson_degrees(problem: FitProblem) -> bool:
    """Return whether the graph is Kronecker-like, so that the degree pairs apply."""
    layout = problem.layout
    # With missing nodes, the counts vary too much with which hubs are observed to be matched closely.
    nearly_matches_counts = (
        bool(layout.unobserved_count) and problem.moments.family_misfit < MAX_SAMPLE_MISFIT
    )
    if not problem.is_large or not (problem.moments.matches_counts or nearly_matches_counts):
        return False
    if layout.size == 2 and problem.moments.matches_counts:
        return True
    if layout.is_bipartite or isinstance(problem.options.init, list):
        return False
    # Many real graphs pass these weaker tests of the counts, but their degrees are no Poisson mixture.
    histogram = build_degree_histogram(*problem.adjacency.compute_degrees(), layout)
    mixture = fit_degree_mixture(histogram, layout, list_mixture_starts(problem))
    return matches_degrees(histogram, layout, mixture.marginals)


def _sample_initiators(problem: FitProblem, count: int) -> list[Floats]:
    shape = count, problem.layout.size, problem.layout.size
    matrices = problem.create_rng(RandomStream.INITIATORS).uniform(0.05, 0.95, shape)
    return [scale_to_edges(matrix, problem.layout, problem.edge_count) for matrix in matrices]


def list_mixture_starts(problem: FitProblem) -> list[Floats]:
    """Return the initiators from whose row and column sums the degree mixture is fitted."""
    if problem.layout.size == 2:
        return [estimate.theta for estimate in create_initial_estimates(problem)[0]]
    return [problem.moments.theta, *_sample_initiators(problem, RANDOM_MIXTURE_STARTS)]


def _scale_to_marginals(problem: FitProblem, matrix: Floats, marginals: Floats) -> Floats:
    """Apply iterative proportional fitting to `matrix`."""
    for _ in range(30):
        matrix = matrix * (marginals[0] / matrix.sum(axis=1))[:, None]
        matrix = np.minimum(matrix * marginals[-1] / matrix.sum(axis=0), MAX_ENTRY)
    return scale_to_edges(matrix, problem.layout, problem.edge_count)
