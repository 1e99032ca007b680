"""How a fit reports to scikit-learn's callbacks, as a tree of tasks."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sklearn.callback import CallbackContext, CallbackSupportMixin, with_callbacks

from sklin._estimator.base import Estimator

Attributes = dict[str, Any]  # that make a copy of the estimator ready to predict

_UNWATCHED = nullcontext()
_tear_down = with_callbacks(lambda estimator: None)


class Task:
    """A task that has begun. `data` holds the estimator, X, y and metadata for the hooks."""

    def __init__(
        self, context: CallbackContext, data: dict[str, Any], start: Attributes | None = None
    ) -> None:
        self.context, self.data = context, data
        self.iteration: Task | None = None
        context.call_on_fit_task_begin(**data, reconstruction_attributes=start)

    def subtask(self, name: str, n_subtasks: int = 0, start: Attributes | None = None) -> "Task":
        return Task(self.context.subcontext(name, max_subtasks=n_subtasks), self.data, start)

    def begin_iteration(self, start: Attributes | None = None) -> None:
        self.iteration = self.subtask("iteration", 0, start)

    def end_iteration(self, reached: Attributes) -> bool:
        """Returns whether a callback asks to stop. If none does, the next iteration begins.

        So the last is empty, as in scikit-learn, and there may be `max_iter` + 1 of them.
        """
        assert self.iteration is not None
        stop, self.iteration = self.iteration.end(reached), None
        if not stop:
            self.begin_iteration(reached)
        return stop

    def end(self, reached: Attributes | None = None) -> bool:
        """Returns whether a callback asks to leave out the tasks that follow this one."""
        if self.iteration is not None:
            self.iteration.end()
        return self.context.call_on_fit_task_end(**self.data, reconstruction_attributes=reached)


class Watched(CallbackSupportMixin, Estimator):
    """An estimator that has `set_callbacks`."""

    def _root_task(
        self, n_subtasks: int, X: Any, y: Any, sample_weight: Any, offset: Any
    ) -> AbstractContextManager[Task | None]:
        """A context for the whole fit, which gives None if there are no callbacks."""
        if "_skl_callbacks" not in self.__dict__:  # where `clone` and searches put them too
            return _UNWATCHED
        metadata = {"sample_weight": sample_weight, "offset": offset}
        given = {name: value for name, value in metadata.items() if value is not None}
        return self._watch(n_subtasks, {"estimator": self, "X": X, "y": y, "metadata": given})

    @contextmanager
    def _watch(self, n_subtasks: int, data: dict[str, Any]) -> Iterator[Task]:
        try:
            task = Task(self._init_callback_context(max_subtasks=n_subtasks), data)
            yield task
            task.end({})
        finally:
            _tear_down(self)

    def __getstate__(self) -> dict[str, Any]:
        """A fitted model is saved without its callbacks. An unfitted one takes them to a worker."""
        state = super().__getstate__()
        if "n_features_in_" not in state:
            return state
        return {name: value for name, value in state.items() if "_callback" not in name}
