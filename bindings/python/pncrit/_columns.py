"""Data frames and arrays, as the columns that the native half borrows."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import DataError

# A float holds every whole number up to here.
_EXACT = 2**53


class Column(NamedTuple):
    """Floats, or else codes into `levels` whose `order` is "text", "stated" or "ranked"."""

    values: NDArray[Any]
    levels: list[str] | None = None
    order: str = "stated"


class Frame:
    """Any kind of table. A column is converted only when it is asked for."""

    def __init__(self, data: Any) -> None:
        self._at: Callable[[int], Any]
        labels: Iterable[Any]
        if isinstance(data, pd.DataFrame):
            # Making a Series of each column would take as long as a small fit.
            labels = data.columns.tolist()
            self._at = getattr(data, "_get_column_array", lambda at: data.iloc[:, at])
        elif isinstance(data, Mapping):
            labels, self._at = data, list(data.values()).__getitem__
        elif _library(data) == "polars" and hasattr(data, "to_series"):
            labels, self._at = data.columns, data.to_series
        elif hasattr(data, "__arrow_c_stream__") or _library(data) == "pyarrow":
            import pyarrow

            table = pyarrow.table(data)
            labels, self._at = table.column_names, table.column
        elif isinstance(data, np.ndarray) and (fields := data.dtype.names):
            labels, self._at = fields, lambda at: data[fields[at]]
        elif isinstance(data, np.ndarray) and data.ndim == 2:
            labels, self._at = (f"x{at + 1}" for at in range(data.shape[1])), lambda at: data[:, at]
        else:
            raise DataError(f"the data must be a data frame or a dict of arrays, not a {type(data).__name__}")
        self.names = tuple(map(str, labels))

    def column(self, name: str, is_category: bool = False) -> Column:
        """The column of exactly this name."""
        if self.names.count(name) != 1:
            how_many = "more than one" if name in self.names else "no"
            raise DataError(f"there is {how_many} column {name!r}")
        return to_column(self._at(self.names.index(name)), name, is_category)


def to_column(cells: Any, name: str, is_category: bool = False) -> Column:
    """Converts one array, which is copied only if it is not contiguous floats."""
    if type(cells) is not np.ndarray:
        cells = _to_pandas_or_numpy(cells, name)
    if cells.ndim != 1:
        raise DataError(f"column {name!r} must have one dimension, but has {cells.ndim}")
    kind = cells.dtype.kind
    if kind in "iu" and is_category and ((cells > _EXACT) | (cells < -_EXACT)).any():
        return _text(cells)
    if kind in "fiu":
        floats = cells if isinstance(cells, np.ndarray) else cells.to_numpy(np.float64, na_value=np.nan)
        floats = np.ascontiguousarray(floats, np.float64)
        return Column(floats if floats.flags.aligned else floats.copy())
    if isinstance(cells, pd.Categorical):
        levels = [_label(level) for level in cells.categories]
        return Column(cells.codes.astype(np.uint32), levels, "ranked" if cells.ordered else "stated")
    held = pd.api.types.infer_dtype(cells, skipna=True)
    if held in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        if is_category and held == "integer":
            return _text(cells)
        return Column(np.where(pd.isna(cells), np.nan, np.asarray(cells, object)).astype(np.float64))
    if held in ("string", "boolean") or is_category:
        return _text(cells)
    raise DataError(f"column {name!r} holds {held} values; convert it to numbers or to categories")


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _to_pandas_or_numpy(cells: Any, name: str) -> Any:
    if _library(cells) == "polars":
        if type(cells.dtype).__name__ == "Enum":
            codes = cells.to_physical().cast(int).fill_null(-1).to_numpy()
            return pd.Categorical.from_codes(codes, cells.dtype.categories.to_list(), ordered=True)
        # NumPy would hold whole numbers with gaps as floats, which round long identifiers together.
        if cells.dtype.is_integer() and cells.has_nulls():
            return pd.arrays.IntegerArray(cells.fill_null(0).to_numpy(), cells.is_null().to_numpy())
        return cells.to_numpy()
    if isinstance(getattr(cells, "dtype", None), pd.ArrowDtype):
        cells = pd.array(cells, copy=False).__arrow_array__()
    if _library(cells) == "pyarrow":
        cells = cells.to_pandas(integer_object_nulls=True)
    if isinstance(cells, pd.Series | pd.Index):
        return cells.to_numpy() if isinstance(cells.dtype, np.dtype) else cells.array
    if isinstance(cells, np.ma.MaskedArray):
        is_number = cells.dtype.kind == "f"
        return cells.filled(np.nan) if is_number else np.where(np.ma.getmaskarray(cells), None, cells.data)  # type: ignore[call-overload]
    if isinstance(cells, pd.api.extensions.ExtensionArray):
        return cells
    if not isinstance(cells, Iterable) or isinstance(cells, str):
        raise DataError(f"column {name!r} must be an array, not a {type(cells).__name__}")
    # As objects, since NumPy would turn a NaN among strings into the text "nan".
    return np.asarray(cells) if hasattr(cells, "__array__") else np.array(list(cells), object)


def _text(cells: Any) -> Column:
    codes, levels = pd.factorize(cells)
    return Column(codes.astype(np.uint32), [_label(level) for level in levels], "text")


def _label(level: object) -> str:
    """A level as the library spells it."""
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)
