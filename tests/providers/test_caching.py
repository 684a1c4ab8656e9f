"""The background model's instructions stand where each provider caches them."""

import pytest

from longthread.providers.models import LanguageModel, Prompt
from longthread.runtime.environment import Environment
from tests.rig.provider_errors import error

PROMPT = Prompt("observe", "The fixed part.", "What varies.", ())


@pytest.fixture
def language_model(rig, model):
    return lambda name: LanguageModel(Environment.of(rig.stack.variables | model.variables(name)))


@pytest.mark.parametrize(
    ("name", "is_marked"),
    [("openai:gpt-5.6", True), ("openai:gpt-4.1", False), ("anthropic:any", True)],
)
def test_they_get_a_breakpoint_if_the_model_takes_one(model, language_model, name, is_marked):
    language_model(name).complete(PROMPT)
    assert [(it.system, it.is_cached) for it in model.asked] == [(PROMPT.system, is_marked)]


def test_a_proxy_that_refuses_the_breakpoint_is_sent_no_more(model, language_model):
    refusal = error(400, "invalid_request_error", "Unknown parameter: prompt_cache_options")
    model.script = lambda asked: refusal if asked.is_cached else {}
    proxied = language_model("openai:gpt-5.6")
    for _ in range(2):
        proxied.complete(PROMPT)
    assert [asked.is_cached for asked in model.asked] == [True, False, False]
