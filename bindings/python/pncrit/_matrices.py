"""Models whose matrix was built elsewhere: by the caller, or by statsmodels."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ._columns import Column, Frame, to_column
from ._errors import DataError, UnsupportedFitError, UsageError
from ._request import ROLES, Request

# Exact classes, since a subclass may change the likelihood, as the penalised ones do.
_FAMILIES = {
    "OLS": "normal",
    "WLS": "normal",
    "Logit": "logistic",
    "Probit": "logistic(probit)",
    "Poisson": "poisson",
    "NegativeBinomial": "negative-binomial",
    "NegativeBinomialP": "negative-binomial",
    "ZeroInflatedPoisson": "zero-inflated-poisson",
    "ZeroInflatedNegativeBinomialP": "zero-inflated-negative-binomial",
    "BetaModel": "beta",
    "MNLogit": "categorical",
    "OrderedModel": "ordinal",
}
_GLM_FAMILIES = {
    ("Gaussian", "identity"): "normal",
    ("Binomial", "logit"): "logistic",
    ("Binomial", "probit"): "logistic(probit)",
    ("Binomial", "cloglog"): "logistic(cloglog)",
    ("Poisson", "log"): "poisson",
    ("Gamma", "log"): "gamma",
}
_ORDINAL_FAMILIES = {"logistic": "ordinal", "norm": "ordinal(probit)"}


def add_matrix(request: Request, matrix: Any, response: Any, family: str | None) -> None:
    """Adds a response with its model matrix."""
    are_labelled = isinstance(matrix, pd.DataFrame) and isinstance(response, pd.Series | pd.DataFrame)
    if are_labelled and not matrix.index.equals(response.index):
        raise DataError("the model matrix and the response have different indexes; align them")
    frame, name = Frame(matrix), str(getattr(response, "name", None) or "y")
    has_thresholds = str(family).startswith("ordinal")
    right = _terms(request, ((it, frame.column(it)) for it in frame.names), has_thresholds)
    if len(getattr(response, "shape", ())) == 2:
        parts = Frame(response)
        if len(parts.names) > 2:
            raise DataError("a response has one column, or two: successes and failures, or time and event")
        left = ", ".join(request.add_made(f"{name}{at + 1}", parts.column(it)) for at, it in enumerate(parts.names))
        if len(parts.names) == 2:
            left = f"cbind({left})" if str(family).startswith(("binomial", "logistic")) else f"Surv({left})"
    else:
        left = request.add_made(name, to_column(response, name))
    request.add_roles()
    request.add_model(family, f"{left} ~ {right}", f"{left} ~ {right}".replace("`", ""))


def is_fit(value: object) -> bool:
    """Whether this is one of statsmodels' results."""
    return type(value).__module__.startswith("statsmodels.")


def add_fit(request: Request, fit: Any) -> None:
    """Adds the model of a statsmodels result, on the rows that it was fitted to."""
    if not hasattr(fit, "model"):
        raise UsageError(f"give the result of this {type(fit).__name__}'s fit(), not the model")
    if "link" in request.settings:
        raise UsageError("a fitted model has its own link")
    model, family = fit.model, _family(fit)
    # statsmodels lists the names of extra zeros before the mean's, and those of a precision after them.
    names = model.data.xnames[getattr(model, "k_inflate", 0) :][: model.exog.shape[1]]
    columns = ((name, to_column(model.exog[:, at], name)) for at, name in enumerate(names))
    right = _terms(request, columns, family.startswith("ordinal"))
    for name in ("offset", "exposure"):
        # statsmodels has already taken the logarithm of an exposure.
        if (offset := getattr(model, name, None)) is not None and np.any(offset):
            column = to_column(np.broadcast_to(offset, len(model.endog)), name)
            right += f" + offset({request.add_made(f'({name})', column)})"
    for attribute, start in (("exog_infl", 0), ("exog_precision", len(names))):
        if (second := getattr(model, attribute, None)) is not None:
            labelled = zip(model.data.xnames[start:], np.reshape(second, (len(model.endog), -1)).T, strict=False)
            right += " | " + _terms(request, ((name, to_column(cells, name)) for name, cells in labelled))
    left = _response(request, model, family)
    if left.startswith("cbind"):
        family = family.replace("logistic", "binomial")
    _add_units(request, fit)
    label = getattr(model, "formula", None) or f"{left} ~ {right}".replace("`", "")
    request.add_model(family, f"{left} ~ {right}", " ".join(str(label).split()))


def _terms(request: Request, columns: Iterable[tuple[str, Column]], has_intercept: bool = False) -> str:
    """The right side of a formula for these columns, of which one that is all ones is the intercept."""
    terms = []
    for name, column in columns:
        cells = column.values
        if not has_intercept and column.levels is None and cells[:1].sum() == 1 and (cells == 1).all():
            has_intercept = True
        else:
            terms.append(request.add_made(name, column))
    return " + ".join(terms or ["1"]) if has_intercept else " + ".join(["0", *terms])


