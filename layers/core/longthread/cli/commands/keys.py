"""`longthread keys`."""

import click

from longthread.cli import calls, inputs, output
from longthread.cli.declaring import Actions, Arguments
from longthread.cli.options import (
    PAGED,
    TTL_SECONDS,
    YES,
)
from longthread.cli.terminal import tell

_COLUMNS: output.Columns = {
    "id": "id",
    "access": "access",
    "created": "created_at",
    "resource": "resource",
    "shared": lambda key: ", ".join(key.get("shared", [])) or None,
    "expires": "expires_at",
    "name": "name",
}
_VAULT = click.option("--vault", help="only the root key may name one")

command = Actions("List, create and revoke API keys.")


@command.action("list", PAGED, _VAULT)
def _list(arguments: Arguments) -> None:
    """List the vault's keys, without their secrets."""
    output.show_list(arguments, calls.listed(arguments, "GET", "keys", "vault"), _COLUMNS, "keys")


@command.action("create", TTL_SECONDS, _VAULT)
@click.option("--access", type=click.Choice(("read", "write", "admin")), help="default: read")
@click.option("-r", "--resource", help="fix the key to this resource")
@click.option(
    "--shared", multiple=True, metavar="RESOURCE", help="that it may read too; repeatable"
)
@click.option("--private", is_flag=True, help="let it reach private agents")
@click.option("--name", help="a label, shown when keys are listed")
def _create(arguments: Arguments) -> None:
    """Make a key, and print it this once."""
    made = calls.send(
        arguments, "POST", "keys", "access", "vault", "name", "ttl_seconds", "shared", "private"
    )
    if not arguments.json:
        reach = repr(made["resource"]) if made["resource"] else f"the vault {made['vault']!r}"
        reach += f" until {made['expires_at']}" if made.get("expires_at") else ""
        tell(f"Key {made['id']} has {made['access']} access to {reach}. It is shown only now:")
    # Alone on standard output, so that `KEY=$(longthread keys create)` works.
    output.answer(arguments, made, made["key"])


@command.action("revoke", YES)
@click.argument("id")
def _revoke(arguments: Arguments) -> None:
    """Revoke a key."""
    inputs.confirm(arguments, "revoke that key")
    reply = calls.send(arguments, "DELETE", "keys", "id")
    output.answer(arguments, reply, "Revoked. A warm function may honour it for 30 seconds more.")
