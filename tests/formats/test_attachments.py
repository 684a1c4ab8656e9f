"""A picture or a file crosses to each format that takes it, and is marked in the others."""

import json

import pytest

from tests.rig.shapes import FORMATS, LINK, PDF, PDF_URL, PNG, base64_source, converted
from tests.rig.talk import (
    assistant,
    calls,
    codes,
    result,
    user,
)


@pytest.mark.parametrize(
    ("block", "payload", "takers"),
    [
        ({"type": "file", "file": {"filename": "a b.pdf", "file_data": PDF_URL}}, PDF, FORMATS),
        ({"type": "document", "source": base64_source("application/pdf", PDF)}, PDF, FORMATS),
        ({"document": {"format": "pdf", "name": "a", "source": {"bytes": PDF}}}, PDF, FORMATS),
        ({"type": "file", "mimeType": "image/jpg", "data": PNG}, "png", FORMATS),
        ({"type": "file", "mediaType": "text/csv", "data": "YSxiCjEsMg=="}, "a,b", FORMATS),
        ({"type": "image", "image": LINK}, LINK, FORMATS[:3]),
        ({"type": "input_file", "file_id": "file-1"}, "file-1", FORMATS[:2]),
        ({"type": "image", "source": {"type": "file", "file_id": "f1"}}, "f1", ["anthropic"]),
        ({"type": "file", "filename": "a.docx", "data": "UEsD"}, "UEsD", FORMATS[1::2]),
        ({"audio": {"format": "wav", "source": {"bytes": "UklG"}}}, "UklG", FORMATS[::3]),
        ({"type": "image", "image": "not base64!"}, "", []),
    ],
)
def test_an_attachment_crosses_or_is_marked_and_warned_of(bob, block, payload, takers):
    bob.append({"role": "user", "content": [block]})
    for format in FORMATS:
        context = converted(bob, format)
        sent = json.dumps(context["messages"])
        if format in takers:
            assert (payload in sent, codes(context)) == (True, []), format
        else:
            assert ("attachment left out" in sent, codes(context)) == (True, ["not_converted"])


def test_converse_documents_have_distinct_names_and_some_text(bob):
    file = {"type": "input_file", "filename": "résumé_v2.pdf", "file_data": PDF_URL}
    bob.append({"role": "user", "content": [file, file]}, assistant("ok"))
    sent = converted(bob, "converse", input=[{"role": "user", "content": [file]}])["messages"]
    names = [
        block["document"]["name"] for m in sent for block in m["content"] if "document" in block
    ]
    assert names == ["r sum v2 pdf (1-1)", "r sum v2 pdf (1-2)", "r sum v2 pdf (3-1)"]
    assert all(any("text" in block for block in message["content"]) for message in sent)


def test_an_image_in_a_result_crosses_and_in_chat_follows_the_last_result(bob):
    image = {"type": "image", "source": base64_source("image/png", PNG)}
    asked = calls("a", "b", shape="anthropic")
    bob.append(user("Look."), *asked, result("a", [image], "anthropic"), result("b"))
    for format in FORMATS:
        context = converted(bob, format)
        assert (PNG in json.dumps(context["messages"]), codes(context)) == (True, [])
    roles = [raw["role"] for raw in converted(bob, "chat")["messages"]]
    assert roles == ["user", "assistant", "tool", "tool", "user"]
