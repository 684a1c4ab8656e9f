"""Every call to AWS: for the secret, the queues and Bedrock.

They go without boto3, which would take a quarter of a cold start to load. An error keeps only its
code, since the rest may quote the input.
"""

import base64
import hashlib
import hmac
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx

from longthread.runtime import transport
from longthread.values import clock
from longthread.values.errors import Fault, Problem, Refusal, TimedOut
from longthread.values.jsontext import JsonObject

_THROTTLING = re.compile("Throttl|TooManyRequests|ModelNotReady|ServiceQuotaExceeded")
_client = cache(transport.client)


@dataclass(frozen=True)
class Service:
    """One of AWS's JSON APIs, and how its failures are reported."""

    title: str
    fault: Fault
    # Its name in a host, in a signature, and at the end of AWS_ENDPOINT_URL_.
    host: str
    signed_as: str
    setting: str
    content_type: str
    seconds: float
    # The variable with an API key, if the service takes one in place of a signature.
    key_variable: str = ""

    @property
    def region(self) -> str:
        return os.environ.get("AWS_DEFAULT_REGION") or self._configured("region")

    def post(
        self,
        path: str,
        body: JsonObject,
        target: str = "",
        on_sent: Callable[[], None] = lambda: None,
    ) -> JsonObject:
        """`on_sent` is called once the whole request has left, before any reply."""

        def trace(event: str, _: object) -> None:
            if event.endswith("send_request_body.complete"):
                on_sent()

        region, content = self.region, json.dumps(body, default=_base64)
        headers = {"content-type": self.content_type} | ({"x-amz-target": target} if target else {})
        url = self._endpoint(region) + path
        request = httpx.Request("POST", url, headers=headers, content=content)
        request.extensions["trace"] = trace
        self._authorize(request, region)
        try:
            return self._send(request)
        except httpx.ReadTimeout as error:
            raise TimedOut(self.fault, f"{self.title} timed out.") from error
        except (httpx.HTTPError, ValueError) as error:
            raise self._unreachable(error) from error

    def _endpoint(self, region: str) -> str:
        names = (f"AWS_ENDPOINT_URL_{self.setting}", "AWS_ENDPOINT_URL")
        domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
        usual = f"https://{self.host}.{region}.{domain}"
        return next(filter(None, map(os.environ.get, names)), usual).rstrip("/")

    def _authorize(self, request: httpx.Request, region: str) -> None:
        given = os.environ.get
        if bearer := given(self.key_variable):
            request.headers["authorization"] = f"Bearer {bearer}"
        elif (key := given("AWS_ACCESS_KEY_ID")) and (secret := given("AWS_SECRET_ACCESS_KEY")):
            sign(request, self.signed_as, region, key, secret, given("AWS_SESSION_TOKEN"))
        else:
            sign(request, self.signed_as, region, *self._configured("credentials")[:3])

    def _configured(self, what: str) -> Any:
        """Lambda gives both in variables. Profiles and other sources are botocore's to read."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            if what == "region":
                found = _session().get_config_variable("region")
            else:
                found = (kept := _session().get_credentials()) and kept.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise self._unreachable(error) from error
        if not found:
            raise Problem(self.fault, f"{self.title} could not be called: AWS has no {what} here.")
        return found

    def _send(self, request: httpx.Request) -> JsonObject:
        response = transport.send(_client(self.seconds), request)
        if response.is_success:
            return dict(response.json())
        kind = response.headers.get("x-amzn-errortype", "").partition(":")[0]
        if not kind and response.content.startswith(b"{"):
            kind = str(response.json().get("__type", ""))
        code = kind.rpartition("#")[2] or str(response.status_code)
        detail = f"{self.title} answered {code}."
        if code == "ValidationException":
            raise Refusal(self.fault, detail, response.text)
        if code == "ModelTimeoutException":
            raise TimedOut(self.fault, detail)
        fault = Fault.THROTTLED if _THROTTLING.search(code) else self.fault
        raise Problem(fault, detail, **transport.wait_asked_in(response.headers))

    def _unreachable(self, error: Exception) -> Problem:
        return Problem(self.fault, f"{self.title} could not be called ({type(error).__name__}).")


def sign(
    request: httpx.Request, service: str, region: str, key: str, secret: str, token: str | None
) -> None:
    """With Signature Version 4. The request has no query."""
    moment = clock.now().strftime("%Y%m%dT%H%M%SZ")
    scope = [moment[:8], region, service, "aws4_request"]
    request.headers["x-amz-date"] = moment
    if token:
        request.headers["x-amz-security-token"] = token
    names = sorted(request.headers)
    canonical = [
        request.method,
        quote(request.url.raw_path),
        "",
        *(f"{name}:{request.headers[name]}" for name in names),
        "",
        ";".join(names),
        hashlib.sha256(request.content).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    signature = f"AWS4{secret}".encode()
    for part in (*scope, f"AWS4-HMAC-SHA256\n{moment}\n{'/'.join(scope)}\n{digest}"):
        signature = hmac.digest(signature, part.encode(), "sha256")
    request.headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={key}/{'/'.join(scope)}, "
        f"SignedHeaders={';'.join(names)}, Signature={signature.hex()}"
    )


def _base64(data: bytes) -> str:
    """A request that was made for boto3 has bytes where the wire has base64."""
    return base64.b64encode(data).decode()


@cache
def _session() -> Any:
    import botocore.session

    return botocore.session.get_session()
