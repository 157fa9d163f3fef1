"""The commands. Their keywords are the command line's options."""

import json
import operator
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from itertools import pairwise
from typing import Any, TypeVar, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ._columns import Column, Frame, to_column
from ._errors import DataError, ReportWarning, UsageError
from ._matrices import add_fit, add_matrix, is_fit
from ._request import Criterion, Request, Settings
from ._results import Answer, Comparison, Histogram, Plan, Report, Study

_Answer = TypeVar("_Answer", bound=Answer)

_LOG_WEIGHT = ".log_weight"


def check(
    data: Any,
    formula: str | ArrayLike | None = None,
    family: str | None = None,
    *,
    first_order: bool = False,
    terms: bool = False,
    **settings: Unpack[Settings],
) -> Report:
    """Fits a model, and says whether the sample is large enough for it.

    The model is given in one of three ways::

        check(frame, "low ~ age + C(race)", family="logistic")   # pandas, Polars, Arrow or a dict of arrays
        check(matrix, response, family="logistic")               # a column of ones is the intercept
        check(statsmodels_result)

    Args:
        first_order: Leaves out the second term, which allows a regression many more columns.
        terms: Lists what leaving out each term would lose, in the report's `terms`.
        alpha: How far below one half the Bayes error rate may fall. The default is 0.05.
        resampling: False keeps to the two terms, even where they are in doubt.
        frequency_weights: How many observations each row stands for, as a column's name or an array.
        sampling_weights: Each row's inverse probability of being sampled, likewise.
        cluster: The independent units, likewise.
        settings: Any other of the command line's options, such as `link`, `horizon` or `seed`.

    Raises:
        Error: One of its subclasses, which names the cause.
    """
    request = _of_model(data, formula, family, settings)
    return _answer(Report, request, {"check": {"first_order": first_order, "terms": terms}})


def compare(data: Any, models: Iterable[str], *, family: str | None = None, **settings: Unpack[Settings]) -> Comparison:
    """Chooses among models by the criterion and then by cross entropy, on the rows that are complete for all.

    Each model is written as "gamma: cost ~ age", or as a formula alone if `family` is given.
    The settings are those of `check`.
    """
    request = Request(settings)
    for model in [models] if isinstance(models, str) else models:
        own, colon, formula = model.partition(":")
        if family is not None:
            request.add_model(family, model)
        elif colon and "~" not in own:
            request.add_model(own.strip(), formula.strip())
        else:
            raise UsageError(f"start {model!r} with a family and a colon, as in 'normal: y ~ x'")
    request.add_frame(Frame(data))
    return _answer(Comparison, request, "compare")


def bins(
    data: Any,
    column: str | None = None,
    *,
    bins: int | None = None,
    range: tuple[float, float] | None = None,
    equal_counts: bool = False,
    **criterion: Unpack[Criterion],
) -> Histogram:
    """Finds the finest histogram that the sample supports, or checks one of so many `bins`.

    `data` is a table with this `column`, or the values themselves. `range` gives the outer edges.
    """
    request, name = Request(criterion, Criterion), column or str(getattr(data, "name", None) or "x")
    request.add(name, to_column(data, name) if column is None else Frame(data).column(column))
    return _answer(Histogram, request, {"bins": {"bins": bins, "range": range, "equal_counts": equal_counts}})


def plan(
    parameters: int,
    *,
    prevalence: float | None = None,
    auc: float | None = None,
    mean_count: float | None = None,
    r_squared: float | None = None,
    **criterion: Unpack[Criterion],
) -> Plan:
    """Says how many rows a regression will need, before there are any. `parameters` leaves out the intercept.

    Give `prevalence` and `auc` for a binary outcome, `r_squared` for a continuous one, and
    `mean_count` and `r_squared` for a count.
    """
    given = {"prevalence": prevalence, "auc": auc, "mean": mean_count, "r_squared": r_squared}
    given = {name: value for name, value in given.items() if value is not None}
    kinds = {("prevalence", "auc"): "binary", ("r_squared",): "continuous", ("mean", "r_squared"): "count"}
    if (kind := kinds.get(tuple(given))) is None:
        raise UsageError("give prevalence and auc, or r_squared, or mean_count and r_squared")
    command = {"plan": {"parameters": parameters, "outcome": {kind: given}}}
    return _answer(Plan, Request(criterion, Criterion), command)


