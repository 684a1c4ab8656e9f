import time
import uuid

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider

from longthread.features.access.issuer import Issuer
from longthread.local.web import Response, Server
from longthread.runtime.environment import Environment
from longthread.values.errors import Problem
from tests.rig.client import Client
from tests.rig.issuer import APP_CLIENT, AUDIENCE, LoopbackIssuer
from tests.rig.mcp_sdk import over_http, remember_and_read, tool_names
from tests.rig.stack import running
from tests.rig.talk import refused, user
from tests.rig.tool_use import READING

WRITE = "longthread/write"
METADATA = "/.well-known/oauth-protected-resource"


@pytest.fixture(scope="module")
def issuer():
    started = LoopbackIssuer()
    yield started
    started.server.stop()


@pytest.fixture
def own_issuer():
    started = LoopbackIssuer()
    yield started
    started.server.stop()


@pytest.fixture(scope="module")
def service(issuer):
    variables = {
        "LONGTHREAD_OAUTH_ISSUER": issuer.url,
        "LONGTHREAD_OAUTH_AUDIENCE": f"{AUDIENCE}, {APP_CLIENT}",
        "LONGTHREAD_OAUTH_VAULT": "people",
        "LONGTHREAD_OAUTH_SHARED_CLAIM": "cognito:groups",
    }
    with running(variables, by_hand=True, workers=1) as rig:
        yield rig.stack


def cold_start(service, issuer):
    return Issuer(issuer.url, Environment.of(service.variables))


class Tokens:
    """Where the SDK's client keeps what it is given."""

    tokens = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return None


def test_the_sdks_client_finds_the_issuer_from_a_401_and_signs_in(service, issuer):
    url = f"{service.url}/mcp"
    auth = ClientCredentialsOAuthProvider(url, Tokens(), "client", "dummy", issuer=issuer.url)
    over_http(url, remember_and_read, auth=auth)
    [grant] = issuer.grants
    assert (grant["resource"], grant["scope"]) == (url, WRITE)


@pytest.mark.long
def test_cognitos_recipe_works_behind_a_gateway_that_renames_the_challenge(own_issuer):
    def relay(request):
        headers = {name: it for name, it in request.headers.items() if name != "content-length"}
        target = rig.stack.url + request.target
        reply = httpx.request(request.method, target, headers=headers, content=request.body)
        renamed = {"x-amzn-Remapped-WWW-Authenticate": reply.headers.get("www-authenticate", "")}
        kind = {"Content-Type": reply.headers.get("content-type", "")}
        return Response(reply.status_code, reply.content, renamed | kind)

    gateway = Server(relay)
    url = f"{gateway.url}/mcp"
    own_issuer.resource_server = url
    own_issuer.metadata["scopes_supported"] = ["openid", "email", "phone", "profile"]
    variables = {
        "LONGTHREAD_OAUTH_ISSUER": own_issuer.url,
        "LONGTHREAD_OAUTH_AUDIENCE": f"{url},{APP_CLIENT}",
        "LONGTHREAD_OAUTH_WRITE_SCOPE": f"{url}/write",
    }
    auth = ClientCredentialsOAuthProvider(url, Tokens(), "client", "dummy", issuer=own_issuer.url)
    try:
        with running(variables, by_hand=True, workers=1) as rig:
            over_http(url, remember_and_read, auth=auth)
    finally:
        gateway.stop()
    assert [(it["resource"], it["scope"]) for it in own_issuer.grants] == [(url, f"{url}/write")]


def test_the_subject_is_the_resource_in_the_configured_vault(service, issuer):
    subject = f"auth0|{uuid.uuid4()}"
    holder = Client(service.url, issuer.token(subject, scope=f"openid {WRITE}"))
    holder.append(user("mine"))
    root = Client(service.url, service.root_key, subject)
    vault = Client(service.url, root.post("keys", vault="people")["key"], subject)
    assert (len(holder.messages()), len(vault.messages()), len(root.messages())) == (1, 1, 0)
    for request in (holder.of("another").messages, lambda: holder.post("keys")):
        with refused(403):
            request()


def test_the_named_claim_is_a_tokens_shared_resources(service, issuer):
    def holder(groups):
        return Client(service.url, issuer.token(**{"cognito:groups": groups}, groups=["acme inc"]))

    root = Client(service.url, service.root_key)
    team = Client(service.url, root.post("keys", vault="people", access="write")["key"], "acme inc")
    team.post("memories", memories=[{"text": "Refunds take 30 days."}])
    for groups in ("acme inc", ["acme inc", "sales"]):
        assert "30 days" in holder(groups).context()["system"]
    with refused(403):
        holder(None).context(shared=["acme inc"])
    with refused(401, saying="cognito:groups"):
        holder({"acme inc": True}).context()

    in_many = holder(["acme inc", *"abcd"])
    assert "30 days" in in_many.context(shared=["acme inc"])["system"]
    with refused(422, saying="name up to 4"):
        in_many.context()


@pytest.mark.parametrize("scope", [None, "openid", f"{WRITE}r", 7])
def test_a_token_without_the_write_scope_only_reads(service, issuer, scope):
    holder = Client(service.url, issuer.token(scope=scope))
    assert holder.context(recall=False)["messages"] == []
    with refused(403, saying=WRITE):
        holder.append(user("x"))
    offered = over_http(f"{service.url}/mcp", tool_names, key=holder.key)
    assert offered == READING - {"memory_status"}