def _family(fit: Any) -> str:
    model, kind = fit.model, type(fit.model).__name__

    def refusal(what: str) -> UnsupportedFitError:
        return UnsupportedFitError(f"pncrit cannot reproduce this {kind} fit: {what}")

    def link(of: object) -> str:
        return type(of).__name__.lower()

    if type(fit).__name__.startswith(("L1", "Regularized")) or getattr(fit, "regularized", False):
        raise refusal("it has a penalty")
    if hasattr(fit, "constraints"):
        raise refusal("it has constraints")
    if not is_fit(model) or (kind not in _FAMILIES and kind != "GLM"):
        raise refusal(f"it takes only GLM, {', '.join(_FAMILIES)}")
    if np.any(getattr(model, "weights" if kind == "WLS" else "var_weights", 1) != 1):
        raise refusal("it has variance weights. If they are counts or sampling weights, give them to pncrit as such")
    if kind == "GLM":
        key = type(model.family).__name__, link(model.family.link)
        if key[0] == "NegativeBinomial":
            raise refusal("its NegativeBinomial family has a fixed alpha; fit a NegativeBinomial model instead")
        if key not in _GLM_FAMILIES:
            raise refusal(f"it has the {key[0]} family with the {key[1]} link")
        return _GLM_FAMILIES[key]
    if kind == "OrderedModel":
        if (name := getattr(model.distr, "name", None)) not in _ORDINAL_FAMILIES:
            raise refusal(f"its link is that of the {name} distribution")
        return _ORDINAL_FAMILIES[name]
    counts = getattr(model, "model_main", model)
    if getattr(counts, "loglike_method", "nb2") != "nb2" or getattr(counts, "parameterization", 2) != 2:
        raise refusal("its variance is not that of NB2")
    if getattr(model, "inflation", "logit") != "logit":
        raise refusal(f"its extra zeros have the {model.inflation} link")
    if kind == "BetaModel" and (links := (link(model.link), link(model.link_precision))) != ("logit", "log"):
        raise refusal(f"it has the links {' and '.join(links)}")
    return _FAMILIES[kind]


def _response(request: Request, model: Any, family: str) -> str:
    name, cells = model.endog_names if isinstance(model.endog_names, str) else "y", model.endog
    if family in ("categorical", *_ORDINAL_FAMILIES.values()):
        levels = model._ynames_map.values() if family == "categorical" else model.labels
        return request.add_made(name, Column(cells.astype(np.uint32), [str(it) for it in levels], "ranked"))
    if np.any((trials := getattr(model, "n_trials", 1)) != 1):
        # statsmodels keeps the share of successes, whose product with the trials is whole but for rounding.
        successes = np.round(cells * trials, 6)
        counts = [("successes", successes), ("failures", trials - successes)]
        return f"cbind({', '.join(request.add_made(it, to_column(values, it)) for it, values in counts)})"
    if family.startswith("logistic") and ((cells != 0) & (cells != 1)).any():
        raise UnsupportedFitError("pncrit cannot reproduce a fit to proportions; give successes and failures")
    return request.add_made(name, to_column(cells, name))


def _add_units(request: Request, fit: Any) -> None:
    """Takes the fit's own weights and clusters, and lines up those that the caller gives with its rows."""
    model, settings = fit.model, request.settings
    if np.any(getattr(model, "freq_weights", 1) != 1):
        if "frequency_weights" in settings:
            raise UsageError("this fit already has frequency weights")
        settings["frequency_weights"] = model.freq_weights
    if getattr(fit, "cov_type", None) == "cluster" and "cluster" not in settings:
        settings["cluster"] = np.squeeze(fit.cov_kwds["groups"])
    rows, dropped = len(model.endog), getattr(model.data, "missing_row_idx", [])
    kept = np.delete(np.arange(rows + len(dropped)), dropped) if len(dropped) else None
    for role in settings.keys() & ROLES:
        cells, labels = settings[role], model.data.row_labels
        if isinstance(cells, str):
            if getattr(model.data, "frame", None) is None:
                raise UsageError(f"this fit has no data frame in which to find {cells!r}; give {role} as an array")
            column = Frame(model.data.frame).column(cells, role == "cluster")
        else:
            if isinstance(cells, pd.Series) and labels is not None and cells.index.is_unique:
                cells = cells.reindex(labels)
            column = to_column(cells, role, role == "cluster")
        is_whole = kept is not None and len(column.values) == rows + len(dropped)
        settings[role] = column._replace(values=column.values[kept]) if is_whole else column
    request.add_roles()
    if kept is not None:
        request.add("", to_column(kept, ""), "numbering")
        request.fields["rows_dropped"] = len(dropped)
