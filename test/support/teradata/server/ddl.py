"""Statements that are neither queries nor changes of rows. sqlglot reads too few of them, so they are read here."""

from dataclasses import replace

import rules
import uaf
from catalog import Column, Index, Table, View, now, serial
from convert import convert
from errors import Breach, Failure, syntax
from lexer import Reader, parse, unquoted
from plans import plan_for
from reserved import RESERVED
from sqltypes import parse_type, varchar
from translator import MOST_COLUMNS, Scope, Translator, named

MOST_COLUMNS_EVER = 2560
LONGEST_ROW = 1 << 20
# What EXPLAIN says that a scan takes.
STEP_SECONDS, ROW_SECONDS = 0.03, 1e-5


def is_ddl(statement):
    """Whether only a commit may follow it."""
    words = [word.upper() for word in statement.shape[:1] + statement.shape[-1:]]
    return not rules.is_dml(statement.shape) and words[0] not in ("EXPLAIN", "SHOW", "HELP") and words != ["SET", "TRANSACTION"]


def run(session, statement):
    """Gives the columns, the rows and the count of its result."""
    definition = Definition(session, statement)
    method = getattr(definition, f"on_{definition.next().lower()}", None)
    if not method:
        raise syntax(f"expected something like a statement, not '{statement.shape[0]}'")
    return method() or ()


def bare_name(token):
    if token.upper() in RESERVED:
        raise Breach("reserved-word", 3707, f"Syntax error, expected something like a name, not the '{token}' keyword.")
    return unquoted(token)


def lines(title, texts):
    return [(title, varchar(32000))], [[text] for text in texts]


