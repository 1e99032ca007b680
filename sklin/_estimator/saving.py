"""What lets a saved model outlive the version that saved it."""

from typing import Any

# Raise this when a saved attribute changes its meaning, and migrate older states in `unstamp`.
FORMAT = 1
_KEY = "_sklin_format"


def stamp(state: dict[str, Any]) -> dict[str, Any]:
    return state | {_KEY: FORMAT}


def unstamp(state: dict[str, Any], owner: str) -> dict[str, Any]:
    """The attributes in a saved state, unless its format is newer than this version's."""
    state = dict(state)
    saved = state.pop(_KEY)
    if saved > FORMAT:
        raise ValueError(
            f"This {owner} was saved in format {saved}, and this version of sklin reads formats "
            f"up to {FORMAT}. Upgrade sklin to load it."
        )
    return state


def publish(cls: type) -> None:
    """Make pickles name one of sklin's classes by its public module, not by its file."""
    if cls.__module__.startswith(("sklin.linear_model.", "sklin.tree.", "sklin.inference.")):
        cls.__module__ = ".".join(cls.__module__.split(".")[:2])
