"""Running an agent's extractors over what has been observed, one extractor at a time."""

import json

from longthread.features.agents.settings import Extractor, WorkingMemorySettings
from longthread.features.history.entry import Entry
from longthread.features.observation import batch_size, prompting
from longthread.features.observation.extractions import Extraction, read_extractions
from longthread.features.observation.model_work import ModelWork, another_try, failure_of
from longthread.features.observation.replies import json_in
from longthread.features.redaction import secrets
from longthread.features.schedule.job import Carryover, Outcome
from longthread.features.working_memory.change import merge
from longthread.features.working_memory.stale import rebased, without_nulls
from longthread.features.working_memory.store import WorkingMemory
from longthread.providers.models import BadReply, Prompt
from longthread.runtime import schemas
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext, limits, markup
from longthread.values.address import Address, Operation
from longthread.values.errors import Problem
from longthread.values.jsontext import Json, JsonObject

_COMMIT = Script(__file__, "extract.lua")
_BUILT_IN = "working_memory"
_TEXT_SCHEMA: JsonObject = {"type": "object", "properties": {"text": {"type": "string"}}}


def extract(work: ModelWork, carryover: Carryover, working_memory: WorkingMemory) -> Outcome:
    """A piece of a thread's `extract` job."""
    low, high = work.number("extracted") + 1, carryover.until or 0
    taken, until, _ = batch_size.take(work, low, high if high >= low else work.number("observed"))
    entries = [entry for entry in taken if entry.is_memorable]
    settings = work.settings
    extractors = {extractor.name: extractor for extractor in settings.observation.extractors}
    names = [*([_BUILT_IN] if settings.working_memory.extract else []), *extractors]
    waiting = [name for name in names if name not in carryover.done]
    if not entries or not waiting:
        _commit(work, [], {"cursor": until})
        return Outcome()

    # After an outage the next one goes first, in case the fault is this one's alone.
    name = waiting[carryover.outages % len(waiting)]
    stored = read_extractions(work.redis, work.place)
    latest = stored.get(name, Extraction(name=name))
    failure = None
    try:
        if name == _BUILT_IN:
            value = _update_working_memory(work, working_memory, entries, until)
        else:
            value = _extract(work, extractors[name], latest.value, entries)
        latest = Extraction(name=name, value=value, updated_at=clock.now())
    except BadReply as error:
        failure = failure_of(error)
        if again := another_try(carryover.model_copy(update={"until": until})):
            return Outcome(again, failure)
        latest = latest.model_copy(update={"error": failure.detail})
    record = {"name": name, "record": jsontext.dump(latest.model_dump())}
    done = (*carryover.done, name) if _commit(work, entries, record) else carryover.done
    return Outcome(Carryover(done=done, until=until), failure)


def _extract(work: ModelWork, extractor: Extractor, previous: Json, entries: list[Entry]) -> Json:
    schema = extractor.json_schema
    system = prompting.instructions("extract", extractor.instructions, _schema_line(schema))
    before = markup.frame("previous_value", "" if previous is None else markup.json_line(previous))
    user = markup.lines(before, prompting.transcript(entries, work.room))
    prompt = Prompt(extractor.name, system, user, (schema,), False)
    value = json_in(work.ask(prompt))
    try:
        limits.require_within("The value", len(jsontext.dump(value)), limits.DOCUMENT_BYTES)
        schemas.require_valid(value, schema)
    except Problem as problem:
        raise BadReply(
            f"{extractor.name} gave a value that is refused ({problem.fault.code})"
        ) from None
    return value


def _update_working_memory(
    work: ModelWork, working_memory: WorkingMemory, entries: list[Entry], until: int
) -> Json:
    """Answers the revision that it left."""
    address = Address(work.place, work.fields["resource_id"], work.about["id"], work.about["agent"])
    settings = work.settings.working_memory
    read = working_memory.get(address, None).value
    is_text = isinstance(read, str) or settings.template is not None
    # Every later prompt shows the document, so no tool's result or file may write in it.
    transcript = prompting.transcript(entries, work.room, with_results=False)
    reply = json_in(work.ask(_working_memory_prompt(settings, read, is_text, transcript)))
    # The model was shown the document with its secrets masked.
    reply = json.loads(secrets.restored(jsontext.dump(reply), jsontext.dump(read)))
    if not isinstance(reply, dict) or (is_text and not isinstance(reply.get("text"), str | None)):
        raise BadReply("working_memory did not answer in the form asked")
    # The messages may have been deleted, or words in them forgotten, while the model worked.
    if not _commit(work, entries, {}):
        return None

    def rewrite(current: Json, _: WorkingMemorySettings) -> Json:
        if not is_text:
            # The messages are older than any change that was made while the model read them.
            patch = without_nulls(rebased(reply, read, current, yields=True))
            return merge(current, patch) if patch else current
        if (
            not (text := reply.get("text") or "").strip()
            or text.strip() == (settings.template or "").strip()
        ):
            return current
        if current != read:
            raise BadReply("working memory changed while the model was rewriting it")
        return text

    operation = Operation.keyed(work.generation, str(until), _BUILT_IN)
    try:
        document = working_memory.update(
            address, None, rewrite, operation, by="model", within=work.generation
        )
    except Problem as problem:
        if problem.fault.status not in (404, 413, 422):
            raise
        raise BadReply(
            f"working_memory gave a change that is refused ({problem.fault.code})"
        ) from None
    return {"revision": document.revision}


def _commit(work: ModelWork, entries: list[Entry], args: Named) -> bool:
    args = {**args, "extracted": work.number("extracted")}
    return "stale" not in work.commit(_COMMIT, args, messages=entries)


def _working_memory_prompt(
    settings: WorkingMemorySettings, value: Json, is_text: bool, transcript: str
) -> Prompt:
    schema = settings.json_schema
    system = prompting.instructions(_BUILT_IN, _schema_line(schema) if schema else "")
    text = (value or settings.template or "") if is_text else markup.json_line(value or {})
    form = f'form="{"text" if is_text else "JSON"}"'
    user = markup.lines(markup.element("working_memory", text, form), transcript)
    # A change holds only some fields, so the document's own `required` does not apply to it.
    partial = {name: rule for name, rule in (schema or {}).items() if name != "required"}
    wanted = _TEXT_SCHEMA if is_text else {"type": "object", **partial}
    return Prompt(_BUILT_IN, system, user, (wanted,), False)


def _schema_line(schema: JsonObject) -> str:
    return f"It must satisfy this JSON Schema: {jsontext.dump(schema)}"
