"""The only thing that a model's size changes: how much it is asked for, and how much it is shown."""

from dataclasses import dataclass, replace

SMALL_BELOW_BILLIONS, MEDIUM_BELOW_BILLIONS = 4, 12


@dataclass(frozen=True)
class Profile:
    # Planning: how many things one call takes. A batch is halved when its reply fails.
    concerns_a_call: int
    questions_a_call: int
    questions_a_note: int  # the first matter most
    features_a_call: int  # for their operations, or their tests
    requirements_a_call: int  # for their tasks
    # Planning: the most that a call may return.
    questions: int
    suggestions: int
    technologies: int
    parts: int
    flows: int
    field_decisions: int  # on how the user's work is really done
    note_decisions: int  # from all the notes together
    own_decisions: int  # beyond those that the notes call for
    details: int
    snippets: int
    edge_cases: int
    faults: int
    # Planning, in what a model is asked to do.
    reads_the_notation: bool  # it is given the whole notation, and not only an example
    works_from_the_design: bool  # its steps are shown the decisions so far; a small model would retell them
    writes_tests: bool  # in calls; QA writes the rest in words
    is_asked_twice: bool  # a fault counts only if a second question upholds it
    # Planning, in what a call is shown.
    idea_tokens: int  # a longer idea is shown as its summary
    # Planning a change to existing code. A small window allows fewer tokens.
    mapped_files: int  # files or folders, in the overview
    map_tokens: int
    reading_tokens: int  # for all that the Architect asks to read
    looks: int  # how often it may ask
    requests_a_look: int
    code_changes: int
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

    @property
    def is_of_middle_size(self) -> bool:
        return self.works_from_the_design and not self.reads_the_notation


# A small model fills every list to its limit, and copies code that it is shown.
# Its snippets, tests and edge cases contradict their rule more often than they add to it.
SMALL = Profile(
    concerns_a_call=1,
    questions_a_call=1,
    questions_a_note=2,
    features_a_call=1,
    requirements_a_call=8,
    questions=0,
    suggestions=0,
    technologies=4,
    parts=4,
    flows=1,
    field_decisions=0,
    note_decisions=5,
    own_decisions=0,
    details=0,
    snippets=0,
    edge_cases=0,
    faults=1,
    reads_the_notation=False,
    works_from_the_design=False,
    writes_tests=False,
    is_asked_twice=True,
    idea_tokens=400,
    mapped_files=12,
    map_tokens=600,
    reading_tokens=600,
    looks=1,
    requests_a_look=2,
    code_changes=3,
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
    concerns_a_call=60,
    questions_a_call=30,
    questions_a_note=100,
    features_a_call=15,
    requirements_a_call=25,
    questions=3,
    suggestions=3,
    technologies=12,
    parts=10,
    flows=4,
    field_decisions=12,
    note_decisions=60,
    own_decisions=10,
    details=5,
    snippets=3,
    edge_cases=5,
    faults=6,
    reads_the_notation=True,
    works_from_the_design=True,
    writes_tests=True,
    is_asked_twice=False,
    idea_tokens=2000,
    mapped_files=50,
    map_tokens=4000,
    reading_tokens=12000,
    looks=3,
    requests_a_look=8,
    code_changes=25,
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
MEDIUM = replace(
    LARGE,
    concerns_a_call=1,
    questions_a_call=1,  # in a batch, its first answer runs on into the others
    questions_a_note=1,  # the later ones seldom arise, and it never skips one
    features_a_call=1,
    requirements_a_call=10,
    questions=0,
    suggestions=0,
    technologies=4,
    parts=5,
    flows=1,
    field_decisions=0,
    note_decisions=6,
    own_decisions=5,
    details=0,
    snippets=0,
    edge_cases=0,
    faults=2,
    reads_the_notation=False,
    is_asked_twice=True,
    mapped_files=16,
    map_tokens=1200,
    reading_tokens=1500,
    looks=1,
    requests_a_look=4,
    code_changes=8,
)


def profile_for(billions: float | None) -> Profile:
    """A model of unknown size gets room."""
    if billions is None or billions >= MEDIUM_BELOW_BILLIONS:
        return LARGE
    return SMALL if billions < SMALL_BELOW_BILLIONS else MEDIUM
