"""Files that are sent and received."""

from dataclasses import dataclass, field


@dataclass
class Download:
    """A file in memory, as a result."""

    filename: str
    content: bytes = field(repr=False)
    content_type: str = "application/octet-stream"


@dataclass
class Upload(Download):
    """A file from the caller, who also chose its name and its type. Trust neither."""

    def __len__(self) -> int:
        return len(self.content)
