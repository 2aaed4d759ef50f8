"""What a request holds, found by its structure alone, so that a prompt's wording is free to change."""

import re
from dataclasses import dataclass
from functools import cached_property

from planroom.llm.prompts import has_template, render

_ID = r"(?:[A-Z]{1,3}-|T)\d{3,}"
FENCED = re.compile(r"(?s)```python\n(.*?)\n```")


@dataclass
class Reading:
    messages: list

    @cached_property
    def _own(self):
        """The messages after the system's and the examples, less passages of code, which may quote our prompts."""
        texts = [message["content"] for message in self.messages]
        start = max((at for at, text in enumerate(texts) if re.search(rf"(?m)^{_ID} ", text)), default=len(texts) - 1)
        start = next(at for at, text in enumerate(texts) if at == start or re.search(r"(?m)^C-\d{3,} ", text))
        return [re.sub(r"(?s)\nYOU READ\n.*?(?=\nREQUIREMENTS\n)", "", text) for text in texts[start:]]

    @cached_property
    def text(self):
        return "\n\n".join(self._own)

    @cached_property
    def last(self):
        return self._own[-1].partition("\nReply with minified")[0]

    @cached_property
    def instruction(self):
        """The last paragraph. A block of code is a part of the paragraph that it stands in."""
        return re.findall(r"(?s)(?:```.*?\n```|(?!\n\n).)+", self.last)[-1].strip()

    @cached_property
    def subjects(self):
        return dict(re.findall(r"(?m)^(\d+)\. (.*)", self.last))

    @cached_property
    def _items(self):
        return dict(reversed(re.findall(rf"(?m)^({_ID}) (.*)", self.text)))

    def items(self, prefix=""):
        """By ID, the line of each item in view."""
        return {key: line for key, line in sorted(self._items.items()) if key.startswith(prefix)}

    @cached_property
    def features(self):
        """The requirements that the instruction names, by their IDs or else by their text."""
        known = self.items("FR-")
        named = {key: known.get(key, key) for key in re.findall(r"FR-\d+", self.instruction)}
        found = sorted((self.instruction.find(text), -len(text), key) for key, text in known.items())
        return named or dict([(key, known[key]) for at, _, key in found if at >= 0][:1])

    def is_for(self, interface):
        """Whether the product is of this kind, as the plan in view says, or else the example that is shown."""
        if f"({interface}, " in self.text:
            return True
        if not has_template("planroom.roles", f"notation/{interface}"):
            return False
        example = render("planroom.roles", f"notation/{interface}").partition("\n")[0]
        return any(example in each["content"] for each in self.messages)

    @property
    def wants_declarations(self):
        return self.messages[0]["content"].startswith(render("planroom.roles", "notation/system"))
