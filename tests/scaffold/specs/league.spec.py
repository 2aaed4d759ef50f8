"""Room Desk

A service with most of what a spec can say, and the names that trip a framework.
"""

accounts(roles=["fan", "staff"])


class User(Table):
    id: UUID
    nickname: str | None = None


class Kit(Value):
    colour: Literal["red", "blue"]
    shirt_size: int = Field(default=3, ge=1, alias="shirtSize")


class Team(Table):
    id: str
    name: str = Field(min_length=1, max_length=20, pattern="^[A-Z]")
    class_: str = Field(default="amateur", alias="class")
    model_config: str = "plain"
    locker_ref: int | None = Field(default=None, alias="lockerRef")
    kit: Kit | None = None
    tags: list[str] = []
    pin: str = Field(default="0000", hidden=True)
    code: str = Field(filled="random", unique=True)


class Match(Table):
    id: UUID
    home: Team
    away: Team | None = Field(default=None, on_delete="null")
    starts_at: datetime
    ends_at: datetime
    low: Decimal = Field(ge=0.01)
    high: Decimal
    date: date | None = None
    changed_at: datetime = Field(filled="updated")

    check("ends_at > starts_at")
    check("low <= high")


class Goal(Table):
    match: Match = Field(on_delete="cascade")
    minute: int


class Message(Table):
    sender: User = Field(filled="caller")
    recipient: User
    text: str


class TooEarly(Refusal):
    status = 425


class NotFound(Refusal):
    status = 410


standard(Team, "create update delete", who="staff")
standard(Team, "list read", who="anyone", order="name")
standard(Match, who="user", order="-low")
standard(Goal, who="user", path="/matches/{match_id}/goals")
standard(Message, "create", who="user")
standard(Message, "list read", who=["owner", "recipient", "staff"])
standard(Message, "delete", who="owner")
events(Message, who=["recipient", "staff"], only="created")
events(Goal, who="anyone")


@route("GET /matches/next", who="anyone")
def next_match() -> Match | None:
    """The match that starts first.

    TooEarly: no match is planned.
    """


@route("GET /docs", who="anyone")
def docs(class_: str = Field(default="all", alias="class")) -> str:
    """Gives the class back.

    ValueError: the class is "bad".
    """


@route("POST /teams/{teamRef}/badge", who="staff")
def set_badge(team: Team = Field(alias="teamRef"), badge: Upload = Field(max_length=1000)) -> None:
    """Stores the badge."""


def test_names_are_the_users():
    sam = user("staff")
    team = sam.create_team(name="Rovers", class_="pro", model_config="x", locker_ref=4, kit=Kit(colour="red"))
    assert read_team(team_id=team.id).kit == {"colour": "red", "shirt_size": 3}
    assert team.class_ == "pro"


def test_the_docs_are_the_users():
    assert docs(class_="pro") == "pro"
    with raises(ValueError):
        docs(class_="bad")


def test_no_match_yet():
    with raises(TooEarly):
        next_match()
