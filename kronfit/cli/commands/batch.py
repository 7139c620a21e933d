"""Fit many graphs, on all cores or a cluster."""

from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

import click
from pydantic_core import from_json

from kronfit.batch.options import BatchOptions
from kronfit.batch.summary import SUMMARY_NAME, Row
from kronfit.cli.console import print_message, rewrite_as_flags
from kronfit.cli.help import SectionedCommand
from kronfit.cli.options import add_option_flags, get_given_values
from kronfit.options import Options
from kronfit.pipeline import get_option_classes
lazy from kronfit.batch import fit_batch

_OPTION_CLASSES: tuple[type[Options], ...] = (BatchOptions, *get_option_classes())
_MAX_PRINTED_LAYOUTS = 20


@click.command("batch", cls=SectionedCommand)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "-o", "--out", metavar="DIRECTORY", required=True, help="The directory for the results and summary.csv."
)
@add_option_flags(*_OPTION_CLASSES)
def command(paths: tuple[str, ...], out: str, **values: Any) -> None:
    """Fit every graph in the files, directories and globs PATH. A rerun skips those that are complete."""
    batch = fit_batch(paths, out, **get_given_values(values, *_OPTION_CLASSES))
    _print_input_layouts(batch.rows)
    _print_warnings(batch.rows, out)
    for name, error in batch.errors.items():
        print_message(f"{name}: {rewrite_as_flags(error)}", to_stderr=True)
    if any(row["result"] is None for row in batch.rows):
        print_message("To omit files that are not graphs, use --exclude PATTERN.", to_stderr=True)
    print_message(batch.format_counts())
    if batch.superseded_directory:
        print_message(f"Edited and outdated outputs moved to: {batch.superseded_directory}")
    print_message(f"Summary: {Path(out, SUMMARY_NAME)}")
    click.get_current_context().exit(1 if batch.errors else 0)


def _print_input_layouts(rows: list[Row]) -> None:
    """Print each combination of format, columns and direction that was read, with one example."""
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row["input_format"]:
            columns = f", columns {row['input_columns']}" if row["input_columns"] else ""
            groups[f"{row['input_format']}{columns}; {'' if row['directed'] else 'un'}directed"].append(row)
    for layout, (row, *others) in islice(groups.items(), _MAX_PRINTED_LAYOUTS):
        print_message(f"Read {_format_graph_count(1 + len(others))}: {layout}")
        print_message(
            f"  {row['file']}: {row['num_nodes']:,} nodes, {row['num_edges']:,} edges: {row['first_edges']}"
        )
    if len(groups) > _MAX_PRINTED_LAYOUTS:
        print_message("The summary shows how the other files were read.")


def _print_warnings(rows: list[Row], output_directory: str) -> None:
    """Print the number of graphs with each warning code, and one graph's message."""
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for code in dict.fromkeys((row["warnings"] or "").split()):
            groups[code].append(row)
    for code, group in groups.items():
        # Parsed as plain JSON, because loading a result imports its model's kernels.
        diagnostics = from_json(Path(output_directory, group[0]["result"]).read_bytes())["diagnostics"]
        message = next(diagnostic["message"] for diagnostic in diagnostics if diagnostic["code"] == code)
        print_message(f"Warning for {_format_graph_count(len(group))}: {code}")
        print_message(f"  {group[0]['file']}: {rewrite_as_flags(message)}")


def _format_graph_count(count: int) -> str:
    return f"{count:,} graph{'' if count == 1 else 's'}"
