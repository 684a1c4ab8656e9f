"""The calls that go to AWS without boto3 are signed, and refused, as boto3's are."""

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from longthread.local.web import Response, Server
from longthread.runtime import signed
from longthread.values.errors import Fault, Problem

SERVICE = signed.Service(
    "It", Fault.STORE_UNAVAILABLE, "host", "bedrock", "IT", "application/json", seconds=5
)


@pytest.fixture
def server(monkeypatch):
    server = Server(lambda request: Response.of(200, {"headers": request.headers}))
    monkeypatch.setenv("AWS_ENDPOINT_URL_IT", server.url)
    signed._session.cache_clear()
    yield server
    server.stop()


@pytest.mark.parametrize("source", ["variables", "a profile"])
def test_the_signature_is_the_one_that_botocore_makes(server, source, monkeypatch, tmp_path):
    keys = {"aws_access_key_id": "id", "aws_secret_access_key": "s/+", "aws_session_token": "t="}
    for name, value in keys.items():
        monkeypatch.setenv(name.upper(), value)
        if source == "a profile":
            monkeypatch.delenv(name.upper())
    (tmp_path / "keys").write_text("\n".join(["[default]", *map("=".join, keys.items())]))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    path = "/model/titan-v2%3A0/invoke"
    sent = SERVICE.post(path, {"text": "é"}, "Some.Target")["headers"]
    sent = {name.lower(): value for name, value in sent.items()}
    ours = sent.pop("authorization")

    request = AWSRequest("POST", server.url + path, sent, '{"text": "\\u00e9"}')
    request.context["timestamp"] = sent["x-amz-date"]
    signer = SigV4Auth(Credentials(*keys.values()), "bedrock", "us-east-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert ours == (
        f"AWS4-HMAC-SHA256 Credential={signer.scope(request)}, "
        f"SignedHeaders={';'.join(sorted(sent))}, Signature={signer.signature(text, request)}"
    )
    assert sent["x-amz-security-token"] == "t="


@pytest.mark.parametrize(
    ("reply", "fault", "saying"),
    [
        (Response.of(400, {"__type": "com.amazonaws.sqs#Gone"}), "store_unavailable", "Gone"),
        (Response(429, b"", {"x-amzn-ErrorType": "ThrottlingException:x"}), "throttled", "Thrott"),
        (Response(502, b"<html>", {}), "store_unavailable", "502"),
        (Response(200, b"<html>", {}), "store_unavailable", "could not be called"),
    ],
)
def test_a_refusal_is_named_by_its_code_alone(server, reply, fault, saying):
    server.application = lambda _: reply
    with pytest.raises(Problem, match=saying) as raised:
        SERVICE.post("/", {})
    assert raised.value.fault.code == fault
