"""Parameters declared as data: one declaration gives both the check and the documentation."""

import inspect
import math
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong value or type. Programs catch either, so it is both."""


class Rule(NamedTuple):
    """A set of allowed values, in words and as a test. `a | b` allows what either allows."""

    words: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        first, second = self.allows, other.allows
        return Rule(f"{self.words} or {other.words}", lambda value: first(value) or second(value))


class Parameter(NamedTuple):
    rule: Rule
    meaning: str


def _interval(noun: str, types: tuple[type, ...], interval: str) -> Rule:
    low, high = map(float, interval[1:-1].split(","))
    ends = [end for end, bracket in ((low, interval[0]), (high, interval[-1])) if bracket in "[]"]

    def allows(value: Any) -> bool:
        return isinstance(value, types) and (low < value < high or value in ends)  # type: ignore[operator]

    return Rule(noun if (low, high) == (-math.inf, math.inf) else f"{noun} in {interval}", allows)


def real(interval: str = "(-inf, inf)") -> Rule:
    """Any number in an interval written as in mathematics, such as "[0, 1)"."""
    return _interval("float", (float, int, np.floating, np.integer), interval)


def fraction(interval: str) -> Rule:
    """Like `real`, without the integers, for parameters where 1 and 1.0 mean different things."""
    return _interval("float", (float, np.floating), interval)


def integer(interval: str = "(-inf, inf)") -> Rule:
    return _interval("int", (int, np.integer), interval)


def one_of(*options: str) -> Rule:
    words = ", ".join(f'"{option}"' for option in options)
    return Rule(
        f"{{{words}}}" if len(options) > 1 else words,
        lambda value: isinstance(value, str) and value in options,
    )


def instance(words: str, *types: type) -> Rule:
    return Rule(words, lambda value: isinstance(value, types))


def has_methods(words: str, *names: str) -> Rule:
    return Rule(words, lambda value: all(callable(getattr(value, name, None)) for name in names))


NONE = instance("None", type(None))
BOOL = instance("bool", bool, np.bool_)
CALLABLE = Rule("callable", callable)
ARRAY = Rule(
    "array-like",
    lambda value: (
        isinstance(value, list | tuple | range)
        or (hasattr(value, "__array__") and np.ndim(value) > 0)
    ),
)
SEED = NONE | integer("[0, 4294967295]") | instance("RandomState", np.random.RandomState)
VERBOSITY = BOOL | integer("[0, inf)")


def check_parameters(
    owner: str, declared: Mapping[str, Parameter], values: Mapping[str, Any]
) -> None:
    """Refuse the first of `values` that breaks its declared rule."""
    for name, (rule, _) in declared.items():
        if name in values and not rule.allows(values[name]):
            raise ParameterError(
                f"The {name!r} parameter of {owner} must be {rule.words}. "
                f"Got {values[name]!r} instead."
            )


def fill_docstring(
    docstring: str | None, declared: Mapping[str, Parameter], signature: Iterable[inspect.Parameter]
) -> str | None:
    """Replace the line `{parameters}` with an entry for each declared name in the signature."""
    if docstring is None:
        return None
    entries = []
    for argument in signature:
        if argument.name in declared:
            rule, meaning = declared[argument.name]
            default = (
                "" if argument.default is argument.empty else f", default={argument.default!r}"
            )
            entries.append(f"{argument.name} : {rule.words}{default}")
            entries.append(textwrap.indent(inspect.cleandoc(meaning), "    "))
    return inspect.cleandoc(docstring).replace("{parameters}", "\n".join(entries))


def documented(declared: Mapping[str, Parameter]) -> Callable[[Function], Function]:
    """Fill in a public function's `{parameters}`, as `Estimator` does for classes."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function).parameters.values()
        function.__doc__ = fill_docstring(function.__doc__, declared, signature)
        return function

    return decorate


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """A seed for a kernel's generator. An integer serves as it is, which saves a `RandomState`."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    source = np.random if random_state is None else random_state
    return int(source.random_sample() * 2**53)
