"""The background model, which answers in JSON."""

import logging
import re
from dataclasses import replace

from longthread.providers import hosted
from longthread.providers.protocols import Completion, Prompt, Provider, provider_for
from longthread.runtime import tokens
from longthread.runtime.environment import Environment
from longthread.values.errors import Fault, Problem, Refusal

__all__ = ["BadReply", "Completion", "InputCut", "LanguageModel", "Prompt"]

_TOO_LONG = re.compile(r"context.{0,12}(length|window|size)|too long|too many (input )?tokens")
_FILTERED = re.compile(r"content.{0,12}(filter|policy)|prompt was flagged")
_REPLY_TOO_LONG = re.compile(r"max(imum)?[_ ](completion_|new_)?tokens|in the completion")
_LEAST_REPLY_TOKENS = 1_000
_UNKNOWN_WINDOW = 10**6
# No model has a smaller context, so a lower count is a server that does not count.
_LEAST_WINDOW = 1_000
# Of what a model was seen to read. The rest is for its reply, and for a tokenizer unlike ours.
_USABLE_SHARE = 0.75

log = logging.getLogger(__name__)


class BadReply(Exception):
    """The model is up, but nothing usable came of this input. The text never quotes either."""


class InputCut(BadReply):
    """The server dropped part of the input in silence. `LanguageModel.window` has shrunk."""


class LanguageModel:
    """Picks a model by the input's size, and learns the schema and the sizes that it accepts."""

    def __init__(self, environment: Environment) -> None:
        self._small = provider_for(
            "LONGTHREAD_MODEL", environment.longthread_model or "", environment
        )
        large = environment.longthread_large_model
        self._large = provider_for("LONGTHREAD_LARGE_MODEL", large, environment) if large else None
        self._large_from = environment.longthread_large_model_from_tokens
        self._accepted: dict[tuple[Provider, str], int] = {}
        self._limits: dict[Provider, int] = {}
        self._windows: dict[str | None, int] = {}
        self._others: dict[str, Provider] = {}
        self._environment = environment

    def complete(self, prompt: Prompt, setting: str | None = None) -> Completion:
        """With a `setting`, that model takes the input whatever its size."""
        provider = self._small
        if setting:
            provider = self._named(setting)
        elif self._large and tokens.count(prompt.system + prompt.user) >= self._large_from:
            provider = self._large
        ladder, limit = (
            [*prompt.schemas, None],
            self._limits.get(provider, self._environment.longthread_model_max_tokens),
        )
        rung = min(self._accepted.get((provider, prompt.name), 0), len(ladder) - 1)
        while True:
            try:
                completion = provider.send(prompt, ladder[rung], limit)
            except Refusal as refusal:
                # A quota counts the input and the longest reply together.
                over_quota = hosted.TOO_LARGE in refusal.reason
                too_long = over_quota or _TOO_LONG.search(refusal.reason)
                counts_reply = over_quota or _REPLY_TOO_LONG.search(refusal.reason)
                if counts_reply and limit >= 2 * _LEAST_REPLY_TOKENS:
                    limit //= 2
                    # A reply that only failed to fit beside this input says nothing of the next.
                    if not too_long:
                        self._limits[provider] = limit
                elif too_long or _FILTERED.search(refusal.reason):
                    raise BadReply("the model refused the input as too long or filtered") from None
                elif (rung := rung + 1) == len(ladder):
                    raise
            else:
                self._accepted[provider, prompt.name] = rung
                return self._counted(prompt, completion, setting)

    def window(self, setting: str | None = None) -> int:
        """The most tokens of input that the model can be trusted to read."""
        return self._windows.get(setting, _UNKNOWN_WINDOW)

    def _counted(self, prompt: Prompt, completion: Completion, setting: str | None) -> Completion:
        read, user = completion.input_tokens, tokens.count(prompt.user)
        sent = tokens.count(prompt.system) + user
        if not read:
            # Some servers report nothing, and the daily limit must hold all the same.
            written = tokens.count(completion.text)
            return replace(completion, input_tokens=sent, output_tokens=written)
        # Ollama cuts an input to its context or to half of that, and says only how much it read.
        # Some servers leave what they had cached out of their count, which is at most `system`.
        is_round = abs(read - round(read / 1024) * 1024) <= 4
        if read < _LEAST_WINDOW or read >= (sent if is_round else 0.8 * user):
            return completion
        self._windows[setting] = int(min(read, self.window(setting)) * _USABLE_SHARE)
        log.warning(
            "The model read %d tokens of about %d, so batches will be smaller. "
            "For Ollama, raise OLLAMA_CONTEXT_LENGTH.",
            *(read, sent),
        )
        return replace(completion, was_cut=True)

    def _named(self, setting: str) -> Provider:
        # An agent may have chosen it for privacy, so no other model ever stands in.
        if setting not in self._environment.allowed_models:
            detail = f"An agent's model, {setting}, is not in LONGTHREAD_ALLOWED_MODELS."
            raise Problem(Fault.MISCONFIGURED, detail)
        if setting not in self._others:
            provider = provider_for("LONGTHREAD_ALLOWED_MODELS", setting, self._environment)
            self._others[setting] = provider
        return self._others[setting]
