"""Exported from notebooks/01_concepts.ipynb. Edit the cells there."""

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


def prompt(question: str, class_name: str, description: str | None = None) -> list[dict[str, str]]:
    wording, example = QUESTIONS[question]
    form = "Answer with a list of short phrases, one a line."
    teapot = description and "It has a curved spout, a round body, a small lid and a side handle."

    def ask(name: str, about: str | None) -> dict[str, str]:
        parts = [wording.format(name=f'"{name}"'), about, form]
        return {"role": "user", "content": " ".join(part for part in parts if part)}

    answer = {"role": "assistant", "content": "\n".join(f"- {phrase}" for phrase in example)}
    return [ask("teapot", teapot), answer, ask(class_name, description)]
