"""The scenarios that follow from a rule's written tests, against a service with one fault or none."""

import itertools
import json
import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest

from tests.verify.services import need, reply, serving, write_spec

FERRIES = '''
accounts(roles=["driver", "crew"])
class Ferry(Table):
    tonnes: int = Field(ge=1)
class Truck(Table):
    driver: User = Field(filled="caller")
    ferry: Ferry = Field(on_update=False)
    weight: int = Field(on_update=False)
    cargo: str | None = None
    state: Literal["ashore", "aboard"] = Field(default="ashore", on_create=False, on_update=False)
standard(Ferry, "create delete", who="user")
standard(Truck, "create list read update", who="owner")
events(Truck, who="owner", only="updated")
@route("POST /trucks/{truck_id}/board", who=["owner", "crew"])
def board(truck_id: int) -> Truck:
    """Conflict: the trucks aboard would weigh more than the ferry carries."""
def test_it():
    ann = user()
    ferry = ann.create_ferry(tonnes=10)
    one, two = ann.create_truck(ferry_id=ferry.id, weight=6), ann.create_truck(ferry_id=ferry.id, weight=5)
    assert ann.board(truck_id=one.id).state == "aboard"
    with raises(Conflict):
        ann.board(truck_id=two.id)
'''
# By fault, the scenario that must fail.
BREAKS = {
    "every ferry's trucks count": "board_counts_only_its_own",
    "an update resets the state": "board_and_then_update",
    "only those ashore are listed": "board_and_then_list",
    "only those ashore are in the way": "board_and_then_delete_ferry",
    "any truck is in the way": "by_ferry_id_elsewhere",
    "the rule before the owner": "board_as_a_stranger_to_a_rule",
    "an event before the rule": "after_a_refused_board_by_a_rule",
    "a null is refused": "create_truck_with_nulls",
}


class Ferries:
    def __init__(self, fault):
        self.fault, self.ids, self.lock = fault, itertools.count(1), threading.Lock()
        self.users, self.ferries, self.trucks, self.streams = {}, {}, {}, []

    def ferry(self, request, key):
        if request.method == "POST":
            key = next(self.ids)
            self.ferries[key] = request.body | {"id": key}
            return 201, self.ferries[key]
        trucks = [each for each in self.trucks.values() if each["ferry_id"] == key or "any truck" in self.fault]
        need(
            not [each for each in trucks if each["state"] == "ashore" or "ashore are in" not in self.fault], "conflict"
        )
        self.ferries.pop(key, None)
        return 204, None

    def announce(self, truck):
        for stream in self.streams:
            stream.write(f"data: {json.dumps({'event': 'truck.updated', 'id': truck['id']})}\n\n".encode())

    def board(self, truck, user):
        need(truck["driver_id"] == user or self.fault == "the rule before the owner", "forbidden")
        if self.fault == "an event before the rule":
            self.announce(truck)
        aboard = [each for each in self.trucks.values() if each["state"] == "aboard"]
        aboard = [each for each in aboard if each["ferry_id"] == truck["ferry_id"] or "every ferry" in self.fault]
        need(sum(each["weight"] for each in [*aboard, truck]) <= self.ferries[truck["ferry_id"]]["tonnes"], "conflict")
        truck["state"] = "aboard"
        return 200, truck

    def truck(self, request, key, user):
        if request.path.endswith("/board"):
            return self.board(self.trucks[key], user)
        if request.method == "POST":
            need(None not in request.body.values() or self.fault != "a null is refused", "invalid")
            key = next(self.ids)
            self.trucks[key] = {"id": key, "driver_id": user, "state": "ashore", "cargo": None} | request.body
            return 201, self.trucks[key]
        if request.method == "PATCH":
            self.trucks[key] |= request.body | ({"state": "ashore"} if "resets" in self.fault else {})
        if key:
            return 200, self.trucks[key]
        state = dict(parse_qsl(request.path.partition("?")[2])).get("state")
        state = "ashore" if self.fault == "only those ashore are listed" else state
        return 200, [each for each in self.trucks.values() if state in (None, each["state"])]

    def __call__(self, request):
        kind, key = [*request.path.partition("?")[0].split("/"), "0"][1:3]
        with self.lock:
            if kind == "auth":
                user = self.users.setdefault(request.body["email"], next(self.ids))
                session = {"token": str(user), "expires_at": (datetime.now(UTC) + timedelta(days=1)).isoformat()}
                profile = {"id": user, "email": request.body["email"], "role": "driver"}
                return (200, session) if key == "login" else (201, profile)
            if kind == "events":
                self.streams.append(request.handler.wfile)
                return reply(request, 200, Content_Type="text/event-stream")
            if kind == "ferries":
                return self.ferry(request, int(key))
            return self.truck(request, int(key), int(request.token))


