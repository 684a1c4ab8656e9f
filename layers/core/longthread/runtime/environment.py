"""The service's settings, from environment variables and, on AWS, one secret."""

import json
import os
import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)

from longthread.values.address import DEFAULT_VAULT
from longthread.values.errors import Fault, Problem

_Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def is_secure_url(url: str) -> bool:
    """HTTPS, or HTTP that never leaves the machine."""
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    return is_local or (parts.scheme == "https" and bool(parts.hostname))


def _secure(url: str) -> str:
    if not is_secure_url(url):
        raise ValueError("must be an HTTPS URL")
    return url


def _plain(url: str) -> str:
    """It goes between quotes in a header, and has paths added to it."""
    if not re.fullmatch(r"https?://[\w.:/%~\[\]-]+", url, re.ASCII):
        raise ValueError("must be a URL with no query")
    return url


def _origins(text: str) -> frozenset[str]:
    """As browsers write them: in lower case, with no path and no default port."""
    origins = [origin.removesuffix("/") for origin in text.lower().replace(",", " ").split()]
    if not all(
        re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[\w.:\[\]-]+", origin, re.ASCII) for origin in origins
    ):
        raise ValueError("must be origins, such as https://app.example.com")
    return frozenset(
        origin.removesuffix(":443" if origin.startswith("https:") else ":80") for origin in origins
    )


def _sendable(key: SecretStr) -> SecretStr:
    """A key goes in a header. One that was pasted often ends in a line break."""
    if not re.fullmatch(r"[ -~]*", text := key.get_secret_value().strip()):
        raise ValueError("has a character that no key has")
    return SecretStr(text)


_Key = Annotated[SecretStr, AfterValidator(_sendable)]


class ModelAccess(BaseModel):
    """How to reach a model. Each field is read from the variable of its name in upper case."""

    model_config = ConfigDict(alias_generator=str.upper, frozen=True)

    longthread_model_reasoning_effort: _Effort | None = None
    openai_base_url: str = "https://api.openai.com/v1"
    openai_api_key: _Key | None = None
    anthropic_base_url: str = "https://api.anthropic.com"
    anthropic_api_key: _Key | None = None

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> Self:
        try:
            return cls.model_validate({name: value for name, value in variables.items() if value})
        except ValidationError as error:
            names = ", ".join(str(entry["loc"][0]) for entry in error.errors())
            raise Problem(Fault.MISCONFIGURED, f"Missing or wrong settings: {names}.") from None


class Environment(ModelAccess):
    """All that the service is told."""

    upstash_redis_rest_url: str
    upstash_redis_rest_token: SecretStr
    upstash_vector_rest_url: str
    upstash_vector_rest_token: SecretStr
    longthread_root_key: SecretStr
    longthread_index_queue_url: str | None = None
    longthread_model_queue_url: str | None = None
    longthread_model: str | None = None
    longthread_large_model: str | None = None
    longthread_large_model_from_tokens: PositiveInt = 8_000
    longthread_model_max_tokens: PositiveInt = 8_192
    longthread_allowed_models: str = ""
    longthread_embedder: str = "bedrock:amazon.titan-embed-text-v2:0"
    longthread_embedder_dir: str | None = None
    longthread_embedder_url: str | None = None
    longthread_embedder_api_key: SecretStr | None = None
    longthread_reranker: str | None = None
    longthread_reranker_url: str | None = None
    longthread_reranker_api_key: SecretStr | None = None
    longthread_oauth_issuer: Annotated[str, AfterValidator(_secure)] | None = None
    longthread_oauth_audience: str | None = None
    longthread_oauth_write_scope: str = "longthread/write"
    longthread_oauth_private_scope: str | None = None
    longthread_oauth_shared_claim: str | None = None
    longthread_oauth_vault: str = DEFAULT_VAULT
    longthread_public_url: Annotated[str, AfterValidator(_plain)] | None = None
    longthread_cors_origins: Annotated[frozenset[str], BeforeValidator(_origins)] = frozenset()

    @model_validator(mode="after")
    def _issuer_has_an_audience(self) -> Self:
        if self.longthread_oauth_issuer and not self.longthread_oauth_audience:
            detail = "LONGTHREAD_OAUTH_ISSUER needs LONGTHREAD_OAUTH_AUDIENCE."
            raise Problem(Fault.MISCONFIGURED, detail)
        return self

    @property
    def allowed_models(self) -> list[str]:
        """Those that an agent may name for its background work."""
        listed = self.longthread_allowed_models.replace(",", " ").split()
        return [
            model
            for model in (self.longthread_model, self.longthread_large_model, *listed)
            if model
        ]

    @classmethod
    def with_secret(cls, secret: str) -> "Environment":
        """The process's variables, under those in the secret's JSON object."""
        try:
            return cls.of({**os.environ, **json.loads(secret)})
        except (ValueError, TypeError):
            raise Problem(Fault.MISCONFIGURED, "The secret is not a JSON object.") from None
