"""The `baked/` directory: the database, the user's signing key and the audit log. Several gateways share them."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cryptography.hazmat.primitives import hashes, hmac

from nwd_gateway.storage.journal import append_entry
from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.errors import NwdError
from nwd_host.common.format_version import check_format_version
from nwd_host.common.settings import ensure_data_directory

SCHEMA_VERSION = 1
_KEY_BYTES = 32
_LOCK_TIMEOUT_S = 10
_SCHEMA = (
    """CREATE TABLE shapes (
        id TEXT PRIMARY KEY, host TEXT NOT NULL, language TEXT NOT NULL, runs INTEGER NOT NULL,
        last_run REAL NOT NULL, histories TEXT NOT NULL, template TEXT, parameters TEXT,
        state TEXT NOT NULL DEFAULT 'open', snoozed_until REAL NOT NULL DEFAULT 0)""",
    "CREATE TABLE tools (name TEXT PRIMARY KEY, definition TEXT NOT NULL, signature TEXT NOT NULL)",
)


class BakeStore:
    """The database and the signing key. Valid only inside `open_store`, which holds the write lock."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.execute = database.execute
        self._key = _load_signing_key()

    def sign(self, purpose: str, text: str) -> str:
        """Return the hexadecimal HMAC-SHA256 of `text`. `purpose` separates the uses of the key."""
        signer = hmac.HMAC(self._key, hashes.SHA256())
        signer.update(f"{purpose}\n{text}".encode(errors="surrogatepass"))
        return signer.finalize().hex()


@contextmanager
def open_store() -> Iterator[BakeStore]:
    """Yield the store for one write transaction, which commits unless the block raises."""
    path = ensure_data_directory("baked") / "bake.db"
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_S, isolation_level=None)) as database:
            database.row_factory = sqlite3.Row
            # A literal that later becomes a parameter must not remain in a free page.
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            _initialize_schema(database)
            yield BakeStore(database)
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise NwdError("HOST_BUSY", "Another process has locked bake.db.", "Try again shortly.") from None
        hint = "Restore baked/bake.db in the data directory from a backup, or move it away to start an empty one."
        raise NwdError("INVALID_FILE", f"bake.db cannot be used: {error}.", hint) from None


def append_audit_entry(event: str, **details: object) -> None:
    """Append `event` with `details` to the audit log."""
    append_entry(ensure_data_directory("baked") / "audit.jsonl", {"event": event, **details})


def _initialize_schema(database: sqlite3.Connection) -> None:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    check_format_version("bake.db", version, SCHEMA_VERSION)
    if version == 0:
        for statement in (*_SCHEMA, f"PRAGMA user_version = {SCHEMA_VERSION}"):
            database.execute(statement)


def _load_signing_key() -> bytes:
    path = ensure_data_directory("baked") / "signing.key"
    if not path.exists():
        with replace_atomically(path, private=True) as temporary_path:
            temporary_path.write_bytes(secrets.token_bytes(_KEY_BYTES))
    key = path.read_bytes()
    if len(key) != _KEY_BYTES:
        hint = "Restore it, or delete it and accept each tool again."
        raise NwdError("INVALID_FILE", "signing.key in the baked directory is damaged.", hint)
    return key
