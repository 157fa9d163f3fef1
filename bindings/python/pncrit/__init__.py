"""Is the sample large enough for this model, even though the model is wrong?

report = pncrit.check(frame, "low ~ age + smoke + C(race)", family="logistic")
report.verdict, report.n_required, report.parameters
"""

from ._commands import bins, check, compare, draws, plan, simulate
from ._errors import (
    DataError,
    Error,
    FitError,
    FormulaError,
    InternalError,
    LimitError,
    ReportWarning,
    UnsupportedFitError,
    UsageError,
)
from ._results import Comparison, Histogram, Plan, Plot, Report, Study

__all__ = [
    "Comparison",
    "DataError",
    "Error",
    "FitError",
    "FormulaError",
    "Histogram",
    "InternalError",
    "LimitError",
    "Plan",
    "Plot",
    "Report",
    "ReportWarning",
    "Study",
    "UnsupportedFitError",
    "UsageError",
    "bins",
    "check",
    "compare",
    "draws",
    "plan",
    "simulate",
]
