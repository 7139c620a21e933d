"""Construction of one chain from an initial estimate, with a permutation from degrees or from beliefs."""

from collections.abc import Sequence

from kronfit.execution.progress import Progress
from kronfit.graph import Floats, Integers
from kronfit.models.kronecker.initialization.belief_propagation import BeliefPropagation
from kronfit.models.kronecker.initialization.digit_beliefs import DigitBeliefPropagation
from kronfit.models.kronecker.initialization.estimates import InitialEstimate
from kronfit.models.kronecker.initialization.permutations import assign_by_beliefs, assign_by_degree
from kronfit.models.kronecker.mcmc.chain import Chain
from kronfit.models.kronecker.problem import FitProblem, RandomStream

type BeliefRun = BeliefPropagation | DigitBeliefPropagation


def create_chain(
    problem: FitProblem,
    estimate: InitialEstimate,
    assignment: Integers,
    stream: RandomStream,
    chain_index: int,
) -> Chain:
    return problem.chain_class(
        problem.adjacency,
        problem.layout,
        estimate.theta,
        assignment,
        problem.create_rng(stream, chain_index),
        min(estimate.burn_in_sweeps, problem.sweep_limit // 4),
        problem.edge_count if problem.options.match_edges else 0,
    )


def create_chains(
    problem: FitProblem,
    estimates: Sequence[InitialEstimate],
    stream: RandomStream,
    belief_runs: Sequence[BeliefRun] = (),
) -> list[Chain]:
    """Return one chain per estimate. Nodes are assigned by `belief_runs` if given, and else by degree."""

    def create_one_chain(index: int) -> Chain:
        rng = problem.create_rng(RandomStream.RANKING, index)
        assignment = assign_by_degree(problem.adjacency, problem.layout, estimates[index].theta, rng)
        if belief_runs:
            assignment = assign_by_beliefs(belief_runs[index].pop_log_odds(), assignment, problem.layout)
        return create_chain(problem, estimates[index], assignment, stream, index)

    return problem.map_chains(create_one_chain, range(len(estimates)))


def run_belief_propagation(
    problem: FitProblem, thetas: Sequence[Floats], bit_means: Floats, max_iterations: int
) -> list[BeliefRun]:
    """Return one finished run per initiator, or none if the fit is stopped early."""
    adjacency, layout = problem.adjacency, problem.layout

    def create_run(index: int) -> BeliefRun:
        rng = problem.create_rng(RandomStream.BELIEFS, index)
        if layout.size > 2:
            return DigitBeliefPropagation(adjacency, layout, thetas[index], rng, max_iterations)
        return BeliefPropagation(adjacency, layout, thetas[index], bit_means, rng, max_iterations)

    runs = problem.map_chains(create_run, range(len(thetas)))
    while not all(run.is_finished for run in runs):
        if problem.should_skip_initialization:
            return []
        problem.map_chains(lambda run: run.run_iterations(2 * problem.sweeps_per_check), runs)
        problem.context.progress(
            Progress("beliefs", max(run.iteration_count for run in runs), runs[0].max_iterations)
        )
    return runs


def run_search_sweeps(problem: FitProblem, chains: list[Chain], sweep_count: int) -> bool:
    """Run `sweep_count` more sweeps of each chain. Return False if the fit is stopped before that."""
    for completed in range(0, sweep_count if chains else 0, problem.sweeps_per_check):
        if problem.should_skip_initialization:
            return False
        count = min(problem.sweeps_per_check, sweep_count - completed)
        problem.run_chains(chains, count)
        problem.context.progress(Progress("search", completed + count, sweep_count))
    return True
