"""`longthread export`."""

import gzip
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import click

from longthread.cli.declaring import Arguments, declare
from longthread.cli.failure import CommandError, Exit
from longthread.cli.importers import archive, summary
from longthread.cli.importers.progress import progress
from longthread.cli.terminal import tell
from longthread.client import Longthread
from longthread.values import jsontext


@declare()
@click.option(
    "-r", "--resource", help="default: all that the key reaches, with the agents' settings"
)
@click.option("-o", "--output", metavar="FILE", help="gzipped if it ends in .gz; default: stdout")
def command(arguments: Arguments) -> None:
    """Write a resource, or the whole vault, as JSON Lines that `import` reads."""
    service, counts = Longthread(), Counter[str]()
    with _writing(arguments.output) as write, progress("Exporting", "records") as advance:
        for record in archive.lines(service, arguments.resource):
            write(jsontext.dump(record).encode() + b"\n")
            counts[record["type"]] += 1
            advance(1)
    tell(f"Exported {summary.amounts(counts)}.")


@contextmanager
def _writing(output: str | None) -> Iterator[Callable[[bytes], object]]:
    """A file is replaced only by a whole export, and only its owner can read it."""
    if output in (None, "-"):
        yield sys.stdout.buffer.write
        sys.stdout.buffer.flush()
        return
    path = Path(str(output))
    if path.is_dir() or str(output).endswith(("/", os.sep)):
        raise CommandError(f"--output names a file, and {output!r} is a folder.", Exit.USAGE)
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device.write
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise CommandError(f"There is no folder {path.parent}.")
    with ExitStack() as cleanup:
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as partial:
            cleanup.callback(Path(partial.name).unlink, missing_ok=True)
            if path.suffix == ".gz":
                with gzip.GzipFile("", "wb", 6, partial) as packed:
                    yield packed.write
            else:
                yield partial.write
            partial.flush()
            os.fsync(partial.fileno())
        Path(partial.name).replace(path)
