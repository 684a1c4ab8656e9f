"""A scripted chat model on loopback, for the providers' own SDKs and the frameworks on them."""

import json
import struct
import uuid
import zlib
from dataclasses import dataclass, field, replace

from longthread.local.web import Response, Server


@dataclass(frozen=True)
class Call:
    """A reply that calls a tool."""

    name: str
    arguments: dict = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:8]}")


# As a reply, it fails the call with an error that no SDK retries.
REFUSAL = object()


class Chat:
    """Answers with `replies` in turn. After those, it tells whether it was shown the restaurant.

    A reply may be a function, which is called when its request comes.
    """

    def __init__(self):
        self.replies, self.requests = [], []
        self.server = Server(self._serve)

    @property
    def variables(self):
        urls = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
        keys = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
        return dict.fromkeys(urls, self.server.url) | dict.fromkeys(keys, "dummy")

    @property
    def prompt(self):
        """The last request without its tools, as text."""
        return json.dumps({**self.requests[-1], "tools": None, "toolConfig": None})

    @property
    def messages(self):
        """The last request's messages, without the system's."""
        request = self.requests[-1]
        messages = request.get("messages") or request["input"]
        return [
            message for message in messages if message.get("role") not in ("system", "developer")
        ]

    def _serve(self, request):
        response = self._answer(request)
        # Frameworks keep one SDK client, whose sockets would outlive a test's event loop.
        return replace(response, headers={**response.headers, "Connection": "close"})

    def _answer(self, request):
        self.requests.append(body := request.json())
        known = "Taberna Azul it is." if "Taberna Azul" in self.prompt else "I do not know."
        reply = self.replies.pop(0) if self.replies else known
        reply = reply() if callable(reply) else reply
        if reply is REFUSAL:
            return Response.of(400, {"message": "Busy", "error": {"message": "Busy"}})
        route = request.target.partition("?")[0].rpartition("/")[2]
        if route == "converse-stream":
            return Response(200, _converse_stream(reply), {})
        answer = _PROTOCOLS[route](reply)
        if route == "responses" and body.get("stream"):
            event = {"type": "response.completed", "response": answer, "sequence_number": 0}
            stream = f"data: {json.dumps(event)}\n\n".encode()
            return Response(200, stream, {"Content-Type": "text/event-stream"})
        if route == "messages" and body.get("stream"):
            return Response(200, _messages_stream(answer), {"Content-Type": "text/event-stream"})
        return Response.of(200, answer)


def _completions(reply):
    message = {"role": "assistant", "content": reply, "refusal": None, "annotations": []}
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"id": reply.id, "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    about = {"id": uuid.uuid4().hex, "object": "chat.completion", "created": 1, "model": "scripted"}
    return about | {"choices": [choice]}


def _responses(reply):
    done = {"id": uuid.uuid4().hex, "status": "completed"}
    if isinstance(reply, Call):
        call = {"call_id": reply.id, "name": reply.name, "arguments": json.dumps(reply.arguments)}
        thought = {"type": "reasoning", "id": f"rs_{reply.id}", "summary": []}
        output = [
            thought | {"encrypted_content": "sealed"},
            done | call | {"type": "function_call"},
        ]
    else:
        text = {"type": "output_text", "text": reply, "annotations": []}
        output = [done | {"type": "message", "role": "assistant", "content": [text]}]
    about = {"object": "response", "created_at": 1, "model": "scripted", "tools": []}
    return done | about | {"output": output, "parallel_tool_calls": True, "tool_choice": "auto"}


def _messages(reply):
    block = {"type": "text", "text": reply}
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": reply.id, "name": reply.name, "input": reply.arguments}
    about = {"id": "msg_1", "type": "message", "model": "scripted", "stop_reason": "end_turn"}
    content = [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}, block]
    usage = {"input_tokens": 1, "output_tokens": 1}
    return about | {"role": "assistant", "content": content, "usage": usage}


def _messages_stream(message):
    events = [{"type": "message_start", "message": message | {"content": []}}]
    block = message["content"][-1]
    if is_call := block["type"] == "tool_use":
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    else:
        block, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    ending = {"stop_reason": "tool_use" if is_call else "end_turn"}
    events += [
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": message["usage"]},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events).encode()


def _converse(reply):
    block, reason = {"text": reply}, "end_turn"
    if isinstance(reply, Call):
        use = {"toolUseId": reply.id, "name": reply.name, "input": reply.arguments}
        block, reason = {"toolUse": use}, "tool_use"
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    message = {"role": "assistant", "content": [block]}
    return {"output": {"message": message}, "stopReason": reason, "usage": usage}


def _converse_stream(reply):
    if isinstance(reply, list):
        return b"".join(_event(kind, payload) for kind, payload in reply)
    start, delta, reason = [], {"text": reply}, "end_turn"
    if isinstance(reply, Call):
        use = {"toolUseId": reply.id, "name": reply.name}
        start = [("contentBlockStart", {"start": {"toolUse": use}, "contentBlockIndex": 0})]
        delta, reason = {"toolUse": {"input": json.dumps(reply.arguments)}}, "tool_use"
    return _converse_stream(stream_events(delta, reason, start))


def stream_events(delta, reason, start=()):
    return [
        ("messageStart", {"role": "assistant"}),
        *start,
        ("contentBlockDelta", {"delta": delta, "contentBlockIndex": 0}),
        ("contentBlockStop", {"contentBlockIndex": 0}),
        ("messageStop", {"stopReason": reason}),
    ]


def _event(kind, payload):
    """One frame of AWS's event stream."""
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in ((b":message-type", b"event"), (b":event-type", kind.encode()))
    )
    body = json.dumps(payload).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + body
    return frame + struct.pack(">I", zlib.crc32(frame))


_PROTOCOLS = {
    "completions": _completions,
    "responses": _responses,
    "messages": _messages,
    "converse": _converse,
}


def weather(city: str) -> str:
    """The weather in a city."""
    return "rain " * 5_000 if city == "Bergen" else f"19 degrees in {city}"
