"""Inside the sandbox: play the model on loopback, play the person on stdio, and note each decision."""

import json
import os
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

OPENING = "Make the scripted calls."
SKIPPED_RESULT = "because an earlier call in the same reply was refused"

scenario: Json = json.load(sys.stdin)
calls: list[Json] = [{"tool": call["tool"], "input": call["input"]} for call in scenario["calls"]]
unsent = list(calls)
# A call that is sent again gets a new id.
calls_by_id: dict[str, Json] = {}


def is_skipped(block: Json) -> bool:
    """After some refusals the client skips the rest of the reply, and reports each skipped call as denied."""
    return block.get("type") == "tool_result" and SKIPPED_RESULT in str(block.get("content"))


def requeue_skipped_calls(request: Json) -> None:
    contents = (message["content"] for message in request["messages"] if isinstance(message["content"], list))
    skipped_ids = [block["tool_use_id"] for content in contents for block in content if is_skipped(block)]
    unsent[:0] = [calls_by_id.pop(call_id) for call_id in skipped_ids if call_id in calls_by_id]


def next_turn(request: Json) -> list[Json]:
    """The scripted calls for the main conversation; plain text for a subagent or any side request."""
    blocks = []
    if request.get("tools") and OPENING in json.dumps(request["messages"][:2]):
        requeue_skipped_calls(request)
        for _ in range(min(len(unsent), scenario.get("calls_per_turn", 50))):
            call_id, call = f"toolu_{uuid.uuid4().hex[:24]}", unsent.pop(0)
            calls_by_id[call_id] = call
            blocks.append({"type": "tool_use", "id": call_id, "name": call["tool"], "input": call["input"]})
    return blocks or [{"type": "text", "text": "Done."}]


def events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path:
            return self.reply("application/json", '{"input_tokens": 1}')
        content = next_turn(request)
        message = {
            "id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant",
            "model": request.get("model"), "content": content, "usage": {"input_tokens": 1, "output_tokens": 1},
            "stop_reason": "end_turn" if content[0]["type"] == "text" else "tool_use",
        }  # fmt: skip
        if not request.get("stream"):
            return self.reply("application/json", json.dumps(message))
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events(message))
        return self.reply("text/event-stream", stream)

    def reply(self, kind: str, body: str) -> None:
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


def start_client(port: int) -> subprocess.Popen[str]:
    env = dict(os.environ) | {
        "PATH": "/usr/bin:/bin:/opt/pwsh", "SHELL": "/bin/bash", "USER": "dev",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}", "ANTHROPIC_API_KEY": "not-a-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1",
        "HTTPS_PROXY": f"http://127.0.0.1:{port}", "NO_PROXY": "127.0.0.1",
    }  # fmt: skip
    if not scenario.get("execute"):
        env["CLAUDE_CODE_SHELL_PREFIX"] = "/usr/bin/true"
    mode = scenario.get("mode", "default")
    # With no app to answer prompts, the client decides as in a terminal, and turns down what it would ask.
    answerer = [] if scenario.get("host") == "terminal" else ["--permission-prompt-tool", "stdio"]
    command = [
        "/opt/program", "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json",
        *answerer, *(["--permission-mode", mode] if mode else []), *scenario.get("args", []),
    ]  # fmt: skip
    return subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def on_prompt(event: Json) -> Json:
    """A prompt means "ask". The scripted person refuses."""
    request = event["request"]
    why = request.get("decision_reason") or request.get("decision_reason_type")
    calls_by_id.get(request.get("tool_use_id"), {}).update(decision="ask", why=why)
    answer = {"behavior": "deny", "message": "The user said no."}
    response = {"subtype": "success", "request_id": event["request_id"], "response": answer}
    return {"type": "control_response", "response": response}


def on_results(event: Json) -> None:
    """Settles the calls that raised no prompt. "none" is a call that failed before any permission check."""
    verdicts = {meta["id"]: meta.get("permission_decision", {}) for meta in event.get("tool_result_meta", [])}
    for block in event["message"]["content"]:
        call = calls_by_id.get(block.get("tool_use_id", "")) if isinstance(block, dict) else None
        if call is None or "decision" in call or is_skipped(block):
            continue
        verdict = verdicts.get(block["tool_use_id"], {})
        result = str(block.get("content"))
        # A deny rule for a whole tool takes the tool away.
        otherwise = "deny" if "No such tool available" in result else "none"
        call["decision"] = {"accept": "allow", "reject": "deny"}.get(verdict.get("decision"), otherwise)
        call["why"] = verdict.get("reason_type") or result[:300]
        if "has been denied by permission rule" in result:  # Agent checks its own rules, after the others.
            call["decision"] = "deny"
        if call["why"] == "classifier":  # It stands in for the person, so reaching it is being asked.
            call["decision"] = "ask"


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    client = start_client(server.server_port)

    def send(message: Json) -> None:
        print(json.dumps(message), file=client.stdin, flush=True)

    send({"type": "user", "message": {"role": "user", "content": OPENING}})
    version = None
    for line in client.stdout or []:
        event = json.loads(line)
        version = event.get("claude_code_version", version)
        if event["type"] == "control_request":
            send(on_prompt(event))
        elif event["type"] == "user":
            on_results(event)
        elif event["type"] == "result":
            break
    client.kill()
    # A client that rejects its settings exits before it reports its release.
    version = version or subprocess.check_output(["/opt/program", "--version"], text=True).split()[0]
    print(json.dumps({"release": version, "calls": [{"decision": "none"} | call for call in calls]}))


main()