class Definition(Reader):
    def __init__(self, session, statement):
        super().__init__(statement.shape)
        self.session, self.statement, self.system = session, statement, session.system
        # EXPLAIN checks a statement, but takes no lock and changes nothing.
        self.explaining = False

    def lock(self, key, mode):
        return not self.explaining and self.system.locks.acquire(self.session, key, mode)

    def text(self):
        return self.statement.literals[int(self.next().strip("'"))]

    def place(self):
        """The name that comes next, in its database, once no one else is using it."""
        database, name = self.name()
        bare_name(self.tokens[self.at - 1])
        database = self.session.database_named(database or self.session.database)
        self.lock((database.lower(), name.lower()), "EXCLUSIVE")
        return database, name

    def existing(self, kind=None, mode="EXCLUSIVE"):
        name = self.name()
        found = self.session.resolve(*name)
        if not getattr(found, "volatile", False) and self.lock(found.key, mode):
            found = self.session.resolve(*name)
        if kind and not isinstance(found, kind):
            raise Failure(3853 if kind is Table else 3854, f"'{found.name}' is not a {kind.__name__.lower()}.")
        return found

    def put(self, old, new):
        """Replaces an entry of the catalog. Either may be None."""
        if self.explaining:
            return
        volatile = getattr(old or new, "volatile", False)
        entries = self.session.volatile if volatile else self.system.relations

        def swap(out, into):
            if out:
                entries.pop(out.key[1] if volatile else out.key)
            if into:
                entries[into.key[1] if volatile else into.key] = into

        swap(old, new)
        self.session.undo.steps.append(lambda: swap(new, old))

    def refuse_existing(self, database, name):
        if found := self.session.find(database, name):
            raise Failure(3804 if isinstance(found, View) else 3803, f"{type(found).__name__} '{name}' already exists.")

    def on_create(self):
        if self.take("VIEW", "RECURSIVE VIEW"):
            return self.view(replacing=False)
        if self.take("DATABASE", "USER"):
            name = unquoted(self.next())
            if name.lower() in self.system.databases:
                raise Failure(5612, f"A user, database, role, or zone with the specified name already exists: {name}.")
            self.system.databases[name.lower()] = name
            return None
        if kind := self.take("INDEX", "UNIQUE INDEX"):
            self.until("(")
            index = Index(tuple(self.names()), kind != "INDEX", False)
            self.expect("ON")
            table = self.existing(Table)
            return self.put(table, replace(table, indexes=(*table.indexes, index)))
        options = []
        while option := self.take("MULTISET", "SET", "VOLATILE"):
            options.append(option)
        self.expect("TABLE")
        return self.table("VOLATILE" in options, "SET" in options)

    def on_execute(self):
        uaf.execute(self)

    def on_replace(self):
        self.expect("VIEW", "RECURSIVE VIEW")
        self.view(replacing=True)

    def view(self, replacing):
        database, name = self.place()
        names = self.names() if self.peek() == "(" else None
        self.expect("AS")
        old = self.session.find(database, name)
        if not (replacing and isinstance(old, View)):
            self.refuse_existing(database, name)
        query, literals = self.tokens[self.at :], tuple(self.statement.literals)
        translator = Translator(self.session, literals)
        translator.home, translator.within_view = self.session.database, True
        found = translator.query(parse(query).tree)
        if found.ordered and "TOP" not in map(str.upper, query):
            raise Breach("no-inner-order-by", 3706, "Syntax error: ORDER BY is not allowed in a view.")
        if any(self.session.resolve(*used) is old for used, _ in translator.relations):
            raise Failure(3705, f"The view '{name}' would refer to itself.")
        unique = len({it.name.lower() for it in found.columns}) == len(found.columns)
        columns = tuple((new.name, it.name if unique else "") for new, it in zip(named(found.columns, names, "a view"), found.columns))
        self.put(old, View(database, name, columns, self.statement.text, query=query, literals=literals, home=self.session.database))

    def column(self, tokens, slot):
        """A column, and the index that it declares."""
        reader = Reader(tokens)
        name = bare_name(reader.next())
        words = " ".join(tokens[1:]).upper()
        type = parse_type(words)
        spelled = "CHARACTER SET" in words and (type.large or "CASESPECIFIC" in words)
        if self.session.ours and type.kind == "text" and not spelled:
            raise Breach("text-rules-spelled", 3706, f"Give {name} a character set and a case rule: the defaults vary.")
        reader.until("DEFAULT")
        default = None
        if reader.take("DEFAULT"):
            translator = Translator(self.session, self.statement.literals)
            translator.within_view = True
            value = translator.value(parse(("SELECT", *reader.until("NOT", "CHECK"))).tree.expressions[0], Scope())
            default = convert(value, type).sql.replace("\x01NOW\x01", "make_timestamp(epoch_us(now()))")
        index = Index((name,), True, "PRIMARY KEY" in words) if "PRIMARY KEY" in words or "UNIQUE" in words else None
        if index and "NOT NULL" not in words:
            raise Failure(3706, "Syntax error: a column of a PRIMARY KEY or a UNIQUE constraint must be NOT NULL.")
        return Column(name, type, slot, "NOT NULL" in words, default), index

    def elements(self, table):
        for item in Reader(self.group()).items():
            reader = Reader(item)
            if reader.take("CONSTRAINT"):
                reader.next()
            if kind := reader.take("PRIMARY KEY", "UNIQUE"):
                table.indexes += (Index(tuple(reader.names()), True, kind == "PRIMARY KEY"),)
            elif reader.take("PERIOD FOR"):
                table.validtime = (unquoted(reader.next()), *reader.names())
            elif not reader.take("CHECK", "FOREIGN KEY"):
                column, index = self.column(item, f"c{len(table.columns)}")
                table.columns += (column,)
                table.indexes += (index,) if index else ()
                if item[-1].upper() == "VALIDTIME":
                    table.validtime = (column.name, column.name)

    def layout(self, table):
        """The clauses after the columns."""
        said = False
        while self.peek():
            if self.take("NO PRIMARY INDEX"):
                said = True
            elif kind := self.take("UNIQUE PRIMARY INDEX", "PRIMARY INDEX", "UNIQUE INDEX", "INDEX"):
                self.until("(")
                primary = "PRIMARY" in kind
                others = tuple(it._replace(primary=False) if primary else it for it in table.indexes)
                table.indexes = (*others, Index(tuple(self.names()), "UNIQUE" in kind, primary))
            elif self.take("PARTITION BY"):
                words = {unquoted(it).lower() for it in self.until("ON", "INDEX", "UNIQUE")}
                table.partitioning = tuple(it.name for it in table.columns if it.name.lower() in words)
            elif self.take("ON COMMIT PRESERVE ROWS"):
                table.keeps_rows = True
            else:
                self.expect(",", "ON COMMIT DELETE ROWS")
        if not said and not table.primary_index:
            table.indexes += (Index((table.columns[0].name,), False, True),)
        for name in (name for index in table.indexes for name in index.columns):
            if not table.column(name):
                raise Failure(3810, f"Column/Parameter '{table.name}.{name}' does not exist.")
            if table.column(name).type.large:
                raise Failure(5660, "Cannot create index on LOB columns.")

    def table(self, volatile, is_set):
        session = self.session
        if volatile:
            database, name = self.name()
            if (database or session.user).lower() != session.user.lower():
                raise Failure(5340, "Database name, if specified, must be the login user name for a volatile table.")
            if len(session.volatile) >= self.system.settings["volatileTables"]:
                raise Breach("volatile-count", 5339, "A session holds at most 1,000 volatile tables.")
        database, name = (session.user, name) if volatile else self.place()
        self.refuse_existing(database, name)
        table = Table(database, name, (), self.statement.text, is_set=is_set, volatile=volatile, keeps_rows=not volatile)
        while self.take(","):
            self.until(",", "(", "AS")
        filling = None
        if self.take("AS"):
            filling = self.copied(table)
        else:
            self.elements(table)
        self.layout(table)
        table.columns_ever = len(table.columns)
        check_size(table)
        self.system.storages.add(table.storage)
        session.duck.execute(f"create table {table.storage} ({', '.join(map(spelled, table.columns))})")
        count = session.duck.execute(f"insert into {table.storage} {filling}").fetchone()[0] if filling else 0
        # A snapshot from before this moment does not hold the table.
        table.changed[None] = next(serial)
        self.put(None, table)
        return (), (), count

    def copied(self, table):
        """Takes the columns of a query or of another table, and gives the SQL for its rows."""
        start = self.at
        if self.peek() == "(":
            query = self.group()
        else:
            table.indexes = self.session.resolve(*self.name()).indexes
            query = ("SELECT", "*", "FROM", *self.tokens[start : self.at])
        plan, relations = self.session.locked(query, self.statement.literals)
        table.columns = tuple(named(plan.columns, None, "a table"))
        with_data = self.expect("WITH DATA", "WITH NO DATA") == "WITH DATA"
        self.take("AND STATISTICS", "AND STATS", "AND NO STATISTICS")
        return self.session.filled(plan.sql, self.statement.literals, relations) if with_data else None

    def on_alter(self):
        self.expect("TABLE")
        old = self.existing(Table)
        if old.volatile:
            raise Failure(5341, f"Volatile table '{old.name}' not allowed in statement.")
        table, steps = replace(old, altered=now()), []
        for item in self.items():
            reader = Reader(item)
            action = reader.expect("ADD", "DROP", "RENAME")
            if action == "ADD":
                column, _ = self.column(item[1:], f"c{table.columns_ever}")
                if earlier := table.column(column.name):
                    if not (earlier.type.name == column.type.name == "VARCHAR" and column.type.size >= earlier.type.size):
                        raise Failure(3558, f"Cannot alter the specified attribute(s) for {column.name}.")
                    table.columns = tuple(it._replace(type=column.type) if it is earlier else it for it in table.columns)
                    continue
                table.columns += (column,)
                table.columns_ever += 1
                steps.append(f"add column if not exists {spelled(column._replace(required=False))}")
                continue
            name = bare_name(reader.next())
            if not (column := table.column(name)):
                raise Failure(3810, f"Column/Parameter '{table.database}.{table.name}.{name}' does not exist.")
            if any(name.lower() in map(str.lower, it.columns) for it in table.indexes):
                raise Failure(3557, f"Column {name} is an index column and cannot be dropped or renamed.")
            renamed = reader.take("TO", "AS") and column._replace(name=bare_name(reader.next()))
            table.columns = tuple(filter(None, (renamed if it is column else it for it in table.columns)))
            steps += [f"alter {column.slot} drop not null"] * (column.required and not renamed)
        check_size(table)
        for step in steps:
            self.session.duck.execute(f"alter table {table.storage} {step}")
        table.changed[None] = next(serial)
        self.put(old, table)

    def on_drop(self):
        kind = self.expect("TABLE", "VIEW", "DATABASE", "STATISTICS", "STATS")
        if kind == "DATABASE":
            name = self.session.database_named(unquoted(self.next())).lower()
            if any(database == name for database, _ in self.system.relations):
                raise Failure(3552, "Cannot DROP databases with tables, journal tables, views, macros, or zones.")
            del self.system.databases[name]
        elif kind in ("TABLE", "VIEW"):
            found = self.existing(Table if kind == "TABLE" else View)
            self.end()
            self.discard(found)
        else:
            self.until("ON")
            self.expect("ON")
            self.existing(Table, "ACCESS").statistics.clear()

    def discard(self, relation):
        self.put(relation, None)
        if isinstance(relation, Table) and not self.explaining:
            self.session.dropped.append(relation.storage)

    def on_delete(self):
        self.expect("DATABASE")
        name = self.session.database_named(unquoted(self.next())).lower()
        for relation in [it for it in self.system.relations.values() if it.key[0] == name]:
            self.discard(relation)

    def on_rename(self):
        old = self.existing(Table if self.expect("TABLE", "VIEW") == "TABLE" else View)
        self.expect("TO", "AS")
        database, name = self.place()
        if getattr(old, "volatile", False) or database.lower() != old.key[0]:
            raise Failure(3801, "An object cannot be renamed into another database.")
        self.refuse_existing(database, name)
        self.put(old, replace(old, name=name, altered=now()))

    def on_comment(self):
        self.take("ON")
        column = None
        if self.take("COLUMN"):
            *path, column = [unquoted(it) for it in self.until("IS", "AS") if it != "."]
            found = self.session.resolve(*[None, *path][-2:])
        else:
            self.take("TABLE", "VIEW")
            found = self.existing()
        self.take("IS", "AS")
        text = self.text()
        if len(text) > 255:
            raise Failure(3738, "A comment is longer than 255 characters.")
        changes = {"column_comments": {**found.column_comments, column.lower(): text}} if column else {"comment": text}
        self.put(found, replace(found, **changes))

    def on_collect(self):
        self.take("SUMMARY")
        self.expect("STATISTICS", "STATS")
        groups, table = [], None
        while self.peek():
            if self.take("ON"):
                self.take("TEMPORARY")
                table = self.existing(Table, "ACCESS")
            elif self.take("COLUMN", "INDEX"):
                groups.append(tuple(self.names() if self.peek() == "(" else [unquoted(self.next())]))
            else:
                self.next()
        rows = self.session.duck.execute(f"select count(*) from {table.storage}").fetchone()[0]
        for names in groups or list(table.statistics):
            columns = [table.column(name) for name in names]
            if not all(columns) or any(it.type.large for it in columns):
                raise Failure(5628, f"Column {', '.join(names)} not found in {table.database}.{table.name}, or is a LOB.")
            distinct = f"select count(distinct ({', '.join(it.slot for it in columns)})) from {table.storage}"
            table.statistics[tuple(it.name for it in columns)] = (now(), rows, self.session.duck.execute(distinct).fetchone()[0])

    def on_database(self):
        self.session.database = self.session.database_named(unquoted(self.next()))

    def on_grant(self):
        """Every user here may do everything."""

    on_revoke = on_grant

    def on_set(self):
        if not self.take("QUERY_BAND ="):
            setting = self.expect("TIME ZONE", "SESSION CHARACTER SET UNICODE PASS THROUGH", "SESSION DATEFORM", "SESSION COLLATION")
            self.session.settings["PASS THROUGH" if "PASS" in setting else setting] = self.statement.text
            return
        band = "" if self.take("NONE") else self.text()
        rules.check_query_band(band)
        updating = self.take("UPDATE")
        scope = self.expect("FOR SESSION", "FOR TRANSACTION").split()[1]
        self.session.bands[scope] = band + self.session.bands.get(scope, "") * bool(updating)

    def on_show(self):
        found = self.existing(Table if self.expect("TABLE", "VIEW") == "TABLE" else View, "ACCESS")
        return lines("Request Text", [found.text.replace("\n", "\r")])

    def on_help(self):
        self.expect("VOLATILE TABLE")
        return lines("Table Name", [it.name for it in self.session.volatile.values()])

    def on_explain(self):
        """A plan in Teradata's words, though not one that its optimizer would choose."""
        if verb := self.take("DROP", "REPLACE", "RENAME"):
            self.explaining = True
            getattr(self, f"on_{verb.lower()}")()
            return lines("Explanation", ["  1) First, we lock the dictionary's rows for write."])
        plan, relations = plan_for(self.session, self.tokens[self.at :], self.statement.literals)
        uses = [relations[int(it[1:])] for it in plan.sql.split("\x01")[1::2] if it[0] == "t"]
        tables = [it for it in uses if isinstance(it, Table)]
        steps = [f"First, we lock {it.database}.{it.name} for read." for it in tables[:1]]
        total = 0
        for at, table in enumerate(tables):
            rows = self.session.duck.execute(f"select count(*) from {table.storage}").fetchone()[0]
            seconds = round(STEP_SECONDS + rows * ROW_SECONDS, 2)
            total += seconds
            read = f"{table.database}.{table.name} by way of an all-rows scan"
            how = f"JOIN step from Spool {at} (Last Use), which is joined to {read}. They are joined using a merge join. The result goes"
            steps.append(
                f"We do an all-AMPs {how if at else f'RETRIEVE step from {read}'} into Spool {at + 1} (all_amps). The size of"
                f" Spool {at + 1} is estimated with {'high' if table.statistics else 'no'} confidence to be {rows:,} rows."
                f" The estimated time for this step is {seconds:.2f} seconds."
            )
        steps.append("Finally, we send out an END TRANSACTION step to all AMPs involved in processing the request.")
        numbered = [f"  {at + 1}) {step}" for at, step in enumerate(steps)]
        last = f"  -> The contents of Spool {len(tables)} are sent back to the user. The total estimated time is {total:.2f} seconds."
        return lines("Explanation", [*numbered, last])


def spelled(column):
    return f"{column.slot} {column.type.duck}{' not null' * column.required}{f' default ({column.default})' if column.default else ''}"


def check_size(table):
    named(table.columns, None, "a table")
    if len(table.columns) > MOST_COLUMNS or table.columns_ever > MOST_COLUMNS_EVER:
        raise Breach("column-count", 3919, "Table has too many columns.")
    if sum(40 if it.type.large else it.type.bytes for it in table.columns) > LONGEST_ROW:
        raise Breach("row-size", 3933, "The Maximum Possible Row Length in the Table is too Large.")
