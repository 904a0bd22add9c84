"""Rubin's opsim database: SQLite, with a table of observations."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from skysched.core.arrays import Columns
from skysched.core.errors import InputError
from skysched.formats.sheet import Options, Sheet, require_at_most
from skysched.formats.writing import plain_rows

_TYPES = {"f": "REAL", "i": "INTEGER"}


def read_opsim(source: str, content: bytes, options: Options) -> Sheet:
    """The visits in a Rubin opsim database."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(content)
        stored = (
            "SELECT lower(c.name) FROM sqlite_master AS t, pragma_table_info(t.name) AS c "
            "WHERE t.type = 'table' AND t.name = 'observations'"
        )
        present = {name for (name,) in database.execute(stored)}
        if not present:
            raise InputError(f"{source} has no table of observations, as an opsim database has.")
        require_at_most(
            database.execute("SELECT count(*) FROM observations").fetchone()[0], source, options
        )
        count = "numExposures" if "numexposures" in present else "1"
        parts = {
            "ra_deg": "fieldRA",
            "dec_deg": "fieldDec",
            "start_utc": "strftime('%Y-%m-%dT%H:%M:%f', observationStartMJD + 2400000.5)",
            "exposure_s": f"1.0 * visitExposureTime / {count}",
            "count": count,
            "filter": "band" if "band" in present else "filter",
        } | {name: name for name in ("target_name", "tau", "seeingfwhmeff") if name in present}
        queries = (f"SELECT ifnull({part}, '') FROM observations" for part in parts.values())
        columns = [np.array([cell for (cell,) in database.execute(query)]) for query in queries]
    return Sheet(source, list(parts), columns)


def write_opsim(columns: Columns, path: Path) -> None:
    layout = (f"{name} {_TYPES.get(values.dtype.kind, 'TEXT')}" for name, values in columns.items())
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA journal_mode = OFF")  # The file is a scratch one until done.
            database.execute(f"CREATE TABLE observations ({', '.join(layout)})")
            insert = f"INSERT INTO observations VALUES ({', '.join('?' * len(columns))})"
            database.executemany(insert, plain_rows(columns))
    except sqlite3.OperationalError as problem:
        raise OSError(str(problem)) from None
