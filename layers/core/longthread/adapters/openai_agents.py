"""Memory for the OpenAI Agents SDK."""

import json
import uuid
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from functools import partial
from inspect import isawaitable
from typing import Any, Unpack, cast

from agents import (
    Agent,
    FunctionTool,
    RunConfig,
    SessionSettings,
    Tool,
    TResponseInputItem,
)
from agents.memory import SessionABC
from agents.models import get_default_model
from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData

from longthread.adapters import _openai_runner, _unchecked
from longthread.adapters._pieces import Piece, amendment, as_sent, without_note
from longthread.adapters._recipe import Memory, Recipe, ToolChoice, bound
from longthread.adapters._requests import append, heeded, news
from longthread.client import Context, ContextOptions, NotFound, breakpoints
from longthread.client.replies import JsonObject
from longthread.client.sync_async import run_blocking
from longthread.values import limits

__all__ = ["LongthreadSession"]

_FRAMEWORK = "openai_agents"
# The limit that the runner is given, by which its reading at the start of a run is told apart.
_AS_A_PROMPT = 2**31 - 1
# How much of the thread the SDK is given with `history=False`.
_WINDOW_ITEMS = 100
# A session is read before the new turn is known. This takes its place, and is then left out.
_NEXT_TURN = [{"message": {"role": "user", "content": "…"}}]
# Some providers refuse a tool's call that follows no request.
_MADE_AGAIN = {"role": "user", "content": "[The steps taken so far for the next request:]"}
_MESSAGE_FIELDS = {"role", "content", "type", "id", "status", "phase", "provider_data"}


