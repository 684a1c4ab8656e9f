"""Reading a file of questions: JSON Lines, or one JSON list."""

from pathlib import Path
from typing import Annotated, Any, NoReturn

from pydantic import BeforeValidator, Field, StringConstraints, ValidationError

from longthread.cli.failure import CommandError, Exit, Unreadable
from longthread.cli.files import Text
from longthread.cli.importers.files.json_text import JsonText
from longthread.values.wire import Id, Model, Time

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _passages(evidence: Any) -> Any:
    listed = [evidence] if isinstance(evidence, str | dict) else evidence
    if not isinstance(listed, list):
        return evidence
    return [item.get("passage") if isinstance(item, dict) else item for item in listed]


class Question(Model):
    text: _Words
    # With none, it is a turn that no memory helps.
    evidence: Annotated[list[_Words], Field(max_length=100), BeforeValidator(_passages)]
    kind: str | None = None
    asked_at: Time | None = None
    resource: Id | None = None
    # For people to read. It is not measured.
    answer: Any = None


def read(path: Path) -> list[Question]:
    questions: list[Question] = []
    try:
        with path.open("rb") as raw:
            source = JsonText(Text(str(path), raw))
            while source.peek():
                for fields in _listed(source.whole()):
                    questions.append(Question.model_validate(fields))
    except Unreadable as fault:
        raise CommandError(f"Cannot read {fault}", Exit.USAGE) from None
    except RecursionError:
        _refuse(path, "it is nested too deeply")
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ")
            for fault in error.errors()[:3]
        )
        _refuse(path, f"question {len(questions) + 1}: {'; '.join(faults)}")
    return questions or _refuse(path, "it has no questions")


def _listed(value: Any) -> list[Any]:
    """A question, a list of them, or an object with `questions` about the resource `name`."""
    if isinstance(value, dict) and isinstance(listed := value.get("questions"), list):
        shared = {"resource": value.get("name")}
        return [shared | item if isinstance(item, dict) else item for item in listed]
    return value if isinstance(value, list) else [value]


def _refuse(path: Path, cause: str) -> NoReturn:
    raise CommandError(f"Cannot read {path}: {cause}.", Exit.USAGE)
