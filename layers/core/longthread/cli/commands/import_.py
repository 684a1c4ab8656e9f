"""`longthread import`."""

import io
import sqlite3
from contextlib import closing
from dataclasses import fields
from datetime import tzinfo
from zoneinfo import ZoneInfo

import click

from longthread.cli.call import Call
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.importers import sources
from longthread.cli.importers.archive import KINDS
from longthread.cli.importers.options import Options
from longthread.cli.importers.staging import Staging
from longthread.cli.importers.upload import Upload
from longthread.cli.options import JSON
from longthread.cli.output import amounts, tell
from longthread.cli.progress import progress
from longthread.client import Longthread, NotConfigured, Unreachable
from longthread.values.address import DEFAULT_THREAD


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is no time zone, as Europe/Lisbon is") from None


def _encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name).encoding
    except LookupError:
        raise ValueError(f"{name!r} is no encoding, as cp1252 is") from None


@declare(JSON)
@click.argument(
    "sources",
    nargs=-1,
    required=True,
    metavar="SOURCE...",
    help="a file, a folder of logs, - for stdin, or an Upstash REST URL",
)
@click.option("-r", "--resource", help="where it goes; of a source with several, the one to take")
@click.option("--merge", is_flag=True, help="put all the source's users into --resource")
@click.option("-t", "--thread", default=DEFAULT_THREAD, help="for messages that name none")
@click.option("-a", "--agent", help="for threads and working memory that name none")
@click.option("--dry-run", is_flag=True, help="report what would happen, and write nothing")
@click.option("--no-observe", is_flag=True, help="never send these messages to the model")
@click.option("--restore", is_flag=True, help="also bring back what was deleted here")
@click.option("--skip-invalid", is_flag=True, help="name each bad record and go on without it")
@click.option(
    "--assistant", "assistants", multiple=True, metavar="NAME", help="a speaker who is one"
)
@click.option("--user", "users", multiple=True, metavar="NAME", help="a speaker who is a person")
@click.option(
    "--dates", type=click.Choice(("day-first", "month-first")), help="how to read 01/02/2026"
)
@click.option("--timezone", "zone", type=_zone, metavar="ZONE", help="of times that give none")
@click.option("--encoding", type=_encoding, metavar="NAME", help="such as cp1252, if not Unicode")
def import_(call: Call) -> None:
    """Bring in an export, a Mastra database, chats, agents' logs or Mem0's memories."""
    if call.merge and not call.resource:
        raise CommandError("--merge needs --resource.", Exit.USAGE)
    options = Options(**call.given(*(field.name for field in fields(Options))))
    # Before the reading, which can take minutes.
    service = None if call.dry_run else Longthread()
    try:
        with closing(Staging(options)) as staging:
            _import(call, staging, service)
    except sqlite3.OperationalError as error:
        raise CommandError(f"The temporary folder cannot hold the import: {error}.") from None


def _import(call: Call, staging: Staging, service: Longthread | None) -> None:
    with progress("Reading", "characters") as bar:
        staging.advance = bar.update
        formats = {source: sources.read(source, staging) for source in call.sources}
    staging.complete_threads()
    choices = {"observe": not call.no_observe, "restore": call.restore, "dry_run": call.dry_run}
    upload = Upload(staging, call.resource, choices)
    with progress("Importing" if service else "Comparing", "records", upload.size) as bar:
        try:
            upload.send(service or Longthread(retries=1), bar.update)
        except (NotConfigured, Unreachable):
            if service:
                raise
            tell("warning: No service answered, so everything is counted as new.")
            upload.count_as_new()
        finally:
            if service and upload.is_partial:
                tell("Part of it is imported. Run the command again for the rest: nothing doubles.")
    _report(call, formats, staging, upload)


def _report(call: Call, formats: dict[str, str], staging: Staging, upload: Upload) -> None:
    resources = list(dict.fromkeys(upload.destinations.values()))
    into = f" to {resources[0]!r}" if len(resources) == 1 and resources[0] else ""
    into = f" to {len(resources):,} resources" if len(resources) > 1 else into
    added, existing = amounts(upload.added, KINDS), amounts(upload.existing, KINDS)
    lines = [f"Read {source}: {name}." for source, name in formats.items()]
    lines.append(f"{'Would add' if call.dry_run else 'Added'} {added}{into}.")
    if upload.existing:
        lines.append(f"Already there, and left as they are: {existing}.")
    notes = [{"what": what, **vars(note)} for what, note in staging.notes.items()]
    lines += map("{what}: {count:,} (first: {first}).".format_map, notes)
    reply = {"dry_run": call.dry_run, "formats": formats, "resources": resources}
    reply |= {"added": upload.added, "existing": upload.existing, "notes": notes}
    call.answer(reply, "\n".join(lines))
