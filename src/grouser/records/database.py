"""The database of runs and decisions: where it is, its tables, and how it is opened."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from grouser.records.folder import runs_root
from grouser.support.errors import GrouserError, InputError
from grouser.support.files import writing

_APPLICATION = 0x47525352  # "GRSR", in the file's header
_BUSY_TIMEOUT = 10.0  # s to wait for another writer
_HINT = "fix that, or give GROUSER_RUNS another folder"

#: The statements that lead from each version of the format to the next. Columns of JSON are marked as such.
_MIGRATIONS = (
    (
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL,
            folder TEXT NOT NULL,  -- relative to this file, if it lies below it
            rover TEXT NOT NULL,
            planet TEXT NOT NULL,
            seed INTEGER NOT NULL,
            driver TEXT NOT NULL,  -- "guided", or the scenario's drive.mode
            started TEXT NOT NULL,  -- ISO 8601, UTC
            outcome TEXT,  -- NULL while it runs, and if it was killed
            summary TEXT NOT NULL DEFAULT '{}',  -- JSON
            scenario TEXT NOT NULL  -- TOML
        )""",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            time REAL NOT NULL,  -- simulated seconds
            kind TEXT NOT NULL,
            operator TEXT NOT NULL,
            text TEXT NOT NULL,
            data TEXT NOT NULL,  -- JSON
            undone INTEGER NOT NULL DEFAULT 0  -- by going back to a checkpoint
        )""",
        """CREATE TABLE decisions (
            id INTEGER PRIMARY KEY,
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            time REAL NOT NULL,
            kind TEXT NOT NULL,
            subject TEXT NOT NULL,
            question TEXT NOT NULL,
            measurements TEXT NOT NULL,  -- JSON
            choice TEXT NOT NULL,
            detail TEXT NOT NULL,  -- JSON
            operator TEXT NOT NULL,
            note TEXT NOT NULL,
            outcome TEXT,  -- NULL until it is known
            aftermath TEXT NOT NULL DEFAULT '{}',  -- JSON
            undone INTEGER NOT NULL DEFAULT 0,
            picture BLOB  -- JPEG
        )""",
        "CREATE INDEX events_by_run ON events (run)",
        "CREATE INDEX decisions_by_run ON decisions (run)",
        "CREATE INDEX decisions_by_kind ON decisions (kind, subject)",
        f"PRAGMA application_id = {_APPLICATION}",
    ),
)
VERSION = len(_MIGRATIONS)


def database_path() -> Path:
    return runs_root() / "runs.sqlite"


def connect(path: Path) -> sqlite3.Connection:
    """Open the database, making it or bringing it up to date. Each statement commits by itself.

    A file that is newer, or is not Grouser's, is refused before anything is written to it.
    """
    with database_errors(path):
        # Closing a writable connection would fold a leftover log into the file; a read-only one would leave a log.
        version = _checked_version(path, "mode=ro" if _wal_path(path).exists() else "mode=rw") if path.exists() else 0
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, _BUSY_TIMEOUT, isolation_level=None, check_same_thread=False)
        try:
            connection.row_factory = sqlite3.Row
            if version < VERSION:
                _use_write_ahead_log(connection)
                _migrate(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            connection.close()
            raise
    return connection


def connect_to_read(path: Path) -> sqlite3.Connection:
    """Like `connect`, but it also works on a full or read-only disk.

    Even a reader of a write-ahead log creates files beside it, unless the database is opened as immutable.
    """
    try:
        return connect(path)
    except GrouserError:
        if _wal_path(path).exists() and _wal_path(path).stat().st_size:
            raise
        with contextlib.suppress(sqlite3.Error):
            if _checked_version(path, "immutable=1") == VERSION:
                connection = sqlite3.connect(_uri(path, "immutable=1"), uri=True, check_same_thread=False)
                connection.row_factory = sqlite3.Row
                return connection
        raise


@contextlib.contextmanager
def database_errors(path: Path) -> Iterator[None]:
    """A context that converts SQLite and disk errors to Grouser errors that say what to do."""
    try:
        with writing(path, _HINT):
            yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise GrouserError(f"{path}: {error}; free some space, or give GROUSER_RUNS another folder") from None
        damaged = name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT"))
        raise InputError(f"{path}: {error}; {'move it away, and a new one is made' if damaged else _HINT}") from None


def _wal_path(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _uri(path: Path, access: str) -> str:
    return f"{path.absolute().as_uri()}?{access}"


def _checked_version(path: Path, access: str) -> int:
    with contextlib.closing(sqlite3.connect(_uri(path, access), _BUSY_TIMEOUT, uri=True)) as probe:
        version, application, tables = probe.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
    if version > VERSION:
        raise InputError(
            f"{path}: is of version {version}, from a newer Grouser, and is left as it is; this one reads up to "
            f"{VERSION}. Upgrade Grouser, or give GROUSER_RUNS another folder"
        )
    if application != _APPLICATION and (version or tables):
        raise InputError(
            f"{path}: is another program's database, and is left as it is; give GROUSER_RUNS another folder"
        )
    return int(version)


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Switch to write-ahead logging. SQLite's busy timeout does not cover this, so retry while it is locked."""
    deadline = time.monotonic() + _BUSY_TIMEOUT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _migrate(connection: sqlite3.Connection) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        for reached, statements in enumerate(_MIGRATIONS[version:], version + 1):
            for statement in statements:
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {reached}")


class RunLock:
    """A lock that a run holds while its process lives, which tells a running run from one that was killed.

    It is SQLite's lock on an empty file, since that works alike on every system and between threads.
    """

    def __init__(self, database: Path, run: int) -> None:
        self._path = database.with_name(".running") / str(run)
        self._lock: sqlite3.Connection | None = None

    def acquire(self) -> None:
        self._path.parent.mkdir(exist_ok=True)
        self._lock = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        self._lock.execute("PRAGMA journal_mode = OFF")
        self._lock.execute("BEGIN EXCLUSIVE")

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            with contextlib.suppress(OSError):
                self._path.unlink()

    @property
    def held(self) -> bool:
        try:
            with contextlib.closing(sqlite3.connect(_uri(self._path, "mode=ro"), 0, uri=True)) as probe:
                probe.execute("PRAGMA user_version")
        except sqlite3.Error as error:
            return error.sqlite_errorname.startswith("SQLITE_BUSY")
        return False
