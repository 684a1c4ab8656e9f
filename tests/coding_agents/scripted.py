"""A model on loopback that streams in each agent's protocol.

It runs the shell command of a prompt such as "Run `make test`", and otherwise says REPLY.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

REPLY = "Understood: the ledger keeps amounts as whole cents."
_ORDER = re.compile(r"Run `([^`]+)`")
_RESULT = re.compile(r'"tool_result"|"(function|custom_tool)_call_output"|"functionResponse"')


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def command_for(self, request, turns):
        """What the newest order asks for, unless a result has followed it."""
        history = json.dumps(request.get(turns, []))
        orders = list(_ORDER.finditer(history))
        is_open = orders and not _RESULT.search(history, orders[-1].end())
        return orders[-1][1] if is_open else None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        path = self.path.partition("?")[0]
        if path.endswith("/messages"):
            events = _anthropic(self.server.command_for(request, "messages"))
        elif path.endswith("/responses"):
            events = _responses(self.server.command_for(request, "input"))
        elif path.endswith(":streamGenerateContent"):
            events = _gemini(self.server.command_for(request, "contents"))
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


def _anthropic(command):
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    if command:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    stop = {"stop_reason": "tool_use" if command else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": "scripted", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(command):
    said = [{"type": "output_text", "text": REPLY}]
    item = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "content": said}
    if command:
        call = {"call_id": f"call_{uuid4().hex}", "arguments": json.dumps({"cmd": command})}
        item = {"type": "function_call", "name": "exec_command", **call}
    response = {"id": f"resp_{uuid4().hex}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _gemini(command):
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [call if command else {"text": REPLY}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]
