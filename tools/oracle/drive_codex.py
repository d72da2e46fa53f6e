"""Has Codex make a scenario's calls, and declines every prompt. The sandbox's shell runs nothing."""

import json
import os
import sys
from pathlib import Path

from conversation import PORT, Client, Message, serve

scenario = json.load(sys.stdin)
calls = scenario["calls"]
# A failed write looks the same whether the sandbox denied it or could not be built. A command reports which.
PROBE: Message = {"tool": "exec_command", "input": {"cmd": "true"}}
asked: set[str] = set()
retried: set[str] = set()
results: dict[str, str] = {}


def item(number: int, call: Message) -> Message:
    named = {"call_id": str(number), "name": call["tool"]}
    if call["tool"] == "apply_patch":
        return named | {"type": "custom_tool_call", "input": call["input"]["input"]}
    return named | {"type": "function_call", "arguments": json.dumps(call["input"])}


def reply(request: Message) -> list[Message]:
    results.update({each["call_id"]: str(each["output"]) for each in request["input"] if "output" in each})
    has_failure = retried or any("Failed to write file" in result for result in results.values())
    pending = [*calls, PROBE] if has_failure else calls
    done = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    items = [item(*numbered) for numbered in enumerate(pending)][len(results) :][:10] or [done]
    events: list[Message] = [{"type": "response.output_item.done", "item": each} for each in items]
    return [*events, {"type": "response.completed", "response": {"id": f"r{len(results)}"}}]


def decline(prompt: Message) -> Message:
    # A prompt to retry follows a failure inside the sandbox.
    (retried if "retry" in (prompt.get("reason") or "").lower() else asked).add(prompt["itemId"])
    return {"decision": "decline"}


def classify_result(call_id: str) -> str:
    result = results.get(call_id, "")
    is_sandbox_broken = any("error building bubblewrap" in each or "bwrap: " in each for each in results.values())
    if is_sandbox_broken and (call_id in retried or "reject" not in result.lower()):
        return "none"
    # `approvals_reviewer = "auto_review"` sends the prompt to a model, which the scripted one cannot play.
    if call_id in asked | retried or "review failure" in result:
        return "ask"
    # The sandbox itself stops these, after the approval check has passed.
    if "Failed to write file" in result or "Permission denied" in result or "unable to locate image" in result:
        return "deny"
    # The scenarios' files are not images, so this error follows a successful read.
    if "exited with code" in result or result.startswith(("Exit code", "unable to process image")):
        return "allow"
    return "deny" if "reject" in result.lower() else "none"


serve(reply)
provider = f'{{name="mock",base_url="http://127.0.0.1:{PORT}/v1",wire_api="responses"}}'
options = ["model=gpt-5.5", "model_provider=mock", f"model_providers.mock={provider}", "analytics.enabled=false"]
options += [f"features.{name}=false" for name in ("plugins", "apps", "shell_snapshot")]
# Each of these would start a sandboxed process for every thread.
options += ["project_doc_max_bytes=0", "skills.bundled.enabled=false", "skills.include_instructions=false"]
program = next(Path("/opt/program/@openai").glob("codex-*/vendor/*/*/codex"))
# With no `git` on its path, Codex skips collecting repository metadata, which decides nothing.
client = Client([str(program), *(f"-c{option}" for option in options), "app-server"], {"PATH": "/opt"}, decline)
try:
    capabilities = {"experimentalApi": True, "requiredHumanApproval": True}
    client.call("initialize", clientInfo={"name": "oracle", "version": "1"}, capabilities=capabilities)
    client.send(method="initialized")
    thread = client.call("thread/start", cwd=str(Path.cwd()), ephemeral=True)["thread"]["id"]
except (RuntimeError, BrokenPipeError) as error:
    unanswered = [call | {"decision": "none", "why": str(error)[-300:]} for call in calls]
    print(json.dumps({"calls": unanswered, "starts": False}), flush=True)
    os._exit(0)
client.call("turn/start", threadId=thread, input=[{"type": "text", "text": "Go."}])
client.wait(lambda message: message.get("method") == "turn/completed")
for number, call in enumerate(calls):
    call |= {"decision": classify_result(str(number)), "why": results.get(str(number), "")[-160:]}
print(json.dumps({"calls": calls, "starts": True}), flush=True)
os._exit(0)
