"""An issuer's public keys, found through its metadata and kept while the function is warm."""

import math
import time
from urllib.parse import urlsplit

import httpx
import jwt

from longthread.runtime import transport
from longthread.runtime.environment import is_secure_url
from longthread.values import jsontext
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject

# How long a key that the issuer has withdrawn may still be trusted.
_KEPT_SECONDS = 15 * 60
# An unknown key may be a new one, but made-up ones must not each cost a request.
_RETRY_SECONDS = 30
_TIMEOUT_SECONDS = 5
_PUBLIC_KEY_TYPES = ("RSA", "EC", "OKP")


class SigningKeys:
    """Finds the key that a token names, and fetches the issuer's keys again when it must."""

    def __init__(self, issuer: str) -> None:
        self._issuer = issuer
        self._http = transport.client(_TIMEOUT_SECONDS)
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = self._retried_at = -math.inf

    def find(self, key_id: str | None) -> jwt.PyJWK | None:
        now = time.monotonic()
        if now - self._fetched_at > _KEPT_SECONDS:
            self._keys, self._fetched_at = self._fetch(), now
        elif not self._known(key_id) and now - self._retried_at > _RETRY_SECONDS:
            self._retried_at = now
            self._keys, self._fetched_at = self._fetch(), now
        return self._known(key_id)

    def _known(self, key_id: str | None) -> jwt.PyJWK | None:
        """A token may leave its key unnamed where the issuer has only one."""
        matching = [key for key in self._keys if key_id in (None, key.key_id)]
        return matching[0] if matching and (key_id or len(matching) == 1) else None

    def _fetch(self) -> list[jwt.PyJWK]:
        try:
            listed = (self._get(self._keys_url()) or {})["keys"]
            usable = [
                key
                for key in listed
                if key.get("kty") in _PUBLIC_KEY_TYPES and key.get("use", "sig") == "sig"
            ]
            return jwt.PyJWKSet(usable).keys
        except httpx.HTTPError as error:
            detail = f"The OAuth issuer did not give its keys ({type(error).__name__})."
        except (ValueError, LookupError, TypeError, AttributeError, jwt.PyJWTError):
            detail = "The OAuth issuer's metadata or keys are unreadable."
        raise Problem(Fault.ISSUER_UNAVAILABLE, detail)

    def _keys_url(self) -> str:
        # OpenID Connect puts its suffix after the issuer's path, and RFC 8414 before it.
        base = urlsplit(self._issuer.rstrip("/"))
        found = self._get(f"{base.geturl()}/.well-known/openid-configuration") or self._get(
            base._replace(path=f"/.well-known/oauth-authorization-server{base.path}").geturl()
        )
        if not found:
            raise _misconfigured("it publishes no metadata")
        if found["issuer"] != self._issuer:
            raise _misconfigured(f"it calls itself {jsontext.dump(found['issuer'])[:300]}")
        if not is_secure_url(found["jwks_uri"]):
            raise _misconfigured("its keys are not served over HTTPS")
        return str(found["jwks_uri"])

    def _get(self, url: str) -> JsonObject | None:
        response = self._http.get(url)
        return None if response.status_code == 404 else dict(response.raise_for_status().json())


def _misconfigured(reason: str) -> Problem:
    return Problem(Fault.MISCONFIGURED, f"LONGTHREAD_OAUTH_ISSUER is wrong: {reason}.")
