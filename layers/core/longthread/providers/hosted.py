"""Posting JSON to a hosted provider. Errors keep its status and code, never its prose."""

import re
from urllib.parse import quote

import httpx
from pydantic import SecretStr

from longthread.runtime import signed, transport
from longthread.values import jsontext
from longthread.values.errors import Fault, Problem, Refusal, TimedOut
from longthread.values.jsontext import Json, JsonObject

_CODE = re.compile(r"[\w.-]{1,60}")
# The second is Anthropic's "overloaded".
_BUSY = (429, 529)
# Than a whole minute's quota. OpenAI says so with a 429, but no wait would help.
TOO_LARGE = "request too large"


class Endpoint:
    def __init__(self, role: str, url: str, headers: dict[str, str], seconds: float) -> None:
        self._role = role
        self._url = url
        self._headers = {**headers, "Content-Type": "application/json"}
        self._client = transport.client(seconds)

    def post(self, body: JsonObject) -> Json:
        try:
            request = self._client.build_request(
                "POST", self._url, content=jsontext.dump(body), headers=self._headers
            )
            response = transport.send(self._client, request)
        except httpx.ReadTimeout as error:
            raise TimedOut(Fault.PROVIDER_UNAVAILABLE, f"The {self._role} timed out.") from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self.failure(f"did not answer ({type(error).__name__})") from error
        if response.is_success:
            try:
                return response.json()
            except ValueError:
                raise self.failure("did not answer in JSON") from None
        detail = f"The {self._role} answered {response.status_code}{_code(response)}."
        if response.status_code in (400, 413, 422) or TOO_LARGE in response.text.lower():
            raise Refusal(Fault.PROVIDER_UNAVAILABLE, detail, response.text)
        fault = Fault.THROTTLED if response.status_code in _BUSY else Fault.PROVIDER_UNAVAILABLE
        raise Problem(fault, detail, **transport.wait_asked_in(response.headers))

    def failure(self, what: str) -> Problem:
        return Problem(Fault.PROVIDER_UNAVAILABLE, f"The {self._role} {what}.")


def bedrock(role: str, seconds: float) -> signed.Service:
    return signed.Service(
        title=f"The {role}",
        fault=Fault.PROVIDER_UNAVAILABLE,
        host="bedrock-runtime",
        signed_as="bedrock",
        setting="BEDROCK_RUNTIME",
        content_type="application/json",
        seconds=seconds,
        key_variable="AWS_BEARER_TOKEN_BEDROCK",
    )


def bedrock_path(model: str, action: str) -> str:
    return f"/model/{quote(model, safe='')}/{action}"


def bearer(key: SecretStr | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}


def acceptable(text: str, characters: int) -> str:
    """Embedders and rerankers refuse a text that is empty, too long or not Unicode."""
    return jsontext.well_formed(text[:characters]).strip() or "."


def split_setting(variable: str, value: str, providers: tuple[str, ...]) -> tuple[str, str]:
    provider, _, name = value.partition(":")
    if provider not in providers or not name:
        forms = " or ".join(f"{known}:NAME" for known in providers)
        raise Problem(Fault.MISCONFIGURED, f"{variable} must be {forms}, not {value!r}.")
    return provider, name


def _code(response: httpx.Response) -> str:
    try:
        error = response.json()["error"]
        code = str(error.get("code") or error["type"])
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""
    return f" ({code})" if _CODE.fullmatch(code) else ""
