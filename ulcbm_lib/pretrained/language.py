"""The interface of a language model, the questions that it is asked, and how answers are read."""

import re
from dataclasses import dataclass
from typing import Protocol

Message = dict[str, str]

# Each question comes with a worked example, so that small models keep to the form.
QUESTIONS = {
    "features": (
        "What can be seen in a picture of {name}? List the features that best identify it.",
        ["curved spout", "round body", "small lid", "side handle", "glazed surface"],
    ),
    "superclasses": (
        "Which broader groups does {name} belong to?",
        ["container", "tableware", "kitchen utensil"],
    ),
    "surroundings": (
        "Which things are often seen near {name}?",
        ["cup", "saucer", "tray", "sugar bowl", "table"],
    ),
}
FORM = "Answer with a list of short phrases, one a line."
LIST_MARK = re.compile(r"^(?:[-•–+]\s*|\*\s+|\(?\d+[.)]\s+)")


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool


class LanguageModel(Protocol):
    def chats(
        self, conversations: list[list[Message]], temperature: float, seeds: list[int]
    ) -> list[Reply]: ...


def prompt(question: str, class_name: str, description: str | None = None) -> list[Message]:
    """The conversation for one question about one class."""
    wording, example = QUESTIONS[question]

    def ask(name: str, about: str | None) -> Message:
        parts = [wording.format(name=f'"{name}"'), about, FORM]
        return {"role": "user", "content": " ".join(part for part in parts if part)}

    about_example = "It has a curved spout, a round body, a small lid and a side handle."
    return [
        ask("teapot", about_example if description else None),
        {"role": "assistant", "content": "\n".join(f"- {phrase}" for phrase in example)},
        ask(class_name, description),
    ]


def parse_reply(reply: Reply) -> list[str]:
    """The phrases of a list, without its numbers, bold marks, preamble or explanations.

    A reply that holds no list, such as a refusal, gives no phrase. The last line of a reply
    that was cut off is dropped.
    """
    lines = reply.text.split("\n")[: -1 if reply.cut_off else None]
    lines = [re.sub(r"\*\*|__|`", "", line).strip() for line in lines]
    items = [LIST_MARK.sub("", line) for line in lines if LIST_MARK.match(line)]
    if not items:
        # Without list marks, several short lines that are not sentences still make a list.
        items = [line for line in lines if 0 < len(line.split()) <= 6 and line[-1] not in ".:!?"]
        if len(items) < 2:
            return []
    heads = (re.split(r":(?:\s|$)|\s[-–—]\s", item)[0].strip(' *"') for item in items)
    return [head for head in heads if re.search(r"\w", head)]