@pytest.mark.parametrize(
    "claims",
    [
        {"aud": None, "client_id": APP_CLIENT, "token_use": "access", "scope": WRITE},
        {"aud": ["https://issuer.example/userinfo", AUDIENCE], "scp": [WRITE]},
        {"scp": f"profile {WRITE}"},
    ],
)
def test_each_issuers_way_of_writing_audience_and_scope_is_read(service, issuer, claims):
    assert Client(service.url, issuer.token(**claims)).append(user("x"))["items"][0]["seq"] == 1


@pytest.mark.parametrize(
    ("claims", "saying"),
    [
        ({"exp": 1_000_000_000}, "expired"),
        ({"exp": None}, "no exp"),
        ({"nbf": 4_000_000_000}, "not valid yet"),
        ({"iss": "https://another.example"}, "another issuer"),
        ({"aud": "another"}, "another audience"),
        ({"aud": f"another {AUDIENCE}"}, "another audience"),
        ({"aud": None}, "another audience"),
        ({"aud": "another", "client_id": APP_CLIENT, "token_use": "access"}, "another audience"),
        ({"aud": APP_CLIENT, "token_use": "id"}, "ID token"),
        ({"sub": None}, "no sub"),
        ({"sub": ""}, "subject"),
        ({"sub": "x" * 257}, "subject"),
        ({"sub": 5}, "malformed"),
    ],
)
def test_a_token_with_a_wrong_claim_is_refused_and_told_why(service, issuer, claims, saying):
    with refused(401, saying=saying):
        Client(service.url, issuer.token(**claims)).messages()


def test_only_the_issuers_own_signature_counts(service, issuer):
    claims = {"iss": issuer.url, "aud": AUDIENCE, "sub": "x", "exp": time.time() + 600}
    for token in (
        issuer.token(key=rsa.generate_private_key(65_537, 2_048)),
        jwt.encode(claims, None, "none", {"kid": "first"}),
        jwt.encode(claims, "a shared secret that is long enough", "HS256", {"kid": "first"}),
        issuer.token()[:-8],
        "a.b.c",
    ):
        with refused(401, saying="access token"):
            Client(service.url, token).messages()


@pytest.mark.parametrize(("path", "resource"), [("/mcp", "/mcp"), ("/v1/context", "")])
def test_a_401_leads_to_the_metadata(service, issuer, path, resource):
    pointer = f'resource_metadata="{service.url}{METADATA}{resource}", scope="{WRITE}"'
    with httpx.Client(base_url=service.url, verify=False) as http:
        assert http.post(path).headers["www-authenticate"] == f"Bearer {pointer}"
        wrong = http.post(path, headers={"Authorization": f"Bearer {issuer.token(exp=1)}"})
        assert wrong.headers["www-authenticate"] == f'Bearer error="invalid_token", {pointer}'
        assert http.post(path, headers={"Host": 'a"b'}).headers["www-authenticate"] == "Bearer"
        metadata = http.get(METADATA + resource, headers={"X-Forwarded-Proto": "https"}).json()
    assert metadata["resource"] == service.url.replace("http", "https") + resource
    assert metadata["authorization_servers"] == [issuer.url]


def test_a_new_signing_key_is_found_but_unknown_ones_do_not_each_cost_a_request(
    service, own_issuer
):
    warm = cold_start(service, own_issuer)
    warm.identify(own_issuer.token())
    own_issuer.add_key("second")
    assert warm.identify(own_issuer.token("ana", key_id="second")).resource == "ana"
    for n in range(3):
        with pytest.raises(Problem, match="not one of the issuer's"):
            warm.identify(own_issuer.token(key_id=f"unknown{n}", key=own_issuer.keys["second"]))
    assert own_issuer.key_requests == 2


def test_an_issuer_that_is_down_is_a_503_until_it_is_back(service, own_issuer):
    own_issuer.metadata_path = "/.well-known/oauth-authorization-server/pool"
    function, own_issuer.is_down = cold_start(service, own_issuer), True
    with pytest.raises(Problem) as caught:
        function.identify(own_issuer.token())
    assert (caught.value.fault.status, caught.value.fault.code) == (503, "issuer_unavailable")
    own_issuer.is_down = False
    assert function.identify(own_issuer.token("ana")).resource == "ana"


def test_an_issuer_that_calls_itself_otherwise_is_named(service, own_issuer):
    own_issuer.metadata["issuer"] += "/"
    with pytest.raises(Problem, match=r'LONGTHREAD_OAUTH_ISSUER.*/pool/"'):
        cold_start(service, own_issuer).identify(own_issuer.token())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LONGTHREAD_OAUTH_AUDIENCE", ""),
        ("LONGTHREAD_OAUTH_ISSUER", "http://issuer.example"),
        ("LONGTHREAD_PUBLIC_URL", "memory.example"),
    ],
)
def test_a_wrong_setting_is_named_at_the_start(service, name, value):
    with pytest.raises(Problem, match=name):
        Environment.of({**service.variables, name: value})
