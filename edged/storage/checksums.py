"""Checksums of whole tables. SQLite checks its own structure, but takes a changed byte in a value as read.

A table's checksum is the sum of its rows' CRCs, which triggers keep current in the same transaction. Those
need a function that only edged's connections have. So a stored trigger counts every write as `unsummed`, and
ours takes that back: after a write by an older release or by `sqlite3`, the sum is known to be out of date.
"""

import re
import sqlite3
import zlib

_TABLE = """CREATE TABLE IF NOT EXISTS table_sums (name TEXT PRIMARY KEY, columns TEXT NOT NULL,
    total INTEGER NOT NULL, unsummed INTEGER NOT NULL)"""
_TERMS = {"INSERT": "+ {new}", "DELETE": "- {old}", "UPDATE": "+ {new} - {old}"}


def crc(*values: object) -> int:
    total = 0
    for value in values:
        if isinstance(value, float) and value.is_integer():  # SQLite may give either type for these.
            value = int(value)
        # With its type: one bit turns text into a blob, which no query for that text finds.
        total = zlib.crc32(type(value).__name__.encode(), total)
        total = zlib.crc32(value if isinstance(value, bytes) else str(value).encode(), total)
    return total


def prepare(db: sqlite3.Connection) -> None:
    db.create_function("crc", -1, crc, deterministic=True)
    db.execute("PRAGMA recursive_triggers = ON")  # Else REPLACE deletes a row without firing a trigger.


def summed(db: sqlite3.Connection) -> dict[str, str]:
    """The tables whose sum is current, each with the columns that it covers."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'table_sums'").fetchall():
        return {}
    rows = db.execute("SELECT name, columns FROM table_sums WHERE unsummed = 0").fetchall()
    # They go into queries, so a damaged entry counts as none.
    return dict(row for row in rows if all(isinstance(v, str) and re.fullmatch(r"[\w,]+", v) for v in row))


def _columns(db: sqlite3.Connection, table: str) -> str:
    return ",".join(row[1] for row in db.execute(f"PRAGMA table_info([{table}])").fetchall())


def _row_crc(row: str, columns: str) -> str:
    return f"crc({', '.join(f'[{row}].[{column}]' for column in columns.split(','))})"


def _total(table: str, columns: str) -> str:
    return f"(SELECT coalesce(sum({_row_crc(table, columns)}), 0) FROM [{table}])"


def differs(db: sqlite3.Connection, table: str) -> bool:
    """Whether the rows are not those that were written. False if there is no sum to compare with."""
    if (columns := summed(db).get(table)) is None:
        return False
    query = f"SELECT 1 FROM table_sums WHERE name = ? AND unsummed = 0 AND total != {_total(table, columns)}"
    return bool(db.execute(query, (table,)).fetchall())


def is_current(db: sqlite3.Connection, table: str) -> bool:
    return summed(db).get(table) == _columns(db, table)


def begin(db: sqlite3.Connection, table: str) -> None:
    """Take the table's rows as right. Call it inside a transaction."""
    columns = _columns(db, table)
    db.execute(_TABLE)
    db.execute(f"REPLACE INTO table_sums VALUES (?, ?, {_total(table, columns)}, 0)", (table, columns))
    for action in _TERMS:
        db.execute(
            f"""CREATE TRIGGER IF NOT EXISTS count_{table}_{action} AFTER {action} ON {table}
            BEGIN UPDATE table_sums SET unsummed = unsummed + 1 WHERE name = '{table}'; END"""
        )


def follow(db: sqlite3.Connection, table: str) -> None:
    """Keep the table's sum current through this connection's writes."""
    columns = _columns(db, table)
    for action, terms in _TERMS.items():
        change = terms.format(new=_row_crc("new", columns), old=_row_crc("old", columns))
        db.execute(
            f"""CREATE TEMP TRIGGER sum_{table}_{action} AFTER {action} ON main.{table} BEGIN
            UPDATE table_sums SET total = total {change}, unsummed = unsummed - 1
            WHERE name = '{table}' AND columns = '{columns}'; END"""
        )
