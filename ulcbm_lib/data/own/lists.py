"""The concepts in a table's cell, where a comma may part two or stand inside one."""

import re

# Before a comma, these describe what follows, as in `long, red tail`.
DESCRIBING = re.compile(
    r"(?:(?:an?|the|very|dark|light|pale|bright|two|four) )*(?:\w+-)?(?:"
    r"black|white|gr[ae]y|brown|red|orange|yellow|green|blue|purple|pink|golden|tan|dark|pale|"
    r"light|bright|long|short|tall|low|high|big|large|small|little|huge|wide|broad|narrow|deep|"
    r"thin|thick|slim|slender|stout|plump|compact|lean|flat|round|oval|square|straight|sharp|blunt|"
    r"smooth|rough|soft|hard|stiff|dense|sleek|wet|dry|strong|loud|clear|open|wooden|"
    r"tiny|heavy|shiny|glossy|furry|hairy|fluffy|bushy|scaly|pointy|stocky|sturdy|slimy|leafy|"
    r"\w{2,}[^\We]ed|\w{3,}(?:[^f]ish|ful|ical|ular|ous|like)"
    r")",
    re.IGNORECASE,
)


def items(cell: str) -> list[str]:
    """The cell's lines and what semicolons part, without list marks."""
    parts = (re.sub(r"^\s*(?:[-•*]|\d+[.)])\s+", "", part) for part in re.split(r"[\n;]", cell))
    return [part for part in (part.strip(" \t,") for part in parts) if part]


def by_commas(item: str) -> list[str]:
    """`long, red tail, paws` -> `long, red tail` and `paws`."""
    phrases: list[str] = []
    for piece in reversed(re.split(r"(?<!\d),|,(?!\d)|[，、]", item)):
        if phrases and " " in phrases[0].strip() and DESCRIBING.fullmatch(piece.strip()):
            phrases[0] = f"{piece},{phrases[0]}"
        elif piece.strip():
            phrases.insert(0, piece)
    return [re.sub(r"^and ", "", phrase.strip()) for phrase in phrases]
