"""A chain for a graph with missing nodes, by data augmentation (KronEM).

Given the permutation, the unobserved cells are independent Bernoulli trials, which the generator samples. The
chain alternates between that Gibbs step and ordinary sweeps on the completed graph.
"""

import sys

import numpy as np
from numpy.typing import NDArray

from kronfit.graph import Floats, Integers
from kronfit.models.kronecker.cell_sampler import Region, build_chunk_tables, sample_cells
from kronfit.models.kronecker.initiator import compute_expected_edges, compute_index_degrees
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.likelihood import Likelihood, compute_probabilities
from kronfit.models.kronecker.mcmc.adjacency import Adjacency, index_edges
from kronfit.models.kronecker.mcmc.chain import Chain, update_theta
from kronfit.models.kronecker.mcmc.state import create_state

SWEEPS_PER_IMPUTATION = 4  # An imputation costs as much as several sweeps.
MAX_CHUNK_WIDTH = 32


class MissingNodeChain(Chain):
    """In an `assignment`, the number after the sentinel marks the indices of missing nodes.

    `adjacency` and `state` are those of the completed graph. After an imputation, the likelihood and its
    gradient are unbiased estimates of those of the observed cells.
    """

    def __init__(
        self,
        adjacency: Adjacency,
        layout: Layout,
        theta: Floats,
        assignment: Integers,
        rng: np.random.Generator,
        burn_in_sweeps: int = sys.maxsize,
        target_edges: float = 0,
    ) -> None:
        self._rng, self._observed_edges, self._sentinel = rng, adjacency.edges, len(adjacency.nodes)
        self._target_edges, self._sweep_count = target_edges, 0
        # A node without observed edges is more likely to be missing the higher its expected degree is.
        rates = compute_index_degrees(theta, layout)[0] * layout.compute_observed_probability(1)
        log_odds = np.where(assignment > self._sentinel, np.inf, rates + rng.gumbel(size=len(rates)))
        unassigned = np.flatnonzero(assignment >= self._sentinel)
        assignment = np.minimum(assignment, self._sentinel)
        assignment[unassigned[np.argsort(-log_odds[unassigned])[: layout.unobserved_count]]] += 1
        super().__init__(adjacency, layout, theta, assignment, rng, burn_in_sweeps, target_edges)

    @property
    def assignment(self) -> Integers:
        return self._node_labels[self.state.inverse_permutation]

    def resample_weights(self, theta: Floats | None = None) -> Likelihood:
        """Set `theta` if it is given, impute the missing edges, and return the current likelihood."""
        return self._complete_graph(self.state.theta if theta is None else theta, self.assignment)

    def _initialize_state(self, theta: Floats, assignment: Integers, rng: np.random.Generator) -> None:
        self._complete_graph(theta, assignment)

    def _sample(self, thetas: Floats, log_likelihoods: Floats, burn_in_sweeps: int) -> Likelihood:
        for sweep in range(len(thetas)):
            likelihood = self._run_kernel(thetas[sweep : sweep + 1], np.empty(1), sys.maxsize)
            log_likelihoods[sweep] = likelihood.log_likelihood + self._log_likelihood_offset
            self._sweep_count += 1
            if self._sweep_count % SWEEPS_PER_IMPUTATION == 0:
                likelihood = self.resample_weights()
            if sweep >= burn_in_sweeps:
                update_theta(self.state.theta, likelihood, self.layout, self.constraints)
        return likelihood

    def _complete_graph(self, theta: Floats, assignment: Integers) -> Likelihood:
        """Replace `adjacency` and `state` by those of a new sample of the missing edges."""
        layout, index_count = self.layout, self.layout.index_count
        imputed = self._sample_missing_edges(theta, assignment > self._sentinel)
        indices = np.empty(self._sentinel + 2, np.int64)
        indices[assignment] = np.arange(index_count)
        edges = np.concatenate([indices[self._observed_edges], imputed])
        # Every index gets a node, because an isolated node is either observed or missing.
        order = np.argsort(-np.bincount(edges.ravel(), minlength=index_count), kind="stable")
        ranks = np.empty(index_count, self._observed_edges.dtype)
        ranks[order] = np.arange(index_count)
        self._node_labels = assignment[order]  # The entry of `assignment` for each node of `state`.
        self.adjacency = index_edges(order, ranks[edges])
        self.state = create_state(self.adjacency, layout, theta, ranks, self._rng)
        if self._target_edges:
            self.constraints = self.constraints._replace(
                target_edges=float(self._target_edges + len(imputed))
            )

        completed = super().resample_weights()
        # The imputed edges contribute logit p. In its place, -log(1 - p) / p cancels the unobserved cells.
        p = compute_probabilities(imputed, theta, layout)
        self._log_likelihood_offset = float((np.log1p(-p) * (1 - 1 / p) - np.log(p)).sum())
        return completed._replace(log_likelihood=completed.log_likelihood + self._log_likelihood_offset)

    def _sample_missing_edges(self, theta: Floats, is_missing: NDArray[np.bool_]) -> Integers:
        """Return the edges of the missing nodes, as pairs of Kronecker indices."""
        layout = self.layout
        tables = build_chunk_tables([theta] * layout.levels, MAX_CHUNK_WIDTH)
        region = Region(0, layout.index_count, layout.index_count, layout.directed, layout.self_loops, False)
        capacity = int(1.5 * compute_expected_edges(theta, layout._replace(unobserved_count=0))) + 256
        cells = sample_cells(tables, region, np.random.SeedSequence(self._rng.integers(2**63)), capacity)
        return np.compress(is_missing[cells[:, 0]] | is_missing[cells[:, 1]], cells, axis=0)
