"""Safe authentication: the account and session tables, and an owner for every other record."""

from planroom.plan.contract import ACCOUNT_EFFECTS, Column
from planroom.plan.conventions import phrase, usual_names
from planroom.plan.derive.sync import Fields, sync
from planroom.plan.model import Entity, Plan, Requirement, Risk

OWNER = "owner_id"
SESSIONS = "sessions"
ID_COLUMN = Column(name="id", type="int", filled_by="id")


def has_accounts(plan: Plan) -> bool:
    return any(operation.effect in ACCOUNT_EFFECTS for operation in plan.endpoints)


def account_entity(plan: Plan) -> Entity | None:
    if not has_accounts(plan):
        return None
    return next((entity for entity in plan.entities if entity.table in usual_names().account_tables), None)


def login_column(users: Entity) -> Column:
    return next(column for name in usual_names().login_columns if (column := users.column(name)))


def owned_entities(plan: Plan) -> list[Entity]:
    return [e for e in plan.tables() if not e.origin and any(column.filled_by == "caller" for column in e.columns)]


def derive(plan: Plan) -> None:
    if not has_accounts(plan):
        sync(plan, Entity, {})
        for entity in plan.tables():
            entity.columns = [column for column in entity.columns if column.filled_by != "caller"]
            entity.visibility = "anyone"
        return
    users = account_entity(plan) or plan.add(Entity, name="User", table="users", columns=[ID_COLUMN.model_copy()])
    _secure(users)
    for operation in plan.endpoints:
        if operation.effect in ACCOUNT_EFFECTS:
            operation.entity = users.id
    for entity in plan.tables():
        if entity is not users and not entity.origin:
            _give_owner(entity, users)
    columns = [
        ID_COLUMN.model_copy(),
        Column(name="user_id", type="int", references=users.id, filled_by="caller"),
        Column(name="token_hash", type="str", unique=True, secret=True, filled_by="hash"),
        Column(name="expires_at", type="datetime", filled_by="default"),
    ]
    # A product may have sessions of its own, such as a tutor's.
    is_taken = any(entity.table == SESSIONS and not entity.origin for entity in plan.entities)
    name, table = ("LoginSession", "login_sessions") if is_taken else ("Session", SESSIONS)
    sync(plan, Entity, {SESSIONS: {"name": name, "table": table, "columns": columns, "visibility": "owner"}})


def _secure(users: Entity) -> None:
    names = usual_names()
    users.visibility = "owner"
    users.columns = [c for c in users.columns if c.name not in names.password_columns or c.filled_by == "hash"]
    if not any(users.column(name) for name in names.login_columns):
        users.columns.append(Column(name=names.login_columns[0], type="str"))
    login = login_column(users)
    login.unique, login.required, login.filled_by = True, True, "input"
    if not users.column("password_hash"):
        users.columns.append(Column(name="password_hash", type="str", secret=True, filled_by="hash"))


def _give_owner(entity: Entity, users: Entity) -> None:
    if any(column.filled_by == "caller" for column in entity.columns):
        return
    # An owner that the caller could name would let one user write as another.
    entity.columns = [column for column in entity.columns if column.name not in usual_names().owner_columns]
    for column in entity.columns:
        if column.references == users.id:
            column.required = False
    entity.columns.insert(1, Column(name=OWNER, type="int", references=users.id, filled_by="caller"))
    entity.unique_together = [
        [name if entity.column(name) else OWNER for name in names] for names in entity.unique_together
    ]
    entity.visibility = "owner"


def state_guarantees(plan: Plan) -> None:
    """What the conventions promise, and the risks that they leave."""
    wanted: dict[str, Fields] = {}
    for name in ("passwords", "tokens") if has_accounts(plan) else ():
        wanted[name] = {
            "kind": "non_functional",
            "text": phrase(plan, f"quality.{name}"),
            "verify": phrase(plan, f"quality.{name}_verify"),
        }
    sync(plan, Requirement, wanted)
    applies = {"guessing": has_accounts(plan) and plan.interface == "http", "workers": plan.with_effect("notify")}
    risks: dict[str, Fields] = {
        name: {"text": phrase(plan, f"risk.{name}"), "mitigation": phrase(plan, f"risk.{name}_mitigation")}
        for name in applies
        if applies[name]
    }
    sync(plan, Risk, risks)


def assumptions(plan: Plan) -> list[str]:
    """What the conventions decided on the user's behalf."""
    lines = [phrase(plan, f"assumption.{entity.visibility}", entity=entity.name) for entity in owned_entities(plan)]
    if plan.interface == "http" and plan.tables() and not has_accounts(plan) and not plan.codebase:
        lines.append(phrase(plan, "assumption.open"))
    if plan.with_effect("notify"):
        lines.append(phrase(plan, "assumption.events"))
    return lines
