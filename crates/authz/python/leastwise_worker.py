"""Calls a project's authorizer and invariants for leastwise. `src/engine/python.rs` is the other end."""

from __future__ import annotations

import sys

if sys.hexversion < 0x030A0000:
    sys.exit("leastwise needs Python 3.10 or later; set `execution.python`")

import faulthandler
import importlib
import json
import mmap
import os
import signal
import zlib
from collections.abc import Callable
from typing import Any

from permissiondiff.models import Action, AuthorizationCase, Context, Decision, InvariantResult, Resource, Subject

DENIED = 1
ALLOWED = 2
READ_BIT = 1 << 31

Function = Callable[..., object]
AMOUNT_SLOT = vars(Context)["amount"]


class InvalidAnswer(Exception):
    def __init__(self, answer: object, expected: str) -> None:
        super().__init__(f"returned {type(answer).__name__} {answer!r:.100}, not {expected}")


class Channel:
    """The real stdin and stdout. The project's code gets neither, so it can neither stall nor forge a message."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), "rb")
        self.replies = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def send(self, message: object) -> None:
        # A lone surrogate in an exception's text is not valid JSON to the other end.
        self.replies.write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")
        self.replies.flush()


def describe(error: BaseException) -> tuple[str, str]:
    """A one-line summary, and the traceback without the worker's own frames."""
    import traceback  # Slow to load, and a good run never needs it.

    report = traceback.TracebackException.from_exception(error)
    ours = (os.path.dirname(__file__), os.path.dirname(importlib.__file__), "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    detail = "".join(report.format()).replace(os.getcwd() + os.sep, "").strip()
    kind = "invalid answer" if isinstance(error, InvalidAnswer) else type(error).__name__
    summary = f"{kind}: {report}".partition("\n")[0].removesuffix(": ")
    return summary[:300], detail[-8000:] if report.stack else ""


def copy(value: Any) -> Any:
    """A deep copy of JSON data."""
    if isinstance(value, dict):
        return {key: copy(item) for key, item in value.items()}
    return list(map(copy, value)) if isinstance(value, list) else value


class Worker:
    def __init__(self, setup: dict[str, Any], functions: list[Function], channel: Channel) -> None:
        self.setup = setup
        self.functions = functions
        self.channel = channel
        with open(setup["shared"], "r+b") as file:
            self.shared = memoryview(mmap.mmap(file.fileno(), 0))
        # In shared memory, so that it outlives a crash.
        self.amount_read = self.shared[:4].cast("I")
        self.subjects = [Subject.from_dict(copy(data)) for data in setup["subjects"]]
        self.actions = [Action(name) for name in setup["actions"]]
        self.resources = [Resource.from_dict(copy(data)) for data in setup["resources"]]
        self.reported: set[int] = set()

    def watch_amount(self, is_watched: bool) -> None:
        """A Context has no __dict__, so comparing, printing, copying and converting one all pass this descriptor."""
        flag = self.amount_read

        def read(context: Context) -> Any:
            flag[0] = 1
            return AMOUNT_SLOT.__get__(context)

        Context.amount = property(read, AMOUNT_SLOT.__set__) if is_watched else AMOUNT_SLOT  # type: ignore[assignment, misc]

    def serve(self, request: dict[str, Any]) -> None:
        count = request["count"]
        questions = self.shared[8 : 8 + 16 * count].cast("q")
        rows, amounts = questions[:count], questions[count:]
        answers = self.shared[8 + 16 * count : 8 + 20 * count].cast("I")
        function = self.functions[request["callable"]]
        is_invariant = request["allowed"] is not None
        if is_invariant:
            function = self.as_authorizer(function, request["allowed"], request["wants_note"])
        self.watch_amount(request["watch_amount"])
        if is_invariant or not self.setup["process_per_case"]:
            self.answer(function, rows, amounts, answers)
            return
        for index in range(count):
            child = os.fork()
            if child == 0:
                one = slice(index, index + 1)
                self.answer(function, rows[one], amounts[one], answers[one])
                os._exit(0)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if not answers[index]:
                end_with(status)

    def as_authorizer(self, invariant: Function, allowed: bool, wants_note: bool) -> Function:
        """The invariant as a function that allows the cases for which it holds."""
        allow, deny = Decision.ALLOW, Decision.DENY
        decision = allow if allowed else deny

        def judge(subject: Subject, action: Action, resource: Resource, context: Context) -> Decision:
            result = invariant(AuthorizationCase(subject, action, resource, context), decision)
            if result is True:
                return allow
            if result is False:
                return deny
            if not isinstance(result, InvariantResult):
                raise InvalidAnswer(result, "a bool or an InvariantResult")
            if wants_note:
                self.channel.send({"note": {"name": str(result.name)[:300], "message": str(result.message)[:2000]}})
            return allow if result.passed else deny

        return judge

    def answer(self, function: Function, rows: memoryview, amounts: memoryview, answers: memoryview) -> None:
        """The hot loop. Objects are shared between cases, and made anew only if a call changed them."""
        allow, deny, amount_read = Decision.ALLOW, Decision.DENY, self.amount_read
        subjects, actions, resources = self.subjects, self.actions, self.resources
        subject_data, resource_data, settings = self.setup["subjects"], self.setup["resources"], self.setup["settings"]
        setting_count, resource_count, action_count = len(settings), len(resources), len(actions)
        attributes = [copy(setting["attributes"]) for setting in settings]
        contexts: list[dict[int, Context]] = [{} for _ in settings]
        current = -1
        for index, (row, amount) in enumerate(zip(rows, amounts, strict=True)):
            if row != current:
                current = row
                rest, c = divmod(row, setting_count)
                rest, r = divmod(rest, resource_count)
                s, a = divmod(rest, action_count)
                subject, action, resource, by_amount = subjects[s], actions[a], resources[r], contexts[c]
                given = (subject.attributes, resource.attributes, attributes[c])
                declared = (subject_data[s]["attributes"], resource_data[r]["attributes"], settings[c]["attributes"])
            context = by_amount.get(amount)
            if context is None:
                context = by_amount[amount] = Context(settings[c].get("fixed_amount", amount), attributes[c])
            try:
                decision = function(subject, action, resource, context)
                if decision is deny:
                    code = DENIED
                elif decision is allow:
                    code = ALLOWED
                else:
                    raise InvalidAnswer(decision, "a Decision")
            except BaseException as error:  # noqa: BLE001  (even SystemExit is only an answer that failed)
                code = self.report(error)
            if amount_read[0]:
                code |= READ_BIT
                amount_read[0] = 0
                # Code that remembers this object would not read its amount a second time.
                del by_amount[amount]
            if given != declared:
                subjects[s] = Subject.from_dict(copy(subject_data[s]))
                resources[r] = Resource.from_dict(copy(resource_data[r]))
                attributes[c], contexts[c], current = copy(settings[c]["attributes"]), {}, -1
            answers[index] = code

    def report(self, error: BaseException) -> int:
        """Numbers an exception by its type and the lines it came through, and describes it the first time."""
        places = [type(error).__name__]
        frame = error.__traceback__
        while frame:
            places.append(f"{frame.tb_frame.f_code.co_name}:{frame.tb_lineno}")
            frame = frame.tb_next
        number = zlib.crc32(" ".join(places).encode()) % (READ_BIT - 3) + 3
        if number not in self.reported:
            self.reported.add(number)
            summary, detail = describe(error)
            self.channel.send({"failure": {"number": number, "summary": summary, "detail": detail}})
        return number


def end_with(status: int) -> None:
    """Ends the way a forked child did, so that leastwise sees the cause."""
    faulthandler.disable()
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status)


