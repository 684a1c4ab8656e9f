"""`longthread keys`."""

import click

from longthread.cli import output
from longthread.cli.call import Call
from longthread.cli.declaring import Actions
from longthread.cli.options import PAGED, TTL_SECONDS, YES
from longthread.cli.output import tell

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

keys = Actions("List, create and revoke API keys.")


@keys.action("list", PAGED, _VAULT)
def _list(call: Call) -> None:
    """List the vault's keys, without their secrets."""
    call.show_list(call.listed("GET", "keys"), _COLUMNS, "keys")


@keys.action("create", TTL_SECONDS, _VAULT)
@click.option("--access", type=click.Choice(("read", "write", "admin")), help="default: read")
@click.option("-r", "--resource", help="fix the key to this resource")
@click.option(
    "--shared", multiple=True, metavar="RESOURCE", help="that it may read too; repeatable"
)
@click.option("--private", is_flag=True, help="let it reach private agents")
@click.option("--name", help="a label, shown when keys are listed")
def _create(call: Call) -> None:
    """Make a key, and print it this once."""
    made = call.send("POST", "keys")
    if not call.json:
        reach = repr(made["resource"]) if made["resource"] else f"the vault {made['vault']!r}"
        reach += f" until {made['expires_at']}" if made.get("expires_at") else ""
        tell(f"Key {made['id']} has {made['access']} access to {reach}. It is shown only now:")
    # Alone on standard output, so that `KEY=$(longthread keys create)` works.
    call.answer(made, made["key"])


@keys.action("revoke", YES)
@click.argument("id")
def _revoke(call: Call) -> None:
    """Revoke a key."""
    call.confirm("revoke that key")
    reply = call.send("DELETE", "keys")
    call.answer(reply, "Revoked.")
