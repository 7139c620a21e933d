"""Initialization of the chains whose mean is the estimate."""

import functools
from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Graph, Integers
from kronfit.models.kronecker.expected_counts import FOUR_CYCLE, Pattern, get_patterns
from kronfit.models.kronecker.initialization.couplings import list_coupling_directions
from kronfit.models.kronecker.initialization.degree_pairs import (
    DegreePairEstimate,
    estimate_from_degree_pairs,
)
from kronfit.models.kronecker.initialization.estimates import (
    InitialEstimate,
    create_initial_estimates,
    has_poisson_degrees,
    list_mixture_starts,
)
from kronfit.models.kronecker.initialization.search import SearchResult, search_optima
from kronfit.models.kronecker.initialization.starts import (
    BeliefRun,
    create_chain,
    create_chains,
    run_belief_propagation,
    run_search_sweeps,
)
from kronfit.models.kronecker.initiator import align_initiator, compute_signal_to_noise, scale_to_edges
from kronfit.models.kronecker.mcmc.chain import Chain
from kronfit.models.kronecker.observed_counts import count_four_cycles
from kronfit.models.kronecker.problem import FitProblem, RandomStream

# The bias in theta of unconstrained chains at the Kesten-Stigum threshold. Below the threshold, it decreases
# approximately as the cube of the signal-to-noise ratio.
THRESHOLD_BIAS = 0.02
MOMENT_ERROR = 0.01  # A typical error of the moment estimate.
MAX_STANDARD_ERROR = 0.01  # Above this, an error of 0.03 is likely enough for a warning.
BP_BURN_IN_SWEEPS = 30  # Sweeps at fixed theta after belief propagation.
DIGIT_BP_RUNS = 2
MAX_BP_ITERATIONS = 200  # At `effort=1`.


class ChainInitialization(NamedTuple):
    name: str
    chains: list[Chain]
    search: SearchResult | None = None
    is_complete: bool = False  # Whether a step that the deadline could have stopped ran to its end.
    can_drift: bool = True  # False for a Kronecker-like graph, whose chains start near equilibrium.
    is_above_threshold: bool = False  # The graph is Kronecker-like, and above the Kesten-Stigum threshold.
    has_fixed_coupling: bool = False  # The couplings keep their initial values, as chains would bias them.
    standard_error: float = 0  # Of theta, where the degree pairs are the only information.


def initialize_chains(problem: FitProblem) -> ChainInitialization:
    if has_poisson_degrees(problem):
        return _initialize_from_degree_pairs(problem)
    estimates, candidates = create_initial_estimates(problem)
    search = None if isinstance(problem.options.init, list) else search_optima(problem, estimates, candidates)
    if search is None:
        chains = create_chains(problem, [estimates[0]] * problem.chain_count, RandomStream.SWEEPS)
        return ChainInitialization(estimates[0].name, chains)
    optimum = search.optima[0]
    estimate = InitialEstimate(optimum.name, optimum.theta, burn_in_sweeps=0)
    chains = _fork_chains(problem, estimate, optimum.assignment)
    return ChainInitialization(optimum.name, chains, search, is_complete=True)


def _fork_chains(problem: FitProblem, estimate: InitialEstimate, assignment: Integers) -> list[Chain]:
    """Return all chains of the fit, with the same initial state."""
    return problem.map_chains(
        lambda index: create_chain(problem, estimate, assignment, RandomStream.SWEEPS, index),
        range(problem.chain_count),
    )


def _estimate_without_permutation(problem: FitProblem) -> DegreePairEstimate:
    """Estimate theta from the degree pairs and, unless `init` is given, from the cycle counts."""
    adjacency, layout = problem.adjacency, problem.layout
    if layout.extra_levels:  # The degree mixture does not model the extra levels.
        return DegreePairEstimate(problem.moments.theta, MOMENT_ERROR, np.empty(0))
    estimate_with = functools.partial(
        estimate_from_degree_pairs, adjacency, layout, list_mixture_starts(problem)
    )
    if problem.options.init is not None:
        return estimate_with({})
    if (
        layout.is_bipartite
    ):  # The moments include 4-cycles, and are more robust where hubs are nearly saturated.
        estimate = estimate_with({})
        return estimate._replace(theta=align_initiator(problem.moments.theta, estimate.theta, layout))
    cycle_counts = {get_patterns(layout)["triangles"]: problem.counts["triangles"]}
    estimate = estimate_with(cycle_counts)
    if layout.directed or estimate.standard_error <= MOMENT_ERROR:
        return estimate
    # Triangles are too rare to measure a strongly negative coupling.
    graph = Graph.unchecked(adjacency.edges, len(adjacency.nodes), directed=False)
    return estimate_with(
        cycle_counts | {Pattern(FOUR_CYCLE, 8): count_four_cycles(graph, problem.context.threads)}
    )