@pytest.mark.parametrize("fault", BREAKS)
def test_a_scenario_passes_the_right_service_and_fails_the_wrong_one(planroom, fault):
    for each, status in (("", "passing"), (fault, "failing")):
        with serving(Ferries(each)) as url:
            result = planroom("verify", write_spec(FERRIES), "--url", url, "--json", "-k", BREAKS[fault])
        assert [scenario["status"] for scenario in result.json["scenarios"]] == [status], result.out


def test_a_rule_that_no_number_lifts_may_count_across_records(planroom):
    class OneAtATime(Ferries):
        def board(self, truck, user):
            need(all(each["state"] == "ashore" for each in self.trucks.values()), "conflict")
            return super().board(truck, user)

    with serving(OneAtATime("")) as url:
        assert planroom("verify", write_spec(FERRIES), "--url", url, "-k", "counts_only_its_own").code == 0


LOCKERS = '''
class Locker(Table):
    pass
class Parcel(Table):
    """Conflict: its locker has two parcels already."""
    locker: Locker = Field(on_update=False)
    label: str | None = None
    unique("locker", "label")
standard(Locker, "create")
standard(Parcel, "create update delete")
def test_it():
    locker = create_locker()
    first = create_parcel(locker_id=locker.id, label="a")
    second = create_parcel(locker_id=locker.id, label="b")
    with raises(Conflict):
        create_parcel(locker_id=locker.id, label="c")
    with raises(Conflict):
        update_parcel(parcel_id=second.id, label="z")
    delete_parcel(parcel_id=first.id)
    create_parcel(locker_id=locker.id, label="c")
'''


class Lockers:
    def __init__(self, fault):
        self.fault, self.ids, self.parcels, self.has_deleted = fault, itertools.count(1), {}, False

    def __call__(self, request):
        key = int(request.path.rpartition("/")[2]) if request.method != "POST" else next(self.ids)
        if request.path == "/lockers":
            return 201, {"id": key}
        if request.method == "DELETE":
            self.has_deleted = bool(self.parcels.pop(key, None))
            return 204, None
        parcel = self.parcels.get(key, {"id": key, "label": None}) | request.body
        near = [each for each in self.parcels.values() if each["locker_id"] == parcel["locker_id"]]
        need(len(near) < 2 or (self.has_deleted and self.fault == "no limit after a delete"), "conflict")
        rivals = self.parcels.values() if self.fault == "unique in all lockers" else near
        labels = [each["label"] for each in rivals if each["id"] != key or self.fault == "a clash with itself"]
        need(parcel["label"] not in labels or (not parcel["label"] and self.fault != "nulls clash"), "conflict")
        self.parcels[key] = parcel
        return 201 if request.method == "POST" else 200, parcel


@pytest.mark.parametrize(
    ("fault", "scenario"),
    [
        ("no limit after a delete", "is_refused_again"),
        ("unique in all lockers", "past_its_rule_with_another_locker_id"),
        ("nulls clash", "past_its_rule_with_no_label"),
        ("a clash with itself", "past_its_rule_to_the_same_label"),
    ],
)
def test_a_rule_holds_again_and_excuses_no_other_conflict(verify, fault, scenario):
    results = [verify(LOCKERS, Lockers(each), "-k", scenario).json for each in ("", fault)]
    assert [(each["passed"], each["failed"]) for each in results] == [(1, 0), (0, 1)]


def test_a_rule_whose_test_repeats_a_text_may_be_about_that_text(verify):
    spec = LOCKERS.replace('label="c"', 'label="a"').replace('label="z"', 'label="a"')
    assert verify(spec, Lockers(""), "-k", "past_its_rule").json["scenarios"] == []


BASKETS = '''
class Basket(Table):
    pass
class Egg(Table):
    basket: Basket
standard(Basket, "create")
standard(Egg, "create")
@route("POST /baskets/{basket_id}/send")
def send(basket_id: int) -> None:
    """Conflict: it is empty."""
def test_it():
    basket = create_basket()
    with raises(Conflict):
        send(basket_id=basket.id)
    create_egg(basket_id=basket.id)
    send(basket_id=basket.id)
'''


@pytest.mark.parametrize(("counts_every_egg", "status"), [(False, "passing"), (True, "failing")])
def test_a_refusal_is_not_lifted_by_another_records_children(verify, counts_every_egg, status):
    ids, filled = itertools.count(1), set()

    def answer(request):
        if request.path.endswith("/send"):
            need(filled if counts_every_egg else int(request.path.split("/")[2]) in filled, "conflict")
            return 204, None
        filled.update([request.body["basket_id"]] if request.path == "/eggs" else [])
        return 201, {"id": next(ids)} | (request.body or {})

    assert [each["status"] for each in verify(BASKETS, answer, "-k", "needs_its_own").json["scenarios"]] == [status]
