"""The results of comparisons and rankings. This module imports neither numpy nor numba."""

import string
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Literal, overload

from pydantic import BaseModel, Field, computed_field

from kronfit.diagnostics import Diagnostic
from kronfit.tables import Table, create_dataframe

# The declared upward import: a result displays itself through the report package.
lazy from kronfit.report import plot_comparison, plot_pattern, render_comparison, render_ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

type Verdict = Literal["match", "close", "inconclusive", "miss"]

MAX_CLOSE_DISTANCE = 0.1
MIN_MISS_RATIO = 1.5
# These scalars are bounded and can be near 0, so a miss is a difference instead of a ratio.
MIN_MISS_DIFFERENCES = {"assortativity": 0.1, "modularity": 0.1}
# An edge list cannot represent isolated nodes, and the tail exponent is discontinuous in the tail's start.
SCALARS_WITHOUT_MISSES = frozenset({"num_nodes", "isolated_nodes", "tail_exponent"})
SIZE_INDEPENDENT_SCALARS = frozenset({"reciprocity", "average_clustering"})


def format_number(value: float | None) -> str:
    if value is None:
        return "-"
    return (
        f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3f}" if 0 < abs(value) < 1e-4 else f"{value:.3g}"
    )


class EvaluationResult(BaseModel):
    """The fields and the text format that comparisons, rankings and significance tests share."""

    seed: int
    diagnostics: list[Diagnostic] = Field([], description="What was ignored, and what to do about a miss.")

    @computed_field(description="The message of each diagnostic.", repr=False)  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        return [diagnostic.message for diagnostic in self.diagnostics]

    @abstractmethod
    def format_lines(self) -> list[str]:
        """Return the result as lines of text, without the diagnostics and the seed."""

    @abstractmethod
    def to_dict(self, full: bool = False) -> dict[str, Any]:
        """Return the fields as JSON values. Long arrays are omitted unless `full`."""

    def __str__(self) -> str:
        notes = (
            f"{'Warning' if item.severity == 'warning' else 'Note'}: {item.message}"
            for item in self.diagnostics
        )
        return "\n".join([*self.format_lines(), *notes, f"Seed: {self.seed}"])


class ScalarComparison(BaseModel):
    """One scalar statistic of the real and the synthetic graphs. It is null where it is undefined."""

    title: str
    real: float | None
    synthetic: float | None = Field(description="The mean over the samples.")
    low: float | None = Field(description="The minimum over the samples.")
    high: float | None = Field(description="The maximum over the samples.")
    estimate: bool

    def describe_miss(self, min_difference: float | None = None) -> str | None:
        """Return a sentence if `real` is outside the range of the samples, and far from their mean.

        Far means by `min_difference` if it is given, and otherwise by the factor `MIN_MISS_RATIO`.
        """
        if self.real is None or self.synthetic is None or self.low is None or self.high is None:
            return None
        smaller, larger = sorted([self.real, self.synthetic])
        threshold = MIN_MISS_RATIO * smaller if min_difference is None else smaller + min_difference
        if self.low <= self.real <= self.high or larger < threshold:
            return None
        values = f"{format_number(self.synthetic)} synthetic against {format_number(self.real)} real"
        if min_difference is not None or not smaller:
            return f"{self.title}: {values}."
        factor = f"{larger / smaller:,.{int(larger < 10 * smaller)}f}"
        return f"{self.title}: {values}, {factor} times too {'low' if larger == self.real else 'high'}."


class CurveData(BaseModel):
    x: list[float]
    y: list[float]


class PatternComparison(BaseModel):
    """One distribution or curve of the real and the synthetic graphs."""

    title: str
    distance: float = Field(description="The mean of `distances`, from 0 to 1.")
    distances: list[float] = Field(description="The distance of each sample from the real graph.")
    spread: float | None = Field(description="The 95th percentile of the distances between two samples.")
    tail_mismatch: bool = Field(
        False, description="Whether the real maximum differs from every sample's by a factor of over 3."
    )
    estimate: bool
    real: CurveData | None = Field(None, repr=False)
    synthetic: list[CurveData] = Field([], repr=False)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        """Up to the distance 0.1, match within the spread and else close. Beyond it, inconclusive or miss."""
        if self.tail_mismatch:
            return "miss"
        is_within_spread = self.distance <= (self.spread or 0) + 1e-9
        if self.distance <= MAX_CLOSE_DISTANCE:
            return "match" if is_within_spread else "close"
        return "inconclusive" if is_within_spread else "miss"

    def format_verdict(self) -> str:
        """Return the verdict, with its cause if the distance alone does not explain it."""
        return "miss in tail" if self.tail_mismatch and self.distance <= MAX_CLOSE_DISTANCE else self.verdict


