"""Several operations in one round trip."""

from collections.abc import Sequence
from typing import Any

from . import _arguments as check
from . import _native, _resident
from ._errors import InvalidArgument
from ._operations import Operations
from ._session import Session


class Value:
    """A result that a plan will compute. Pass it to the plan's other methods, or to `run`."""

    def __init__(self, reference: _native.Value) -> None:
        self._reference = reference

    def __array__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("it is a plan's value, which only that plan's methods take")

    def __repr__(self) -> str:
        return f"riffle.Value(step={self._reference.step}, result={self._reference.result!r})"


class Steps(Operations):
    """Records operations, to be run together."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._plan = _native.Plan()

    def _operand(self, name: str, x: object) -> _native.Tensor | _native.Value:
        return x._reference if isinstance(x, Value) else _resident.to_tensor(name, x)

    def _step(self, operation: str, fields: dict[str, object], results: Sequence[str]) -> list[Any]:
        return [Value(result) for result in self._plan.add_step(operation, fields, results)]

    def _run(self, outputs: tuple[object, ...], keep: bool | None, name: str | None) -> Any:
        wanted = outputs[0] if len(outputs) == 1 else outputs
        operands = [self._operand("an output", leaf) for leaf in _leaves(wanted)]
        if name is not None and (len(operands) != 1 or keep is False):
            raise InvalidArgument("a name needs exactly one output, which is kept")
        tensors = self._session.native.run(
            self._session.options(),
            self._plan,
            operands,
            None if keep is None else check.flag("keep", keep),
            "" if name is None else check.word("name", name),
        )
        return _rebuild(wanted, [_resident.from_tensor(self._session, t) for t in tensors[::-1]])


class Plan(Steps):
    """Has the same operations as a client, but they return `Value`s, and nothing runs until `run`.

    It refers to its arrays, and reads them when it runs.
    """

    def run(self, *outputs: object, keep: bool | None = None, name: str | None = None) -> Any:
        """Computes the outputs, and only what they need, in one call.

        The result has the form of the argument: one value, or tuples, lists and dicts of them. They
        are arrays, or resident if any operand of the plan is; `keep` decides that outright. A
        single output can be kept under a `name`.
        """
        return self._run(outputs, keep, name)


def _leaves(tree: object) -> list[object]:
    if not isinstance(tree, (tuple, list, dict)):
        return [] if tree is None else [tree]
    branches = tree.values() if isinstance(tree, dict) else tree
    return [leaf for branch in branches for leaf in _leaves(branch)]


def _rebuild(tree: Any, reversed_leaves: list[Any]) -> Any:
    if isinstance(tree, dict):
        return {key: _rebuild(branch, reversed_leaves) for key, branch in tree.items()}
    if not isinstance(tree, (tuple, list)):
        return None if tree is None else reversed_leaves.pop()
    branches = [_rebuild(branch, reversed_leaves) for branch in tree]
    return type(tree)(*branches) if hasattr(tree, "_fields") else type(tree)(branches)
