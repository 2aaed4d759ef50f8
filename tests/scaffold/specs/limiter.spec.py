"""Room Desk

A library with a class, values and async.
"""


class Field(Value):
    date: date | None = None
    size: Decimal = Field(gt=0)


class Limiter:
    """Lets a number of callers in."""

    def __init__(self, places: int = Field(ge=1), *, on_full: Callable[[], None] | None = None): ...

    @property
    def free(self) -> int:
        """How many places are left."""

    async def acquire(self) -> None:
        """Takes a place.

        TimeoutError: none is left.
        """

    async def __aenter__(self) -> Self:
        """Takes a place."""

    async def __aexit__(self, *ending):
        """Gives it back."""


def list(db: Field, times: int = 2) -> Decimal:
    """The size, so many times."""


async def test_places_run_out():
    limiter = Limiter(places=2)
    async with limiter:
        assert limiter.free == 1
    await limiter.acquire()
    await limiter.acquire()
    with raises(TimeoutError):
        await limiter.acquire()
    with raises(Invalid):
        Limiter(places=0)


def test_twice():
    assert list(db=Field(date="2030-01-01", size="1.5")) == "3.0"
