"""A scripted model on loopback that speaks the OpenAI, Anthropic and Bedrock Converse protocols."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Any

from longthread.local.web import Request, Response, Server
from tests.rig.provider_types import assert_botocore_takes

_LINE = re.compile(r"^\[\d+\] (.*?)(?=\n\[\d+\] |\n</numbered>)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Asked:
    model: str
    # The schema's name, or None if no schema came.
    name: str | None
    schema: Any
    system: str
    user: str
    effort: str | None = None
    # Whether a cache breakpoint follows the system text.
    is_cached: bool = False

    @property
    def lines(self) -> list[str]:
        """The numbered messages or memories, without their numbers."""
        return _LINE.findall(self.user)

    @property
    def is_across_threads(self) -> bool:
        return '"skills"' in self.system


@dataclass(frozen=True)
class Truncated:
    text: str


def faithful(asked: Asked) -> Any:
    """One observation for each message that says "remember"; one reflection for all it is shown."""
    numbers = list(range(1, len(asked.lines) + 1))
    if asked.is_across_threads:
        return {"memories": [], "keep": numbers}
    if asked.name == "reflect":
        return {"memories": [{"text": f"Digest of {len(numbers)}.", "sources": numbers}]}
    facts = [line.partition("remember ")[2] for line in asked.lines]
    return {"memories": [{"text": it, "sources": [n]} for n, it in enumerate(facts, 1) if it]}


class ScriptedModel:
    """`script` may answer JSON, raw text, `Truncated` text, or an HTTP `Response`."""

    def __init__(self) -> None:
        self.reset()
        self.server = Server(self._serve)

    def reset(self) -> None:
        self.script: Callable[[Asked], Any] = faithful
        self.asked: list[Asked] = []
        # Revisions of the profile follow every reflection, so they are scripted and listed apart.
        self.profile: Callable[[Asked], Any] = lambda _: {"memories": []}
        self.revisions: list[Asked] = []

    def pause(self, reply: Any) -> tuple[Event, Event]:
        """Make the next call wait. Answers the events for "it has begun" and "let it go on"."""
        begun, resume = Event(), Event()

        def script(_: Asked) -> Any:
            self.script = faithful
            begun.set()
            assert resume.wait(60)
            return reply

        self.script = script
        return begun, resume

    def variables(self, setting: str = "openai:scripted") -> dict[str, str]:
        names = ("ANTHROPIC_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "OPENAI_BASE_URL")
        return {"LONGTHREAD_MODEL": setting, **dict.fromkeys(names, self.server.url)}

    def _serve(self, request: Request) -> Response:
        protocol = {"completions": _openai, "messages": _anthropic, "converse": _converse}
        asked, wrap = protocol[request.target.rpartition("/")[2]](request)
        is_revision = asked.name == "profile"
        (self.revisions if is_revision else self.asked).append(asked)
        reply = (self.profile if is_revision else self.script)(asked)
        if isinstance(reply, Response):
            return reply
        if isinstance(reply, Truncated):
            return Response.of(200, wrap(reply.text, True))
        return Response.of(200, wrap(reply if isinstance(reply, str) else json.dumps(reply), False))


Wrap = Callable[[str, bool], Any]


def _openai(request: Request) -> tuple[Asked, Wrap]:
    body = request.json()
    described = body.get("response_format", {}).get("json_schema", {})
    system, user = (message["content"] for message in body["messages"])
    is_cached = not isinstance(system, str) and "prompt_cache_breakpoint" in system[0]
    return Asked(
        body["model"],
        described.get("name"),
        described.get("schema"),
        system[0]["text"] if is_cached else system,
        user,
        body.get("reasoning_effort"),
        is_cached,
    ), (
        lambda text, cut: {
            "choices": [
                {"message": {"content": text}, "finish_reason": "length" if cut else "stop"}
            ],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10},
        }
    )


def _anthropic(request: Request) -> tuple[Asked, Wrap]:
    body = request.json()
    assert request.headers["anthropic-version"] and body["max_tokens"]
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    user, effort = body["messages"][0]["content"], body.get("output_config", {}).get("effort")
    [system] = body["system"]
    name, is_cached = schema and schema["title"], "cache_control" in system
    return Asked(body["model"], name, schema, system["text"], user, effort, is_cached), (
        lambda text, cut: {
            "content": [{"type": "thinking", "thinking": "{"}, {"type": "text", "text": text}],
            "stop_reason": "max_tokens" if cut else "end_turn",
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }
    )


def _converse(request: Request) -> tuple[Asked, Wrap]:
    body = request.json()
    assert_botocore_takes("bedrock-runtime", "Converse", {"modelId": "model", **body})
    text_format = body.get("outputConfig", {}).get("textFormat", {})
    described = text_format.get("structure", {}).get("jsonSchema", {})
    system, user = body["system"][0]["text"], body["messages"][0]["content"][0]["text"]
    schema = json.loads(described.get("schema", "null"))
    effort = body.get("outputConfig", {}).get("effort")
    thought = {"reasoningContent": {"reasoningText": {"text": "{"}}}
    return Asked(
        request.target.split("/")[2], described.get("name"), schema, system, user, effort
    ), (
        lambda text, cut: {
            "output": {"message": {"role": "assistant", "content": [thought, {"text": text}]}},
            "stopReason": "max_tokens" if cut else "end_turn",
            "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110},
        }
    )
