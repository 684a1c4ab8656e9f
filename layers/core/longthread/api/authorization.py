"""The Authorization header, and how a client learns where to get a token for it (RFC 9728)."""

import re
from contextlib import AbstractContextManager

from longthread.features.access.caller import Caller
from longthread.features.services import Services
from longthread.runtime.environment import Environment
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject

METADATA_PATH = "/.well-known/oauth-protected-resource"
_BEARER = re.compile(r"bearer\s+(\S+)\s*", re.IGNORECASE)
_HOST = re.compile(r"[A-Za-z0-9._:\[\]-]{1,260}")


def headers_of(event: JsonObject) -> dict[str, str]:
    return {name.lower(): value for name, value in (event.get("headers") or {}).items()}


def admitting(services: Services, headers: dict[str, str]) -> AbstractContextManager[Caller]:
    if not (bearer := _BEARER.fullmatch(headers.get("authorization", ""))):
        raise Problem(Fault.UNAUTHORIZED, "Send the header Authorization: Bearer KEY.")
    return services.keyring.admitting(bearer[1])


def challenge(environment: Environment, event: JsonObject, path: str) -> str:
    """The WWW-Authenticate header of a 401 from what is served at `path`."""
    headers = headers_of(event)
    if not (environment.longthread_oauth_issuer and (origin := _origin(environment, headers))):
        return "Bearer"
    error = 'error="invalid_token", ' if "authorization" in headers else ""
    # A client with no hint asks for every scope that the issuer lists, and may be refused.
    # `metadata` gives the same hint, since a gateway may rename this header.
    scope = environment.longthread_oauth_write_scope
    return f'Bearer {error}resource_metadata="{origin}{METADATA_PATH}{path}", scope="{scope}"'


def metadata(environment: Environment, event: JsonObject) -> JsonObject:
    if not environment.longthread_oauth_issuer:
        raise Problem(Fault.NOT_FOUND, "This service takes only keys: it has no OAuth issuer.")
    if event["requestContext"]["http"]["method"] not in ("GET", "HEAD"):
        raise Problem(Fault.METHOD_NOT_ALLOWED, f"{METADATA_PATH} takes GET.")
    if not (origin := _origin(environment, headers_of(event))):
        raise Problem(Fault.INVALID, "The Host header is missing or malformed.")
    return {
        "resource": origin + event["rawPath"].removeprefix(METADATA_PATH),
        "resource_name": "Longthread",
        "authorization_servers": [environment.longthread_oauth_issuer],
        "scopes_supported": [environment.longthread_oauth_write_scope],
        "bearer_methods_supported": ["header"],
    }


def _origin(environment: Environment, headers: dict[str, str]) -> str | None:
    if public := environment.longthread_public_url:
        return public.rstrip("/")
    scheme = "https" if headers.get("x-forwarded-proto") == "https" else "http"
    host = headers.get("host", "")
    return f"{scheme}://{host}" if _HOST.fullmatch(host) else None