class LongthreadSession(SessionABC):
    """One thread as a `Session`. Its `run_config()` adds recall, and a budget at each step."""

    def __init__(self, memory: Memory, **options: Unpack[ContextOptions]) -> None:
        self._memory, self._options = bound(memory), options
        self._recipe = Recipe("responses", False, options)
        self.session_id = self._memory.thread or "main"
        self.session_settings = SessionSettings(limit=_AS_A_PROMPT)
        # Empty if the thread is, and None until that is known.
        self._last_stored: JsonObject | None = None
        self._first_agent: Agent[Any] | None = None
        # The items in which the run was given `system` and the note.
        self._memory_items: list[JsonObject] = []
        # By their keys: items that the application's filter has yet to pass to the model, and
        # what it changed in those that the runner has yet to add.
        self._unfiltered: dict[str, JsonObject] = {}
        self._amendments: dict[str, JsonObject] = {}
        # A run's request, while it waits for that filter.
        self._request: list[JsonObject] = []
        self._is_starting = False
        # Whether the run's input may repeat the thread: a history, or a request that failed.
        self._may_repeat = False
        # A session is not told when a run ends, so a tool's result may be the end.
        self._may_end_on_tools = True
        self._has_run_config = self._has_filter = False
        self._needs_converting = False

    # If all four calls take a `wrapper`, the runner passes one, and is told from other callers.
    async def get_items(
        self, limit: int | None = None, *, wrapper: object = None
    ) -> list[TResponseInputItem]:
        """The last items, or all. At the start of a run: the prompt, within its budget."""
        items = await (
            self._prompt(is_run=wrapper is not None) if limit == _AS_A_PROMPT else self._last(limit)
        )
        self._last_stored, self._first_agent = items[-1] if items else {}, None
        return cast(list[TResponseInputItem], items)

    async def add_items(self, items: list[TResponseInputItem], *, wrapper: object = None) -> None:
        envelopes = _envelopes(cast(list[JsonObject], items))
        is_request, self._is_starting = self._is_starting, False
        self._may_repeat |= is_request and len(items) > 1
        if not self._has_run_config and (agent := _openai_runner.saving_agent()):
            self._may_end_on_tools = _may_end_on_tools(agent)
        if is_request and self._has_filter:
            self._request = envelopes
        else:
            await self._store(envelopes)

    async def pop_item(self, *, wrapper: object = None) -> TResponseInputItem | None:
        # Read first, since the reply to a pop that had to be sent again has no message.
        last = await self._memory.messages.list(last=1)
        popped = await self._memory.messages.pop()
        item = last[0] if last and popped.repeated else popped.item
        return cast(TResponseInputItem, item.message) if item else None

    async def clear_session(self, *, wrapper: object = None) -> None:
        """Delete the thread, with the memories drawn from it."""
        with suppress(NotFound):
            await self._memory.threads.delete(self.session_id)

    def run_config(self, **settings: Any) -> RunConfig:
        """A `RunConfig` with these settings, under which Longthread builds each prompt."""
        own_filter = settings.pop("call_model_input_filter", None)
        self._has_run_config, self._has_filter = True, bool(own_filter)
        config = RunConfig(**settings)
        config.call_model_input_filter = partial(self._filtered, config, own_filter)
        return config

    def tools(self, names: ToolChoice = True) -> list[Tool]:
        """The memory tools, or those named, for `Agent(tools=...)`. Makes one blocking request."""
        recipe = Recipe("responses", names, self._options)
        return [self._tool(definition) for definition in run_blocking(recipe.tools(self._memory))]

    def _tool(self, definition: JsonObject) -> FunctionTool:
        name, schema = definition["name"], definition["inputSchema"]

        async def run(_: object, arguments: str) -> str:
            return (await self._recipe.run_tool(self._memory, name, arguments or "{}")).text

        return FunctionTool(name, definition["description"], schema, run, strict_json_schema=False)

    async def _store(self, envelopes: list[JsonObject]) -> None:
        envelopes, self._request = self._request + envelopes, []
        if not envelopes:
            return
        new = list(map(self._as_filtered, envelopes))
        if self._may_repeat:
            (new, _), self._may_repeat = await news(self._memory, new), False
        await append(self._memory, new, ends_turn=self._may_end_on_tools)
        self._last_stored = dict(envelopes[-1]["message"])

    def _as_filtered(self, envelope: JsonObject) -> JsonObject:
        """A tool's output cannot wait, since a session is not told when a run ends."""
        key = _key(item := envelope["message"])
        if key in self._amendments or not (self._has_filter and "output" in item):
            return envelope | self._amendments.pop(key, {})
        self._unfiltered[key] = envelope
        return _unchecked.held_back(envelope, _FRAMEWORK)

    async def _last(self, limit: int | None) -> list[JsonObject]:
        stored = [
            item.message for item in await self._memory.messages.list(last=limit and max(limit, 0))
        ]
        if all(map(_is_item, stored)):
            return stored
        context = await self._memory.context(
            _NEXT_TURN,
            format="responses",
            scope="thread",
            recall=False,
            preview=True,
            last_messages=limit,
            max_tokens=limits.PROMPT_TOKENS,
        )
        return context.messages[:-1][-(limit or 0) :]

    async def _prompt(self, *, is_run: bool) -> list[JsonObject]:
        coming = [] if self._has_run_config else _openai_runner.coming_input(is_run=is_run)
        # With `run_config()` each step asks again, and pins what the model is really sent.
        is_preview = self._has_run_config or self._options.get("preview")
        context = await self._context(_NEXT_TURN, {"recall": False, "preview": is_preview})
        history = (
            context.messages[:-1] if self._recipe.has_history else await self._last(_WINDOW_ITEMS)
        )
        system = [{"role": "system", "content": context.system}] if context.system else []
        note = [{"role": "user", "content": context.note}] if context.note else []
        self._memory_items = [*system, *note]
        self._may_repeat = bool(history) and history[-1].get("role") != "assistant"
        self._unfiltered, self._amendments, self._request, self._is_starting = {}, {}, [], True
        if self._may_repeat and coming and not (await news(self._memory, _envelopes(coming)))[0]:
            history = _without_request(history, coming)
        return [*system, *history, *note]

    async def _context(self, turn: list[JsonObject], changes: ContextOptions) -> Context:
        """Unconverted if it can be: `responses` is for OpenAI, and the SDK may call another."""
        options: ContextOptions = {**self._recipe.options, **changes}
        if not self._needs_converting:
            as_stored: ContextOptions = {**options, "format": None}
            context = await self._memory.context(turn, **as_stored)
            if all(map(_is_item, context.messages)):
                return heeded(context)
            self._needs_converting = True
        return heeded(await self._memory.context(turn, **options))

    async def _filtered(
        self, config: RunConfig, own_filter: CallModelInputFilter | None, call: CallModelData[Any]
    ) -> ModelInputData:
        """The application's own filter runs second, and sees the whole prompt."""
        items = cast(list[JsonObject], call.model_data.input)
        is_first_call, self._first_agent = not self._first_agent, self._first_agent or call.agent
        self._may_end_on_tools = _may_end_on_tools(call.agent)
        # After a handoff, or in an agent used as a tool, the SDK has chosen what may be seen.
        unstored = self._unstored(items) if call.agent is self._first_agent else None
        is_chosen = unstored is None or config.session_input_callback is not None
        has_history = self._recipe.has_history and not is_chosen
        turn = [item for item in unstored or () if not _is_instruction(item)]
        # A streamed run adds its input only after this.
        self._may_repeat |= self._is_starting and len(turn) > 1
        new, self._is_starting = _envelopes(turn), False
        if self._may_repeat and new:
            new, _ = await news(self._memory, new)
        context = await self._context(new, {"history": has_history})
        items = [item for item in items if item not in self._memory_items]
        own = [item for item in items if _is_instruction(item)]
        items = [*own, *context.messages] if has_history else _noted(items, context.note)
        positions = [len(own) + at for at in context.breakpoints]

        texts = call.model_data.instructions, context.system
        data = ModelInputData(cast(Any, items), "\n\n".join(filter(None, texts)) or None)
        if own_filter:
            try:
                answer = own_filter(CallModelData(deepcopy(data), call.agent, call.context))
                data = await answer if isawaitable(answer) else answer
            except Exception:
                await self._memory.messages.delete(sent["id"] for sent in self._unfiltered.values())
                raise
            if is_first_call and _ends_on_output(items):
                step = await _unchecked.last_step(self._memory, _FRAMEWORK)
                for output in map(_unchecked.released, _unchecked.held_in(step, _FRAMEWORK)):
                    self._unfiltered.setdefault(_key(output["message"]), output)
            positions = await self._follow(items, cast(Any, data.input), turn, positions)
        if breakpoints.openai_takes(_model_name(config.model or call.agent.model)):
            unmarked = map(breakpoints.removed, cast(list[JsonObject], data.input))
            data.input = cast(
                Any, breakpoints.placed([*unmarked], positions, breakpoints.for_responses)
            )
        return data

    async def _follow(
        self,
        handed: list[JsonObject],
        sent: list[JsonObject],
        unstored: list[JsonObject],
        positions: list[int],
    ) -> list[int]:
        """Keep what a filter hid from the model out of memory. Answers the moved breakpoints."""
        originals = _pieces(handed)
        pieces = {piece.id: piece for piece in as_sent(originals, _pieces(sent))}
        by_key = {_key(without_note(piece.native)): piece for piece in originals}
        waiting = [*unstored, *(envelope["message"] for envelope in self._request)]
        for key in by_key.keys() & set(map(_key, waiting)):
            self._amendments[key] = amendment(by_key[key], pieces)
        outputs = [
            self._unfiltered.pop(key) | amendment(by_key[key], pieces)
            for key in by_key.keys() & self._unfiltered.keys()
        ]
        await append(self._memory, outputs)
        await self._store([])
        moved = {id: at for at, id in enumerate(pieces)}
        return [moved[originals[at].id] for at in positions if originals[at].id in moved]

    def _unstored(self, items: list[JsonObject]) -> list[JsonObject] | None:
        """The runner stores some items after the model call. None if it left the thread's track."""
        if not self._last_stored:
            # A run that resumes from a saved state has not read the session.
            return None if self._last_stored is None else items
        last = _identity(self._last_stored)
        found = (at for at in reversed(range(len(items))) if _identity(items[at]) == last)
        return next((items[at + 1 :] for at in found), None)


