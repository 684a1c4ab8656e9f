"""The calls to AWS that a turn makes: for the secret, a hint and an embedding.

They go without boto3, which would take a quarter of a cold start to load.
"""

import hashlib
import hmac
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx

from longthread.runtime import aws, transport
from longthread.values import clock
from longthread.values.errors import Fault, Problem, TimedOut
from longthread.values.jsontext import JsonObject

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

        region = os.environ.get("AWS_DEFAULT_REGION") or self._configured("region")
        headers = {"content-type": self.content_type} | ({"x-amz-target": target} if target else {})
        request = httpx.Request(
            "POST", self._endpoint(region) + path, headers=headers, content=json.dumps(body)
        )
        request.extensions["trace"] = trace
        self._authorize(request, region)
        try:
            return self._send(request)
        except httpx.ReadTimeout as error:
            raise TimedOut(self.fault, f"{self.title} timed out.") from error
        except (httpx.HTTPError, ValueError) as error:
            raise aws.unreachable(self.title, self.fault, error) from error

    def _endpoint(self, region: str) -> str:
        names = (f"AWS_ENDPOINT_URL_{self.setting}", "AWS_ENDPOINT_URL")
        domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
        usual = f"https://{self.host}.{region}.{domain}"
        return next(filter(None, map(os.environ.get, names)), usual).rstrip("/")

    def _authorize(self, request: httpx.Request, region: str) -> None:
        given = os.environ.get
        if bearer := given(f"AWS_BEARER_TOKEN_{self.signed_as.upper()}"):
            request.headers["authorization"] = f"Bearer {bearer}"
        elif (key := given("AWS_ACCESS_KEY_ID")) and (secret := given("AWS_SECRET_ACCESS_KEY")):
            sign(request, self.signed_as, region, key, secret, given("AWS_SESSION_TOKEN"))
        else:
            sign(request, self.signed_as, region, *self._configured("credentials")[:3])

    def _configured(self, what: str) -> Any:
        """Lambda gives both in variables. Profiles and other sources are botocore's to read."""
        with aws.calling(self.title, self.fault):
            if what == "region":
                found = _session().get_config_variable("region")
            else:
                found = (kept := _session().get_credentials()) and kept.get_frozen_credentials()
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
        raise aws.refusal(self.title, self.fault, code, response.headers)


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


@cache
def _session() -> Any:
    import botocore.session

    return botocore.session.get_session()
