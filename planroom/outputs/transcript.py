"""A run's messages and its trace, as Markdown."""

from planroom.outputs.document import Block, Code, Heading, Paragraph, Table
from planroom.outputs.markdown import fence, to_markdown
from planroom.outputs.plan_document import agent_title
from planroom.runs.events import Called, GaveUp, Learned, Routed, Turn
from planroom.runs.record import Record
from planroom.text import shorten


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{seconds:.1f} s" if round(seconds, 1) < 60 else f"{minutes} min {rest:02} s"


def speaker(name: str) -> str:
    return "You" if name == "user" else agent_title(name)


def turn_markdown(turn: Turn) -> str:
    """Code wrote most messages and escaped them. An idea or a chat message is anyone's text, so it is fenced."""
    return fence(turn.message) if turn.kind == "idea" or turn.data.get("raw") else turn.message


def transcript(record: Record) -> str:
    parts = [to_markdown([Heading(f"Transcript: {shorten(record.start.idea, 70)}", 1)])]
    parts += [
        f"{to_markdown([Heading(f'Turn {t.number}: {speaker(t.agent)}', 1)])}\n{turn_markdown(t)}\n"
        for t in record.turns
    ]
    if record.ending and record.ending.summary:
        parts.append(to_markdown([Heading("Summary", 1), Code(record.ending.summary)]))
    return "\n".join(parts)


def usage_table(record: Record) -> Table:
    rows = [
        *((speaker(name), used) for name, used in record.usage().items() if name != "user"),
        ("All", record.total()),
    ]
    cells = [
        (name, str(u.messages), str(u.calls), f"{u.prompt_tokens:,}", f"{u.reply_tokens:,}", duration(u.seconds))
        for name, u in rows
    ]
    return Table(("Agent", "Messages", "Calls", "Tokens in", "Tokens out", "Time"), cells)


def trace(record: Record) -> str:
    blocks: list[Block] = []
    tries: dict[tuple[int, str], int] = {}
    for event in record.events:
        match event:
            case Routed():
                blocks.append(Paragraph(f"Route: {event.source} → {event.target or 'end'}, because {event.reason}."))
            case Learned():
                blocks.append(Paragraph(f"Learned about {event.model}: {event.fact} = {event.value}."))
            case GaveUp():
                blocks.append(Paragraph(f"Gave up on: {event.label}."))
            case Called():
                number = tries[event.turn, event.label] = tries.get((event.turn, event.label), 0) + 1
                cost = f"{event.prompt_tokens:,} tokens in, {event.reply_tokens:,} out, {duration(event.seconds)}"
                blocks += [
                    Heading(f"Turn {event.turn}, {speaker(event.agent)}: {event.label}"),
                    Paragraph(f"{event.model}, try {number}, ended as {event.outcome}: {cost}."),
                    Code("\n\n".join(f"[{message['role']}]\n{message['content']}" for message in event.prompt)),
                    *([Code(f"[thinking]\n{event.thinking}")] if event.thinking else []),
                    Code(f"[reply]\n{event.reply}"),
                ]
    return to_markdown(blocks)
