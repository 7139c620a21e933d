"""Size estimates, and the files of synthetic and imputed graphs."""

import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from pydantic import BaseModel, Field

from kronfit.execution.progress import ProgressCallback
from kronfit.io.options import OutputFormat
from kronfit.pipeline import Outputs, write_outputs
from kronfit_api import job_files
from kronfit_api.forms import FormValues
from kronfit_api.queries import ARCHIVE_SUFFIX, KroneckerQuery
from kronfit_api.settings import Settings
from kronfit_api.tasks.inputs import JobSpec
lazy from kronfit.generation.draw import Draw
lazy from kronfit.generators import plan

type Planner = Callable[[int | None], Draw]  # From a seed.

_BINARY_EDGE_BYTES = {"npy": 16, "parquet": 16, "bin": 16}
# The formats that list nodes too, and their bytes for each node and edge apart from the ids.
_MARKUP_BYTES = {"graphml": 32, "neo4j": 8, "graphalytics": 0}
_APPEND_ONLY_FORMATS = ("edgelist", "plain", "csv", "tsv", "bin")
_HEADER_BYTES = 2048
_COPY_BUFFER_BYTES = 1 << 20
_MAX_ZIP32_BYTES = 2 * 10**9  # Below the limit of `zipfile`, 2^31 - 1, by more than the overhead of deflate.


class OutputSizeEstimate(BaseModel):
    seed: int = Field(examples=[7])
    num_nodes: int = Field(examples=[1024])
    expected_edges: float = Field(examples=[2656.0])
    max_bytes: int = Field(examples=[27584], description="An upper estimate of the file's size.")


def plan_from_fit(directory: Path, generation_values: FormValues, seed: int | None) -> Draw:
    result = job_files.load_result(directory)
    return result.plan(result.seed if seed is None else seed, **generation_values)


def plan_from_parameters(query: KroneckerQuery, seed: int | None) -> Draw:
    values = query.get_generation_values({})
    return plan(query.theta, query.levels, query.directed, query.self_loops, seed, **values)


def estimate_output_size(
    planner: Planner, seed: int | None, output_format: OutputFormat, settings: Settings, _: ProgressCallback
) -> OutputSizeEstimate:
    """Return the size of a synthetic graph, or raise if it exceeds the limits."""
    draw = planner(seed)
    node_count, edge_count = draw.num_nodes, draw.expected_edges
    settings.validate_graph_size(node_count, edge_count)
    id_bytes = len(f"{node_count} ")
    byte_count = edge_count * _BINARY_EDGE_BYTES.get(output_format, 2 * id_bytes)
    if output_format in _MARKUP_BYTES:
        byte_count += node_count * id_bytes + _MARKUP_BYTES[output_format] * (node_count + edge_count)
    return OutputSizeEstimate(
        seed=draw.seed,
        num_nodes=node_count,
        expected_edges=edge_count,
        max_bytes=int(byte_count) + _HEADER_BYTES,
    )


def write_synthetic_graph(
    planner: Planner, seed: int, output_format: OutputFormat, path: Path, progress: ProgressCallback
) -> None:
    """Write the graph to `path`, whose directory holds nothing else."""
    draw = planner(seed)
    if output_format in _APPEND_ONLY_FORMATS:
        with path.open("wb") as stream:  # Not atomic: the server sends the file while it is written.
            draw.write(stream, format=output_format, progress=progress)
    elif path.suffix == ARCHIVE_SUFFIX:
        directory = path.with_name("synthetic")
        draw.write(directory, format=output_format, progress=progress)
        with path.open("wb") as stream:
            _move_to_archive(directory, stream)
    else:
        draw.write(path, format=output_format, progress=progress)


def _move_to_archive(directory: Path, stream: IO[bytes]) -> None:
    """Move the files of `directory` into a ZIP archive that only appends, so it can be sent as it grows.

    Compression takes several times as long as the generation. Deflate at level 0 replaces the stored method,
    whose sizes streaming readers require before the data.
    """
    unseekable: Any = SimpleNamespace(write=stream.write, flush=stream.flush)
    with zipfile.ZipFile(unseekable, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for member in sorted(directory.iterdir()):
            # Java's streaming reader rejects ZIP64 sizes on a small member.
            is_large = member.stat().st_size > _MAX_ZIP32_BYTES
            with archive.open(member.name, "w", force_zip64=is_large) as target, member.open("rb") as source:
                shutil.copyfileobj(source, target, _COPY_BUFFER_BYTES)
            member.unlink()


def write_imputed_graph(job: JobSpec, seed: int, path: Path, _: ProgressCallback) -> None:
    """Write the upload's edges and a sample of its missing ones, by node label."""
    options = job.load_options()
    options.validate_imputation("imputed")
    result = job_files.load_result(job.directory).model_copy(update={"seed": seed})
    write_outputs(job.read_graph(options), result, options, Outputs(imputed=path))
