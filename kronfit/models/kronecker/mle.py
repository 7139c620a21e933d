"""KronFit: maximum likelihood by stochastic EM, with chains that run until the error of theta is small."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kronfit.diagnostics import Diagnostic
from kronfit.execution.progress import Progress
from kronfit.execution.threads import resolve_thread_count
from kronfit.graph import Floats, Integers
from kronfit.models.kronecker.convergence import MIN_SAMPLE_COUNT, TOLERANCE, Convergence, estimate_limit
from kronfit.models.kronecker.initialization.chains import (
    MAX_STANDARD_ERROR,
    ChainInitialization,
    initialize_chains,
)
from kronfit.models.kronecker.initiator import MAX_ENTRY, MIN_ENTRY, align_trace, scale_to_edges
from kronfit.models.kronecker.mcmc.chain import Chain
from kronfit.models.kronecker.problem import FitProblem

MAX_DEFICIT_PER_EDGE = 0.15  # A larger log-likelihood deficit means that a chain is not mixing.
FINAL_SWEEPS = 4  # At the extrapolated theta, so that the permutation is a sample for it.
CHECK_GROWTH = 1.25  # The ratio of the sweep counts at successive convergence checks.


class LikelihoodEstimate(NamedTuple):
    problem: FitProblem
    theta: Floats
    assignment: Integers  # A sample from the posterior of the permutation.
    initialization: ChainInitialization
    convergence: Convergence | None  # None if there are too few sweeps.
    converged: bool
    diagnostics: list[Diagnostic]


def maximize_likelihood(problem: FitProblem) -> LikelihoodEstimate:
    initialization = initialize_chains(problem)
    chains = initialization.chains
    stopped_early = not _run_to_convergence(problem, initialization)
    theta, convergence = _estimate_theta(problem, initialization)
    sample_count = len(chains[0].thetas) - chains[0].constraints.burn_in_sweeps
    is_precise = convergence is not None and convergence.error_bound <= TOLERANCE
    is_precise &= sample_count >= problem.get_min_samples(initialization.can_drift)
    deficit = max(map(_compute_deficit, chains)) if initialization.is_above_threshold else 0.0

    if convergence and convergence.extrapolation and not stopped_early:
        chains[0].equilibrate(theta, FINAL_SWEEPS, resolve_thread_count(problem.context.threads))

    diagnostics = list(_diagnose_initialization(initialization))
    if stopped_early:
        message = f"The fit was stopped early. To reproduce it, set `max_sweeps={len(chains[0].thetas)}`."
        diagnostics.append(Diagnostic.warning("stopped_early", message))
    elif deficit > MAX_DEFICIT_PER_EDGE:
        message = (
            f"The chains are not mixing: their log-likelihood is {deficit:.2f} per edge below equilibrium, "
            "so the permutation is not a typical one."
        )
        diagnostics.append(Diagnostic.warning("not_mixing", message))
    elif not is_precise:
        diagnostics.append(_describe_error(problem, convergence, len(chains[0].thetas)))
    converged = is_precise and not stopped_early and deficit <= MAX_DEFICIT_PER_EDGE
    return LikelihoodEstimate(
        problem, theta, chains[0].assignment, initialization, convergence, converged, diagnostics
    )


def _run_to_convergence(problem: FitProblem, initialization: ChainInitialization) -> bool:
    """Run the chains until the stopping rule holds. Return False if an option stops them before that."""
    chains, options, sweep_limit = initialization.chains, problem.options, problem.sweep_limit
    max_sweeps = math.inf if options.max_sweeps is None else options.max_sweeps
    tolerance = TOLERANCE / math.sqrt(max(options.effort, 1))
    sweeps = 0
    next_check = chains[0].constraints.burn_in_sweeps + problem.get_first_check(initialization.can_drift)
    while True:
        next_check = min(next_check, sweep_limit)
        while sweeps < next_check:
            # `max_sweeps=0` skips the initialization, so a completed one is followed by at least one sweep.
            is_past_deadline = problem.context.is_past_deadline and (sweeps or not initialization.is_complete)
            if sweeps >= max_sweeps or is_past_deadline:
                return False
            count = int(min(problem.sweeps_per_check, max_sweeps - sweeps, next_check - sweeps))
            problem.run_chains(chains, count)
            sweeps += count
            problem.context.progress(Progress("sweeps", sweeps, sweep_limit))
        convergence = _estimate_theta(problem, initialization)[1]
        if convergence is None or convergence.error_bound <= tolerance or sweeps == sweep_limit:
            return True
        if convergence.error_bound * math.sqrt(sweeps / sweep_limit) > 3 * TOLERANCE:
            return True  # The remaining sweeps cannot reach the tolerance.
        next_check = math.ceil(CHECK_GROWTH * sweeps)


def _estimate_theta(
    problem: FitProblem, initialization: ChainInitialization
) -> tuple[Floats, Convergence | None]:
    chains, layout = initialization.chains, problem.layout
    burn_in_sweeps, theta, convergence = (
        chains[0].constraints.burn_in_sweeps,
        chains[0].compute_mean_theta(),
        None,
    )
    if len(chains[0].thetas) - burn_in_sweeps >= MIN_SAMPLE_COUNT:
        traces = np.array(
            [align_trace(chain.thetas[burn_in_sweeps:], chains[0].state.theta, layout) for chain in chains]
        )
        search = initialization.search
        initial_sweeps = burn_in_sweeps + (search.optima[0].sweep_count if search else 0)
        log_likelihoods = np.mean([chain.log_likelihoods[burn_in_sweeps:] for chain in chains], axis=0)
        theta, convergence = estimate_limit(traces, log_likelihoods, initial_sweeps, initialization.can_drift)
    theta = np.clip(theta if layout.directed else (theta + theta.T) / 2, MIN_ENTRY, MAX_ENTRY)
    if problem.options.match_edges:
        theta = scale_to_edges(theta, layout, problem.edge_count)
    return theta, convergence


def _compute_deficit(chain: Chain) -> float:
    """Return the expected minus the actual sum of log p, per edge. It is 0 at equilibrium."""
    gradient = chain.resample_weights().gradient
    return -float(gradient @ np.log(chain.state.theta).ravel()) / len(chain.adjacency.edges)


def _describe_error(problem: FitProblem, convergence: Convergence | None, sweep_count: int) -> Diagnostic:
    effort = problem.options.effort
    if convergence is None or convergence.error_bound <= TOLERANCE:
        message = f"{sweep_count} sweeps are too few to estimate the error of theta. Use `effort=1` or more."
        return Diagnostic.warning("not_converged", message)
    required_effort = math.ceil(2 * effort * (convergence.error_bound / TOLERANCE) ** 2)
    advice = f"Try `effort={required_effort}`." if required_effort <= 100 else "Report it with that error."
    return Diagnostic.warning(
        "not_converged",
        f"After {sweep_count:,} sweeps, a much longer run may differ from theta by "
        f"{convergence.error_bound:.3f}, above the tolerance of {TOLERANCE}. {advice}",
    )


def _diagnose_initialization(initialization: ChainInitialization) -> Iterator[Diagnostic]:
    search = initialization.search
    if search and search.is_tie:
        message = (
            "Two optima have about the same marginal likelihood. Select one of the listed optima with `init`."
        )
        yield Diagnostic.warning("tied_optima", message)
    elif search and len(search.optima) > 1:
        message = (
            f"Of the {len(search.optima)} local optima found, theta has the highest marginal likelihood."
        )
        yield Diagnostic.info("multiple_optima", message)
    if initialization.has_fixed_coupling:
        message = "The graph barely determines its permutation, so the couplings were estimated without one."
        yield Diagnostic.info("coupling_fixed", message)
    if initialization.standard_error > MAX_STANDARD_ERROR:
        message = f"Each entry of theta has a standard error of about {initialization.standard_error:.3f}."
        yield Diagnostic.warning("large_standard_error", message)
