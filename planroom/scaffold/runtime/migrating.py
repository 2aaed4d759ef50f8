"""Applies the migrations: all that are due, or none, and only once however many workers start together."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import exc

from . import PACKAGE, changes
from .engines import is_postgresql, new_engine
from .errors import SetupError

WRITERS = "hashtext(current_schema() || ' writers')"  # the key of PostgreSQL's advisory lock
FOLDER = Path(__file__).parents[2] / "migrations"
log = logging.getLogger(PACKAGE)


def _is_current(connection: sa.Connection) -> bool:
    """Alembic is slow to import. Where every migration's file begins with its number, that is enough to tell."""
    numbers = [path.name.partition("_")[0] for path in (FOLDER / "versions").glob("[!_]*.py")]
    if not all(map(str.isdigit, numbers)) or not sa.inspect(connection).has_table("alembic_version"):
        return False
    versions = connection.scalars(sa.text("SELECT version_num FROM alembic_version")).all()
    return len(set(numbers)) == len(numbers) and list(versions) == sorted(numbers)[-1:]


@contextmanager
def alone(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction in which tables may be changed."""
    with engine.connect() as connection:
        if is_postgresql(connection):
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({WRITERS})")
        else:
            with suppress(exc.OperationalError):  # another worker is setting it
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            # SQLite changes a table by copying it, and dropping the old one must not cascade.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection
        if not is_postgresql(connection) and (row := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
            raise SetupError(f"No migration was applied, since a key in {row[0]} would name no record in {row[2]}.")
        connection.commit()


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    try:
        command.upgrade(settings, "head")
    except util.CommandError as error:
        raise SetupError(
            f"The database does not fit these migrations. Is it a newer version's, or another program's? {error}"
        ) from None
    except exc.DBAPIError as error:
        raise SetupError(
            f"A migration failed, so the database is as it was: {_cause(error)}. "
            f"Mend the data, or the migration in {PACKAGE}/migrations/versions."
        ) from None
    log.info("The database is up to date.")


def _cause(error: exc.DBAPIError) -> str:
    return str(error.orig).strip().partition("\n")[0].rstrip(".")


def bring_up_to_date(address: str) -> None:
    engine = new_engine(address)
    try:
        with engine.connect() as connection:
            is_current = _is_current(connection)
        if not is_current:
            with alone(engine) as connection:
                _upgrade(connection)
        if is_postgresql(engine) and changes.watched:
            with alone(engine) as connection:
                changes.note_on_postgresql(connection)
    except exc.DBAPIError as error:
        raise SetupError(f"The database cannot be opened: {_cause(error)}. Check DATABASE_URL.") from None
    finally:
        engine.dispose()
