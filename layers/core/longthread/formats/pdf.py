"""A PDF's text layer. pypdf is loaded only when one is read, which a turn never does."""

import base64
import logging
from functools import lru_cache
from io import BytesIO

from longthread.values import jsontext, limits

CUT_SHORT = "[… the rest of the file was not read …]"
UNREADABLE = "[… the file could not be read …]"

log = logging.getLogger(__name__)
# Its warnings quote the file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


class _TooMuchWork(BaseException):
    """pypdf catches every `Exception` within a page's figures, and goes on."""


# A long file is indexed in several pieces, and then observed.
@lru_cache(maxsize=4)
def text_of(encoded: str) -> str:
    """Limited by work and not by time, so that each reading of a file gives the same text."""
    from pypdf import PdfReader

    pages: list[str] = []
    steps = characters = 0

    def count_step(*_: object) -> None:
        nonlocal steps
        if (steps := steps + 1) > limits.PDF_DRAWING_STEPS:
            raise _TooMuchWork

    try:
        for page in PdfReader(BytesIO(base64.b64decode(encoded))).pages:
            contents = page.get_contents()
            size = len(contents.get_data()) if contents else 0
            if len(pages) == limits.PDF_PAGES or size > limits.PDF_PAGE_BYTES:
                raise _TooMuchWork
            text = page.extract_text(visitor_operand_before=count_step).strip()
            pages.append(text[: limits.FILE_CHARACTERS - characters])
            if (characters := characters + len(text)) > limits.FILE_CHARACTERS:
                raise _TooMuchWork
    except _TooMuchWork:
        pages.append(CUT_SHORT)
    except Exception as error:  # noqa: BLE001
        # A damaged file can raise anything, and must not stop its thread from being indexed.
        log.warning("A PDF could not be read: %s", type(error).__name__)
        pages.append(UNREADABLE)
    return jsontext.well_formed("\n\n".join(filter(None, pages)))
