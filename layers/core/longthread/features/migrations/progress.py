"""How far the database's migration has come, as its routes answer it."""

from pydantic import Field

from longthread.values.wire import Model


class Migrating(Model):
    format: int = Field(description="The format that this release stores.")
    running: bool = Field(description="Some resources have not been looked at yet.")
    resources: int
    done: int = Field(description="How many of them have been looked at.")
    failed: int = Field(description="How many could not be converted. The log says why.")
