"""Attachments, in each provider's shape."""

import base64
from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def encoded(contents):
    return base64.b64encode(contents.encode() if isinstance(contents, str) else contents).decode()


def pdf(*pages):
    """With a text layer, a line for each page."""
    font = named(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Times")
    )
    writer, file = PdfWriter(), BytesIO()
    for text in pages:
        page, drawing = writer.add_blank_page(600, 800), DecodedStreamObject()
        drawing.set_data(f"BT /F 12 Tf 20 700 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F=font))
        page.replace_contents(drawing)
    writer.write(file)
    return file.getvalue()


def named(**fields):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in fields.items()})


def attached(name, contents, shape="chat", saying="Here it is."):
    """A user's message with a file."""
    extension = name.rpartition(".")[2]
    media_type = {"pdf": "application/pdf", "txt": "text/plain"}.get(
        extension, "application/octet-stream"
    )
    data = encoded(contents)
    url, text = f"data:{media_type};base64,{data}", {"type": "text", "text": saying}
    source = {"type": "base64", "media_type": media_type, "data": data}
    converse = {"document": {"name": name, "format": extension, "source": {"bytes": data}}}
    responses = {"type": "input_file", "filename": name, "file_data": url}
    sdk = {"type": "file", "filename": name, "mediaType": media_type, "url": url}
    beside = [{"name": name, "contentType": media_type, "url": url}]
    return {"role": "user"} | {
        "chat": {"content": [text, {"type": "file", "file": {"filename": name, "file_data": url}}]},
        "responses": {"content": [text | {"type": "input_text"}, responses]},
        "anthropic": {"content": [text, {"type": "document", "title": name, "source": source}]},
        "converse": {"content": [{"text": saying}, converse]},
        "ai-sdk": {"parts": [text, sdk]},
        "ai-sdk-4": {"content": saying, "experimental_attachments": beside},
    }[shape]


SHAPES = ("chat", "responses", "anthropic", "converse", "ai-sdk", "ai-sdk-4")
