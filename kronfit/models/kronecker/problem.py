"""The inputs and iteration limits of one likelihood fit: a graph and one layout."""

import enum
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kronfit.execution.threads import map_threads, resolve_thread_count
from kronfit.models.base import FitContext
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.mcmc.adjacency import Adjacency
from kronfit.models.kronecker.mcmc.block_chain import MIN_BLOCK_CHAIN_LEVELS, BlockChain
from kronfit.models.kronecker.mcmc.chain import Chain
from kronfit.models.kronecker.mcmc.missing_nodes import MissingNodeChain
from kronfit.models.kronecker.moments import MomentEstimate, create_prototypes, estimate_log_moments
from kronfit.models.kronecker.options import KroneckerOptions

OPERATIONS_PER_CHECK = 4_000_000  # Proposals and edges between checks of the deadline: tens of milliseconds.
IMPUTED_EDGE_COST = 20  # In those operations, per edge of the complete graph.
MIN_LARGE_SIZE = 500  # In Kronecker indices, and in edges other than self-loops.
MAX_SERIAL_INDICES = 256  # Up to this number of Kronecker indices, threads cost more than they save.


class RandomStream(enum.IntEnum):
    """The independent random number streams of a fit."""

    INITIATORS = 0
    BELIEFS = 1
    RANKING = 2
    SWEEPS = 3
    MARGINAL_LIKELIHOOD = 4
    ISOLATED_NODES = 5
    SEARCH = 6


# The other streams depend on the seed only with `init="random"`, so all seeds select the same optimum.
SEEDED_STREAMS = (RandomStream.SWEEPS, RandomStream.ISOLATED_NODES)


@dataclass(frozen=True)
class FitProblem:
    adjacency: Adjacency
    counts: dict[str, float]
    layout: Layout
    options: KroneckerOptions
    context: FitContext
    is_screening_fit: bool = False  # Whether the fit only serves to compare this layout with others.

    @property
    def edge_count(self) -> int:
        return len(self.adjacency.edges)

    @property
    def chain_count(self) -> int:
        return 2 if self.options.effort < 4 else 4

    @property
    def optimum_diameter(self) -> float:
        """The distance within which two estimates belong to the same optimum."""
        return max(0.04, 1.4 / math.sqrt(self.edge_count))

    @property
    def is_large(self) -> bool:
        """In a smaller graph, chains mix without belief propagation, and degrees are not Poisson."""
        return min(self.layout.index_count, int(self.adjacency.offsets[-1]) // 2) >= MIN_LARGE_SIZE

    @property
    def supports_belief_propagation(self) -> bool:
        return not self.layout.extra_levels and not self.layout.unobserved_count

    @property
    def chain_class(self) -> type[Chain]:
        layout = self.layout
        if layout.unobserved_count:
            return MissingNodeChain
        has_blocks = layout.size == 2 and layout.levels >= MIN_BLOCK_CHAIN_LEVELS and not layout.is_bipartite
        return BlockChain if has_blocks else Chain

    @property
    def should_skip_initialization(self) -> bool:
        """A fit stopped during initialization reports 0 sweeps, so `max_sweeps=0` must stop there too."""
        return self.context.is_past_deadline or self.options.max_sweeps == 0

    @functools.cached_property
    def moments(self) -> MomentEstimate:
        prototypes = create_prototypes(self.layout, self.edge_count)
        return estimate_log_moments(self.counts, self.layout, self.options.match_edges, prototypes)

    @functools.cached_property
    def sweep_limit(self) -> int:
        """The iteration limit. It is lower for a large graph, whose sweeps average over more nodes."""
        relative_size = 8192 / self.layout.index_count
        sweeps = min(max(750 * relative_size**0.4, 100), 800 if self.is_screening_fit else 4000)
        if self.layout.size > 2 and not self.is_screening_fit:  # Chains over more digits mix slowly.
            sweeps = max(min(sweeps, 1600), 1600 * min(1, relative_size))
        if self.layout.unobserved_count:  # Imputation multiplies the cost of a sweep.
            sweeps = min(sweeps, max(100, 1000 * self.layout.compute_observed_probability(1)))
        return max(20, 10 * round(self.options.effort * sweeps / 10))

    def get_min_samples(self, can_drift: bool) -> int:
        """Return the number of sweeps after burn-in that a reliable estimate of the error requires."""
        return 48 if can_drift else 16

    def get_first_check(self, can_drift: bool) -> int:
        """Return the number of sweeps after burn-in at which convergence is first checked."""
        # Without a drift, only the noise matters, which decreases with the size of the graph.
        fraction = 1 / 6 if can_drift else min(8192 / self.layout.index_count, 1) ** 0.2 / 4
        # A sweep of the completed graph costs several ordinary ones.
        if self.layout.unobserved_count and self.is_large:
            fraction /= 2 if can_drift else 4
        return max(self.get_min_samples(can_drift), int(fraction * self.sweep_limit))

    @property
    def sweeps_per_check(self) -> int:
        """The number of sweeps between checks of the deadline. It does not affect the result."""
        layout, edge_count = self.layout, self.edge_count
        operation_count = layout.levels * (layout.index_count + edge_count * (layout.size - 2)) + edge_count
        if layout.unobserved_count:
            operation_count += round(IMPUTED_EDGE_COST * edge_count / layout.compute_observed_probability(2))
        return max(1, OPERATIONS_PER_CHECK // operation_count)

    def create_rng(self, stream: RandomStream, *indices: int) -> np.random.Generator:
        seed = self.context.seed if stream in SEEDED_STREAMS or self.options.init == "random" else 0
        return np.random.default_rng([self.layout.size, self.layout.levels, stream, *indices, seed])

    def run_chains(self, chains: Sequence[Chain], sweep_count: int) -> None:
        """Run `sweep_count` sweeps of each chain. The threads are divided among the chains."""
        for chain in chains:
            chain.thread_count = max(1, resolve_thread_count(self.context.threads) // len(chains))
        self.map_chains(lambda chain: chain.run_sweeps(sweep_count), chains)

    def map_chains[Item, Output](
        self, function: Callable[[Item], Output], items: Sequence[Item]
    ) -> list[Output]:
        """Apply `function` to one item per chain, in parallel if the graph is large enough."""
        threads = self.context.threads if self.layout.index_count > MAX_SERIAL_INDICES else 1
        return list(map_threads(function, items, threads))
