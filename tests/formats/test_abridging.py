"""What is left of a long text, and what a picture or a PDF is counted as."""

import base64
import io
import json
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfWriter

from longthread.formats.abridging import abridge
from longthread.formats.message import Message
from longthread.runtime import tokens
from tests.rig import files
from tests.rig.talk import assistant

MARK = "\n[cut]\n"
NAMES = ("cart", "error_page", "login", "search", "refund", "export")


def log(line, odd):
    lines = [line(n) for n in range(3000)]
    return "\n".join(["first line", *lines[:1500], odd, *lines[1500:], "last line"])


@pytest.mark.parametrize("wrap", [str, lambda text: json.dumps({"stdout": text})])
@pytest.mark.parametrize(
    ("line", "odd"),
    [
        (lambda n: f"test_{NAMES[n % 6]}_{n} PASSED", "test_tax_7 FAILED"),
        (lambda n: f"warning: unused variable x{n}", "error: linking stopped"),
        (lambda n: f"12:{n % 60} Datensatz {n} gespeichert", "12:07 Verbindung verloren"),
        (lambda n: f"GET /{'abcdefg'[n % 7] * (n % 40)} served", "GET /pay dropped"),
    ],
)
def test_the_head_the_tail_and_the_line_that_stands_out_are_kept(line, odd, wrap):
    short = abridge(wrap(log(line, odd)), 400, MARK)
    assert 300 < tokens.count(short) <= 400
    assert short.index("first line") < short.index(odd) < short.index("last line")


@given(st.lists(st.sampled_from(["a b", "\n", "FAILED", "é😀", "7", "},{"])), st.integers(5, 60))
def test_it_always_fits_and_changes_nothing_that_does(pieces, limit):
    text = "".join(pieces) * 9
    short = abridge(text, limit, MARK)
    assert tokens.count(short) <= limit
    assert (short == text) == (tokens.count(text) <= limit)


def counted(media_type, data):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    block = {"type": "image" if "image" in media_type else "document", "source": source}
    return Message.read({"role": "user", "content": [block]}).parts[0].tokens


def png(width, height):
    header = struct.pack(">I4sIIBBBBB", 13, b"IHDR", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + header + bytes(5000)


def test_an_image_is_counted_by_its_pixels():
    sizes = [(16, 16), (750, 400), (4000, 3000), (6272, 400)]
    assert [counted("image/png", png(*size)) for size in sizes] == [85, 400, 1600, 210]
    assert counted("image/png", b"not a picture") == 1600


def test_a_pdf_is_counted_by_its_pages_and_not_by_its_bytes():
    def pdf(pages):
        writer, file = PdfWriter(), io.BytesIO()
        for _ in range(pages):
            writer.add_blank_page(600, 800)
        writer.add_attachment("scan", bytes(400_000))
        writer.write(file)
        return file.getvalue()

    packed = zlib.compress(b"<</Type/Pages/Count 3>>" + b"<</Type/Page/Parent 1 0 R>>" * 3)
    compressed = b"%PDF-1.5\n1 0 obj<</Type/ObjStm/N 4>>stream\n" + packed + b"\nendstream"
    files = (pdf(1), pdf(5), compressed)
    assert [counted("application/pdf", file) for file in files] == [2300, 11_500, 6900]


@pytest.mark.parametrize("shape", ["chat", "anthropic", "converse", "ai-sdk"])
def test_a_file_that_no_longer_fits_keeps_its_name_and_is_recalled(rig, bob, shape):
    pages = [f"Clause {n} is about ropes." for n in range(11)] + ["The mooring fee is 412 euros."]
    bob.append(files.attached("lease.pdf", files.pdf(*pages), shape), assistant("I have read it."))
    rig.drain(bob.resource, "index")
    context = bob.context(input="What is the mooring fee?")
    assert "[attachment: lease" in str(context["messages"][0])
    assert "412 euros" in context["note"]
