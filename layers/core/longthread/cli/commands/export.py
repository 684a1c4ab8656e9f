"""`longthread export`."""

import gzip
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from longthread.cli import output
from longthread.cli.call import Call
from longthread.cli.declaring import declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.files import replacing
from longthread.cli.importers import archive
from longthread.cli.progress import progress
from longthread.client import Longthread
from longthread.values import jsontext


@declare()
@click.option(
    "-r", "--resource", help="default: all that the key reaches, with the agents' settings"
)
@click.option("-o", "--output", metavar="FILE", help="gzipped if it ends in .gz; default: stdout")
def export(call: Call) -> None:
    """Write a resource, or the whole vault, as JSON Lines that `import` reads."""
    service, counts = Longthread(), Counter[str]()
    with _writing(call.output or "-") as write:
        for record in progress("Exporting", "records", items=archive.lines(service, call.resource)):
            write(jsontext.dump(record).encode() + b"\n")
            counts[record["type"]] += 1
    output.tell(f"Exported {output.amounts(counts, archive.KINDS)}.")


@contextmanager
def _writing(name: str) -> Iterator[Callable[[bytes], object]]:
    """A file is replaced only by a whole export. A device or a pipe is written to as it is."""
    if name == "-":
        yield sys.stdout.buffer.write
        sys.stdout.buffer.flush()
        return
    path = Path(name)
    if path.is_dir() or name.endswith(("/", os.sep)):
        raise CommandError(f"--output names a file, and {name!r} is a folder.", Exit.USAGE)
    if not (folder := path.resolve().parent).is_dir():
        raise CommandError(f"There is no folder {folder}.")
    with (
        path.open("wb") if path.exists() and not path.is_file() else replacing(path) as file,
        gzip.GzipFile("", "wb", 6, file) if path.suffix == ".gz" else nullcontext(file) as packed,
    ):
        yield packed.write
