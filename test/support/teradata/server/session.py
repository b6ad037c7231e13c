"""One session in ANSI mode: its requests, its transaction and its volatile tables."""

import json
import random
import re
from itertools import count
from threading import Event, Timer

import duckdb

import ddl
import rules
from catalog import SystemView, Table, now, serial
from convert import Value, collated, quoted
from errors import ENDS_TRANSACTION, Breach, Failure, from_duckdb
from fastload import FastLoad
from lexer import statements_of
from plans import plan_for
from sqltypes import described, parse_type, varchar, writer
from storage import Undo, database, rows_of

ESCAPE = re.compile(r"\s*\{fn teradata_(\w+)(?:\((.*?)\))?\}")
ROWS_AT_ONCE = 5000
SPOOL_ROWS = 2_000_000
# A batch of more rows than this locks its whole table.
MOST_ROW_LOCKS = 20
MOST_ANSWERS = 3000
DUPLICATES = {2801: "Duplicate unique prime key error", 2802: "Duplicate row error", 2803: "Secondary index uniqueness violation"}

numbers = count(1001)
answers = {}


class LineCut(Exception):
    pass


def result(columns=(), rows=(), count=None):
    return {"columns": [described(*it) for it in columns], "rows": rows, "count": len(rows) if count is None else count}


def metadata(found):
    """The row that `teradata_fake_result_sets` puts before a result. Its eighth cell describes the columns."""
    keys = {"Name": "name", "Title": "name", "TypeName": "type", "ByteCount": "bytes", "Precision": "precision",
            "Scale": "scale", "MaxCharacterCount": "characters"}
    columns = [{key: it[own] for key, own in keys.items()} for it in found["columns"]]
    return result([("", varchar(32000))] * 9, [[None] * 7 + [json.dumps(columns or None), "null"]])


def parameter_types(rows, declared):
    types = []
    for at, cells in enumerate(zip(*rows)):
        first = next((cell for cell in cells if cell is not None), "")
        # The driver sends a long text as a CLOB by itself.
        long = isinstance(first, str) and max(len(cell or "") for cell in cells) > 32000
        text = parse_type("CLOB")._replace(latin=False) if long else varchar(32000)
        types.append(declared.get(at) or (text if isinstance(first, str) else parse_type(first[0])))
    return tuple(types)


