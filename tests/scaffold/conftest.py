import pytest

from tests.support.postgresql import postgresql_server


@pytest.fixture(scope="session")
def postgresql():
    with postgresql_server() as new_database:
        yield new_database


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.projects)])
def new_database(request):
    """A function that gives the address of an empty database. With none, a project uses its own SQLite file."""
    return request.getfixturevalue("postgresql") if request.param == "postgresql" else lambda: ""
