"""Reads and writes single records, and pages of them."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

from .calls import OMITTED
from .errors import Forbidden, NotFound
from .records import Record

R = TypeVar("R", bound=Record)
Condition = sa.ColumnElement[bool]


def fetch(db: Session, model: type[R], value: Any, by: str = "id", *, to_change: bool = False) -> R:
    """Raises NotFound. With `to_change`, nobody else can change the record before the commit."""
    query = sa.select(model).where(getattr(model, by) == value)
    if to_change:
        query = query.with_for_update(key_share=True).execution_options(populate_existing=True)
    record = db.scalar(query)
    if record is None:
        raise NotFound(f"There is no such {model.__name__}.")
    return record


def allow(is_allowed: bool, message: str = "The record belongs to another user.") -> None:
    if not is_allowed:
        raise Forbidden(message)


def require_match(record: Record, /, **values: Any) -> None:
    """A record is not found under another record's path."""
    if any(value not in (None, OMITTED, getattr(record, name)) for name, value in values.items()):
        raise NotFound(f"There is no such {type(record).__name__} here.")


def save(db: Session, record: R, /, **values: Any) -> R:
    """A value that is OMITTED is left as it was, or takes its default."""
    for name, value in values.items():
        if value is not OMITTED:
            setattr(record, name, value)
    db.add(record)
    db.flush()
    return record


def equal(column: InstrumentedAttribute[Any], value: Any) -> Condition:
    """A filter that is None is not applied."""
    return sa.true() if value is None else column == value


def on_day(column: InstrumentedAttribute[Any], day: date | None) -> Condition:
    """In UTC."""
    if day is None:
        return sa.true()
    return column.between(datetime.combine(day, time.min, UTC), datetime.combine(day, time.max, UTC))


def page(
    db: Session,
    model: type[R],
    *where: Condition,
    any_of: Sequence[Condition] | None = None,
    order: Sequence[sa.ColumnElement[Any]] = (),
    limit: int | None = None,
    offset: int | None = None,
) -> list[R]:
    """Ties go to the newest. One of `any_of` must hold, unless that is None."""
    offset = offset or 0
    key = model.__table__.c.id
    query = sa.select(model).where(*where).order_by(*order, key.desc())
    if any_of is not None and len(any_of) > 1 and limit is not None:
        # No one index serves an OR, so each side gives its own first records.
        most = min(limit + offset, 2**63 - 1)
        sides = (query.with_only_columns(key).where(each).limit(most).subquery() for each in any_of)
        query = query.where(key.in_(sa.union_all(*map(sa.select, sides))))
    elif any_of is not None:
        query = query.where(sa.or_(sa.false(), *any_of))
    return list(db.scalars(query.limit(limit).offset(offset)))
