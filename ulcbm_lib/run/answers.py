"""Asking a language model for concepts. Every usable answer is stored, and asked for once."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

from tqdm import tqdm

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained import hub
from ulcbm_lib.pretrained.language import LanguageModel, Message, parse_reply, prompt
from ulcbm_lib.run.files import digest, read_json, write_json
from ulcbm_lib.run.settings import Settings

LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
ATTEMPTS = 3


def check_endpoint(settings: Settings) -> None:
    if settings.concepts.source == "openai" and not settings.concepts.model:
        raise InputError(
            "concepts.source=openai needs a model. Name one with --set concepts.model=NAME."
        )


class CachedLanguageModel:
    def __init__(self, settings: Settings, cache_root: Path) -> None:
        check_endpoint(settings)
        self.settings, self.folder = settings, cache_root / "answers"
        self.name = settings.concepts.model or LOCAL_MODEL
        self.weights = hub.find_weights(self.name) if settings.concepts.source == "local" else None
        self.identity = {
            "model": self.name,
            "revision": self.weights.revision if self.weights else None,
            "base_url": None if self.weights else settings.concepts.base_url,
            "temperature": settings.concepts.temperature,
        }

    @cached_property
    def model(self) -> LanguageModel:
        if self.weights is None:
            from ulcbm_lib.pretrained.hosted_llm import HostedLlm

            return HostedLlm(self.name, self.settings.concepts.base_url)
        from ulcbm_lib.pretrained.local_llm import LocalLlm

        device = hub.pick_device(self.settings.device)
        return LocalLlm(
            self.weights.folder, device, hub.pick_dtype(self.settings.precision, device)
        )

    def ask(
        self, descriptions: Mapping[str, str | None], questions: Sequence[str]
    ) -> dict[str, list[str]]:
        """Each class's raw phrases, over all questions and repeats. A description may be None."""
        answers: dict[str, list[str]] = {name: [] for name in descriptions}
        calls = list(product(descriptions, questions, range(self.settings.concepts.repeats)))
        for name, question, repeat in tqdm(calls, desc="Asking", leave=False, position=0):
            answers[name] += self._answer(name, prompt(question, name, descriptions[name]), repeat)
        return answers

    def _answer(self, class_name: str, messages: list[Message], repeat: int) -> list[str]:
        path = self.folder / f"{digest(self.identity, messages, repeat)}.json"
        if path.exists():
            phrases: list[str] = read_json(path)["phrases"]
            return phrases
        for attempt in range(ATTEMPTS):
            seed = int(digest(messages, repeat, attempt)[:8], 16)
            reply = self.model.chat(messages, self.settings.concepts.temperature, seed)
            if phrases := parse_reply(reply):
                write_json(
                    path,
                    {
                        **self.identity,
                        "messages": messages,
                        "reply": reply.text,
                        "phrases": phrases,
                    },
                )
                return phrases
        raise InputError(
            f"{self.name} gave no list for the class '{class_name}' in {ATTEMPTS} attempts; "
            f"its last reply began {reply.text[:60]!r}. Try another concepts.model. "
            "The other answers are kept."
        )
