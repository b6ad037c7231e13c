"""Reads a file of statements, one JSON string to a line, and says where sqlglot and sqlfluff, as shipped, give up."""

import json
import logging
import sys

import sqlglot
from sqlfluff.core import FluffConfig, Linter

logging.disable()
# A history with lags nests deeper than sqlfluff goes by default.
sys.setrecursionlimit(10_000)
limits = {"large_file_skip_byte_limit": 0, "max_parse_depth": 2000}
linter = Linter(config=FluffConfig(overrides={"dialect": "teradata", "templater": "raw", **limits}))


def by_sqlglot(statement):
    try:
        # It keeps a statement that it does not know as a Command, unread.
        return statement[:80] if isinstance(sqlglot.parse_one(statement, "teradata"), sqlglot.exp.Command) else None
    except sqlglot.errors.ParseError as error:
        first = error.errors[0]
        return first["start_context"][-40:] + first["highlight"] + first["end_context"][:40]


def by_sqlfluff(statement):
    for violation in linter.parse_string(statement + "\n").violations:
        return " ".join(statement.split("\n")[violation.line_no - 1 :])[violation.line_pos - 1 :][:80]
    return None


statements = map(json.loads, open(sys.argv[1]))
json.dump([{"sql": it, "sqlglot": by_sqlglot(it), "sqlfluff": by_sqlfluff(it)} for it in statements], sys.stdout)
