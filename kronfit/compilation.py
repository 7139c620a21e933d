"""Compilation of kernels ahead of their use, by running small workloads in other processes.

A workload calls the public interface, so its kernels get the argument types that users' calls give them.
"""

import gc
import io
import logging
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kronfit.errors import KronfitError
from kronfit.execution.pool import WorkerLostError, WorkerProcess, run_tasks
from kronfit.execution.progress import Progress, ProgressCallback, create_progress_callback
from kronfit.execution.threads import resolve_thread_count
from kronfit.graph import Graph
from kronfit.kernels.cache import find_writable_directory, write_errors
from kronfit.kernels.dispatcher import cache_miss_callbacks
from kronfit.models.options import FitOptions
from kronfit.models.registry import get_models
lazy from kronfit import generators
lazy from kronfit.analysis import statistics
lazy from kronfit.fitting import fit
lazy from kronfit.io import as_graph, read_graph, write_graph
lazy from kronfit.models.kronecker.functions import log_likelihood, sample_permutations

type Workload = Callable[[], object]

_THETA = [[0.95, 0.25], [0.55, 0.65]]
_LEVELS = 11


def compile_kernels(workers: int | None = None, progress: ProgressCallback | bool | None = None) -> None:
    """Compile every kernel of every registered model into the cache.

    Parameters
    ----------
    workers : int, optional
        The number of processes. The default is one for each available CPU.
    progress : bool or callable, optional
        As for `fit`.
    """
    if find_writable_directory(compile_kernels) is None:
        raise KronfitError("There is no writable cache directory. Set NUMBA_CACHE_DIR to one.")
    # Workloads that share kernels are far apart, so that workers rarely wait for each other.
    workloads: list[Workload] = [
        _run_sampler,
        _run_file_formats,
        _run_generators,
        _run_statistics,
        _run_likelihood,
        _run_digit_beliefs,
    ]
    for spec in get_models().values():
        workloads += [partial(_run_model, spec.name, values) for values in spec.warmup_options]
    worker_count = min(resolve_thread_count(workers), len(workloads))
    with create_progress_callback(progress) as callback:
        callback(Progress("Compiling", 0, len(workloads)))
        for done, (_, output) in enumerate(run_tasks(_fill_cache, workloads, worker_count), 1):
            if isinstance(output, WorkerLostError):
                raise output
            callback(Progress("Compiling", done, len(workloads)))


@contextmanager
def compile_in_background(options: FitOptions, generates: bool) -> Iterator[None]:
    """On a first run, compile the later stages of a fit concurrently with reading the input.

    Parameters
    ----------
    options : FitOptions
        The options of the fit that the context contains.
    generates : bool
        Whether it also generates a graph.
    """
    # The stages of a Kronecker fit can be called separately, and so compiled concurrently.
    is_kronecker = options.model == "kronecker"
    workload: Workload | None = partial(_run_model, options.model, {})
    if is_kronecker:
        workload = _run_sampler if getattr(options, "method", None) == "mle" else None

    def start_workers() -> None:
        if workload:
            with suppress(OSError):  # Without a worker, this process compiles the kernels itself.
                worker = WorkerProcess(gc.disable)  # Collections would take 5% of its short run.
                stack.callback(worker.kill)
                worker.submit(_run_silently, workload)
        if is_kronecker and generates:  # This process would otherwise wait for the sampler.
            stack.enter_context(ThreadPoolExecutor(1)).submit(_run_kronecker_generator)

    with ExitStack() as stack:
        if resolve_thread_count(options.threads) > 1:
            cache_miss_callbacks.append(start_workers)
            stack.callback(cache_miss_callbacks.clear)
        yield


def _run_silently(workload: Workload) -> None:
    """Run `workload` without the messages about compilation, which the calling process prints."""
    logger = logging.getLogger("kronfit")
    previous_level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        workload()
    finally:
        logger.setLevel(previous_level)


def _fill_cache(workload: Workload) -> None:
    """Run `workload`, and raise the error of a cache write, which an ordinary run ignores."""
    write_errors.clear()
    _run_silently(workload)
    if write_errors:
        raise KronfitError(write_errors[-1])


def _create_graph(directed: bool) -> Graph:
    """Return a small graph with skewed degrees, without calling a kernel."""
    node_count = 200
    uniforms = np.random.default_rng(0).random((5 * node_count, 2))
    return Graph((node_count * uniforms**2).astype(int), node_count, directed).without_loops()


