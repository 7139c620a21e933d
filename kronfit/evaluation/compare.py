"""`compare`: a real graph against a synthetic one, or against samples of a model."""

from contextlib import closing
from typing import Any

import numpy as np

from kronfit.diagnostics import Diagnostic
from kronfit.errors import KronfitError
from kronfit.evaluation.options import CompareOptions
from kronfit.evaluation.profiles import compare_profiles, compute_profiles
from kronfit.evaluation.results import Comparison
from kronfit.evaluation.sampling import (
    create_sampler,
    has_fitted_size,
    match_conventions,
    read_as_fitted,
    spawn_seeds,
)
from kronfit.execution.progress import Progress, ProgressCallback, create_progress_callback
from kronfit.execution.seeds import resolve_seed
from kronfit.graph import Graph
from kronfit.io import as_graph
from kronfit.models.base import FitResult
from kronfit.models.registry import get_model

RECOMMENDED_MODEL = "structural"
MIN_RESIZE_SHARE = 0.05
# Of about 40 statistics, a graph that the model generated misses one or two by chance in one case of four.
MIN_SYSTEMATIC_MISSES = 3


def compare(
    real: Any,
    synthetic: Any,
    seed: int | None = None,
    *,
    draws: int = CompareOptions().draws,
    first_sample_seed: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | bool | None = None,
    **options: Any,
) -> Comparison:
    """Compare the statistics of a real graph with those of synthetic graphs.

    Parameters
    ----------
    real : Graph, path or graph object
        Any source that `fit` accepts.
    synthetic : FitResult, callable, Graph, path or graph object
        One graph, or a model to sample from: a fit result, or a thread-safe function from a seed to a graph.
    seed : int, optional
        The seed of the samples and of the estimated statistics. By default a random one.
    draws : int, default 8
        The number of graphs to sample from a model.
    first_sample_seed : int, optional
        Makes the first sample the graph that the model generates from this seed.
    threads : int, optional
        By default, all cores. It changes no result.
    progress : callable or bool, optional
        A callback that takes a `Progress`, or whether to show a progress bar.
    **options
        Generation options, such as `like_input=True`. They require a fit result.

    Returns
    -------
    Comparison
        Scalar statistics of both sides, and a distance and a verdict for each pattern.
    """
    validated = CompareOptions.from_values(draws=draws, seed=seed, threads=threads)
    seed = resolve_seed(validated.seed)
    if isinstance(real, FitResult):
        raise KronfitError("The first argument must be the real graph, and the second the fit result.")
    graph = read_as_fitted(real, synthetic) if isinstance(synthetic, FitResult) else as_graph(real)
    if sampler := create_sampler(synthetic, options):
        seeds = spawn_seeds(seed, validated.draws)
    else:
        synthetic_graph = as_graph(synthetic)
        sampler, seeds = lambda _: synthetic_graph, spawn_seeds(seed, 1)
    if first_sample_seed is not None:
        seeds[0] = resolve_seed(first_sample_seed)
    graph, sampler, diagnostics = match_conventions(graph, sampler, seeds[0])
    if graph.directed:
        message = "Degrees, paths, the spectrum, PageRank and strong components follow the arcs."
        diagnostics.append(Diagnostic.info("arcs_followed", f"{message} Other statistics ignore direction."))

    # With one sample, both sides use one seed for their estimates, so a graph is at distance 0 from itself.
    tasks = [(lambda _: graph, seeds[0] if len(seeds) == 1 else seed), *((sampler, child) for child in seeds)]
    profiles = []
    with (
        create_progress_callback(progress) as callback,
        closing(compute_profiles(tasks, validated.threads)) as pending_profiles,
    ):
        for profile in pending_profiles:
            profiles.append(profile)
            callback(Progress("Measuring", len(profiles), len(tasks)))
    comparison = compare_profiles(profiles[0], profiles[1:], seed)
    comparison.diagnostics = diagnostics
    if isinstance(synthetic, FitResult):
        comparison.resized = _is_resized(synthetic, options)
        comparison.diagnostics += _diagnose_fit(comparison, graph, synthetic)
    return comparison


def _is_resized(result: FitResult, options: dict[str, Any]) -> bool:
    """Return whether the samples differ in size from the input by request, and not through a poor fit."""
    if result.get_changed_options().get("missing_nodes"):
        return True  # The samples include the missing nodes.
    if not options:
        return False
    requested, default = result.plan(0, **options), result.plan(0)
    size = requested.num_nodes, requested.expected_edges
    usual_sizes = (default.num_nodes, default.expected_edges), (result.num_nodes, result.num_edges)
    return not any(np.allclose(size, usual_size, rtol=MIN_RESIZE_SHARE) for usual_size in usual_sizes)


def _diagnose_fit(comparison: Comparison, graph: Graph, result: FitResult) -> list[Diagnostic]:
    diagnostics = []
    if comparison.resized:
        message = "The synthetic graphs have another size than the input, and most statistics depend on size."
        diagnostics.append(Diagnostic.info("samples_resized", message))
    if not has_fitted_size(graph, result):
        message = (
            f"The real graph has {graph.num_nodes:,} nodes and {graph.num_edges:,} edges, but the fit result "
            f"records an input of {result.num_nodes:,} nodes and {result.num_edges:,} edges."
        )
        return [*diagnostics, Diagnostic.warning("different_input", message)]
    has_mismatch = any(diagnostic.code == "model_mismatch" for diagnostic in result.diagnostics)
    has_misses = not comparison.resized and comparison.count_misses() >= MIN_SYSTEMATIC_MISSES
    if result.model != RECOMMENDED_MODEL and (has_mismatch or has_misses):
        message = (
            f"The {get_model(result.model).title} model does not reproduce this graph. "
            f"For synthetic graphs that resemble it, fit with `model={RECOMMENDED_MODEL!r}`."
        )
        diagnostics.append(Diagnostic.warning("structural_model_recommended", message))
    return diagnostics
