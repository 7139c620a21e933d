"""Resume keys: everything that determines one graph's outputs, and when stored outputs can be reused."""

import hashlib
import json
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from kronfit.batch.options import BatchOptions
from kronfit.pipeline import PipelineOptions

# These options do not affect a graph's outputs, except `seed`, which a key stores as `batch_seed`.
_EXECUTION_OPTIONS = frozenset({"exclude", "scheduler", "seed", "threads"})
_MAX_INLINE_OPTION_LENGTH = 1000  # A longer value, such as an attribute table, is stored as its digest.

# The options of journal format 1 with their defaults. Its keys were digests of the non-default values.
_FORMAT_1_OPTION_GROUPS: tuple[dict[str, Any], ...] = (
    {
        "model": "kronecker", "method": "mle", "size": 2, "levels": None, "directed": None,
        "self_loops": False, "match_edges": True, "init": None, "max_seconds": None, "effort": 1,
        "max_sweeps": None, "bootstrap": 0, "attributes": None, "num_attributes": None,
    },
    {
        "format": None, "source_column": None, "target_column": None, "header": None, "separator": None,
        "member": None, "max_unpacked_bytes": None,
    },
    {
        "nodes": None, "edges": None, "scale": None, "keep_mean_degree": False, "like_input": False,
        "scramble": False, "noise": 0, "fresh_attributes": None,
    },
)  # fmt: skip
FORMAT_1_ALGORITHM_VERSION = 1


class ResumeKey(BaseModel):
    """The inputs of one graph's job."""

    name: str
    input_digest: str
    batch_seed: int
    algorithm_version: int
    options: dict[str, Any]  # Every option that affects the outputs, defaults included.

    def has_same_fit(self, other: ResumeKey | str) -> bool:
        """Return whether `other` differs at most in which outputs it requests. A format 1 digest does not."""
        if isinstance(other, str):
            return False
        requested_outputs = {name: self.options[name] for name in ("draws", "impute")}
        return other.model_copy(update={"options": other.options | requested_outputs}) == self


def compute_json_digest(*values: Any) -> str:
    """Return the SHA-256 digest of `values`. Stored keys and the graphs' seeds depend on this encoding."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


class KeyMatcher:
    """Creates the resume keys of one run, and compares stored keys with them."""

    def __init__(self, options: PipelineOptions, batch_options: BatchOptions, batch_seed: int) -> None:
        self._batch_seed = batch_seed
        self._algorithm_version = options.algorithm_version
        self._values = _get_output_options(options, batch_options)
        self._stored_values = {name: _abbreviate_value(value) for name, value in self._values.items()}
        defaults = _get_output_options(PipelineOptions.from_values(model=options.fit.model), BatchOptions())
        self._non_default_names = {name for name, value in self._values.items() if value != defaults[name]}

    def create_key(self, name: str, input_digest: str) -> ResumeKey:
        return ResumeKey(
            name=name,
            input_digest=input_digest,
            batch_seed=self._batch_seed,
            algorithm_version=self._algorithm_version,
            options=self._stored_values,
        )

    def is_match(self, stored: ResumeKey | str, key: ResumeKey) -> bool:
        """Return whether outputs stored under `stored`, a string in format 1, are those of `key`.

        An option that `stored` lacks was added later, and matches at its default: a default that changes the
        outputs requires a new algorithm version.
        """
        if isinstance(stored, str):
            return self._format_1_settings is not None and stored == compute_json_digest(
                key.input_digest, key.name, key.batch_seed, self._format_1_settings
            )
        added_names = key.options.keys() - stored.options.keys()
        completed_options = stored.options | {name: key.options[name] for name in added_names}
        return (
            added_names.isdisjoint(self._non_default_names)
            and stored.model_copy(update={"options": completed_options}) == key
        )

    @cached_property
    def _format_1_settings(self) -> list[Any] | None:
        """This run's options as format 1 encoded them, or None if format 1 has no equivalent run."""
        added_names = self._non_default_names.difference(*_FORMAT_1_OPTION_GROUPS, ["draws"])
        if added_names or self._algorithm_version != FORMAT_1_ALGORITHM_VERSION:
            return None
        groups = [
            {name: self._values[name] for name in group if self._values.get(name, group[name]) != group[name]}
            for group in _FORMAT_1_OPTION_GROUPS
        ]
        return [*groups, self._values["draws"]]


def _get_output_options(options: PipelineOptions, batch_options: BatchOptions) -> dict[str, Any]:
    values = options.to_dict() | batch_options.model_dump(mode="json")
    return {name: value for name, value in values.items() if name not in _EXECUTION_OPTIONS}


def _abbreviate_value(value: Any) -> Any:
    is_long = len(json.dumps(value)) > _MAX_INLINE_OPTION_LENGTH
    return f"sha256:{compute_json_digest(value)}" if is_long else value
