"""What hosted providers say when they refuse, each in the words that it is known to use."""

import time
from email.utils import formatdate

import pytest

from longthread.local.web import Response, Server
from longthread.providers.embedders import embedder_for
from longthread.providers.models import BadReply, LanguageModel, Prompt
from longthread.providers.rerankers import reranker_for
from longthread.runtime.environment import Environment
from longthread.values.errors import Fault, Problem, TimedOut
from tests.rig.provider_errors import error
from tests.rig.provider_types import assert_botocore_takes

PROMPT = Prompt("observe", "system", "user", ({"type": "object"},))
OVER_QUOTA = "Request too large for m on tokens per min (TPM): Limit 6000, Requested 9000."
# All three protocols at once.
ANSWER = Response.of(
    200,
    {
        "choices": [{"message": {"content": "{}"}}],
        "content": [{"text": "{}"}],
        "output": {"message": {"content": [{"text": "{}"}]}},
    },
)


@pytest.fixture
def provider(monkeypatch):
    """Gives the settings for a server that answers each request's JSON as told."""
    server = Server(lambda _: ANSWER)
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    required = {n.upper(): "-" for n, it in Environment.model_fields.items() if it.is_required()}
    urls = dict.fromkeys(("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"), server.url)

    def answering(answer, setting):
        server.application = lambda request: answer(request.json())
        roles = {f"LONGTHREAD_{it}": setting for it in ("MODEL", "EMBEDDER", "RERANKER")}
        return Environment.of(required | urls | roles)

    yield answering
    server.stop()


@pytest.mark.parametrize(
    ("setting", "reason", "limits_next_time"),
    [
        ("bedrock:m", "The maximum tokens you requested exceeds the model limit of 2048.", [2048]),
        ("openai:m", "max_tokens is too large: 8192. This model supports at most 2048", [2048]),
        ("anthropic:m", "max_tokens: 8192 > 2048, which is the maximum allowed", [2048]),
        (
            "openai:m",
            "This model's maximum context length is 4096 tokens. However, you requested 9192 "
            "tokens (1000 in the messages, 8192 in the completion).",
            [8192, 4096, 2048],
        ),
    ],
)
def test_a_model_that_allows_a_shorter_reply_is_asked_for_one(
    provider, setting, reason, limits_next_time
):
    limits = []

    def answer(body):
        assert "object" in str(body)
        limits.append(body.get("max_tokens") or body["inferenceConfig"]["maxTokens"])
        return error(400, "ValidationException", reason) if limits[-1] > 2048 else ANSWER

    model = LanguageModel(provider(answer, setting))
    assert model.complete(PROMPT).text == model.complete(PROMPT).text == "{}"
    assert limits == [8192, 4096, 2048, *limits_next_time]


@pytest.mark.parametrize("status", [429, 413], ids=["openai", "groq"])
def test_a_request_larger_than_a_minutes_quota_is_made_smaller(provider, status):
    def answer(body):
        return error(status, "tokens", OVER_QUOTA) if body["max_tokens"] > 4096 else ANSWER

    assert LanguageModel(provider(answer, "openai:m")).complete(PROMPT).text == "{}"


@pytest.mark.parametrize(
    ("setting", "status", "reason"),
    [
        ("anthropic:m", 400, "input length and `max_tokens` exceed context size"),
        ("openai:m", 429, OVER_QUOTA),
        ("openai:m", 400, "Invalid prompt: your prompt was flagged as potentially violating our"),
    ],
    ids=["no room", "over quota", "flagged"],
)
def test_an_input_that_no_wait_would_mend_is_a_bad_one(provider, setting, status, reason):
    with pytest.raises(BadReply):
        LanguageModel(provider(lambda _: error(status, "e", reason), setting)).complete(PROMPT)


@pytest.mark.parametrize("setting", ["openai:m", "bedrock:m"])
def test_a_dropped_connection_is_replaced_once(provider, setting):
    replies = [None, ANSWER, None, None, ANSWER]
    model = LanguageModel(provider(lambda _: replies.pop(0), setting))
    assert model.complete(PROMPT).text == "{}"
    with pytest.raises(Problem, match=r"did not answer|could not be called"):
        model.complete(PROMPT)
    assert replies == [ANSWER]


def test_openai_behind_a_proxy_gets_the_name_that_it_asks_for(provider):
    refusal = error(400, "e", "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    settings = provider(lambda it: ANSWER if "max_completion_tokens" in it else refusal, "openai:m")
    assert LanguageModel(settings).complete(PROMPT).text == "{}"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "Retry-After-Ms": "2500"}, 3),
        ({"Retry-After": formatdate(time.time() + 86_400, usegmt=True)}, 3_600),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 1),
        ({"Retry-After": "9" * 400}, 3_600),
        ({"Retry-After": "soon"}, None),
    ],
    ids=["seconds", "milliseconds", "far", "past", "huge", "unreadable"],
)
def test_retry_after_is_read_in_each_form(provider, headers, seconds):
    settings = provider(lambda _: error(429, "rate_limit_error", "", **headers), "anthropic:m")
    with pytest.raises(Problem) as raised:
        LanguageModel(settings).complete(PROMPT)
    problem = raised.value
    assert (problem.fault, problem.facts.get("retry_after_seconds")) == (Fault.THROTTLED, seconds)


def test_anthropics_overloaded_counts_as_throttling(provider):
    settings = provider(lambda _: error(529, "overloaded_error", ""), "anthropic:m")
    with pytest.raises(Problem, match=r"529 \(overloaded_error\)") as raised:
        LanguageModel(settings).complete(PROMPT)
    assert raised.value.fault is Fault.THROTTLED


def test_bedrocks_own_timeout_counts_as_one(provider):
    settings = provider(lambda _: error(408, "ModelTimeoutException", ""), "bedrock:m")
    with pytest.raises(TimedOut):
        LanguageModel(settings).complete(PROMPT)


@pytest.mark.parametrize("refusal", [error(413, "e", ""), error(429, "tokens", OVER_QUOTA)])
def test_an_embedding_server_with_small_batches_and_no_indexes_still_works(provider, refusal):
    def answer(body):
        data = [{"embedding": [int(text)]} for text in body["input"]]
        return refusal if len(data) > 32 else Response.of(200, {"data": data})

    embedder = embedder_for(provider(answer, "openai:e"))
    assert embedder.embed([str(n) for n in range(101)]) == [[n] for n in range(101)]


def test_a_throttled_call_to_titan_is_repeated_alone(provider):
    calls = []

    def answer(body):
        calls.append(text := body["inputText"])
        if text == "3" and calls.count(text) == 1:
            return error(429, "ThrottlingException", "")
        return Response.of(200, {"embedding": [int(text)]})

    assert embedder_for(provider(answer, "bedrock:e")).embed("1234") == [[1], [2], [3], [4]]
    assert sorted(calls) == list("12334")


def test_bedrocks_reranker_is_read_to_its_last_page(provider):
    def answer(body):
        assert len(body["queries"][0]["textQuery"]["text"]) <= 32_000
        assert_botocore_takes("bedrock-agent-runtime", "Rerank", body)
        assert "arn:aws:bedrock:us-east-1::foundation-model/r" in str(body)
        at = int(body.get("nextToken", 0))
        more = {"nextToken": str(at + 1)} if at < 2 else {}
        return Response.of(200, {"results": [{"index": at, "relevanceScore": at}], **more})

    reranker = reranker_for(provider(answer, "bedrock:r"))
    assert reranker.score("q" * 40_000, ["a", "", "\ud83d"]) == [0, 1, 2]