def load(target: str, check: Callable[[Any], None] | None) -> Function:
    module_name, _, attribute = target.partition(":")
    module = importlib.import_module(module_name)
    if check:
        check(module)
    function: Function = getattr(module, attribute)
    if not callable(function):
        raise TypeError(f"{attribute} is a {type(function).__name__}, which cannot be called")
    return function


def main() -> None:
    channel = Channel()
    setup = json.loads(channel.requests.readline())
    # A crash, or the signal that ends a hung call, then says which line was running.
    faulthandler.enable()
    if sys.platform != "win32":
        faulthandler.register(signal.SIGTERM, chain=True)
    # The first entry is this directory, which must keep providing `permissiondiff`.
    sys.path.insert(1, os.getcwd())
    check = None
    if setup["revision"]:
        from leastwise_revision import Revision

        revision = Revision(*setup["revision"])
        revision.install()
        check = revision.check
    functions = []
    for target in setup["callables"]:
        try:
            functions.append(load(target, check))
        except BaseException as error:  # noqa: BLE001  (even SystemExit is only an answer that failed)
            summary, detail = describe(error)
            channel.send({"unloadable": f"cannot load `{target}`: {summary}\n{detail}".strip()})
            return
    worker = Worker(setup, functions, channel)
    channel.send("done")
    for line in channel.requests:
        worker.serve(json.loads(line))
        channel.send("done")


if __name__ == "__main__":
    main()
