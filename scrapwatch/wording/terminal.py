"""Lays a result out as plain text."""

import textwrap
from collections.abc import Iterable, Iterator

from scrapwatch.wording.blocks import Block, CauseBlock, RankingBlock, Section, TableBlock, Text

WIDTH = 110


def plain_text(sections: Iterable[Section]) -> str:
    return "\n\n".join("\n".join(_section(section)).replace("\n\n\n", "\n\n").strip("\n") for section in sections)


def paragraph(text: str, indent: str, later: str | None = None) -> str:
    later = indent if later is None else later
    return textwrap.fill(
        text, WIDTH, initial_indent=indent, subsequent_indent=later, break_long_words=False, break_on_hyphens=False
    )


def _section(section: Section) -> Iterator[str]:
    if section.title:
        yield f"{section.title}: {section.summary}"
    for block in section.blocks:
        yield from _block(block, "  " if section.title else "")


def _block(block: Block, indent: str) -> Iterator[str]:
    match block:
        case Text(text):
            yield paragraph(text, indent, f"{indent}  ")
        case RankingBlock(title, scores):
            yield paragraph(f"{title}: {', '.join(scores)}", indent, f"{indent}  ")
        case TableBlock(head, rows, numbers):
            widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
            forms = [f"{{:{'>' if 0 < at <= numbers else '<'}{width or 1}}}" for at, width in enumerate(widths)]
            yield from ("", *((indent + "  ".join(forms).format(*row)).rstrip() for row in (head, *rows)), "")
        case CauseBlock(number, title, evidence, counts, cautions):
            later = f"{indent}   "
            yield from ("", paragraph(f"{title}  [{evidence}]", f"{indent}{number}. ", later))
            yield from (*(paragraph(text, later) for text in (*counts, *(own.text for own in cautions))), "")
