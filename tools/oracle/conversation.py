"""A scripted model on loopback, and a client that answers an agent's prompts. Runs inside the sandbox."""

import json
import os
import subprocess
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

PORT = 8099
Message = dict[str, Any]


def serve(reply: Callable[[Message], list[Message]], ending: str = "") -> None:
    """Answers each request to the model with the events that `reply` makes of it."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

        def do_GET(self) -> None:
            self.send("text/plain", "ok")

        def do_POST(self) -> None:
            events = reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send("text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events) + ending)

        def send(self, kind: str, text: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever, daemon=True).start()


class Client:
    """JSON-RPC, a message a line. `answer` serves the agent's own requests."""

    def __init__(self, command: list[str], env: dict[str, str], answer: Callable[[Message], Message]) -> None:
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        self.process = subprocess.Popen(command, env=os.environ | env, text=True, stdin=pipe, stdout=pipe, stderr=quiet)
        self.answer, self.last = answer, 0

    def send(self, **message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def wait(self, wanted: Callable[[Message], bool]) -> Message:
        for line in self.process.stdout or []:
            message: Message = json.loads(line) if line.startswith("{") else {}
            if "method" in message and "id" in message:
                self.send(id=message["id"], result=self.answer(message["params"]))
            elif wanted(message):
                return message
        raise RuntimeError("the agent ended early")

    def call(self, method: str, **params: object) -> Any:
        self.last += 1
        self.send(id=self.last, method=method, params=params)
        reply = self.wait(lambda message: message.get("id") == self.last)
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]
