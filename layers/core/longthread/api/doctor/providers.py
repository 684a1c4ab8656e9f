"""Checks of the model, the embedder and the reranker: one small real call to each."""

from longthread.api.doctor.result import Result, failed, ok, warning
from longthread.features.observation.replies import json_in
from longthread.features.services import Services
from longthread.providers.models import BadReply, LanguageModel, Prompt
from longthread.providers.rerankers import reranker_for
from longthread.runtime.environment import Environment
from longthread.values.errors import Fault, Problem, TimedOut

_SCHEMA = {
    "type": "object",
    "properties": {"ready": {"type": "boolean"}},
    "required": ["ready"],
    "additionalProperties": False,
}
_PROMPT = Prompt("checkup", "Answer in JSON only.", 'Answer {"ready": true}.', (_SCHEMA,))
_BEDROCK = "that the region offers that id, and that the function's role may call it"
_TO_CHECK = {
    "MODEL": {
        "openai": "OPENAI_API_KEY and OPENAI_BASE_URL",
        "anthropic": "ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL",
    },
    "EMBEDDER": {
        "local": "LONGTHREAD_EMBEDDER_DIR",
        "openai": "LONGTHREAD_EMBEDDER_URL and LONGTHREAD_EMBEDDER_API_KEY (or the OPENAI_ pair)",
    },
    "RERANKER": {"cohere": "LONGTHREAD_RERANKER_URL and LONGTHREAD_RERANKER_API_KEY"},
}


def check_embedder(services: Services) -> Result:
    setting = services.environment.longthread_embedder
    try:
        return ok(f"{setting} answers with {dimension_of(services):,} dimensions.")
    except Problem as problem:
        return _failure("LONGTHREAD_EMBEDDER", setting, problem)


def dimension_of(services: Services) -> int:
    return len(services.embedder.embed(["A check."])[0])


def check_reranker(environment: Environment) -> Result:
    setting = environment.longthread_reranker or ""
    try:
        if reranker := reranker_for(environment):
            reranker.score("A check.", ["One text.", "Another."])
    except Problem as problem:
        return _failure("LONGTHREAD_RERANKER", setting, problem)
    return ok(f"{setting} answers.")


def check_model(environment: Environment, variable: str) -> Result:
    if not (setting := getattr(environment, variable.lower())):
        remedy = f"Set {variable} for the service: bedrock:ID, openai:NAME or anthropic:NAME."
        return warning("None is set, so messages wait to be observed. All else works.", remedy)
    alone = {"longthread_model": setting, "longthread_large_model": None}
    try:
        json_in(LanguageModel(environment.model_copy(update=alone)).complete(_PROMPT))
    except BadReply as error:
        remedy = f"Name a model in {variable} that supports structured output."
        return failed(f"{setting} answers, but {error}.", remedy)
    except TimedOut:
        remedy = "Try again: it may be loading. Observation waits far longer than this check."
        return warning(f"{setting} took the request, but did not answer in time.", remedy)
    except Problem as problem:
        return _failure(variable, setting, problem)
    return ok(f"{setting} answers in JSON.")


def _failure(variable: str, setting: str, problem: Problem) -> Result:
    if problem.fault is Fault.THROTTLED:
        return failed(problem.detail, "Check the quota and the credit with the provider.")
    known = {"bedrock": _BEDROCK, **_TO_CHECK[variable.rpartition("_")[2]]}
    if not (settings := known.get(setting.partition(":")[0])):
        forms = " or ".join(known)
        return failed(f"{variable} names no known provider.", f"Begin it with {forms}.")
    return failed(problem.detail, f"Check {variable} ({setting}), then {settings}.")
