from itertools import pairwise

from planroom.plan import items as m
from tests.support.plans import good_plan


def crowded_plan():
    """With the diagrams of a real one: ten parts, a flow that comes back, and a tall graph of tasks."""
    plan = good_plan()
    names = ["Web pages", "Work orders", "Approvals and costs", "People and access", "Mail outbox", "Maintenance"]
    for name, talks_to in zip(names, (names[1:4], names[2:5], names[3:5], [], ["Host SMTP"], names[4:5]), strict=True):
        plan.add(m.Component, name=name, runs_on="Shared host", talks_to=[*talks_to, "Store"])
    parties = ["Resident", *names[:3], names[1], names[4], "Resident"]
    hops = [m.Hop(source=one, target=other, data="A report") for one, other in pairwise(parties)]
    plan.add(m.Flow, name="Reporting a leak", steps=hops)
    for number in range(3, 31):
        after = [f"T{number - (2 if number % 6 == 0 else 1):03}"]
        plan.add(
            m.Task, title=f"Build step {number} of a long chain of work", depends_on=after, requirements=["FR-001"]
        )
    plan.declare("\n\n".join(f"class Part{n}(Table):\n    note: Note\n    tag: Tag" for n in range(8)))
    plan.declare("class CommonMemoSummary(Table):\n    note: Note")  # in wide letters
    return plan