def _create_bipartite_graph() -> Graph:
    graph = _create_graph(directed=True)
    side_size = graph.num_nodes
    edges = graph.edges + np.array([0, side_size])
    return Graph(edges, 2 * side_size, directed=False, partition_sizes=(side_size, side_size))


def _create_ring_graph() -> Graph:
    """Return a one-way ring with sparse mutual chords, whose strong component is easily split."""
    nodes = np.arange(400)
    chords = np.random.default_rng(0).permutation(nodes[::10]).reshape(-1, 2)
    ring = np.column_stack([nodes, np.roll(nodes, 1)])
    return Graph(np.concatenate([ring, chords, chords[:, ::-1]]), len(nodes), directed=True)


def _run_sampler() -> None:
    next(sample_permutations(_create_graph(directed=True), _THETA, seed=0))


def _run_likelihood() -> None:
    log_likelihood(_create_graph(directed=True), _THETA)


def _run_digit_beliefs() -> None:
    """Fit a Kronecker-like graph of a 3x3 initiator, which none of the other inputs is."""
    graph = generators.generate([[0.95, 0.75, 0.45], [0.75, 0.1, 0.6], [0.45, 0.35, 0.05]], 7, seed=0)
    fit(graph, size=3, effort=0.1, seed=0, threads=1, progress=False)


def _run_kronecker_generator() -> None:
    generators.plan(_THETA, _LEVELS, seed=0).write(io.BytesIO(), progress=False)


def _iterate_model_inputs(supports_bipartite: bool) -> Iterator[Graph]:
    yield _create_graph(directed=False)
    yield generators.generate(_THETA, _LEVELS, seed=0)  # Communities need further kernels.
    yield generators.barabasi_albert(500, 1, seed=0)  # Generating a connected tree does too.
    yield _create_ring_graph()  # So does repairing a strong component.
    if supports_bipartite:
        yield _create_bipartite_graph()


def _run_model(model: str, values: dict[str, Any]) -> None:
    for graph in _iterate_model_inputs(get_models()[model].supports_bipartite):
        with suppress(KronfitError):  # Some options do not apply to every kind of graph.
            result = fit(graph, model, **values, seed=0, threads=1, progress=False)
            result.generate(0, like_input=True)
            result.generate(0, scale=2.5, scramble=True)


def _run_file_formats() -> None:
    graph = _create_graph(directed=True)
    pairs = graph.edges.tolist()
    texts = {
        "labels.csv": "source,target\n" + "".join(f'"node {u}",node {v}\n' for u, v in pairs),
        "symmetric.txt": "".join(f"{u} {v} 0.5\n{v} {u} 0.5\n" for u, v in pairs),
        "sparse-ids.txt": "".join(f"{u << 40} {v << 40}\n" for u, v in pairs),
        "neighbors.adjlist": "0 1 2\n1 2\n2 0 1 3\n",
        "matrix.txt": "0 1 1\n1 0 0\n1 0 0\n",
    }
    with tempfile.TemporaryDirectory() as directory:
        for name, text in texts.items():
            Path(directory, name).write_text(text, encoding="utf-8")
        for suffix in "txt", "csv", "mtx", "graphml", "npy":
            write_graph(graph, Path(directory, f"graph.{suffix}"))
        for path in Path(directory).iterdir():
            read_graph(path)
    as_graph(pairs)
    as_graph(graph.edges)
    as_graph(graph.edges.astype(str))


def _run_generators() -> None:
    _run_kronecker_generator()
    graph = _create_graph(directed=False)
    generators.rmat(6, repeats=True, seed=0)
    generators.erdos_renyi(20, 0.1, seed=0)
    generators.chung_lu(graph.degrees(), seed=0)
    generators.barabasi_albert(20, 2, seed=0)
    for degree in 4, 12:  # A dense graph has its own kernel.
        generators.watts_strogatz(20, degree, 0.1, seed=0)
    generators.rewire_graph(graph, seed=0)
    generators.generate_bter(graph, seed=0)


def _run_statistics() -> None:
    for graph in _create_graph(directed=False), _create_graph(directed=True), _create_bipartite_graph():
        graph_statistics = statistics(graph)
        for name in dir(graph_statistics):
            if not name.startswith("_"):
                with suppress(KronfitError):  # Some statistics do not apply to every kind of graph.
                    getattr(graph_statistics, name)
