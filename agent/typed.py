"""What a caller gives as `output`, and turning a stored result back into an instance of it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..core.errors import FixableError, UsageError
from ..core.results import Result
from ..core.state import State
from ..tools.output import Schema, instance_of, schema_of

Output = type[Any] | Schema | None


@dataclass(frozen=True)
class Typed:
    schema: Schema
    kind: Any = None  # the class that the schema came from, if it came from one

    @classmethod
    def of(cls, output: Output) -> "Typed | None":
        if output is None:
            return None
        return cls(schema_of(output), None if isinstance(output, dict) else output)

    def for_task(self, state: State) -> "Typed":
        """Pair this class with a begun task's schema. Raises if the task wants another kind."""
        if (schema := schema_in(state)) is None:
            raise UsageError("This task began without `output`. Give that to a new task.")
        outcome = state.get("outcome") or {}
        if self.kind and "output" in outcome:
            try:
                instance_of(self.kind, outcome["output"])
            except FixableError as error:
                raise UsageError(
                    f"The stored result does not fit this `output`: {error}."
                ) from None
        elif _outline(schema) != _outline(self.schema):
            raise UsageError(
                f"This task began with another `output` ({_outline(schema)}), which it keeps. "
                "Give that one, or none."
            )
        return Typed(schema, self.kind)

    def read(self, result: Result) -> Result:
        """The result with an instance as its `output`.

        It stays JSON if another process, which lacked the class, accepted what a validator refuses.
        """
        with suppress(FixableError):
            if self.kind and result.output is not None:
                return result.model_copy(update={"output": instance_of(self.kind, result.output)})
        return result


def schema_in(state: State) -> Schema | None:
    """The task's schema, also if the task was cut off before the node `prepare` took it over."""
    given = state.get("output_schema")
    return state.get("task_schema") if given is None else given


def _outline(schema: Schema) -> str:
    """A schema's fields: enough to catch the wrong class, and to accept one that was edited."""
    return ", ".join(sorted(schema.get("properties", ()))) or str(schema.get("type", "any value"))
