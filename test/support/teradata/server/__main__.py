"""The stand-in's server: lines of JSON on a local socket, a thread for each connection, a system for each test."""

import json
import os
import socket
import sys
import time
import traceback
from queue import SimpleQueue
from threading import Thread, stack_size

import rules
from errors import DriverFailure, Failure
from lexer import statements_of
from reserved import RESERVED
from session import ESCAPE, LineCut, Session
from system import System

# Names a file that gets every request and its answer.
TRACE = (path := os.environ.get("ALMANAC_TEST_TERADATA_TRACE")) and open(path, "w")

systems = {}
# If named, a file that gets one statement of Almanac's for each set of keywords and functions.
SHAPES = sys.argv[2:] and open(sys.argv[2], "w")
shapes = set()


def record_shapes(system):
    for text in sorted({entry["sql"] for entry in system.log if entry["ours"] and "error" not in entry}, key=len):
        for statement in statements_of(ESCAPE.sub("", text)):
            words = [token.upper() for token in statement.shape]
            calls = (word for word, after in zip(words, words[1:]) if after == "(" and word.isidentifier())
            shape = RESERVED.intersection(words).union(calls)
            if shape not in shapes:
                shapes.add(shape)
                SHAPES.write(json.dumps(statement.text) + "\n")
    SHAPES.flush()


def control(action, host=None, **fields):
    """What a test asks of the server itself."""
    if action == "check":
        return {"rules": [breach.rule for it in statements_of(fields["sql"]) for breach in rules.breaches(it)]}
    if action == "create":
        systems[host] = System(**fields)
    system = systems[host]
    if action == "remove":
        systems.pop(host).remove()
        if SHAPES:
            record_shapes(system)
        return {"breaches": list(dict.fromkeys(system.breaches))}
    if action == "inspect":
        requests = [{"session": it["session"], "sql": it["sql"], "logdata": it["logdata"], "band": "".join(it["band"].values())} for it in system.log if it["ours"]]
        return {"requests": requests, "sessions": [summary(it) for it in list(system.sessions) if it.ours]}
    {
        "create": lambda: None,
        "plant": lambda: system.faults.append(fields["fault"]),
        "heal": system.faults.clear,
        "restart": system.restart,
        "configure": lambda: system.settings.update(fields["settings"]),
    }[action]()
    return {}


def summary(session):
    return {
        "id": session.id, "parameters": session.parameters, "settings": list(session.settings.values()),
        "volatile": [it.name for it in session.volatile.values()], "inTransaction": session.in_transaction,
        "running": (session.running or {}).get("sql"), "waiting": session in session.system.locks.waits,
    }


class Line:
    def __init__(self, connection):
        self.connection, self.session, self.requests = connection, None, SimpleQueue()
        Thread(target=self.listen, daemon=True).start()
        Thread(target=self.serve, daemon=True).start()

    def listen(self):
        """Goes on while a request runs, to hear of its cancellation or of the client's end."""
        try:
            for line in self.connection.makefile("rb"):
                request = json.loads(line)
                if request["do"] == "cancel":
                    self.session.cancel()
                    continue
                if self.session:
                    self.session.cancelled.clear()
                self.requests.put(request)
        except (OSError, ValueError):
            pass
        if session := self.session:
            session.cut()
        self.requests.put(None)

    def hang_up(self):
        try:
            self.connection.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass

    def serve(self):
        try:
            while request := self.requests.get():
                self.trace(">", request.get("sql") or request["do"])
                answer = self.answer(request.pop("do"), request)
                self.trace("<", answer.get("error") or [(it["count"], it["rows"][:3]) for it in answer.get("results", ())])
                self.connection.sendall(json.dumps(answer).encode() + b"\n")
        except (LineCut, OSError):
            pass
        finally:
            self.log_off()
            self.hang_up()
            self.connection.close()

    def trace(self, direction, text):
        if TRACE:
            print(f"{time.monotonic():.3f}", self.session and self.session.id, direction, text, file=TRACE, flush=True)

    def answer(self, action, fields):
        try:
            if action in ("logon", "logoff"):
                return (self.log_on(**fields) if action == "logon" else self.log_off()) or {}
            return (getattr(self.session, f"on_{action}")(**fields) if self.session else control(action, **fields)) or {}
        except Failure as failure:
            return {"error": failure.worded(self.session.id if self.session else 0)}
        except LineCut:
            raise
        except Exception:
            if self.session and self.session.autocommit:
                self.session.end_transaction(commit=False)
            return {"error": f"[Teradata Database] [Error 3610] A fault of the stand-in: {traceback.format_exc(-3)}"}

    def log_on(self, parameters):
        host = parameters.get("host")
        if host not in systems:
            raise DriverFailure(493, f"[SQLState 08S01] Hostname lookup failed for {host}")
        session = Session(systems[host], parameters, self.hang_up)
        session.with_faults("logon", lambda: session.system.admit(parameters))
        session.database = session.database_named(parameters.get("database", "shop_user"))
        session.system.sessions.append(session)
        self.session = session

    def log_off(self):
        session, self.session = self.session, None
        if session:
            session.close()


def accept(listener):
    while True:
        Line(listener.accept()[0])


sys.setswitchinterval(0.001)
sys.setrecursionlimit(20000)
stack_size(64 << 20)
listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1])
listener.listen(256)
Thread(target=accept, args=(listener,), daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
os._exit(0)
