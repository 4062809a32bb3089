"""Removing every trace of deleted rows from a SQLite file.

`secure_delete` zeroes a deleted row, but copies of it linger in the write-ahead log and in the
gaps of pages that were once split. Only rewriting the tables removes those. VACUUM does that in
one transaction, during which nobody can write, so a large file is rewritten in short steps instead.
"""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from ..errors import Unavailable
from .locks import LOCK_SECONDS, local_lock

_TABLES = ("store", "checkpoints", "writes")
_VACUUM_BYTES = 32 * 2**20
_ROWS = 50
_STEP_SECONDS = 0.2
_PAUSE_SECONDS = 0.15  # a waiting writer tries again every 0.1 s


async def scrub(path: Path, lock: Path) -> None:
    async with local_lock(str(lock)):  # or waiting scrubs would use up the threads that turns need
        await asyncio.to_thread(_scrub, path, lock)


def _scrub(path: Path, lock: Path) -> None:
    with (
        FileLock(lock),
        closing(sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)) as db,
    ):
        # legacy_alter_table stops foreign keys from following a table that is renamed.
        db.executescript("PRAGMA secure_delete=ON; PRAGMA legacy_alter_table=ON;")
        for table in _TABLES:
            _discard_spare(db, table)  # in case the last scrub was interrupted
        [size] = db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
        if size <= _VACUUM_BYTES:
            db.execute("VACUUM")
        else:
            for table in _TABLES:
                try:
                    _rewrite(db, table)
                finally:
                    db.rollback()
                    _discard_spare(db, table)
        _empty_the_log(db)


def _empty_the_log(db: sqlite3.Connection) -> None:
    """Truncate the write-ahead log, and retry while another process is doing the same."""
    give_up = time.monotonic() + LOCK_SECONDS
    while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > give_up:
            raise Unavailable("Another process is holding SQLite's write-ahead log open.")
        time.sleep(_PAUSE_SECONDS)


def _rewrite(db: sqlite3.Connection, table: str) -> None:
    """Copy the table to a spare, which triggers keep up to date meanwhile, and swap the two."""
    spare = f"{table}_spare"
    columns = ", ".join(row[1] for row in db.execute(f"PRAGMA table_info({table})"))
    copy = f"INSERT OR REPLACE INTO {spare} (rowid, {columns}) SELECT rowid, {columns} FROM {table}"
    add, remove = (
        f"{copy} WHERE rowid = new.rowid;",
        f"DELETE FROM {spare} WHERE rowid = old.rowid;",
    )
    db.executescript(f"""
        BEGIN IMMEDIATE;
        {_definitions(db, table, spare)}
        CREATE TRIGGER {spare}_insert AFTER INSERT ON {table} BEGIN {add} END;
        CREATE TRIGGER {spare}_update AFTER UPDATE ON {table} BEGIN {remove} {add} END;
        CREATE TRIGGER {spare}_delete AFTER DELETE ON {table} BEGIN {remove} END;
        COMMIT;
    """)
    copied, [last] = 0, db.execute(f"SELECT max(rowid) FROM {table}").fetchone()

    def copy_some() -> bool:
        nonlocal copied
        some = db.execute(
            f"{copy} WHERE rowid > ? AND rowid <= ? ORDER BY rowid LIMIT ?", [copied, last, _ROWS]
        )
        copied = some.lastrowid or 0
        return some.rowcount > 0

    _in_steps(db, copy_some)
    db.executescript(f"""
        BEGIN IMMEDIATE;
        {_dropping_triggers(spare)}
        ALTER TABLE {table} RENAME TO {table}_old;
        ALTER TABLE {spare} RENAME TO {table};
        ALTER TABLE {table}_old RENAME TO {spare};
        COMMIT;
    """)


def _definitions(db: sqlite3.Connection, table: str, spare: str) -> str:
    """Return the SQL that creates the spare table and its indexes.

    An index cannot be renamed, so each copy adds a final underscore to its name or removes it.
    """
    query = "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL"
    script = ""
    for kind, name, sql in db.execute(f"{query} ORDER BY type DESC", [table]).fetchall():
        body = sql[sql.index("(") :]
        if kind == "table":
            script += f"CREATE TABLE {spare} {body};"
        else:
            other = name.removesuffix("_") if name.endswith("_") else f"{name}_"
            script += f"{sql[: sql.index(name)]} {other} ON {spare} {body};"
    return script


def _discard_spare(db: sqlite3.Connection, table: str) -> None:
    spare = f"{table}_spare"
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [spare]).fetchone():
        db.executescript(_dropping_triggers(spare))
        some = f"DELETE FROM {spare} WHERE rowid IN (SELECT rowid FROM {spare} LIMIT {_ROWS})"
        _in_steps(db, lambda: db.execute(some).rowcount > 0)
        db.execute(f"DROP TABLE {spare}")


def _dropping_triggers(spare: str) -> str:
    return "".join(f"DROP TRIGGER IF EXISTS {spare}_{on};" for on in ("insert", "update", "delete"))


def _in_steps(db: sqlite3.Connection, work: Callable[[], bool]) -> None:
    """Repeat `work` while it finds more to do, and let others write in between."""
    while True:
        db.execute("BEGIN IMMEDIATE")
        until = time.monotonic() + _STEP_SECONDS
        while (more := work()) and time.monotonic() < until:
            pass
        db.commit()
        if not more:
            return
        time.sleep(_PAUSE_SECONDS)
