"""The base of every table's class. Its annotations say what each field may hold, and answers show it by them."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, get_args

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError
from pydantic_core import core_schema
from sqlalchemy.orm import DeclarativeBase, Session
from sqlalchemy.orm.attributes import flag_modified

from . import calls, columns, kinds
from .errors import Invalid

_AS_LOADED = "as loaded"  # where a record's state keeps a copy of its lists and values
_BY_CODE = "by code"  # Pydantic's context for a write, which may give a float for a Decimal
preparations: dict[type, Callable[[Any], None]] = {}  # by table


class Record(DeclarativeBase):
    def __repr__(self) -> str:
        return f"<{type(self).__name__} {vars(self).get('id')}>"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        writing = core_schema.plain_serializer_function_ser_schema(shown)
        return core_schema.with_info_plain_validator_function(
            lambda value, info: _as_record(cls, value, info.context), serialization=writing
        )


@dataclass
class Field:
    attribute: str
    column: sa.Column[Any]
    kind: Any

    @property
    def wire_name(self) -> str:
        return str(self.column.info.get("alias", self.column.name))

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return calls.adapter(self.kind)


@cache
def fields_of(model: type[Record]) -> list[Field]:
    mapped = sa.inspect(model).columns.items()
    return [Field(name, column, get_args(model.__annotations__[name])[0]) for name, column in mapped]


def public_fields(model: type[Record]) -> list[Field]:
    return [field for field in fields_of(model) if not field.column.info.get("hidden")]


def shown(record: Record) -> dict[str, Any]:
    fields = public_fields(type(record))
    return {field.wire_name: calls.as_json(getattr(record, field.attribute), field.adapter) for field in fields}


def _as_record(model: type[Record], value: Any, context: Any) -> Record:
    """One that is given whole, inside a value, is only data: it is not the stored record."""
    if isinstance(value, model):
        return value
    names = {field.attribute: field for field in public_fields(model)}
    names |= {field.wire_name: field for field in names.values()}
    if not isinstance(value, dict) or value.keys() - names.keys():
        raise ValueError(f"must be a {model.__name__}")
    given = ((names[name], entry) for name, entry in value.items())
    return model(**{field.attribute: field.adapter.validate_python(entry, context=context) for field, entry in given})


@sa.event.listens_for(Record, "load", propagate=True)
@sa.event.listens_for(Record, "refresh", propagate=True)
def _remember(record: Record, *_: object) -> None:
    """SQLAlchemy does not notice a change inside a list or a value, so they are compared before each commit."""
    names = [field.attribute for field in fields_of(type(record)) if isinstance(field.column.type, columns.Json)]
    if values := {name: copy.deepcopy(vars(record)[name]) for name in names if name in vars(record)}:
        state = sa.inspect(record)
        state.info[_AS_LOADED] = values
        if state.session:
            state.session.info.setdefault(_AS_LOADED, set()).add(record)


def notice_inner_changes(db: Session) -> None:
    for record in db.info.get(_AS_LOADED, ()):
        for name, before in sa.inspect(record).info[_AS_LOADED].items():
            if record in db and vars(record).get(name, before) != before:
                flag_modified(record, name)


def _prepare(record: Record) -> None:
    """With its defaults, which SQLAlchemy would fill in only later."""
    for field in fields_of(type(record)) if sa.inspect(record).pending else ():
        default: Any = field.column.default
        if default and field.attribute not in vars(record):
            if default.is_scalar:
                setattr(record, field.attribute, default.arg)
            elif isinstance(field.column.type, columns.Json):
                setattr(record, field.attribute, default.arg(None))
    preparations[type(record)](record)


def check_changes(db: Session) -> None:
    """Holds each new or changed field to its type and its limits, whichever code set it."""
    for record in (each for each in (*db.new, *db.dirty) if isinstance(each, Record)):
        state = sa.inspect(record)
        if type(record) in preparations:
            _prepare(record)
        for field in fields_of(type(record)):
            for value in state.attrs[field.attribute].history.added or ():
                try:
                    fit = field.adapter.validate_python(value, strict=False, context=_BY_CODE)
                except ValidationError as error:
                    raise Invalid(f"{field.wire_name}: {kinds.explain(error)}") from None
                if fit != value or type(fit) is not type(value):
                    setattr(record, field.attribute, fit)


def remember_saved(db: Session) -> None:
    for record in (each for each in (*db.new, *db.dirty) if isinstance(each, Record)):
        _remember(record)