class Session:
    def __init__(self, system, parameters, hang_up):
        self.system, self.parameters, self.hang_up = system, parameters, hang_up
        self.id, self.ours = next(numbers), parameters.get("account") != "outside"
        self.user = parameters.get("user", "shop_user")
        self.database = parameters.get("database", self.user)
        self.duck, self.undo = database.cursor(), Undo(self.id)
        self.autocommit, self.after_ddl, self.in_transaction = True, False, False
        self.volatile, self.spools, self.settings, self.bands = {}, {}, {}, {}
        self.dropped, self.load, self.running = [], FastLoad(self), None
        self.cancelled, self.ended, self.is_cut = Event(), Event(), False

    # Names

    def find(self, database, name):
        if (database or self.user).lower() == self.user.lower() and name.lower() in self.volatile:
            return self.volatile[name.lower()]
        return self.system.relations.get(((database or self.database).lower(), name.lower()))

    def resolve(self, database, name):
        if found := self.find(database, name):
            return found
        self.database_named(database or self.database)
        raise Failure(3807, f"Object '{f'{database}.' if database else ''}{name}' does not exist.")

    def database_named(self, name):
        if found := self.system.databases.get(name.lower()):
            return found
        raise Failure(3802, f"Database '{name}' does not exist.")

    # Stopping

    def cancel(self):
        self.cancelled.set()
        if self.running:
            self.duck.interrupt()
        self.system.locks.wake()

    def cut(self):
        self.is_cut = True
        self.cancel()
        self.hang_up()

    def stop_if_cancelled(self):
        if self.cancelled.is_set() or self.is_cut:
            raise Failure(3110)

    def close(self):
        self.end_transaction(commit=False)
        for table in self.volatile.values():
            self.duck.execute(f"drop table if exists {table.storage}")
        self.system.sessions.remove(self)
        self.ended.set()

    # Transactions

    def end_transaction(self, commit):
        running, self.running = self.running, None
        try:
            self.load.end(commit)
            if not commit:
                self.undo.roll_back(self.duck)
            self.undo.close()
            for storage in self.dropped if commit else ():
                self.duck.execute(f"drop table if exists {storage}")
            for table in self.volatile.values():
                if not table.keeps_rows:
                    self.duck.execute(f"delete from {table.storage}")
                    self.undo.after_change(table)
        finally:
            self.undo, self.dropped, self.after_ddl, self.in_transaction = Undo(self.id), [], False, False
            self.bands.pop("TRANSACTION", None)
            self.system.locks.release(self)
            self.running = running

    def with_faults(self, request, work):
        fault = self.fault = self.system.fault_for(request) if self.ours else {}
        if "delay" in fault and self.cancelled.wait(fault["delay"]):
            raise Failure(3110)
        if fault.get("drop") == "before":
            raise LineCut
        if fault.get("error") not in (None, 2826):
            raise Failure(fault["error"], fault.get("message"))
        answer = work()
        if fault.get("drop") == "after":
            raise LineCut
        if fault.get("error"):
            raise Failure(2826)
        return answer

    # What the driver asks

    def on_autocommit(self, on):
        if on and not self.autocommit:
            self.end_transaction(commit=True)
        self.autocommit = on

    def on_commit(self):
        try:
            self.with_faults("commit", lambda: self.end_transaction(commit=True))
        except Failure:
            self.end_transaction(commit=False)
            raise

    def on_rollback(self):
        self.end_transaction(commit=False)

    def on_fetch(self, spool):
        self.with_faults("fetch rows", lambda: None)
        rows = self.spools[spool]
        page = rows[-ROWS_AT_ONCE:][::-1]
        del rows[-ROWS_AT_ONCE:]
        if not rows:
            del self.spools[spool]
        return {"rows": page, "more": spool if rows else None}

    def on_execute(self, sql, rows, ignore):
        escapes, text = {}, sql
        declared = {}
        while escape := ESCAPE.match(text):
            escapes[escape[1]], text = escape[2], text[escape.end() :]
            if escape[1] == "parameter":
                position, _, spelling = escape[2].partition(",")
                declared[int(position) - 1] = parse_type(spelling.strip())._replace(latin=False)
        if "nativesql" in escapes:
            return {"results": [result([("", varchar(32000))], [[self.native(escapes, text)]])]}
        seconds = int(escapes.get("request_timeout") or self.parameters.get("request_timeout", 0))
        timer = Timer(seconds, self.cancel) if seconds else None
        entry = {"session": self.id, "sql": sql, "band": dict(self.bands), "start": now(), "ours": self.ours, "user": self.user, "logdata": self.parameters.get("logdata")}
        self.system.log.append(entry)
        self.running = self.entry = entry
        try:
            if timer:
                timer.start()
            results = self.with_faults(sql.removeprefix("{fn teradata_fake_result_sets}"), lambda: self.request(text, escapes, rows, declared))
        except (Failure, duckdb.Error) as error:
            failure = error if isinstance(error, Failure) else from_duckdb(error)
            entry["error"] = failure.code
            if isinstance(failure, Breach) and self.ours:
                self.system.breaches.append(f"{failure}\n{sql[:2000]}")
            if self.autocommit or failure.code in ENDS_TRANSACTION:
                self.end_transaction(commit=False)
            if failure.code not in ignore:
                raise failure from None
            results = [result()]
        finally:
            self.running, entry["end"] = None, now()
            if timer:
                timer.cancel()
        entry["rows"] = sum(it["count"] for it in results)
        if "fake_result_sets" in escapes:
            results = [each for it in results for each in (metadata(it), it)]
        exact = "values_off" in escapes or ("values_on" not in escapes and self.parameters.get("teradata_values") == "false")
        return {"results": [self.first_page({**it, "teradataValues": not exact}) for it in results]}

    def first_page(self, found):
        if len(found["rows"]) <= ROWS_AT_ONCE:
            return found
        spool = next(serial)
        self.spools[spool] = found["rows"][: ROWS_AT_ONCE - 1 : -1]
        return {**found, "rows": found["rows"][:ROWS_AT_ONCE], "more": spool}

    def native(self, escapes, text):
        answers = {
            "get_errors": "\n".join(self.load.errors), "get_warnings": "\n".join(self.load.warnings),
            "database_version": self.system.settings["version"], "driver_version": "20.0.0.55", "amp_count": "4",
            "session_number": str(self.id), "connected": "true", "logon_sequence_number": str(self.load.number or ""),
        }
        return next((answers[name] for name in escapes if name in answers), text)

    # Running a request

    def request(self, text, escapes, rows, declared):
        statements = statements_of(text)
        for statement in statements:
            for breach in rules.breaches(statement, self.ours)[:1]:
                raise breach
        defining = [ddl.is_ddl(it) for it in statements]
        if self.after_ddl:
            raise Breach("ddl-ends-transaction", 3722, "Only a COMMIT WORK or null statement is legal after a DDL Statement.")
        if any(defining) and len(statements) > 1:
            raise Breach("ddl-stands-alone", 3576, "Data definition not valid unless solitary.")
        if self.ours and self.parameters.get("tmode") != "ANSI":
            raise Breach("ansi-mode", 3706, "Log on with tmode ANSI: the default follows the server.")
        if "PASS THROUGH" not in self.settings and re.search("[\U00010000-\U0010ffff]", text + (str(rows) if rows else "")):
            raise Failure(6706)
        types = parameter_types(rows, declared)
        cells = [[cell[1] if isinstance(cell, list) else cell for cell in row] for row in rows]
        self.in_transaction, self.now = True, f"timestamp '{now()}'"
        if escapes.get("rpo") == "S":
            results = [self.prepare(it, types) for it in statements]
        elif {"try_fastload", "require_fastload"} & set(escapes) and self.load.takes(statements[0], types, escapes):
            results = [result(count=self.load.add(cells))]
        else:
            results = self.run_all(statements, types, cells)
            self.after_ddl = any(defining)
        if self.autocommit:
            self.end_transaction(commit=True)
        return results or [result()]

    def prepare(self, statement, types):
        if not rules.is_dml(statement.shape):
            return result()
        plan, relations = self.locked(statement.shape, statement.literals, types, preparing=True)
        if plan.kind == "select":
            self.duck.execute("describe " + self.filled(plan.sql, statement.literals, relations, [None] * len(types)))
        return result([(it.name or f"Expression_{at + 1}", it.type) for at, it in enumerate(plan.columns)])

    def run_all(self, statements, types, rows):
        if len(statements) == 1 and not rules.is_dml(statements[0].shape):
            return [result(*ddl.run(self, statements[0]))]
        planned = [(it.literals, *self.locked(it.shape, it.literals, types, rows)) for it in statements]
        self.stop_if_cancelled()
        written = [(relations[plan.target], plan) for _, plan, relations in planned if plan.target is not None]
        # A request is done whole or not at all. With its locks in hand, a DuckDB transaction can see to that.
        several = written and (len(planned) > 1 or len(rows) > 1 or any(uniqueness(*it) for it in written))
        try:
            if several:
                self.duck.execute("begin")
            results = [self.run(*it, rows) for it in planned]
            for query, failure in dict(check for it in written for check in uniqueness(*it)).items():
                if self.duck.execute(query).fetchone():
                    raise failure
            if several:
                self.duck.execute("commit")
            return results
        except Exception:
            if several:
                self.duck.execute("rollback")
            raise
        finally:
            for table, _ in written:
                self.undo.after_change(table)

    def locked(self, shape, literals, types=(), rows=(), preparing=False):
        """A plan that still holds once its locks are granted."""
        while True:
            plan, relations = plan_for(self, shape, literals, types)
            waited = False
            for number, mode, row, nowait in plan.accesses:
                relation = relations[number]
                for key in self.row_keys(row, literals, rows) if not preparing else [None]:
                    if not getattr(relation, "volatile", True) and not preparing:
                        self.load.refuse_if_loading(relation)
                        hashed = key and tuple((part or "").upper().rstrip() for part in key)
                        waited |= self.system.locks.acquire(self, relation.key, mode, hashed, nowait)
            if not waited:
                return plan, relations

    def row_keys(self, row, literals, rows):
        if row is None or len(rows) > MOST_ROW_LOCKS:
            return [None]
        part = lambda it, cells: it if it[0] != "\x01" else cells[int(it[2:-1])] if it[1] == "?" else literals[int(it[1:-1])]
        return [tuple(part(it, cells) for it in row) for cells in rows or [()]]

    def filled(self, sql, literals, relations, cells=None):
        """Without `cells`, parameters come from the rows of a batch."""
        parts = sql.split("\x01")
        words = {"NOW": self.now, "USER": quoted(self.user), "DATABASE": quoted(self.database), "SESSION": str(self.id)}
        for at in range(1, len(parts), 2):
            name = parts[at]
            if name.isdigit():
                parts[at] = quoted(literals[int(name)])
            elif name[0] == "t":
                parts[at] = self.rows_in(relations[int(name[1:])], sql)
            elif name[0] == "?" and cells is None:
                parts[at] = f"r[{int(name[1:]) + 1}]"
            elif name[0] == "?":
                parts[at] = "null" if cells[int(name[1:])] is None else quoted(cells[int(name[1:])])
            else:
                parts[at] = words[name]
        return "".join(parts)

    def rows_in(self, relation, sql):
        if not isinstance(relation, SystemView):
            return relation.storage
        if isinstance(found := relation.rows(self), str):
            return found
        used = [it for it in relation.columns if f".{it.slot}" in sql] or relation.columns[:1]
        listed = ", ".join(f"cast(r[{at + 1}] as {it.type.duck}) as {it.slot}" for at, it in enumerate(used))
        rows = [[row.get(it.name) for it in used] for row in found]
        return f"(select {listed} from {rows_of(rows)})"

    def run(self, literals, plan, relations, rows):
        if plan.kind == "lock":
            return result()
        if plan.values and len(rows) > 1:
            # Backwards, since a table keeps no order.
            steps = [f"{self.filled(plan.sql, literals, relations)} from {rows_of(rows[::-1])}"]
        else:
            steps = [self.filled(plan.sql, literals, relations, cells) for cells in rows or [()]]
        if plan.kind == "select":
            return self.select(plan, steps[0], relations)
        table = relations[plan.target]
        row = [it.row for it in plan.accesses if it.relation == plan.target and it.mode in ("WRITE", "EXCLUSIVE")]
        for key in () if self.autocommit else self.row_keys(row[0] if all(row) else None, literals, rows):
            self.undo.before_change(table, rows_with(table, key))
        return result(count=sum(self.duck.execute(step).fetchone()[0] for step in steps))

    def select(self, plan, sql, relations):
        """Most queries ask again what was just asked, so small answers are kept while their tables stay the same."""
        key = (sql, *(max(it.changed.values()) for it in relations if isinstance(it, Table)))
        rows = answers.get(key)
        if rows is None:
            rows = self.duck.execute(sql).fetchmany(SPOOL_ROWS + 1)
            if len(answers) > MOST_ANSWERS:
                answers.clear()
            if len(rows) < 100 and "random()" not in sql:
                answers[key] = rows
        if len(rows) > SPOOL_ROWS:
            raise Failure(2646)
        if not plan.ordered and len(rows) > 1:
            rows = rows[::-1] if len(rows) < 4 else random.Random(len(rows)).sample(rows, len(rows))
        writers = [(at, write) for at, it in enumerate(plan.columns) if (write := writer(it.type))]
        if writers:
            rows = list(map(list, rows))
            for row in rows:
                for at, write in writers:
                    if row[at] is not None:
                        row[at] = write(row[at])
        return result([(it.name or f"Expression_{at + 1}", it.type) for at, it in enumerate(plan.columns)], rows)


def rows_with(table, key):
    """A condition for the rows of one row hash."""
    tests = []
    for name, part in zip(table.primary_index, key or ()):
        column = table.column(name)
        given = Value("null" if part is None else f"try_cast({quoted(part)} as {column.type.duck})", column.type)
        tests.append(f"{collated(Value(column.slot, column.type), True)} is not distinct from {collated(given, True)}")
    return " and ".join(tests) or "true"


def uniqueness(table, plan):
    """For each unique index that a statement could break: a query that finds a breach, and the failure for it."""
    unique = [(it.columns, 2801 if it.primary else 2803) for it in table.indexes if it.unique]
    checks = []
    for names, code in unique + [([it.name for it in table.columns], 2802)] * table.is_set:
        if plan.kind != "delete" and (not plan.sets or any(name.lower() in plan.sets for name in names)):
            keys = ", ".join(collated(Value(it.slot, it.type)) for it in map(table.column, names))
            failure = Failure(code, f"{DUPLICATES[code]} in {table.database}.{table.name}.")
            checks.append((f"select 1 from {table.storage} group by {keys} having count(*) > 1", failure))
    return checks
