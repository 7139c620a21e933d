"""Samplers, which map a seed to a graph, and the conventions that they share with the real graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kronfit.diagnostics import Diagnostic
from kronfit.errors import KronfitError
from kronfit.execution.seeds import SEED_LIMIT
from kronfit.graph import Graph
from kronfit.io import as_graph
from kronfit.models.base import FitResult

type Sampler = Callable[[int], Graph]


def spawn_seeds(seed: int, count: int) -> list[int]:
    """Derive `count` seeds. `seed` itself is not used, because it may have generated the real graph."""
    return [int(child) for child in np.random.default_rng(seed).integers(SEED_LIMIT, size=count)]


def create_sampler(model: Any, generation_options: dict[str, Any]) -> Sampler | None:
    """Return the sampler of a fit result or of a function of a seed, or None if `model` is neither."""
    if isinstance(model, FitResult):
        return partial(model.generate, threads=1, **generation_options)
    if generation_options:
        raise KronfitError(f"`{min(generation_options)}` is a generation option, and requires a fit result.")
    return (lambda seed: as_graph(model(seed))) if callable(model) else None


def read_as_fitted(source: Any, result: FitResult, directed: bool | None = None, **read_values: Any) -> Graph:
    """Read `source` with the direction and the partition convention of `result`."""
    if directed not in (None, result.directed):
        direction = "directed" if result.directed else "undirected"
        raise KronfitError(f"`directed={directed}` conflicts with the fit result, which is {direction}.")
    if result.partition_sizes and not isinstance(source, Graph):
        read_values = {"bipartite": True} | read_values
    return as_graph(source, result.directed, **read_values)


def has_fitted_size(graph: Graph, result: FitResult) -> bool:
    """Return whether `graph` has the node and edge counts of the input of `result`."""
    edge_count = graph.num_edges - (0 if result.self_loops else graph.num_loops)
    return (graph.num_nodes, edge_count) == (result.num_nodes, result.num_edges)


def match_conventions(graph: Graph, sampler: Sampler, seed: int) -> tuple[Graph, Sampler, list[Diagnostic]]:
    """Drop the direction or the partition from `graph` and the samples, if only one side has it.

    The sample of `seed` determines the conventions of `sampler`.
    """
    sample, diagnostics = sampler(seed), diagnose_self_loops(graph)
    directed = graph.directed and sample.directed
    bipartite = graph.partition_sizes is not None and sample.partition_sizes is not None
    if graph.directed != sample.directed:
        message = "Only one side is directed, so both are compared without direction."
        diagnostics.append(Diagnostic.info("direction_ignored", message))
    if not bipartite and (graph.partition_sizes or sample.partition_sizes):
        message = "Only one side is bipartite, so both are compared without a partition."
        diagnostics.append(Diagnostic.warning("partition_ignored", message))

    def convert_graph(source: Graph) -> Graph:
        if source.partition_sizes and not bipartite:
            source = Graph.unchecked(source.edges, source.num_nodes, source.directed, source.labels)
        return source.with_direction(directed)

    unused_samples = {seed: sample}

    def sample_graph(sample_seed: int) -> Graph:
        cached = unused_samples.pop(sample_seed, None)
        return convert_graph(sampler(sample_seed) if cached is None else cached)

    return convert_graph(graph), sample_graph, diagnostics


def diagnose_self_loops(graph: Graph) -> list[Diagnostic]:
    if not (loop_count := graph.num_loops):
        return []
    message = f"Ignored the real graph's {loop_count:,} self-loop{'s' * (loop_count > 1)}."
    return [Diagnostic.info("self_loops_ignored", message)]
