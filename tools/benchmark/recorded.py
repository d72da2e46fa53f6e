"""Large homes of the other agents: the logs that they wrote for the tests, copied under new ids."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

RECORDED = Path(__file__).resolve().parents[2] / "crates/leastwise/tests/homes"
AGENTS = ["codex", "gemini", "opencode", "opencode2"]
SIZE = 250_000_000
ID = re.compile(r'"(?:id|call_id|callID|session_id|sessionId|thread_id)":"')
TABLES = {"session", "message", "part", "session_v2", "session_message"}


def renamed(text: str, copy: int) -> str:
    return ID.sub(rf"\g<0>{copy}-", text)


def copy_rows(database: Path, home: Path, size: int) -> None:
    with closing(sqlite3.connect(database)) as connection, connection:
        names = TABLES & {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        connection.row_factory = sqlite3.Row
        rows = [(name, row) for name in sorted(names) for row in connection.execute(f"SELECT * FROM {name}")]
        each = sum(len(str(value)) for _, row in rows for value in row)
        for copy in range(size // each):
            for name, row in rows:
                cells = [cell(column, value, copy, home) for column, value in dict(row).items()]
                connection.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(cells))})", cells)


def cell(column: str, value: object, copy: int, home: Path) -> object:
    if not isinstance(value, str):
        return value
    if column in ("id", "parent_id", "session_id", "message_id"):
        return f"{copy:06}-{value}"
    return renamed(value, copy).replace("/home/dev", str(home))


def build(home: Path, agent: str, size: int) -> None:
    shutil.copytree(RECORDED / agent, home)
    for file in [it for it in home.rglob("*") if it.is_file() and it.suffix != ".db"]:
        file.write_text(file.read_text().replace("/home/dev", str(home)))
    logs = {file: file.read_text() for file in home.rglob("*.jsonl")}
    for copy in range(size // sum(map(len, logs.values())) if logs else 0):
        for file, text in logs.items():
            file.with_stem(f"{file.stem}-{copy}").write_text(renamed(text, copy))
    for database in home.rglob("*.db"):
        copy_rows(database, home, size)
