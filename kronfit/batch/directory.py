"""Writing to a batch's output directory without losing any file that is already there."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from filelock import FileLock, Timeout

from kronfit.batch.journal import FORMAT_VERSION, SUPERSEDED_DIRECTORY_NAME, JobRecord, Journal, RunHeader
from kronfit.batch.keys import ResumeKey
from kronfit.batch.summary import SUMMARY_NAME, Row, write_summary
from kronfit.errors import KronfitError
from kronfit.files import atomic_write

_LOCK_NAME = ".batch.lock"


class OutputDirectory:
    """An output directory that this process has locked."""

    def __init__(self, path: Path, release: str) -> None:
        self.path = path
        self.release = release
        self.journal = Journal(path)
        self.superseded_count = 0
        if not self.journal.runs and os.path.lexists(path / SUMMARY_NAME):
            raise KronfitError(f"{path / SUMMARY_NAME} is not from a batch. Move it, or change `out`.")

    @property
    def superseded_path(self) -> Path:
        """The directory for the files that the current run removes and could not reproduce."""
        return self.path / SUPERSEDED_DIRECTORY_NAME / f"run-{len(self.journal.runs)}"

    def start_run(self, seed: int) -> None:
        self.journal.append(RunHeader(format_version=FORMAT_VERSION, seed=seed))
        (self.path / SUMMARY_NAME).unlink(missing_ok=True)  # Only a completed run has a summary.

    def finish_run(self, rows: list[Row]) -> None:
        write_summary(self.path / SUMMARY_NAME, rows)

    def validate_output_names(self, file_names: Iterable[str]) -> None:
        """Reject an output that would replace a file that no batch created."""
        for file_name in file_names:
            path = self.path / file_name
            if not self.journal.get_records(file_name) and os.path.lexists(path):
                raise KronfitError(f"{path} exists and is not from a batch. Move it, or change `out`.")

    def write_outputs(self, key: ResumeKey, row: Row, outputs: dict[str, bytes]) -> None:
        """Record one job in the journal, and write the contents in `outputs` under their file names."""
        for file_name in self._find_stale_outputs(key, outputs):
            self._supersede_file(file_name)
        for file_name in outputs:
            if not self._is_reproducible(file_name):
                self._supersede_file(file_name)
        digests = {file_name: hashlib.sha256(content).hexdigest() for file_name, content in outputs.items()}
        self.journal.append(JobRecord(key=key, outputs=digests, row=row, release=self.release))
        for file_name, content in outputs.items():
            with atomic_write(self.path / file_name) as file:
                file.write(content)

    def _find_stale_outputs(self, key: ResumeKey, file_names: Collection[str]) -> set[str]:
        """Return the outputs of other fits of the graph that `file_names` do not replace, such as draws."""
        records = (record for name in file_names for record in self.journal.get_records(name))
        remaining_names = {name for record in records for name in record.outputs}.difference(file_names)
        return {
            name for name in remaining_names if not key.has_same_fit(self.journal.get_records(name)[0].key)
        }

    def _is_reproducible(self, file_name: str) -> bool:
        """Return whether a file is unedited, and from the current version of its algorithm."""
        return any(
            record.has_current_algorithm and self.journal.has_intact_file(record, file_name)
            for record in self.journal.get_records(file_name)
        )

    def _supersede_file(self, file_name: str) -> None:
        """Move a file to `superseded_path`, if it exists."""
        path = self.path / PurePath(file_name).name
        if os.path.lexists(path):
            self.superseded_path.mkdir(parents=True, exist_ok=True)
            path.rename(self.superseded_path / path.name)
            self.superseded_count += 1


@contextmanager
def open_output_directory(path: Path, release: str) -> Iterator[OutputDirectory]:
    """Create the directory `path` if necessary, and lock it against other batches."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        with FileLock(path / _LOCK_NAME, timeout=0):
            yield OutputDirectory(path, release)
    except Timeout:
        raise KronfitError(f"Another batch is writing to {path}.") from None
    except OSError as error:
        raise KronfitError(f"Cannot use the directory {path}: {error.strerror or error}.") from error
