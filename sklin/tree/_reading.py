"""One column of a pandas or polars DataFrame or of an array, read as numbers, times or levels."""

import datetime
import decimal
import numbers
from typing import Any, NamedTuple

import numpy as np

_NUMBERS = (numbers.Real, np.bool_, decimal.Decimal)


class Reading(NamedTuple):
    """`kind` is "number", "date", "duration", "text", or "empty" if every value is missing.

    Without `levels`, `values` are numbers with NaN for the missing ones, and times are seconds
    (dates since 1970, in UTC). With `levels`, they are indices into those, or -1.
    """

    kind: str
    values: np.ndarray
    levels: list[Any] | None = None
    declared: bool = False  # whether the column's type gives the levels and their order
    ordered: bool = False

    def as_numbers(self) -> np.ndarray:
        """For any kind but text."""
        if self.levels is None:
            return self.values
        convert = {"date": _date_seconds, "duration": _duration_seconds}.get(self.kind, float)
        return np.array([*map(convert, self.levels), np.nan])[self.values]

    def as_levels(self) -> "Reading":
        """Dates and durations become levels by their seconds."""
        if self.levels is not None and self.kind not in ("date", "duration"):
            return self
        values = self.as_numbers()
        distinct = np.unique(values[values == values])
        codes = np.where(values == values, distinct.searchsorted(values), -1)
        levels = [int(v) if v % 1 == 0 else v for v in distinct.tolist()]
        return self._replace(values=codes, levels=levels, declared=False)


def read_column(X: Any, j: int, as_levels: bool) -> Reading:
    """Column j. `as_levels` says that it will be used so, and whole numbers must stay exact."""
    if isinstance(X, np.ndarray):
        return _read_array(X[:, j], as_levels)
    if hasattr(X, "iloc"):
        return _read_pandas(X.iloc[:, j], as_levels)
    return _read_polars(X.to_series(j), as_levels)


def _read_array(column: np.ndarray, as_levels: bool) -> Reading:
    kind = column.dtype.kind
    if kind == "f" or (kind in "biu" and not as_levels):
        return Reading("number", column)
    if kind in "mM":
        return Reading("date" if kind == "M" else "duration", _seconds(column))
    if kind in "biuU":
        distinct, codes = np.unique(column, return_inverse=True)
        return _from_levels(codes, distinct.tolist())
    index: dict[Any, int] = {}
    codes = np.array([index.setdefault(value, len(index)) for value in column.tolist()])
    known = np.array([not _is_missing(value) for value in index])
    levels = [value for value, is_known in zip(index, known) if is_known]
    return _from_levels(np.where(known, known.cumsum() - 1, -1)[codes], levels)


def _read_pandas(column: Any, as_levels: bool) -> Reading:
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        reading = _from_levels(column.array.codes, dtype.categories.tolist())
        return reading._replace(declared=True, ordered=bool(dtype.ordered))
    if isinstance(dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return _read_array(pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy(), False)
    if dtype.kind == "m":
        return _read_array(pd.to_timedelta(column).to_numpy(), False)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return _read_array(column.to_numpy()[:], as_levels)
    if dtype.kind == "f" or (dtype.kind in "biu" and not as_levels):
        return Reading("number", column.to_numpy(float, na_value=np.nan))
    codes, levels = column.factorize()
    return _from_levels(codes, levels.tolist())


def _read_polars(column: Any, as_levels: bool) -> Reading:
    import polars as pl

    dtype = column.dtype
    if dtype in (pl.String, pl.Categorical):
        column = column.cast(pl.String)
        column = column.cast(pl.Enum(column.drop_nulls().unique()))
    if column.dtype == pl.Enum:
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        reading = _from_levels(codes, column.dtype.categories.to_list())
        return reading._replace(declared=dtype == pl.Enum, ordered=dtype == pl.Enum)
    whole = not column.has_nulls()
    if dtype.is_float() or dtype.is_temporal() or (dtype in (pl.Int32, pl.Int64) and whole):
        return _read_array(column.to_numpy(), as_levels)
    if (dtype.is_numeric() or dtype == pl.Boolean) and not as_levels:
        return Reading("number", column.cast(pl.Float64).to_numpy())
    return _read_array(np.fromiter(column.to_list(), object, len(column)), as_levels)


def _from_levels(codes: np.ndarray, levels: list[Any]) -> Reading:
    kinds = {_kind_of(cls) for cls in set(map(type, levels))}
    if len(kinds) > 1:
        raise TypeError(f"it mixes values of the kinds {' and '.join(sorted(kinds))}")
    return Reading(kinds.pop() if kinds else "empty", codes, levels)


def _kind_of(cls: type) -> str:
    """What is no number or time, such as an interval from `pandas.cut`, is a label like text."""
    if issubclass(cls, datetime.date | np.datetime64):
        return "date"
    if issubclass(cls, datetime.timedelta | np.timedelta64):
        return "duration"
    if issubclass(cls, complex):
        raise TypeError("complex values have no order")
    return "number" if issubclass(cls, _NUMBERS) else "text"


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _seconds(times: np.ndarray) -> np.ndarray:
    """Whole seconds and the rest are converted apart, so that the unit makes no difference."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    return whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")


def _date_seconds(date: Any) -> float:
    if getattr(date, "tzinfo", None) is not None:
        date = date.astimezone(datetime.UTC).replace(tzinfo=None)
    return float(_seconds(np.array(date, "M8[us]")))


def _duration_seconds(duration: Any) -> float:
    return float(_seconds(np.array(duration, "m8[us]")))
