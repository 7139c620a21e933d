"""The search for the best local optimum of the likelihood.

Short chains run from several starts, and their optima are ranked by marginal likelihood. The search uses
fixed random streams, so every seed continues from the same optimum.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.models.kronecker.initialization.estimates import (
    HALVING_NAME,
    InitialEstimate,
    create_prototype_estimates,
)
from kronfit.models.kronecker.initialization.permutations import estimate_bit_means
from kronfit.models.kronecker.initialization.starts import (
    create_chains,
    run_belief_propagation,
    run_search_sweeps,
)
from kronfit.models.kronecker.initiator import compute_canonical_order, compute_distance, reorder_initiator
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.marginal_likelihood import estimate_log_marginal_likelihood
from kronfit.models.kronecker.mcmc.chain import Chain
from kronfit.models.kronecker.problem import FitProblem, RandomStream

MIN_SEARCH_SWEEPS, MAX_SEARCH_SWEEPS = 12, 128
# From this number of Kronecker indices, chains from the degrees run `PROBE_SWEEPS` before any is restarted.
MIN_PROBE_INDICES, PROBE_SWEEPS = 2**15, 4
BP_ITERATIONS = 15
HALVING_SWEEPS = (60, 120)  # The sweeps of each round of successive halving.
# Per edge, approximately the error of the log marginal likelihood on the paths of the two kinds of search.
BINARY_SELECTION_MARGIN, DIGIT_SELECTION_MARGIN = 0.04, 0.004
# With a larger entry, the degrees determine a disassortative optimum, and belief propagation adds nothing.
MAX_DISASSORTATIVE_BP_ENTRY = 0.9


class LocalOptimum(NamedTuple):
    name: str
    theta: Floats
    assignment: Integers
    log_likelihood: float
    sweep_count: int
    earlier_theta: Floats  # In the middle of the search.
    log_marginal_likelihood: float | None = None  # None if the search found only one optimum.


class SearchResult(NamedTuple):
    optima: list[LocalOptimum]  # The selected one is first.
    is_tie: bool = False  # Whether another optimum is within the selection margin.


def search_optima(
    problem: FitProblem, estimates: list[InitialEstimate], candidates: list[InitialEstimate]
) -> SearchResult | None:
    """Search from `estimates` and the best of `candidates`. Return None if the fit is stopped early."""
    if problem.layout.size == 2:
        sweep_count = round(16 * (8192 / problem.layout.index_count) ** 0.5)
        sweep_count = min(max(sweep_count, MIN_SEARCH_SWEEPS), MAX_SEARCH_SWEEPS)
        optima = _search_binary_optima(problem, estimates, sweep_count)
        step_count, margin = max(10, 3 * sweep_count // 4), BINARY_SELECTION_MARGIN
    else:
        optima = _search_digit_optima(problem, estimates, candidates)
        step_count, margin = max(10, problem.sweep_limit // 5), DIGIT_SELECTION_MARGIN
    return _select_optimum(problem, optima, step_count, margin * problem.edge_count) if optima else None


def _search_binary_optima(
    problem: FitProblem, estimates: list[InitialEstimate], sweep_count: int
) -> list[LocalOptimum]:
    """Return the best disassortative and the best assortative optimum, of those that the chains reach."""
    layout, chains = problem.layout, create_chains(problem, estimates, RandomStream.SEARCH)
    is_probe = layout.index_count >= MIN_PROBE_INDICES
    if not run_search_sweeps(problem, chains, PROBE_SWEEPS if is_probe else sweep_count):
        return []
    optima = list(map(_summarize_chain, estimates, chains, strict=True))
    restarts = _list_belief_restarts(problem, optima)
    restarted_kinds = {_is_assortative(start.theta, layout) for start in restarts}
    is_continued = [is_probe and _is_assortative(o.theta, layout) not in restarted_kinds for o in optima]
    estimates, chains = list(compress(estimates, is_continued)), list(compress(chains, is_continued))
    if restarts:
        bit_means = estimate_bit_means(problem.adjacency, layout)
        runs = run_belief_propagation(problem, [start.theta for start in restarts], bit_means, BP_ITERATIONS)
        if not runs:
            return []
        chains += create_chains(problem, restarts, RandomStream.SEARCH, runs)
    if not run_search_sweeps(problem, chains, sweep_count):
        return []
    optima = [] if is_probe else optima
    optima += map(_summarize_chain, estimates + restarts, chains, strict=True)
    # Chains of one kind have about the same entropy, so the likelihood of a sample ranks them.
    best_by_kind = {
        _is_assortative(o.theta, problem.layout): o for o in sorted(optima, key=lambda o: o.log_likelihood)
    }
    return [best_by_kind[kind] for kind in sorted(best_by_kind)]


def _list_belief_restarts(problem: FitProblem, optima: list[LocalOptimum]) -> list[InitialEstimate]:
    """Return the starts for belief propagation, which finds in a few iterations what takes a chain long."""
    if not problem.is_large or not problem.supports_belief_propagation:
        return []
    _, communities, bipartite_like = create_prototype_estimates(problem)
    restarts = [communities] if any(_is_assortative(o.theta, problem.layout) for o in optima) else []
    if any(
        not _is_assortative(o.theta, problem.layout) and o.theta.max() < MAX_DISASSORTATIVE_BP_ENTRY
        for o in optima
    ):
        restarts.append(bipartite_like)
    return [start._replace(name=f"{start.name}, beliefs") for start in restarts]


def _is_assortative(theta: Floats, layout: Layout) -> bool:
    return bool(np.linalg.det(reorder_initiator(theta, compute_canonical_order(theta, layout))) > 0)


def _search_digit_optima(
    problem: FitProblem, estimates: list[InitialEstimate], candidates: list[InitialEstimate]
) -> list[LocalOptimum]:
    """Replace the first of `estimates` by the best of `candidates`, and run each to its optimum.

    Many larger initiators match the same counts but lead to different optima. Successive halving ranks them.
    """
    chains = create_chains(problem, candidates, RandomStream.SEARCH)
    for sweep_count, kept_count in zip(HALVING_SWEEPS, (max(2, len(candidates) // 3), 1), strict=True):
        if not run_search_sweeps(problem, chains, sweep_count):
            return []
        chains = sorted(chains, key=lambda chain: -chain.log_likelihoods[-20:].mean())[:kept_count]
    if chains:
        chains[0].clear_trace()
        estimates = [estimates[0]._replace(name=HALVING_NAME), *estimates[1:]]
    chains += create_chains(problem, estimates[len(chains) :], RandomStream.SEARCH)
    if not run_search_sweeps(problem, chains, problem.sweep_limit // (2 if problem.is_screening_fit else 1)):
        return []
    return list(map(_summarize_chain, estimates, chains, strict=True))


def _summarize_chain(estimate: InitialEstimate, chain: Chain) -> LocalOptimum:
    sweep_count = len(chain.thetas)
    log_likelihood = float(chain.log_likelihoods[3 * sweep_count // 4 :].mean())
    theta = chain.compute_mean_theta(0.75)
    earlier_theta = chain.thetas[sweep_count // 2]
    return LocalOptimum(estimate.name, theta, chain.assignment, log_likelihood, sweep_count, earlier_theta)


def _select_optimum(
    problem: FitProblem, optima: list[LocalOptimum], step_count: int, margin: float
) -> SearchResult:
    """Rank the distinct optima by marginal likelihood.

    Among those within `margin` of the best, the one that approaches the others least is first: a chain that
    approaches another optimum is likely to end there.
    """
    distinct: list[LocalOptimum] = []
    for optimum in optima:
        if all(
            compute_distance(optimum.theta, other.theta, problem.layout) > problem.optimum_diameter
            for other in distinct
        ):
            distinct.append(optimum)
    if len(distinct) == 1:
        return SearchResult([max(optima, key=lambda optimum: optimum.log_likelihood)])
    scores = problem.map_chains(
        lambda o: estimate_log_marginal_likelihood(problem, o.theta, o.assignment, step_count, True),
        distinct,
    )
    ranked = [distinct[i]._replace(log_marginal_likelihood=scores[i]) for i in np.argsort(scores)[::-1]]
    tied = ranked[: np.count_nonzero(np.array(scores) > max(scores) - margin)]

    def compute_approach(optimum: LocalOptimum) -> float:
        return sum(
            compute_distance(optimum.earlier_theta, other.theta, problem.layout)
            - compute_distance(optimum.theta, other.theta, problem.layout)
            for other in tied
            if other is not optimum
        )

    return SearchResult(sorted(tied, key=compute_approach) + ranked[len(tied) :], len(tied) > 1)
