import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import pncrit

FORMULA = "cost ~ x + group + town + smokes + times"


@pytest.fixture
def gappy(people):
    frame = people[["cost", "x", "group", "times"]].astype({"times": "Int64"}).reset_index(drop=True)
    frame["town"] = np.where(people["z"] > 0.5, "NA", "Ely")
    frame["smokes"] = pd.array(people["low"] == 1, "boolean")
    for row, name in enumerate(["group", "town", "smokes", "times"]):
        frame.loc[20 + row, name] = None
    return frame


def as_polars(frame):
    return pl.from_pandas(frame).with_columns(pl.col("group").cast(pl.String).cast(pl.Enum(["c", "a", "b"])))


def as_lists(frame):
    return {name: column.array if name == "group" else column.tolist() for name, column in frame.items()}


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.copy,
        as_polars,
        as_lists,
        pa.table,
        lambda frame: pa.Table.from_batches(pa.table(frame).to_batches(70)),
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_every_kind_of_table_keeps_its_order_and_its_gaps(gappy, convert):
    with pytest.warns(pncrit.ReportWarning, match="Dropped 6 rows.*rows 3, 10, 20"):
        report = pncrit.check(convert(gappy), FORMULA, "normal", resampling=False)
    fit = smf.ols(FORMULA, gappy.dropna().astype({"smokes": bool, "times": int})).fit()
    names = {
        "(Intercept)": "Intercept",
        "x": "x",
        "groupa": "group[T.a]",
        "groupb": "group[T.b]",
        "townNA": "town[T.NA]",
        "smokesTRUE": "smokes[T.True]",
        "times": "times",
    }
    assert list(report.parameters["name"][:7]) == list(names)
    assert_allclose(report.parameters["estimate"][:7], fit.params[list(names.values())], rtol=1e-9)


def test_a_matrix_gives_what_its_formula_gives(people):
    expected = pncrit.check(people, "low ~ x + z", "logistic", frequency_weights="times")
    matrix = np.column_stack([np.ones(400), people["x"], people["z"]])
    report = pncrit.check(matrix, people["low"], "logistic", frequency_weights=people["times"])
    assert (report.c1, report.c2, report.rows_dropped) == (expected.c1, expected.c2, 2)
    with pytest.raises(pncrit.DataError, match="indexes"):
        pncrit.check(people[["z"]], people["low"].sort_index(), "logistic")


def test_a_response_of_two_columns(people):
    report = pncrit.check(people[["z"]].assign(one=1), people[["cost", "low"]], "weibull", resampling=False)
    assert report.c1 == pncrit.check(people, "Surv(cost, low) ~ z", "weibull", resampling=False).c1


def test_masked_and_strided_arrays():
    values = np.random.default_rng(1).integers(9, size=200)
    masked = pncrit.check({"y": np.ma.masked_equal(values, 0)}, "y ~ 1", "normal", resampling=False)
    assert masked.parameters["estimate"][0] == pytest.approx(values[values > 0].mean())
    strided = pncrit.check({"y": values.astype(float)[::2]}, "y ~ 1", "normal", resampling=False)
    assert strided.parameters["estimate"][0] == pytest.approx(values[::2].mean())


def test_long_identifiers_stay_apart(people):
    report = pncrit.check(people.assign(id=people["times"] + 2**60), "cost ~ C(id)", "normal", resampling=False)
    assert report.p == 4


def test_only_the_columns_in_use_are_looked_at(people):
    dated = people.assign(day=pd.Timestamp("2020-01-01"))
    assert pncrit.check(dated[["cost", "z", "x", "day"]], "cost ~ . - day - x", "normal", resampling=False).p == 3
    with pytest.raises(pncrit.DataError, match="day"):
        pncrit.check(dated, "cost ~ day", "normal")