class Comparison(EvaluationResult):
    """A real graph compared with one synthetic graph, or with several samples of a model."""

    directed: bool
    bipartite: bool = False
    draws: int = Field(description="The number of samples.")
    resized: bool = Field(False, description="Whether options give the samples another size than the input.")
    figures: dict[str, ScalarComparison]
    patterns: dict[str, PatternComparison]

    @property
    def distances(self) -> dict[str, float]:
        """The distance of each pattern, by name."""
        return {name: pattern.distance for name, pattern in self.patterns.items()}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def misses(self) -> list[str]:
        """Sentences that state where the synthetic graphs differ from the real one."""
        sentences = self._describe_scalar_misses()
        missed_patterns = [
            f"{pattern.title} ({pattern.distance:.2f}{', tail' * pattern.tail_mismatch})"
            for pattern in sorted(self.patterns.values(), key=lambda pattern: -pattern.distance)
            if pattern.verdict == "miss"
        ]
        if missed_patterns:
            sentences.append(f"Patterns missed, worst first: {', '.join(missed_patterns)}.")
        return sentences

    def count_misses(self) -> int:
        """Return the number of scalars and patterns that `misses` names."""
        verdicts = [pattern.verdict for pattern in self.patterns.values()]
        return len(self._describe_scalar_misses()) + verdicts.count("miss")

    def _describe_scalar_misses(self) -> list[str]:
        names = SIZE_INDEPENDENT_SCALARS if self.resized else self.figures.keys() - SCALARS_WITHOUT_MISSES
        return [
            sentence
            for name, scalar in self.figures.items()
            if name in names and (sentence := scalar.describe_miss(MIN_MISS_DIFFERENCES.get(name)))
        ]

    def to_tables(self) -> tuple[Table, Table]:
        """Return the scalars and the distances as text. An asterisk marks an estimate."""
        has_range = self.draws > 1
        scalars = Table(["Statistic", "Real", "Synthetic", *[f"Range of {self.draws}"] * has_range], [])
        for scalar in self.figures.values():
            real, mean, low, high = map(
                format_number, (scalar.real, scalar.synthetic, scalar.low, scalar.high)
            )
            value_range = low if low == high else f"{low} to {high}"
            scalars.rows.append(
                [scalar.title + "*" * scalar.estimate, real, mean, *[value_range] * has_range]
            )
        distances = Table(["Pattern", "Distance", *["Spread"] * has_range, "Verdict"], [])
        for pattern in self.patterns.values():
            numbers = [f"{number:.3f}" for number in (pattern.distance, pattern.spread) if number is not None]
            distances.rows.append(
                [pattern.title + "*" * pattern.estimate, *numbers, pattern.format_verdict()]
            )
        return scalars, distances

    def to_dict(self, full: bool = False) -> dict[str, Any]:
        """Return the fields as JSON values. The curves of the patterns are omitted unless `full`."""
        curve_fields = {"patterns": {"__all__": {"real", "synthetic"}}}
        return self.model_dump(mode="json", exclude=None if full else curve_fields)

    def to_dataframe(self) -> DataFrame:
        """Return a pandas table with one row for each scalar and each pattern.

        Returns
        -------
        pandas.DataFrame
            `kind` is "figure" or "pattern". A figure has `real`, `synthetic`, `low` and `high`; a pattern
            has `distance`, `spread` and `verdict`. Both have `name`, `title` and `estimate`.
        """
        pattern_fields = {"title", "distance", "spread", "verdict", "estimate"}
        rows = [
            {"kind": "figure", "name": name} | scalar.model_dump() for name, scalar in self.figures.items()
        ]
        for name, pattern in self.patterns.items():
            rows.append({"kind": "pattern", "name": name} | pattern.model_dump(include=pattern_fields))
        return create_dataframe(rows).astype({"spread": float})

    @overload
    def plot(self, pattern: None = None) -> Figure: ...

    @overload
    def plot(self, pattern: str, ax: Axes | None = None) -> Axes: ...

    def plot(self, pattern: str | None = None, ax: Axes | None = None) -> Axes | Figure:
        """Plot the real curve over the curve of each sample.

        Parameters
        ----------
        pattern : str, optional
            A key of `patterns`. By default, all patterns.
        ax : matplotlib.axes.Axes, optional
            The axes for `pattern`. By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes or matplotlib.figure.Figure
            The axes of `pattern`, or the figure of all patterns.
        """
        return plot_comparison(self) if pattern is None else plot_pattern(self, pattern, ax)

    def format_lines(self) -> list[str]:
        scalars, distances = self.to_tables()
        return [*scalars.format_lines(), "", *distances.format_lines(), "* An estimate.", "", *self.misses]

    def _repr_html_(self) -> str:
        return render_comparison(self)


