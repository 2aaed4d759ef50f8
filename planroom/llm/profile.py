"""The only thing that a model's size changes: how much it is asked for, and how much it is shown."""

from dataclasses import dataclass

SMALL_BELOW_BILLIONS = 4


@dataclass(frozen=True)
class Profile:
    # Planning. Each is the most that one call may return.
    questions: int
    risks: int
    suggestions: int
    libraries: int
    extra_columns: int  # in a table, beyond those that its operations name
    setup_calls: int  # in a worked example, before the call that it is about
    snippets: int
    hints: int  # operations that get advice on how to build them
    edge_cases: int
    # Planning, in what a call is shown.
    idea_tokens: int  # a longer idea is shown as its summary
    excerpt_tokens: int
    mapped_files: int
    # Chat.
    chat_tokens: int
    # The coding team.
    modules: int
    functions: int
    file_tokens: int
    problems: int
    failures_shown: int
    failure_chars: int
    advice_chars: int
    repairs: int  # failed versions that the Engineer is shown, before it starts afresh
    examples_that_suffice: int  # with this many of the user's, the Engineer writes no tests of its own


# A small model fills every list to its limit, and copies code that it is shown.
# Its snippets, hints and edge cases contradict their rule more often than they add to it.
SMALL = Profile(
    questions=2,
    risks=1,
    suggestions=2,
    libraries=0,
    extra_columns=3,
    setup_calls=3,
    snippets=0,
    hints=0,
    edge_cases=0,
    idea_tokens=300,
    excerpt_tokens=500,
    mapped_files=16,
    chat_tokens=200,
    modules=1,
    functions=3,
    file_tokens=300,
    problems=1,
    failures_shown=2,
    failure_chars=450,
    advice_chars=0,
    repairs=0,
    examples_that_suffice=1,
)
LARGE = Profile(
    questions=4,
    risks=4,
    suggestions=4,
    libraries=3,
    extra_columns=10,
    setup_calls=6,
    snippets=5,
    hints=40,
    edge_cases=40,
    idea_tokens=2000,
    excerpt_tokens=2500,
    mapped_files=150,
    chat_tokens=700,
    modules=6,
    functions=8,
    file_tokens=1000,
    problems=3,
    failures_shown=4,
    failure_chars=1200,
    advice_chars=2000,
    repairs=20,
    examples_that_suffice=20,
)


def profile_for(billions: float | None) -> Profile:
    """A model of unknown size gets room."""
    return SMALL if billions is not None and billions < SMALL_BELOW_BILLIONS else LARGE
