"""Asking a language model for concepts. Every usable answer is stored, and asked for once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained import hub
from ulcbm_lib.pretrained.language import (
    LanguageModel,
    Message,
    Reply,
    endpoint,
    parse_reply,
)
from ulcbm_lib.store.files import digest, private, read_kept, write_json

LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
ATTEMPTS, BATCH = 3, 16


class _Call(NamedTuple):
    class_name: str
    messages: list[Message]
    repeat: int


@dataclass
class CachedLanguageModel:
    cache_root: Path
    source: str  # `local`, or `openai`
    model: str | None = None
    base_url: str | None = None
    repeats: int = 2
    temperature: float = 0.7
    device: str = "auto"
    precision: str = "auto"

    def __post_init__(self) -> None:
        self.name = self.model or LOCAL_MODEL
        self.weights = hub.find_weights(self.name) if self.source == "local" else None
        self.identity = {
            "model": self.name,
            "revision": self.weights.revision if self.weights else None,
            "base_url": None if self.weights else endpoint(self.base_url),
            "temperature": self.temperature,
        }

    @cached_property
    def llm(self) -> LanguageModel:
        if self.weights is None:
            from ulcbm_lib.pretrained.hosted_llm import HostedLlm

            return HostedLlm(self.name, self.base_url)
        from ulcbm_lib.pretrained.local_llm import LocalLlm

        device = hub.pick_device(self.device)
        return LocalLlm(self.weights.pinned, device, hub.pick_dtype(self.precision, device))

    def ask(self, prompts: Mapping[str, Sequence[list[Message]]]) -> dict[str, list[str]]:
        """Each class's raw phrases, over all of its conversations and the repeats."""
        answers: dict[str, list[str]] = {name: [] for name in prompts}
        calls = [
            _Call(name, messages, repeat)
            for name in prompts
            for messages, repeat in product(prompts[name], range(self.repeats))
        ]
        size = BATCH if self.weights else 1  # a paid answer is stored before the next is asked for
        for start in tqdm(range(0, len(calls), size), desc="Asking", leave=False, position=0):
            self._answer(calls[start : start + size])
        for call in calls:
            answers[call.class_name] += self._stored(call)
        return answers

    def _answer(self, calls: list[_Call]) -> None:
        for attempt in range(ATTEMPTS):
            if not (calls := [call for call in calls if not self._stored(call)]):
                return
            seeds = [int(digest(call.messages, call.repeat, attempt)[:8], 16) for call in calls]
            conversations = [call.messages for call in calls]
            replies = self.llm.chats(conversations, self.temperature, seeds)
            for call, reply in zip(calls, replies, strict=True):
                if parse_reply(reply):
                    answer = {"reply": reply.text, "cut_off": reply.cut_off}
                    write_json(
                        self._path(call), self.identity | {"messages": call.messages} | answer
                    )
        for call, reply in zip(calls, replies, strict=True):
            if not self._stored(call):
                raise InputError(
                    f"{self.name} gave no list for the class '{call.class_name}' in {ATTEMPTS} "
                    f"attempts; its last reply began {reply.text[:60]!r}. Try another "
                    "concepts.model. The other answers are kept."
                )

    def _stored(self, call: _Call) -> list[str]:
        """The reply is read anew each time, so that no mistake in reading it is kept."""
        if not (stored := read_kept(self._path(call))):
            return []
        if "phrases" in stored:  # format 1, whose last phrase is in the last line unless it was cut
            stored["cut_off"] = stored["phrases"][-1] not in stored["reply"].rpartition("\n")[2]
        return parse_reply(Reply(stored["reply"], stored["cut_off"]))

    def _path(self, call: _Call) -> Path:
        name = digest(self.identity, call.messages, call.repeat)
        return private(self.cache_root / "answers") / f"{name}.json"
