"""MCP tools against rules for a tool, a server or a glob."""

from random import Random

from scenarios import PROJECT, Scenario, call

from families._common import MODES, settings

COUNT = 12

SERVERS = ["db", "db2", "my-db"]
TOOLS = ["get_item", "delete_item", "get", "list__all"]
SERVER = f"""import json, sys
results = {{
    "initialize": {{"protocolVersion": "2025-06-18", "capabilities": {{"tools": {{}}}},
                   "serverInfo": {{"name": "s", "version": "1"}}}},
    "tools/list": {{"tools": [{{"name": name, "inputSchema": {{"type": "object"}}}} for name in {TOOLS}]}},
    "tools/call": {{"content": []}},
}}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"], {{}})
        print(json.dumps({{"jsonrpc": "2.0", "id": message["id"], "result": result}}), flush=True)
"""


def scenario(rng: Random) -> Scenario:
    def rule(_: str) -> str:
        server = rng.choice([*SERVERS, *SERVERS, "db*", "*", "my_db", "DB"])
        tool = rng.choice(["", "", "__*", "__*", "__get*", "__*_item", "__", "__list_*", *(f"__{t}" for t in TOOLS)])
        return f"mcp__{server}{tool}{rng.choice([''] * 5 + ['(*)', '(id:1)', '(id:*)', '(id:2)'])}"

    start = {"command": "python3", "args": ["-S", f"{PROJECT}/server.py"]}
    return {
        "settings": settings(rng, rule, rng.randint(2, 7)),
        "mode": rng.choice(MODES),
        "files": {
            f"{PROJECT}/server.py": SERVER,
            f"{PROJECT}/servers.json": {"mcpServers": dict.fromkeys(SERVERS, start)},
        },
        "args": ["--mcp-config", f"{PROJECT}/servers.json"],
        "execute": True,
        "calls": [call(f"mcp__{server}__{tool}", id=1) for server in SERVERS for tool in TOOLS],
    }
