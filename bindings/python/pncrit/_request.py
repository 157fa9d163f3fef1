"""A call of the native half: models, settings and the columns that they use."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._columns import Column, Frame, to_column
from ._errors import UsageError

# The settings that name a column, or are one.
ROLES = ("frequency_weights", "sampling_weights", "cluster")


class Criterion(TypedDict, total=False):
    """The keywords that every command takes."""

    alpha: float
    sharp: bool
    divergence: Literal["forward", "reverse"] | None
    resampling: bool
    seed: int


class Settings(Criterion, total=False):
    """The keywords of the commands that take models."""

    frequency_weights: str | ArrayLike | None
    sampling_weights: str | ArrayLike | None
    cluster: str | ArrayLike | None
    link: Literal["logit", "probit", "cloglog"] | None
    independent_trials: bool
    horizon: float | None
    lower: float | None
    upper: float | None
    reference: Any
    discrete: list[str]
    prune: float | None
    precision: float
    memory: float


class Request:
    """Grows as models and columns are added, and can be sent to another process."""

    def __init__(self, settings: Mapping[str, Any], known: type = Settings) -> None:
        for name in settings.keys() - known.__annotations__.keys():
            raise TypeError(
                f"unexpected keyword argument {name!r}; the settings are {', '.join(known.__annotations__)}"
            )
        self.settings = {name: value for name, value in settings.items() if value is not None}
        self.fields: dict[str, Any] = {"models": [], "columns": []}
        self.arrays: list[NDArray[Any]] = []
        self._names: set[str] = set()

    def add(self, name: str, column: Column, place: str = "data") -> None:
        """Adds a column to the data, to the "other" table, or as the rows' "numbering"."""
        description: dict[str, Any] = {"name": name}
        if column.levels is not None:
            description |= {"levels": column.levels, "order": column.order}
        if place == "data":
            self._names.add(name)
        else:
            description["place"] = place
        self.fields["columns"].append(description)
        self.arrays.append(column.values)

    def add_made(self, name: str, column: Column) -> str:
        """Adds a column under a name that no other has, and spells that name for a formula."""
        name = name.replace("`", "") or "x"
        while name in self._names:
            name += "'"
        self.add(name, column)
        return f"`{name}`"

    def add_model(self, family: str | None, formula: str, label: str | None = None) -> None:
        """Adds a model. `label` is its name, if `formula` only lists columns that were made for it."""
        if family is None:
            raise UsageError('give the family, as in family="logistic"')
        # The command line's default for models, which is not the library's.
        self.settings.setdefault("seed", 1)
        self.fields["models"].append({"family": family, "formula": formula, "label": label})

    def add_roles(self) -> None:
        """Adds the weights and clusters that were given as arrays."""
        for role in ROLES:
            if not isinstance(cells := self.settings.get(role, ""), str):
                column = cells if isinstance(cells, Column) else to_column(cells, role, role == "cluster")
                self.settings[role] = self.add_made(f"({role})", column).strip("`")

    def add_frame(self, frame: Frame) -> None:
        """Adds those of a frame's columns that the models use."""
        reference = self.settings.pop("reference", None)
        self.add_roles()
        self.fields["header"] = header = (*frame.names, *sorted(self._names))
        selection = {"models": self.fields["models"], "header": header, "settings": self.settings}
        needed = [it for it in _select(_to_json({"command": "select", **selection})) if it[0] not in self._names]
        roles = len(self.arrays)
        for name, is_category in needed:
            self.add(name, frame.column(name, is_category))
        # The first column fixes the number of rows, so that a message blames the array and not the frame.
        for items in (self.fields["columns"], self.arrays):
            items[:] = items[roles:] + items[:roles]
        if reference is not None:
            other = Frame(reference)
            self.add_other(other, (name for name, _ in needed if name in other.names))

    def add_other(self, frame: Frame, names: Iterable[str]) -> None:
        """Adds columns of the draws, or of a reference measure's rows."""
        for name in names:
            self.add(name, frame.column(name), "other")

    def run(self, command: Any) -> tuple[str, str, str]:
        """The answer's JSON, text and SVG."""
        return _native.run(_to_json({"command": command, "settings": self.settings, **self.fields}), self.arrays)


@lru_cache(maxsize=64)
def _select(request: str) -> list[tuple[str, bool]]:
    return [(name, is_category) for name, is_category in json.loads(_native.run(request, [])[0])]


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a setting cannot be a {type(value).__name__}")


_ENCODER = json.JSONEncoder(allow_nan=False, check_circular=False, default=_plain)


def _to_json(request: dict[str, Any]) -> str:
    try:
        return _ENCODER.encode(request)
    except ValueError:
        raise UsageError("a setting must be a finite number") from None
