"""Each kind of standard scenario is a function that writes its steps, and returns its title.

Each module's `kinds` gives those that suit an operation, with the end of each one's name.
"""

from collections.abc import Callable, Iterator

from planroom.spec.contract import Endpoint
from planroom.spec.standard_cases.script import Script

Kind = Callable[[Script, Endpoint], str]
Kinds = Iterator[tuple[str, Kind]]
MOST_INPUTS = 30  # so that the scenarios of a wide table stay linear in its width
