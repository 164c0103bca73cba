"""The interface of a language model, and how its answers are read."""

import os
import re
from dataclasses import dataclass
from typing import Protocol

Message = dict[str, str]

LIST_MARK = re.compile(r"^(?:[-•–+]\s*|\*\s+|\(?\d+[.)]\s+)")
THOUGHTS = "(?:think|thinking|reasoning)"
# A label made of these words says what kind of feature follows, and is none itself.
ASPECT = re.compile(
    r"(?:(?:colou?r(?:ation|ing)?|size|shape|pattern|marking|texture|material|build|habitat|"
    r"appearance|feature|characteristic|behaviou?r|body|plumage|physical|distinctive|overall|key|"
    r"general|other|and|&)s?[,/]?)+",
    re.IGNORECASE,
)
EXPLAINS = re.compile(r"it|its|they|these|this|the|for|to|used|which|that|helps?|is|are", re.I)


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool


class LanguageModel(Protocol):
    def chats(
        self, conversations: list[list[Message]], temperature: float, seeds: list[int]
    ) -> list[Reply]: ...


def endpoint(base_url: str | None) -> str | None:
    """The server that `openai` will ask, with no password or query. None is OpenAI's own."""
    url = base_url or os.environ.get("OPENAI_BASE_URL")
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url) if url else None


def parse_reply(reply: Reply) -> list[str]:
    """The phrases of a list, without its numbers, bold marks, headings, preamble or explanations.

    A reply that holds no list, such as a refusal, gives no phrase, and nor do a model's thoughts.
    The last line of a reply that was cut off is dropped.
    """
    answer = re.split(f"<{THOUGHTS}>", re.split(f"</{THOUGHTS}>", reply.text)[-1])
    lines = answer[0].split("\n")[: -1 if reply.cut_off and len(answer) == 1 else None]
    lines = [re.sub(r"\*\*|__|`", "", line).strip() for line in lines]
    items = [LIST_MARK.sub("", line) for line in lines if LIST_MARK.match(line)]
    if not items:
        # Without list marks, several short lines that are not sentences still make a list.
        items = [line for line in lines if 0 < len(line.split()) <= 6 and line[-1] not in ".:!?"]
        if len(items) < 2:
            return []
    return [phrase for phrase in map(_phrase, items) if re.search(r"\w", phrase)]


def _phrase(item: str) -> str:
    """`Color: red body` names its concept after the colon, and `red body: it warns` before it."""
    head, *rest = (part.strip(' *"') for part in re.split(r":(?:\s|$)|\s[-–—]\s", item, maxsplit=1))
    aspect = all(ASPECT.fullmatch(word) for word in head.split())
    if not rest:
        return "" if aspect and head.lower() not in ("body", "plumage", "key") else head
    detail = rest[0].rstrip(".")
    words = detail.split()
    if not words:  # the heading of the next items
        return ""
    if aspect:
        return detail if len(words) > 1 else f"{detail} {head.lower()}"
    if " " in head or len(words) > 4 or EXPLAINS.fullmatch(words[0]):
        return head
    return detail if head.lower().rstrip("s") in detail.lower() else f"{detail} {head.lower()}"