class RankedModel(BaseModel):
    """One model of a ranking."""

    name: str
    num_parameters: int = Field(description="The values estimated from the graph, other than its node count.")
    parameters: str
    rank: int = Field(description="One more than the number of models with a clearly smaller `distance`.")
    distance: float = Field(description="The mean of the patterns' distances.")
    ranks: dict[str, int] = Field(description="As `rank`, for each pattern.")
    comparison: Comparison = Field(repr=False)


class Ranking(EvaluationResult):
    """Models calibrated to one graph, by ascending distance. Indistinguishable models share a rank."""

    models: list[RankedModel]

    def __getitem__(self, name: str) -> RankedModel:
        return {model.name: model for model in self.models}[name]

    def to_tables(self) -> tuple[Table, Table, Table, Table]:
        """Return the overall order, the calibrations, and ranks and distances by pattern and model letter."""
        letters = list((string.ascii_uppercase + string.ascii_lowercase)[: len(self.models)])
        overall = Table(["Model", "Rank", "Mean distance", "Parameters"], [])
        calibrations = Table(
            ["Model", "Calibration"], [[model.name, model.parameters] for model in self.models]
        )
        for letter, model in zip(letters, self.models, strict=True):
            numbers = str(model.rank), f"{model.distance:.3f}", f"{model.num_parameters:,}"
            overall.rows.append([f"{letter}  {model.name}", *numbers])
        ranks, distances = Table(["Rank", *letters], []), Table(["Distance", *letters], [])
        for name, pattern in self.models[0].comparison.patterns.items():
            ranks.rows.append([pattern.title, *(str(model.ranks[name]) for model in self.models)])
            cells = (f"{model.comparison.patterns[name].distance:.2f}" for model in self.models)
            distances.rows.append([pattern.title, *cells])
        return overall, calibrations, ranks, distances

    def to_dict(self, full: bool = False) -> dict[str, Any]:
        """Return the fields as JSON values. The curves of the patterns are omitted unless `full`."""
        fields = self.model_dump(mode="json", exclude={"models": {"__all__": {"comparison"}}})
        for entry, model in zip(fields["models"], self.models, strict=True):
            entry["comparison"] = model.comparison.to_dict(full)
        return fields

    def to_dataframe(self) -> DataFrame:
        """Return a pandas table with one row for each model, in rank order.

        Returns
        -------
        pandas.DataFrame
            The columns are `name`, `num_parameters`, `parameters`, `rank` and `distance`, and then
            `<pattern>_distance` and `<pattern>_rank` for each pattern.
        """
        return create_dataframe(
            [
                model.model_dump(exclude={"ranks", "comparison"})
                | {f"{name}_distance": distance for name, distance in model.comparison.distances.items()}
                | {f"{name}_rank": rank for name, rank in model.ranks.items()}
                for model in self.models
            ]
        )

    def format_lines(self) -> list[str]:
        return [line for table in self.to_tables() for line in [*table.format_lines(), ""]]

    def _repr_html_(self) -> str:
        return render_ranking(self)
