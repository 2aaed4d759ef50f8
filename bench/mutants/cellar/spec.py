# ruff: noqa: F821, PT018
"""Cellar

Keeps count of the wine in a home cellar, from the command line.
"""


class Rack(Table):
    name: str = Field(min_length=1, max_length=30, unique=True)
    slots: int = Field(ge=1, le=500, on_update=False)


class Wine(Table):
    rack: Rack = Field(on_update=False)
    name: str = Field(min_length=1, max_length=60)
    vintage: int = Field(ge=1900, le=2100)
    colour: Literal["red", "rose", "white"]
    price: Decimal = Field(ge=0)
    organic: bool = False
    bottles: int = Field(default=0, on_create=False, on_update=False)

    unique("name", "vintage")


class Tasting(Table):
    wine: Wine = Field(on_delete="cascade")
    tasted_on: date
    score: int = Field(ge=0, le=100)
    remark: str | None = None


class Worth(Value):
    bottles: int
    total: Decimal


class RackFull(Refusal):
    pass


standard(Rack, via="command", order="name")
standard(Wine, via="command", order=["vintage", "name"])
standard(Tasting, "create list delete", via="command")


@command("stock")
def stock(wine_id: int, count: int = Field(default=1, ge=1)) -> Wine:
    """Adds that many bottles of the wine.

    RackFull: the bottles of all wines in its rack would be more than the rack's slots.
    """


@command("drink")
def drink(wine_id: int, count: int = Field(default=1, ge=1)) -> Wine:
    """Takes that many bottles of the wine away.

    Conflict: there are fewer bottles than that.
    """


@command("worth")
def worth(colour: Literal["red", "rose", "white"] | None = None) -> Worth:
    """The number of bottles and the exact sum of their prices, of that colour if one is given."""


@command("low")
def low(below: int = Field(default=2, ge=1)) -> str:
    """One line "NAME VINTAGE: BOTTLES" for each wine with fewer bottles than that, oldest first, or else "All stocked".

    Exit 1: some wine is low.
    """


@command("export")
def export(to: Path, force: bool = False) -> str:
    """Writes the wines to a CSV file with the columns name, vintage and bottles, and says "Wines written: N".

    Conflict: the file exists, and force is not given.
    Exit 3: there are no wines, and nothing is written.
    """


def test_a_rack_holds_no_more_than_its_slots():
    rack = create_rack(name="North", slots=6)
    rioja = create_wine(rack_id=rack.id, name="Rioja", vintage=2015, colour="red", price="12.10")
    soave = create_wine(rack_id=rack.id, name="Soave", vintage=2021, colour="white", price="8.20")
    assert stock(wine_id=rioja.id, count=5).bottles == 5
    assert stock(wine_id=soave.id).bottles == 1
    with raises(RackFull):
        stock(wine_id=soave.id)


def test_only_what_is_there_is_drunk():
    rack = create_rack(name="North", slots=6)
    rioja = create_wine(rack_id=rack.id, name="Rioja", vintage=2015, colour="red", price="12.10")
    stock(wine_id=rioja.id, count=3)
    assert drink(wine_id=rioja.id).bottles == 2
    with raises(Conflict):
        drink(wine_id=rioja.id, count=3)
    assert drink(wine_id=rioja.id, count=2).bottles == 0


def test_the_worth_counts_every_bottle():
    rack = create_rack(name="North", slots=6)
    rioja = create_wine(rack_id=rack.id, name="Rioja", vintage=2015, colour="red", price="12.10")
    soave = create_wine(rack_id=rack.id, name="Soave", vintage=2021, colour="white", price="8.20")
    stock(wine_id=rioja.id, count=3)
    stock(wine_id=soave.id)
    assert worth().total == Decimal("44.50")
    assert worth(colour="white").bottles == 1


def test_low_wines_are_named():
    rack = create_rack(name="North", slots=6)
    rioja = create_wine(rack_id=rack.id, name="Rioja", vintage=2015, colour="red", price="12.10")
    stock(wine_id=rioja.id, count=2)
    fine = run("low")
    assert fine.code == 0 and "All stocked" in fine.out
    short = run("low --below 3")
    assert short.code == 1 and "Rioja 2015: 2" in short.out


def test_an_empty_cellar_is_not_exported():
    assert run("export wines.csv").code == 3


def test_an_export_overwrites_only_by_force():
    rack = create_rack(name="North", slots=6)
    create_wine(rack_id=rack.id, name="Rioja", vintage=2015, colour="red", price="12.10")
    file("wines.csv", "old")
    with raises(Conflict):
        export(to="wines.csv")
    assert export(to="wines.csv", force=True) == "Wines written: 1"


# The tests below were added afterwards, to close the gaps that `check` pointed out in those above.


def test_stock_adds_up_as_far_as_the_whole_count_fits():
    rack = create_rack(name="North", slots=6)
    rioja = create_wine(rack_id=rack.id, name="Rioja", vintage=2015, colour="red", price="12.10")
    stock(wine_id=rioja.id, count=2)
    assert stock(wine_id=rioja.id, count=2).bottles == 4
    with raises(RackFull):
        stock(wine_id=rioja.id, count=3)


def test_the_last_bottle_is_drunk_once():
    rack = create_rack(name="North", slots=6)
    rioja = create_wine(rack_id=rack.id, name="Rioja", vintage=2015, colour="red", price="12.10")
    stock(wine_id=rioja.id)
    assert len(together(drink(wine_id=rioja.id), drink(wine_id=rioja.id))) == 1


def test_both_figures_of_the_worth_follow_the_colour():
    rack = create_rack(name="North", slots=6)
    rioja = create_wine(rack_id=rack.id, name="Rioja", vintage=2015, colour="red", price="0.10")
    soave = create_wine(rack_id=rack.id, name="Soave", vintage=2021, colour="white", price="8.125")
    stock(wine_id=rioja.id, count=3)
    stock(wine_id=soave.id)
    assert worth() == Worth(bottles=4, total="8.425")
    assert worth(colour="red") == Worth(bottles=3, total="0.30")


def test_several_wines_are_named_oldest_first_and_counted():
    rack = create_rack(name="North", slots=6)
    barolo = create_wine(rack_id=rack.id, name="Barolo", vintage=2018, colour="red", price="30")
    create_wine(rack_id=rack.id, name="Soave", vintage=2012, colour="white", price="8.20")
    rioja = create_wine(rack_id=rack.id, name="Rioja", vintage=2020, colour="red", price="12.10")
    stock(wine_id=barolo.id)
    stock(wine_id=rioja.id, count=3)
    assert low() == "Soave 2012: 0\nBarolo 2018: 1"
    assert low(below=4) == "Soave 2012: 0\nBarolo 2018: 1\nRioja 2020: 3"
    assert export(to="wines.csv") == "Wines written: 3"
