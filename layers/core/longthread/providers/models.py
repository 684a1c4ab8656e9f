"""Language models that answer in JSON: OpenAI-compatible, Bedrock Converse and Anthropic."""

import json
import logging
import re
from dataclasses import dataclass, replace
from typing import Protocol

from longthread.providers import hosted
from longthread.providers.hosted import Refusal
from longthread.runtime import aws, tokens
from longthread.runtime.environment import Environment
from longthread.values import jsontext
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject

_TIMEOUT_SECONDS = 200
_TOO_LONG = re.compile(r"context.{0,12}(length|window|size)|too long|too many (input )?tokens")
_FILTERED = re.compile(r"content.{0,12}(filter|policy)|prompt was flagged")
_REPLY_TOO_LONG = re.compile(r"max(imum)?[_ ](completion_|new_)?tokens|in the completion")
# Bedrock's other models refuse a request that has one.
_HAS_CACHE_POINTS = re.compile(r"amazon\.nova|anthropic\.claude-(?!3-[hso]|3-5-sonnet|v2|instant)")
_LEAST_REPLY_TOKENS = 1_000
_UNKNOWN_WINDOW = 10**6
# No model has a smaller context, so a lower count is a server that does not count.
_LEAST_WINDOW = 1_000
# Of what a model was seen to read. The rest is for its reply, and for a tokenizer unlike ours.
_USABLE_SHARE = 0.75

log = logging.getLogger(__name__)


class BadReply(Exception):
    """The model is up, but nothing usable came of this input. The text never quotes either."""


class InputCut(BadReply):
    """The server dropped part of the input in silence. `LanguageModel.window` has shrunk."""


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


class Provider(Protocol):
    def send(self, prompt: Prompt, schema: JsonObject | None, limit: int) -> Completion: ...


class LanguageModel:
    """Picks a model by the input's size, and learns the schema and the sizes that it accepts."""

    def __init__(self, environment: Environment) -> None:
        self._small = _provider("LONGTHREAD_MODEL", environment.longthread_model or "", environment)
        large = environment.longthread_large_model
        self._large = _provider("LONGTHREAD_LARGE_MODEL", large, environment) if large else None
        self._large_from = environment.longthread_large_model_from_tokens
        self._accepted: dict[tuple[Provider, str], int] = {}
        self._limits: dict[Provider, int] = {}
        self._windows: dict[str | None, int] = {}
        self._others: dict[str, Provider] = {}
        self._environment = environment

    def complete(self, prompt: Prompt, setting: str | None = None) -> Completion:
        """With a `setting`, that model takes the input whatever its size."""
        provider = self._small
        if setting:
            provider = self._named(setting)
        elif self._large and tokens.count(prompt.system + prompt.user) >= self._large_from:
            provider = self._large
        ladder, limit = (
            [*prompt.schemas, None],
            self._limits.get(provider, self._environment.longthread_model_max_tokens),
        )
        rung = min(self._accepted.get((provider, prompt.name), 0), len(ladder) - 1)
        while True:
            try:
                completion = provider.send(prompt, ladder[rung], limit)
            except Refusal as refusal:
                # A quota counts the input and the longest reply together.
                over_quota = hosted.TOO_LARGE in refusal.reason
                too_long = over_quota or _TOO_LONG.search(refusal.reason)
                counts_reply = over_quota or _REPLY_TOO_LONG.search(refusal.reason)
                if counts_reply and limit >= 2 * _LEAST_REPLY_TOKENS:
                    limit //= 2
                    # A reply that only failed to fit beside this input says nothing of the next.
                    if not too_long:
                        self._limits[provider] = limit
                elif too_long or _FILTERED.search(refusal.reason):
                    raise BadReply("the model refused the input as too long or filtered") from None
                elif (rung := rung + 1) == len(ladder):
                    raise
            else:
                self._accepted[provider, prompt.name] = rung
                return self._counted(prompt, completion, setting)

    def window(self, setting: str | None = None) -> int:
        """The most tokens of input that the model can be trusted to read."""
        return self._windows.get(setting, _UNKNOWN_WINDOW)

    def _counted(self, prompt: Prompt, completion: Completion, setting: str | None) -> Completion:
        read, user = completion.input_tokens, tokens.count(prompt.user)
        sent = tokens.count(prompt.system) + user
        if not read:
            # Some servers report nothing, and the daily limit must hold all the same.
            written = tokens.count(completion.text)
            return replace(completion, input_tokens=sent, output_tokens=written)
        # Ollama cuts an input to its context or to half of that, and says only how much it read.
        # Some servers leave what they had cached out of their count, which is at most `system`.
        is_round = abs(read - round(read / 1024) * 1024) <= 4
        if read < _LEAST_WINDOW or read >= (sent if is_round else 0.8 * user):
            return completion
        self._windows[setting] = int(min(read, self.window(setting)) * _USABLE_SHARE)
        log.warning(
            "The model read %d tokens of about %d, so batches will be smaller. "
            "For Ollama, raise OLLAMA_CONTEXT_LENGTH.",
            *(read, sent),
        )
        return replace(completion, was_cut=True)

    def _named(self, setting: str) -> Provider:
        # An agent may have chosen it for privacy, so no other model ever stands in.
        if setting not in self._environment.allowed_models:
            detail = f"An agent's model, {setting}, is not in LONGTHREAD_ALLOWED_MODELS."
            raise Problem(Fault.MISCONFIGURED, detail)
        if setting not in self._others:
            provider = _provider("LONGTHREAD_ALLOWED_MODELS", setting, self._environment)
            self._others[setting] = provider
        return self._others[setting]