def _initialize_from_degree_pairs(problem: FitProblem) -> ChainInitialization:
    """Start all chains of a Kronecker-like graph at the best estimate that needs no permutation."""
    layout = problem.layout
    theta, standard_error, bit_means = _estimate_without_permutation(problem)
    theta = scale_to_edges(theta, layout, problem.edge_count)
    signal_to_noise = compute_signal_to_noise(theta, layout)
    runs = []
    if signal_to_noise > 1 and problem.supports_belief_propagation:
        max_iterations = min(2 * problem.sweep_limit, round(MAX_BP_ITERATIONS * problem.options.effort))
        run_count = problem.chain_count if layout.size == 2 else DIGIT_BP_RUNS
        runs = run_belief_propagation(problem, [theta] * run_count, bit_means, max_iterations)
    trial = _select_digit_trial(problem, theta, runs) if layout.size > 2 else None
    if layout.size > 2 and trial is None:
        runs = []
    estimate = InitialEstimate("beliefs" if runs else "degree pairs", theta)
    has_detected_partitions = bool(runs) and all(run.has_detected_partitions for run in runs)
    if trial is None:
        if has_detected_partitions:
            estimate = estimate._replace(burn_in_sweeps=BP_BURN_IN_SWEEPS)
        chains = create_chains(problem, [estimate] * problem.chain_count, RandomStream.SWEEPS, runs)
    else:  # Chains from different runs would stay in different metastable states.
        chains = _fork_chains(problem, estimate, trial.assignment)
    if layout.size == 2:
        # Near the threshold, chains that have not detected the partitions bias ad / bc towards 1.
        is_biased = signal_to_noise > 1 or THRESHOLD_BIAS * signal_to_noise**3 > standard_error
        # Where the likelihood is nearly flat in ad / bc, its maximum is noisier than the posterior mean.
        is_noisy = standard_error > 2 * MAX_STANDARD_ERROR
        has_fixed_coupling = not has_detected_partitions and (is_biased or is_noisy)
    else:
        # A chain in a wrong state converges, with no other symptom than that the degree pairs contradict it.
        distance = np.abs(trial.compute_mean_theta() - theta).max() if trial is not None else np.inf
        # A partial order improves only an imprecise estimate.
        is_informative = has_detected_partitions or standard_error > MAX_STANDARD_ERROR
        has_fixed_coupling = not is_informative or bool(distance > 3 * standard_error + MOMENT_ERROR)
    # With more digits or with missing nodes, chains without the order bias the row and column sums too.
    is_all_fixed = layout.size > 2 or layout.unobserved_count
    fixed_directions = np.eye(theta.size) if is_all_fixed else list_coupling_directions(2, layout.directed)
    for chain in chains if has_fixed_coupling else ():
        chain.constraints = chain.constraints._replace(fixed_directions=fixed_directions)
    return ChainInitialization(
        estimate.name,
        chains,
        is_complete=bool(runs),
        can_drift=False,
        is_above_threshold=bool(runs),
        has_fixed_coupling=has_fixed_coupling,
        standard_error=0 if has_detected_partitions and not has_fixed_coupling else standard_error,
    )


def _select_digit_trial(problem: FitProblem, theta: Floats, runs: list[BeliefRun]) -> Chain | None:
    """Run a short chain from each of `runs`, and return the most likely, or None if the fit is stopped."""
    starts = [InitialEstimate("beliefs", theta, BP_BURN_IN_SWEEPS)] * len(runs)
    trials = create_chains(problem, starts, RandomStream.SEARCH, runs)
    if not runs or not run_search_sweeps(problem, trials, 2 * BP_BURN_IN_SWEEPS):
        return None
    return max(trials, key=lambda chain: chain.log_likelihoods[-10:].mean())
