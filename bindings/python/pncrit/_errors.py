"""What the package raises and warns of."""


class Error(Exception):
    """pncrit gave no answer."""

    row: int | None = None
    """The position of the row at fault, from 0, if the message names one."""


class UsageError(Error, ValueError):
    """A setting is out of range, or does not suit the model."""


class FormulaError(Error, ValueError):
    """The formula is malformed, or does not suit the family or the data."""


class DataError(Error, ValueError):
    """A column is absent, or has a value that no model can use."""


class FitError(Error, ValueError):
    """The model has no estimate on these rows, or the models cannot be compared."""


class UnsupportedFitError(Error, ValueError):
    """A fitted model is one that pncrit cannot reproduce exactly."""


class LimitError(Error):
    """The job is past a limit, such as that on memory."""


class InternalError(Error):
    """A bug in pncrit. The interpreter is unharmed."""


class ReportWarning(UserWarning):
    """One of a report's `warnings`."""


_KINDS = {"usage": UsageError, "formula": FormulaError, "data": DataError, "fit": FitError, "limit": LimitError}


def of_kind(kind: str, message: str, row: int | None) -> Error:
    """The exception for a failure of the native half."""
    error = _KINDS.get(kind, InternalError)(message)
    error.row = row
    return error
