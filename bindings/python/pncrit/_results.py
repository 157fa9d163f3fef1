"""Answers, whose attributes are the fields of the command line's JSON."""

import base64
import html
import json
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal

import pandas as pd

from . import _native


class Plot:
    """A picture. A notebook shows it, and `svg` is its text."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def save(self, path: str | PathLike[str]) -> None:
        """Writes it as an SVG file."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"a plot is SVG, so its name must end in .svg: {path}")
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


class Fields:
    """A JSON object whose fields are attributes. A list of records is a data frame."""

    # Tables that may be empty, when nothing else shows that they are tables.
    _TABLES: ClassVar = frozenset({"parameters", "influential", "terms", "points"})

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(f"a {type(self).__name__} has no field {name!r}")
        value = self._fields[name]
        if isinstance(value, list) and (name in self._TABLES or (value and isinstance(value[0], dict))):
            return pd.DataFrame(value)
        return Fields(value) if isinstance(value, dict) else value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        return repr(self._fields)

    def to_dict(self) -> dict[str, Any]:
        """What the command line prints with `--json`."""
        fields: dict[str, Any] = json.loads(json.dumps(self._fields))
        return fields


class Answer(Fields):
    """Fields that also print for a person."""

    def __init__(self, fields: dict[str, Any], text: str = "", svg: str = "") -> None:
        super().__init__(fields)
        self._text, self._svg = text, svg

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        text = f"<pre>{html.escape(repr(self))}</pre>"
        if not isinstance(self, Report | Study):
            return text
        image = base64.b64encode(self.plot().svg.encode()).decode()
        return f'{text}<img alt="{html.escape(self.model)}" src="data:image/svg+xml;base64,{image}">'


class Report(Answer):
    """Whether a sample is large enough for a model. `to_dict()` has every field."""

    model: str
    warnings: list[str]
    n: int
    p: int
    rows_dropped: int
    verdict: Literal["sufficient", "borderline", "insufficient"]
    meets_criterion: bool
    n_required: int
    n_required_interval: list[int]
    n_advised: int
    c1: float
    c2: float | None
    risk: float
    risk_se: float
    threshold: float
    log_likelihood: float | None
    parameters: pd.DataFrame
    influential: pd.DataFrame
    terms: pd.DataFrame

    def __repr__(self) -> str:
        return self._text or self.summary()

    def summary(self) -> str:
        """The report's text, with the estimates and their robust standard errors."""
        return self._shown()[1]

    def plot(self) -> Plot:
        """The risk against the sample size."""
        return Plot(self._svg or self._shown()[2])

    def _shown(self) -> tuple[str, str, str]:
        return _native.run(json.dumps({"command": {"show": json.dumps(self._fields)}}), [])


class Histogram(Report):
    """A histogram with its report. `plot()` draws its bars."""

    edges: list[float]
    counts: list[int]


class Comparison(Answer):
    """Several models of the same rows. `preferred` is a position in `models`, or None if none has enough rows."""

    warnings: list[str]
    preferred: int | None
    differences: pd.DataFrame

    @property
    def models(self) -> list[Report]:
        """Each model's report, in the order given."""
        return [Report(fields) for fields in self._fields["models"]]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model, with its difference in cross entropy from the lowest."""
        shown = ["model", "p", "risk", "verdict", "n_required", "cross_entropy", "aic", "tic"]
        differences = self.differences.set_axis(["difference", "difference_se"], axis=1)
        return pd.DataFrame(self._fields["models"])[shown].join(differences)


class Plan(Answer):
    """The sizes that a planned regression needs."""

    p: int
    n_required: int
    n_advised: int
    n_for_prediction: int | None


class Study(Answer):
    """The measured risk beside the predicted one. `rows` has a row for each sample size."""

    model: str
    warnings: list[str]
    c1: float
    c2: float
    rows: pd.DataFrame

    def plot(self) -> Plot:
        """The measured and the predicted risk against the sample size."""
        return Plot(self._svg)