def _provider(variable: str, setting: str, environment: Environment) -> Provider:
    provider, model = hosted.split_setting(variable, setting, ("bedrock", "openai", "anthropic"))
    if provider == "bedrock":
        return _Converse(model, environment)
    return _OpenAI(model, environment) if provider == "openai" else _Anthropic(model, environment)


class _OpenAI:
    def __init__(self, model: str, environment: Environment) -> None:
        url = environment.openai_base_url.rstrip("/") + "/chat/completions"
        headers = hosted.bearer(environment.openai_api_key)
        self._endpoint = hosted.Endpoint("model", url, headers, _TIMEOUT_SECONDS)
        # OpenAI's newer models refuse the old name, and some other servers ignore the new one.
        is_openai = re.search(r"\.(openai|azure)\.com/", url)
        self._limit_name = "max_completion_tokens" if is_openai else "max_tokens"
        self._model, self._effort = model, environment.longthread_model_reasoning_effort

    def send(self, prompt: Prompt, schema: JsonObject | None, limit: int) -> Completion:
        system = {"role": "system", "content": prompt.system}
        body: JsonObject = {"model": self._model, "messages": [system, _user(prompt.user)]}
        if self._effort:
            body["reasoning_effort"] = self._effort
        if schema is not None:
            described = {"name": prompt.name, "schema": schema, "strict": prompt.strict}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        match reply := self._post(body, limit):
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                stopped = "refusal" if message.get("refusal") else choice.get("finish_reason")
                usage = _usage(reply, "prompt_tokens", "completion_tokens")
                return Completion(_text(message.get("content")), _unless(stopped, "stop"), *usage)
        raise self._endpoint.failure("answered no choice")

    def _post(self, body: JsonObject, limit: int) -> Json:
        try:
            return self._endpoint.post({**body, self._limit_name: limit})
        except Refusal as refusal:
            # OpenAI behind a proxy, whose address does not give it away.
            if self._limit_name != "max_tokens" or "use 'max_completion" not in refusal.reason:
                raise
        self._limit_name = "max_completion_tokens"
        return self._post(body, limit)


class _Anthropic:
    def __init__(self, model: str, environment: Environment) -> None:
        key = environment.anthropic_api_key
        headers = {"anthropic-version": "2023-06-01"}
        headers |= {"x-api-key": key.get_secret_value()} if key else {}
        url = environment.anthropic_base_url.rstrip("/") + "/v1/messages"
        self._endpoint = hosted.Endpoint("model", url, headers, _TIMEOUT_SECONDS)
        self._model, self._effort = model, environment.longthread_model_reasoning_effort

    def send(self, prompt: Prompt, schema: JsonObject | None, limit: int) -> Completion:
        body: JsonObject = {
            "model": self._model,
            "max_tokens": limit,
            "system": [
                {"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}
            ],
            "messages": [_user(prompt.user)],
        }
        if self._effort:
            body["output_config"] = {"effort": self._effort}
        if schema is not None:
            titled = {"title": prompt.name, **schema}
            output = body.setdefault("output_config", {})
            output["format"] = {"type": "json_schema", "schema": titled}
        match reply := self._endpoint.post(body):
            case {"content": list(content)}:
                stopped = _unless(reply.get("stop_reason"), "end_turn")
                cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
                usage = _usage(reply, "input_tokens", "output_tokens", *cached)
                return Completion(_text(content), stopped, *usage)
        raise self._endpoint.failure("answered no content")


class _Converse:
    def __init__(self, model: str, environment: Environment) -> None:
        self._model, self._effort = model, environment.longthread_model_reasoning_effort

    def send(self, prompt: Prompt, schema: JsonObject | None, limit: int) -> Completion:
        request: JsonObject = {
            "modelId": self._model,
            "inferenceConfig": {"maxTokens": limit},
            "system": [{"text": jsontext.well_formed(prompt.system)}],
            "messages": [
                {"role": "user", "content": [{"text": jsontext.well_formed(prompt.user)}]}
            ],
        }
        if _HAS_CACHE_POINTS.search(self._model):
            request["system"].append({"cachePoint": {"type": "default"}})
        if self._effort:
            request["outputConfig"] = {"effort": self._effort}
        if schema is not None:
            structure = {"jsonSchema": {"name": prompt.name, "schema": json.dumps(schema)}}
            output = request.setdefault("outputConfig", {})
            output["textFormat"] = {"type": "json_schema", "structure": structure}
        with aws.calling("The model", Fault.PROVIDER_UNAVAILABLE):
            bedrock = aws.client("bedrock-runtime", _TIMEOUT_SECONDS)
            try:
                reply = bedrock.converse(**request)
            except bedrock.exceptions.ValidationException as error:
                raise Refusal("The model answered ValidationException.", str(error)) from None
        if "message" not in reply.get("output", {}):
            raise Problem(Fault.PROVIDER_UNAVAILABLE, "The model answered no message.")
        stopped = _unless(reply.get("stopReason"), "end_turn")
        cached = ("cacheReadInputTokens", "cacheWriteInputTokens")
        usage = _usage(reply, "inputTokens", "outputTokens", *cached)
        return Completion(_text(reply["output"]["message"].get("content")), stopped, *usage)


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