def draws(data: Any, draws: Any, **criterion: Unpack[Criterion]) -> Report:
    """Checks a model that was sampled elsewhere.

    `data` has the model's statistics in the sample, one in each column. `draws` has the same columns for
    draws from the fitted model, after warm-up, or is a list of such tables. Its other columns are ignored,
    but for the logarithms of importance weights in ".log_weight".
    """
    request, frame = Request(criterion, Criterion), Frame(data)
    chains = [Frame(chain) for chain in (draws if isinstance(draws, list | tuple) else [draws])]
    if _LOG_WEIGHT in frame.names or not chains:
        raise UsageError("give the data first, and then the draws")
    for name in frame.names:
        request.add(name, frame.column(name))
    for name in [*frame.names, *{_LOG_WEIGHT for chain in chains if _LOG_WEIGHT in chain.names}]:
        request.add(name, Column(np.concatenate([_numbers(chain.column(name), name) for chain in chains])), "other")
    return _answer(Report, request, "draws")


def simulate(
    data: Any,
    formula: str | ArrayLike | None = None,
    family: str | None = None,
    *,
    n: int | Sequence[int],
    replicates: int = 2000,
    first_replicate: int = 0,
    executor: Executor | None = None,
    parts: int = 16,
    **settings: Unpack[Settings],
) -> Study:
    """Resamples the rows, to measure the risk that `check` predicts. The model is given as to `check`.

    Args:
        n: The sample sizes.
        replicates: The number of samples of each size.
        first_replicate: The index of the first of them.
        executor: Runs ranges of replicates elsewhere, with exactly the same result.
        parts: The number of those ranges.
    """
    if min(operator.index(replicates), operator.index(parts)) < 1:
        raise UsageError("replicates and parts must be at least 1")
    request, sizes = _of_model(data, formula, family, settings), np.atleast_1d(n).tolist()
    if executor is None:
        found = [_replicates(request, sizes, first_replicate, first_replicate + replicates)]
    else:
        parts = min(parts, replicates)
        ends = [first_replicate + replicates * part // parts for part in range(parts + 1)]
        futures = [executor.submit(_replicates, request, sizes, start, end) for start, end in pairwise(ends)]
        try:
            found = [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()
    return _answer(Study, Request({}), {"merge": found})


def _replicates(request: Request, sizes: list[int], start: int, end: int) -> str:
    # An array that came over a network may lie anywhere in its message.
    request.arrays = [np.require(array, requirements=("C", "A")) for array in request.arrays]
    return request.run({"simulate": {"n": sizes, "first_replicate": start, "replicates": end - start}})[0]


def _numbers(column: Column, name: str) -> Any:
    if column.levels is None:
        return column.values
    if not {*column.levels} <= {"TRUE", "FALSE"}:
        raise DataError(f"column {name!r} of the draws must hold numbers")
    truths = np.array([level == "TRUE" for level in column.levels], np.float64)
    return pd.api.extensions.take(truths, column.values.astype(np.int32), allow_fill=True)


def _of_model(data: Any, formula: str | ArrayLike | None, family: str | None, settings: Settings) -> Request:
    request = Request(settings)
    if isinstance(formula, str):
        request.add_model(family, formula)
        request.add_frame(Frame(data))
    elif formula is not None:
        add_matrix(request, data, formula, family)
    elif is_fit(data) and family is None:
        add_fit(request, data)
    else:
        raise UsageError("give data with a formula and a family, a matrix with a response and a family, or a fit alone")
    return request


def _answer(kind: type[_Answer], request: Request, command: Any) -> _Answer:
    data, text, svg = request.run(command)
    fields = json.loads(data)
    shared = fields.get("warnings", [])
    own = (
        f"In '{it['model']}': {warning}"
        for it in fields.get("models", [])
        for warning in it["warnings"]
        if warning not in shared
    )
    for warning in [*shared, *own]:
        warnings.warn(warning, ReportWarning, stacklevel=3)
    return kind(fields, text, svg)
