"""Speaking to a model over OpenAI's Chat Completions, Anthropic's Messages or Bedrock Converse."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from longthread.providers import hosted
from longthread.runtime.environment import ModelAccess
from longthread.values import caching, jsontext
from longthread.values.errors import Fault, Problem, Refusal
from longthread.values.jsontext import Json, JsonObject

_TIMEOUT_SECONDS = 200
_CHAT_REPLY_TOKENS = 4_096
_BEDROCK = hosted.bedrock("model", _TIMEOUT_SECONDS)

Format = Literal["chat", "anthropic", "converse"]


@dataclass(frozen=True)
class Prompt:
    """One request to the model. `system` is the part that providers are asked to cache."""

    name: str
    system: str
    user: str
    # From the tightest to the loosest. Providers accept different keywords.
    schemas: tuple[JsonObject, ...]
    # Whether the schemas require every field and allow no others.
    strict: bool = True


@dataclass(frozen=True)
class Completion:
    text: str
    # Why it stopped, unless it had finished.
    stopped: str | None
    input_tokens: int
    output_tokens: int
    was_cut: bool = False


class ToolResult(NamedTuple):
    call_id: str
    text: str
    is_error: bool


class Provider(Protocol):
    """One model: asked for JSON by the service, or talked to by `longthread chat`."""

    format: Format

    def send(self, prompt: Prompt, schema: JsonObject | None, limit: int) -> Completion: ...

    def chat(self, arguments: JsonObject, tools: list[JsonObject]) -> JsonObject:
        """The next message. Both the arguments and the message are in `format`."""

    def results(self, results: Sequence[ToolResult]) -> list[JsonObject]: ...


def provider_for(variable: str, setting: str, access: ModelAccess) -> Provider:
    provider, model = hosted.split_setting(variable, setting, ("bedrock", "openai", "anthropic"))
    if provider == "bedrock":
        return _Converse(model, access)
    return _OpenAI(model, access) if provider == "openai" else _Anthropic(model, access)


class _OpenAI:
    format: Format = "chat"

    def __init__(self, model: str, access: ModelAccess) -> None:
        url = access.openai_base_url.rstrip("/") + "/chat/completions"
        headers = hosted.bearer(access.openai_api_key)
        self._endpoint = hosted.Endpoint("model", url, headers, _TIMEOUT_SECONDS)
        # OpenAI's newer models refuse the old name, and some other servers ignore the new one.
        is_openai = re.search(r"\.(openai|azure)\.com/", url)
        self._limit_name = "max_completion_tokens" if is_openai else "max_tokens"
        self._caches = caching.openai_takes(model)
        self._chat_effort: JsonObject = {}
        self._model, self._effort = model, access.longthread_model_reasoning_effort

    def send(self, prompt: Prompt, schema: JsonObject | None, limit: int) -> Completion:
        body: JsonObject = {"model": self._model}
        if self._effort:
            body["reasoning_effort"] = self._effort
        if schema is not None:
            described = {"name": prompt.name, "schema": schema, "strict": prompt.strict}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        choice = self._choice(reply := self._post(body, prompt, limit))
        message = choice["message"]
        stopped = "refusal" if message.get("refusal") else choice.get("finish_reason")
        usage = _usage(reply, "prompt_tokens", "completion_tokens")
        return Completion(_text(message.get("content")), _unless(stopped, "stop"), *usage)

    def chat(self, arguments: JsonObject, tools: list[JsonObject]) -> JsonObject:
        body = {"model": self._model, **arguments} | ({"tools": tools} if tools else {})
        try:
            reply = self._endpoint.post(body | self._chat_effort)
        except Refusal as refusal:
            if self._chat_effort or "reasoning_effort" not in refusal.reason:
                raise
            # On this route OpenAI's newer models take tools only with their reasoning off.
            self._chat_effort = {"reasoning_effort": "none"}
            return self.chat(arguments, tools)
        message = self._choice(reply)["message"]
        calls = {"tool_calls": message["tool_calls"]} if message.get("tool_calls") else {}
        content = message.get("content") or message.get("refusal")
        return {"role": "assistant", "content": content, **calls}

    def results(self, results: Sequence[ToolResult]) -> list[JsonObject]:
        return [{"role": "tool", "tool_call_id": id, "content": text} for id, text, _ in results]

    def _choice(self, reply: Json) -> JsonObject:
        match reply:
            case {"choices": [{"message": dict()} as choice, *_]}:
                return dict(choice)
        raise self._endpoint.failure("answered no choice")

    def _post(self, body: JsonObject, prompt: Prompt, limit: int) -> Json:
        system: JsonObject = {"role": "system", "content": prompt.system}
        request = {**body, "messages": [system, _user(prompt.user)], self._limit_name: limit}
        if self._caches:
            system["content"] = [{"type": "text", "text": prompt.system, **caching.OPENAI}]
            # Otherwise the whole input is written to the cache, at a price, and never read.
            request["prompt_cache_options"] = {"mode": "explicit"}
        try:
            return self._endpoint.post(request)
        except Refusal as refusal:
            # Behind a proxy, neither the address nor the model's name says what is accepted.
            if self._caches and "prompt_cache" in refusal.reason:
                self._caches = False
            elif self._limit_name == "max_tokens" and "use 'max_completion" in refusal.reason:
                self._limit_name = "max_completion_tokens"
            else:
                raise
        return self._post(body, prompt, limit)


class _Anthropic:
    format: Format = "anthropic"

    def __init__(self, model: str, access: ModelAccess) -> None:
        key = access.anthropic_api_key
        headers = {"anthropic-version": "2023-06-01"}
        headers |= {"x-api-key": key.get_secret_value()} if key else {}
        url = access.anthropic_base_url.rstrip("/") + "/v1/messages"
        self._endpoint = hosted.Endpoint("model", url, headers, _TIMEOUT_SECONDS)
        self._model, self._effort = model, access.longthread_model_reasoning_effort

    def send(self, prompt: Prompt, schema: JsonObject | None, limit: int) -> Completion:
        body: JsonObject = {
            "model": self._model,
            "max_tokens": limit,
            "system": [{"type": "text", "text": prompt.system, **caching.ANTHROPIC}],
            "messages": [_user(prompt.user)],
        }
        if self._effort:
            body["output_config"] = {"effort": self._effort}
        if schema is not None:
            titled = {"title": prompt.name, **schema}
            output = body.setdefault("output_config", {})
            output["format"] = {"type": "json_schema", "schema": titled}
        reply = self._post(body)
        cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
        usage = _usage(reply, "input_tokens", "output_tokens", *cached)
        stopped = _unless(reply.get("stop_reason"), "end_turn")
        return Completion(_text(reply["content"]), stopped, *usage)

    def chat(self, arguments: JsonObject, tools: list[JsonObject]) -> JsonObject:
        body = {"model": self._model, "max_tokens": _CHAT_REPLY_TOKENS, **arguments}
        reply = self._post(body | ({"tools": tools} if tools else {}))
        return {"role": "assistant", "content": reply["content"]}

    def results(self, results: Sequence[ToolResult]) -> list[JsonObject]:
        blocks = [
            {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
            for id, text, is_error in results
        ]
        return [{"role": "user", "content": blocks}]

    def _post(self, body: JsonObject) -> JsonObject:
        match self._endpoint.post(body):
            case {"content": list()} as reply:
                return dict(reply)
        raise self._endpoint.failure("answered no content")


class _Converse:
    format: Format = "converse"

    def __init__(self, model: str, access: ModelAccess) -> None:
        self._model, self._effort = model, access.longthread_model_reasoning_effort

    def send(self, prompt: Prompt, schema: JsonObject | None, limit: int) -> Completion:
        request: JsonObject = {
            "inferenceConfig": {"maxTokens": limit},
            "system": [{"text": jsontext.well_formed(prompt.system)}],
            "messages": [
                {"role": "user", "content": [{"text": jsontext.well_formed(prompt.user)}]}
            ],
        }
        if caching.bedrock_takes(self._model):
            request["system"].append(caching.BEDROCK)
        if self._effort:
            request["outputConfig"] = {"effort": self._effort}
        if schema is not None:
            structure = {"jsonSchema": {"name": prompt.name, "schema": json.dumps(schema)}}
            output = request.setdefault("outputConfig", {})
            output["textFormat"] = {"type": "json_schema", "structure": structure}
        reply = self._converse(request)
        stopped = _unless(reply.get("stopReason"), "end_turn")
        cached = ("cacheReadInputTokens", "cacheWriteInputTokens")
        usage = _usage(reply, "inputTokens", "outputTokens", *cached)
        return Completion(_text(reply["output"]["message"].get("content")), stopped, *usage)

    def chat(self, arguments: JsonObject, tools: list[JsonObject]) -> JsonObject:
        offered = {"toolConfig": {"tools": tools}} if tools else {}
        reply = self._converse(arguments | offered)
        return dict(reply["output"]["message"])

    def results(self, results: Sequence[ToolResult]) -> list[JsonObject]:
        blocks = [
            {"toolResult": {"toolUseId": id, "content": [{"text": text}]}}
            for id, text, _ in results
        ]
        return [{"role": "user", "content": blocks}]

    def _converse(self, request: JsonObject) -> JsonObject:
        reply = _BEDROCK.post(hosted.bedrock_path(self._model, "converse"), request)
        if "message" not in reply.get("output", {}):
            raise Problem(Fault.PROVIDER_UNAVAILABLE, "The model answered no message.")
        return reply


def _user(text: str) -> JsonObject:
    return {"role": "user", "content": jsontext.well_formed(text)}


def _text(content: Json) -> str:
    """The answer without any reasoning blocks beside it."""
    if isinstance(content, list):
        return "".join(_text(block.get("text")) for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""


def _unless(reason: Json, finished: str) -> str | None:
    return None if reason in (None, finished, "stop_sequence", "eos") else str(reason)[:40]


def _usage(reply: JsonObject, taken: str, given: str, *cached: str) -> tuple[int, int]:
    usage = reply.get("usage") or {}
    return sum(int(usage.get(name) or 0) for name in (taken, *cached)), int(usage.get(given) or 0)
