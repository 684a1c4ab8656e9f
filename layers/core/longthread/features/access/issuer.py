"""OAuth access tokens: signed JWTs from one issuer, whose subject is the resource."""

from dataclasses import replace

import jwt

from longthread.features.access.caller import Caller
from longthread.features.access.signing_keys import SigningKeys
from longthread.runtime.environment import Environment
from longthread.values import limits
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import Json, JsonObject

_CLOCK_SKEW_SECONDS = 30


class Issuer:
    """Verifies an access token, and tells whose it is."""

    def __init__(self, url: str, environment: Environment) -> None:
        self._url = url
        self._keys = SigningKeys(url)
        self._audiences = (environment.longthread_oauth_audience or "").replace(",", " ").split()
        self._write_scope = environment.longthread_oauth_write_scope
        self._private_scope = environment.longthread_oauth_private_scope
        self._shared_claim = environment.longthread_oauth_shared_claim
        self._vault = environment.longthread_oauth_vault

    def identify(self, token: str) -> Caller:
        claims = self._verified(token)
        if claims.get("token_use", "access") != "access" or "at_hash" in claims:
            raise _refused("it is an ID token")
        # Cognito names the app client in place of an audience, unless one was asked for.
        is_for_client = "aud" not in claims and "token_use" in claims
        audience = claims.get("client_id" if is_for_client else "aud")
        named = audience if isinstance(audience, list) else [audience]
        if not any(ours in named for ours in self._audiences):
            raise _refused("it is for another audience")
        subject = claims["sub"]
        if not 0 < len(subject) <= limits.ID_CHARACTERS:
            raise _refused(f"its subject must have 1 to {limits.ID_CHARACTERS} characters")
        scopes, shared = _scopes(claims), self._shared(claims)
        private = bool(self._private_scope) and self._private_scope in scopes
        writer = Caller(self._vault, subject, "write", token, shared=shared, private=private)
        if self._write_scope in scopes:
            return writer
        return replace(writer, access="read", missing_scope=self._write_scope)

    def _shared(self, claims: JsonObject) -> tuple[str, ...]:
        claim = (claims.get(self._shared_claim) if self._shared_claim else None) or []
        # Text is one name and not several words, since a name may hold spaces.
        named = claim if isinstance(claim, list) else [claim]
        if not all(
            isinstance(name, str) and 0 < len(name) <= limits.ID_CHARACTERS for name in named
        ):
            raise _refused(f"its {self._shared_claim} claim must name a resource, or list some")
        return tuple(named)

    def _verified(self, token: str) -> JsonObject:
        try:
            key = self._keys.find(jwt.get_unverified_header(token).get("kid"))
            if key is None:
                raise _refused("its signing key is not one of the issuer's")
            # The key, never the token, says which algorithm it is for.
            return jwt.decode(
                token,
                key,
                algorithms=[key.algorithm_name],
                issuer=self._url,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iss", "sub"], "verify_aud": False},
            )
        except jwt.PyJWTError as error:
            raise _refused(_reason(error)) from None


def _reason(error: jwt.PyJWTError) -> str:
    match error:
        case jwt.ExpiredSignatureError():
            return "it has expired"
        case jwt.ImmatureSignatureError():
            return "it is not valid yet"
        case jwt.InvalidIssuerError():
            return "it is from another issuer"
        case jwt.InvalidSignatureError() | jwt.InvalidAlgorithmError():
            return "its signature is wrong"
        case jwt.MissingRequiredClaimError():
            return f"it has no {error.claim} claim"
    return "it is malformed"


def _scopes(claims: JsonObject) -> list[Json]:
    """Issuers differ in the claim's name, and in whether it is a list or words."""
    claim = claims.get("scope", claims.get("scp"))
    return claim.split() if isinstance(claim, str) else claim if isinstance(claim, list) else []


def _refused(reason: str) -> Problem:
    return Problem(Fault.UNAUTHORIZED, f"The access token is refused: {reason}.")
