"""One Metropolis chain over permutations, with an optional update of theta per sweep (stochastic EM)."""

import sys
from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.fastmath import f32
from kronfit.kernels.jit import kernel
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.likelihood import Likelihood, get_radix
from kronfit.models.kronecker.mcmc.adjacency import Adjacency
from kronfit.models.kronecker.mcmc.binary_moves import run_binary_sweep
from kronfit.models.kronecker.mcmc.digit_moves import run_digit_sweep
from kronfit.models.kronecker.mcmc.proposals import Subcube
from kronfit.models.kronecker.mcmc.state import ChainState, create_state, resample_weights
from kronfit.models.kronecker.newton import add_penalty, apply_newton_step


class UpdateConstraints(NamedTuple):
    """The constraints on the updates of theta."""

    burn_in_sweeps: int  # The number of initial sweeps at fixed theta.
    target_edges: float  # If positive, the required expected edge count.
    fixed_directions: Floats  # Each row is a linear combination of the flattened log theta that is constant.


class Chain:
    """A chain and its trace. `thetas` and `log_likelihoods` have one entry per sweep."""

    def __init__(
        self,
        adjacency: Adjacency,
        layout: Layout,
        theta: Floats,
        inverse_permutation: Integers,
        rng: np.random.Generator,
        burn_in_sweeps: int = sys.maxsize,
        target_edges: float = 0,
    ) -> None:
        self.adjacency, self.layout = adjacency, layout
        self.thread_count = 1  # It does not affect the samples.
        self.constraints = UpdateConstraints(burn_in_sweeps, float(target_edges), np.empty((0, theta.size)))
        self.clear_trace()
        self._initialize_state(theta, inverse_permutation, rng)

    def _initialize_state(self, theta: Floats, assignment: Integers, rng: np.random.Generator) -> None:
        self.state = create_state(self.adjacency, self.layout, theta, assignment, rng)
        self.resample_weights()

    @property
    def assignment(self) -> Integers:
        """The inverse permutation, in the form that the constructor takes."""
        return self.state.inverse_permutation

    def clear_trace(self) -> None:
        self.thetas: Floats = np.empty((0, self.layout.size, self.layout.size))
        self.log_likelihoods: Floats = np.empty(0)

    def resample_weights(self, theta: Floats | None = None) -> Likelihood:
        """Set `theta` if it is given, resample the edge weights, and return the current likelihood."""
        if theta is not None:
            self.state.theta[:] = theta
        return self._run_kernel(self.thetas[:0], self.log_likelihoods[:0], sys.maxsize)

    def run_sweeps(self, sweep_count: int) -> Likelihood:
        """Extend the trace by `sweep_count` sweeps. Return the last likelihood, if theta is still fixed."""
        thetas, log_likelihoods = np.empty((sweep_count, *self.state.theta.shape)), np.empty(sweep_count)
        likelihood = self._sample(thetas, log_likelihoods, self.constraints.burn_in_sweeps - len(self.thetas))
        self.thetas = np.concatenate([self.thetas, thetas])
        self.log_likelihoods = np.concatenate([self.log_likelihoods, log_likelihoods])
        return likelihood

    def equilibrate(self, theta: Floats, sweep_count: int, thread_count: int) -> None:
        """Run `sweep_count` sweeps at a fixed `theta`, without extending the trace."""
        self.resample_weights(theta)
        self.thread_count = thread_count
        self._sample(np.empty((sweep_count, *theta.shape)), np.empty(sweep_count), sys.maxsize)

    def _sample(self, thetas: Floats, log_likelihoods: Floats, burn_in_sweeps: int) -> Likelihood:
        """Fill `thetas` and `log_likelihoods`. Theta is fixed during the first `burn_in_sweeps`."""
        return self._run_kernel(thetas, log_likelihoods, burn_in_sweeps)

    def _run_kernel(self, thetas: Floats, log_likelihoods: Floats, burn_in_sweeps: int) -> Likelihood:
        constraints, radix = self.constraints._replace(burn_in_sweeps=burn_in_sweeps), get_radix(self.layout)
        return _run_sweeps(
            self.adjacency, self.layout, radix, self.state, constraints, thetas, log_likelihoods
        )

    def compute_mean_theta(self, start: float = 0.5) -> Floats:
        """Return the mean of theta from the fraction `start` of the sweeps after burn-in to the end."""
        thetas = self.thetas[self.constraints.burn_in_sweeps :]
        window = thetas[int(start * len(thetas)) :]
        return np.array(window.mean(axis=0) if len(window) else self.state.theta)


@kernel
def _run_sweeps(
    adjacency: Adjacency,
    layout: Layout,
    radix: int | None,
    state: ChainState,
    constraints: UpdateConstraints,
    thetas: Floats,
    log_likelihoods: Floats,
) -> Likelihood:
    """Run one sweep per element of `log_likelihoods`. If there is none, only resample the weights.

    Both uses share this entry point, because each entry point compiles its own copy of its callees.
    """
    biases, all_levels = np.empty(len(state.inverse_permutation), f32), np.empty(layout.levels, np.int64)
    for level in range(layout.levels):
        all_levels[level] = level
    sweep, sweep_count = 0, len(log_likelihoods)
    while True:
        for side in range(len(state.side_levels) if sweep_count else 0):
            nodes = state.inverse_permutation[state.side_offsets[side] : state.side_offsets[side + 1]]
            levels = all_levels[: state.side_levels[side]]
            if radix is None:
                run_binary_sweep(adjacency, state, Subcube(nodes, levels, levels, biases[: len(nodes)]))
            else:
                run_digit_sweep(adjacency, state, nodes, len(levels))
        likelihood = resample_weights(adjacency, layout, radix, state)
        if not sweep_count:
            return likelihood
        log_likelihoods[sweep] = likelihood.log_likelihood
        for row in range(layout.size):
            for column in range(layout.size):
                thetas[sweep, row, column] = state.theta[row, column]
        if sweep >= constraints.burn_in_sweeps:
            update_theta(state.theta, likelihood, layout, constraints)
        sweep += 1
        if sweep == sweep_count:
            return likelihood


@kernel
def update_theta(
    theta: Floats, likelihood: Likelihood, layout: Layout, constraints: UpdateConstraints
) -> None:
    """Apply one Fisher scoring step to `theta`. Overwrites the arrays of `likelihood`."""
    _, gradient, information = likelihood
    weight = 0.0
    for entry in range(len(gradient)):
        weight += 100 * information[entry, entry]
    for index in range(len(constraints.fixed_directions)):
        add_penalty(gradient, information, constraints.fixed_directions[index], 0.0, weight)
    apply_newton_step(theta, gradient, information, layout, constraints.target_edges)
