import json

import pytest

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.prompts import prompt
from ulcbm_lib.pretrained.answers import CachedLanguageModel


def test_refusals_are_retried_and_paid_answers_kept(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    replies = ["", "- fur\n- paws", *["I cannot help with that."] * 3, "1. tail"]

    def answer(_):
        choice = {"message": {"content": replies.pop(0)}, "finish_reason": "stop"}
        return 200, "application/json", json.dumps({"choices": [choice]}).encode()

    url = serve(answer)

    def ask():
        prompts = {name: [prompt("features", name)] for name in ("cat", "dog")}
        return CachedLanguageModel(tmp_path, "openai", "any", url, repeats=1).ask(prompts)

    with pytest.raises(InputError, match="no list for the class 'dog'"):
        ask()
    assert ask() == ask() == {"cat": ["fur", "paws"], "dog": ["tail"]}
    assert ["made-up-key" in path.read_text() for path in tmp_path.rglob("*.json")] == [False] * 2
    replies.extend(["- fur\n- paws", "1. tail"])
    for path in tmp_path.rglob("*.json"):
        path.write_bytes(b"")
    assert ask() == {"cat": ["fur", "paws"], "dog": ["tail"]}
