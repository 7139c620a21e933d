"""The result of a batch, from a run or from its output directory."""

import html
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kronfit.batch.journal import JOURNAL_NAME, JobRecord, Journal
from kronfit.batch.summary import (
    SUMMARY_NAME,
    Row,
    align_rows,
    create_error_row,
    create_result_row,
    read_summary,
)
from kronfit.errors import KronfitError
from kronfit.files import StrPath
from kronfit.tables import create_dataframe
lazy from kronfit.models.base import FitResult
lazy from kronfit.storage import load

if TYPE_CHECKING:
    import pandas as pd

_MAX_DISPLAYED_ROWS = 50
_DISPLAYED_COLUMNS = (
    "file", "model", "num_nodes", "num_edges", "directed", "theta", "standard_errors", "misfit", "converged",
    "warnings", "error",
)  # fmt: skip


@dataclass
class Batch:
    """The outcome of `fit_batch`.

    Attributes
    ----------
    rows : list of dict
        The rows of summary.csv, in the order of the sources.
    seed : int
        The batch's seed, from which each graph's seed is derived.
    skipped : int
        The number of graphs whose outputs were reused from an earlier run.
    output_directory : Path or None
        The absolute path of `out`.
    superseded_directory : Path or None
        Where this run moved edited and outdated outputs, if there were any.
    """

    rows: list[Row] = field(repr=False)
    seed: int
    skipped: int
    output_directory: Path | None
    superseded_directory: Path | None = None

    @property
    def errors(self) -> dict[str, str]:
        """The error message of each graph that failed, by name."""
        return {row["file"]: row["error"] for row in self.rows if row["status"] != "ok"}

    @cached_property
    def results(self) -> dict[str, FitResult]:
        """The result of each graph that was fitted, by name."""
        directory = self.output_directory or Path()
        return {row["file"]: load(directory / row["result"]) for row in self.rows if row["result"]}

    def to_dataframe(self) -> pd.DataFrame:
        """Return the rows as a data frame, with the columns of summary.csv.

        Returns
        -------
        pandas.DataFrame
        """
        return create_dataframe(self.rows)

    def format_counts(self) -> str:
        """Return the numbers of fitted, reused and failed graphs, and the seed, as one line.

        Returns
        -------
        str
        """
        error_count = len(self.errors)
        fitted_count = len(self.rows) - error_count - self.skipped
        counts = f"{fitted_count:,} fitted, {self.skipped:,} already done, {error_count:,} failed"
        return f"{counts}. Seed: {self.seed}"

    def _repr_html_(self) -> str:
        rows = self.rows[:_MAX_DISPLAYED_ROWS]
        columns = [name for name in _DISPLAYED_COLUMNS if any(row[name] not in (None, "") for row in rows)]
        header = "".join(f"<th>{name}</th>" for name in columns)
        cells = ([html.escape(_format_cell(row[name])) for name in columns] for row in rows)
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in cells)
        omitted_count = len(self.rows) - len(rows)
        footer = (
            f"<p>{omitted_count:,} more rows are in <code>to_dataframe()</code>.</p>" if omitted_count else ""
        )
        table = f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
        return f"<p>{self.format_counts()}</p>{table}{footer}"


def load_batch(directory: StrPath) -> Batch:
    """Open the output directory of a batch, without fitting or writing anything.

    Parameters
    ----------
    directory : path
        The `out` of `fit_batch`, from this release or an earlier one.

    Returns
    -------
    Batch
        The rows of the latest run if it completed, and otherwise those of all the results in `directory`.
    """
    path = Path(directory).absolute()
    try:
        journal = Journal(path)
        summary = read_summary(path / SUMMARY_NAME) if (path / SUMMARY_NAME).exists() else None
    except (OSError, UnicodeDecodeError) as error:
        raise KronfitError(f"Cannot read the batch in {directory}: {error}.") from None
    if journal.seed is None:
        raise KronfitError(f"{directory} is not the output directory of a batch: it has no {JOURNAL_NAME}.")
    stored_rows = {
        file_name: get_stored_row(journal, record)
        for file_name in sorted(journal.output_names)
        for record in reversed(journal.get_records(file_name))
        if record.row.get("result") == file_name and journal.has_intact_file(record, file_name)
    }
    if summary is None:
        rows = list(stored_rows.values())
    else:
        rows = [
            stored_rows.get(cells.get("result", ""))
            or create_error_row(
                cells.get("file", ""),
                KronfitError(cells.get("error") or "The result file is missing or was modified."),
            )
            for cells in summary
        ]
    return Batch(align_rows(rows), journal.seed, 0, path)


def _format_cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.3f}"
        case list():
            return f"[{', '.join(map(_format_cell, value))}]"
    return str(value).encode(errors="backslashreplace").decode()


def get_stored_row(journal: Journal, record: JobRecord) -> Row:
    """Return the row of `record`. Columns that format 1 lacks are computed from the saved result."""
    row = record.row
    if record.release is not None:
        return row
    return create_result_row(row["file"], load(journal.directory / row["result"]), row["result"]) | row
