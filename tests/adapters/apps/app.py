"""What the applications share: their settings, their tool, and what their rules do."""

import json
from dataclasses import dataclass

MODEL = "gpt-6.1-terra"


REMINDER = "Mind the tide."


def masked(text):
    return text.replace("Zephyr", "***").replace(" on the ***!", "")


def masked_json(value):
    return json.loads(masked(json.dumps(value)))


def guard(value):
    if "Zephyr" in str(value):
        raise PermissionError("Blocked")


@dataclass
class App:
    # None for the control.
    memory: object
    rule: str = ""
    ours_first: bool = True
    # Whether the application keeps the conversation too, and sends it with each call.
    resends: bool = False
    history: object = None

    @property
    def needs_history(self):
        return self.resends or not self.memory

    @property
    def stops_after_a_tool(self):
        return self.rule.startswith("stop after a tool")

    def book(self) -> str:
        """Book a cabin."""
        is_hidden = "tool's" in self.rule or self.rule in ("stop a prompt", "scrub the run")
        return "Cabin 7 on the Zephyr!" if is_hidden else "Cabin 7"

    def in_order(self, ours, own):
        ours = [ours(self.memory)] if self.memory else []
        return [*ours, *own] if self.ours_first else [*own, *ours]
