"""Has OpenCode 1 or 2 make a scenario's calls. A refusal would end the turn, so every prompt gets a yes:
the sandbox's shell runs nothing."""

import json
import os
import sys
from pathlib import Path

from conversation import PORT, Client, Message, serve

DENIALS = (
    "specified a rule which prevents",
    "Permission denied:",
    "Blocked by",
    "unavailable tool",
    "Cannot use",
    "Unknown tool",
    "No tool named",
    "cannot analyze command",
)

scenario = json.load(sys.stdin)
calls = scenario["calls"]
asked: set[str] = set()
results: dict[str, str] = {}


def reply(request: Message) -> list[Message]:
    results.update({it["tool_call_id"]: str(it["content"]) for it in request["messages"] if it["role"] == "tool"})
    functions = [{"name": call["tool"], "arguments": json.dumps(call["input"])} for call in calls]
    numbered: list[Message] = [
        {"index": n, "id": f"c{n}", "type": "function", "function": it} for n, it in enumerate(functions)
    ]
    due = numbered[len(results) :][:25] if request.get("tools") else []
    delta: Message = {"tool_calls": [it | {"index": n} for n, it in enumerate(due)]} if due else {"content": "Done."}
    choices: list[Message] = [
        {"delta": {"role": "assistant"} | delta},
        {"delta": {}, "finish_reason": "tool_calls" if due else "stop"},
    ]
    return [{"id": "r", "model": "mock", "choices": [{"index": 0} | choice]} for choice in choices]


def approve(prompt: Message) -> Message:
    asked.add(prompt.get("toolCall", {}).get("toolCallId"))
    return {"outcome": {"outcome": "selected", "optionId": "once"}}


serve(reply, "data: [DONE]\n\n")
options = {"baseURL": f"http://127.0.0.1:{PORT}/v1", "apiKey": "none"}
mock = {"npm": "@ai-sdk/openai-compatible", "models": {"mock": {"tool_call": True}}, "options": options}
config = {"model": "mock/mock", "enabled_providers": ["mock"], "provider": {"mock": mock}, "snapshot": False}
env = {f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")}
env |= {"npm_config_offline": "true", "SHELL": "/bin/bash", "OPENCODE_CONFIG_CONTENT": json.dumps(config)}
package = "@opencode/cli" if scenario.get("version") == 2 else "opencode"
client = Client([f"/opt/program/{package}-linux-x64/bin/opencode", "acp"], env, approve)
try:
    client.call("initialize", protocolVersion=1, clientCapabilities={})
    session = client.call("session/new", cwd=str(Path.cwd()), mcpServers=[])["sessionId"]
    if scenario["mode"]:
        client.call("session/set_mode", sessionId=session, modeId=scenario["mode"])
    client.call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Go."}])
    failure = ""
except RuntimeError as error:
    # OpenCode 1 does not start with an invalid configuration.
    failure = str(error)
for number, call in enumerate(calls):
    result = results.get(f"c{number}")
    ran = "ask" if f"c{number}" in asked else "allow"
    decision = "none" if result is None else "deny" if any(denial in result for denial in DENIALS) else ran
    call |= {"decision": decision, "why": (result or failure)[:160]}
print(json.dumps({"calls": calls}), flush=True)
os._exit(0)
