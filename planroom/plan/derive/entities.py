"""What follows from the columns: each entity's list of fields, and the relations."""

from planroom.plan import notation
from planroom.plan.derive.sync import Fields, sync
from planroom.plan.model import Entity, Plan, Relation


def parents(plan: Plan, entity: Entity) -> list[Entity]:
    """The entities of which a caller must name a record to create this one."""
    keys = [c.references for c in entity.columns if c.required and c.filled_by == "input" and c.references != entity.id]
    return [parent for key in dict.fromkeys(keys) if (parent := plan.entity(key))]


def derive(plan: Plan) -> None:
    relations: dict[str, Fields] = {}
    for entity in plan.tables():
        entity.fields = [notation.typed(column) for column in entity.columns]
        for column in entity.columns:
            if plan.entity(column.references):
                kind = "one-to-one" if column.unique else "one-to-many"
                relations[f"{entity.id}.{column.name}"] = {
                    "source": column.references,
                    "target": entity.id,
                    "kind": kind,
                }
    sync(plan, Relation, relations)