def _envelopes(items: list[JsonObject]) -> list[JsonObject]:
    return [{"id": f"msg_{uuid.uuid4().hex}", "message": item} for item in items]


def _may_end_on_tools(agent: Agent[Any]) -> bool:
    return agent.tool_use_behavior != "run_llm_again"


def _without_request(history: list[JsonObject], again: list[JsonObject]) -> list[JsonObject]:
    """Without the failed request that this run makes again, which the SDK puts after a history."""
    keys, wanted = [_key(without_note(item)) for item in history], list(map(_key, again))
    starts = [at for at in range(len(keys)) if keys[at : at + len(wanted)] == wanted]
    if not starts:
        return history
    # Another provider's reasoning may be signed together with the request.
    steps = [
        item
        for item in history[starts[-1] + len(again) :]
        if not (item.get("type") == "reasoning" and "provider_data" in item)
    ]
    return [*history[: starts[-1]], *([_MADE_AGAIN, *steps] if steps else [])]


def _ends_on_output(items: list[JsonObject]) -> bool:
    """Whether no reply follows the last tool output."""
    said = [item for item in items if "output" in item or item.get("role") == "assistant"]
    return bool(said) and "output" in said[-1]


def _identity(item: JsonObject) -> list[Any]:
    return [item.get(field) for field in ("role", "content", "call_id", "output")]


def _key(item: JsonObject) -> str:
    """The same for an item and for its copy in a prompt, where a result may be shortened."""
    content = item.get("content")
    parts = content if isinstance(content, list) else [content]
    said = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return json.dumps([item.get("role") or item.get("type"), item.get("call_id"), said])


def _pieces(items: list[JsonObject]) -> list[Piece[JsonObject]]:
    """Items have no ids, so each is known by its content, and by how often that has come before."""
    seen: Counter[str] = Counter()
    pieces = []
    for item in items:
        seen[text := json.dumps(item, default=str)] += 1
        pieces.append(
            Piece(f"{seen[text]} {text}", item, item.get("role") or item.get("type"), dict)
        )
    return pieces


def _model_name(model: object) -> str:
    name = model if isinstance(model, str) else getattr(model, "model", "")
    return str(name) if model else get_default_model()


def _is_item(message: JsonObject) -> bool:
    """As against a message that another adapter stored, or an import."""
    if "role" not in message or _is_instruction(message):
        return True
    if message["role"] not in ("user", "assistant") or message.keys() - _MESSAGE_FIELDS:
        return False
    content = message.get("content")
    kinds = (
        [str(type(part) is dict and part.get("type")) for part in content]
        if isinstance(content, list)
        else []
    )
    return content is not None and all(
        kind.startswith(("input_", "output_", "refusal")) for kind in kinds
    )


def _is_instruction(item: JsonObject) -> bool:
    return item.get("role") in ("system", "developer")


def _noted(items: list[JsonObject], note: str) -> list[JsonObject]:
    turns = [at for at, item in enumerate(items) if item.get("role") == "user"]
    if not (note and turns):
        return items
    return [*items[: turns[-1]], {"role": "user", "content": note}, *items[turns[-1] :]]
