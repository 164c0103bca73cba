"""Both language back ends on a real, small model; and the client on a server that fails."""

import json
import shutil
import socket
import subprocess
import sys
import time

import pytest
import torch

from ulcbm_lib.errors import InputError
from ulcbm_lib.method.prompts import prompt
from ulcbm_lib.pretrained.hosted_llm import HostedLlm
from ulcbm_lib.pretrained.hub import find_weights
from ulcbm_lib.pretrained.language import parse_reply
from ulcbm_lib.pretrained.local_llm import LocalLlm

QUESTION = prompt("superclasses", "dog")


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    """DistilGPT2 stands in for a chat model: one message a line, it copies the example's form."""
    folder = tmp_path_factory.mktemp("chat")
    files = "config.json", "generation_config.json", "model.safetensors", "tokenizer.json"
    shutil.copytree(find_weights("distilbert/distilgpt2", files).folder, folder, dirs_exist_ok=True)
    template = "{% for message in messages %}{{ message.content }}\n{% endfor %}"
    (folder / "chat_template.jinja").write_text(template)
    return folder


@pytest.fixture
def real_server(tmp_path, chat_model):
    model = str(chat_model)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = tmp_path / "server.log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--default-seed", "0"]
    with log.open("w") as file:
        server = subprocess.Popen([*command, *options], stdout=file, stderr=file)
    try:
        for _ in range(600):
            assert server.poll() is None, log.read_text()
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.5)
        yield model, f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def test_the_client_gets_a_list_from_a_real_server(real_server):
    assert parse_reply(HostedLlm(*real_server).chat(QUESTION, temperature=0.1, seed=0))


def test_the_local_model_repeats_with_its_seed_in_any_batch(chat_model):
    model = LocalLlm(str(chat_model), torch.device("cpu"), torch.float32)
    assert parse_reply(*model.chats([QUESTION], 0.1, [0]))
    (alone,) = model.chats([QUESTION], 1, [0])
    _, batched, reseeded = model.chats([QUESTION * 2, QUESTION, QUESTION], 1, [5, 0, 1])
    assert alone == batched != reseeded


@pytest.mark.parametrize(
    ("status", "remedy", "attempts"),
    [
        (401, "OPENAI_API_KEY", 1),
        (402, "credit", 1),
        (404, "retired", 1),
        (429, "quota", 5),
        (500, "later", 5),
    ],
)
def test_a_refusal_names_its_remedy_and_never_the_key(serve, monkeypatch, status, remedy, attempts):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    requests, content = [], b'{"error": {"message": "made-up-key is wrong"}}'
    url = serve(lambda body: requests.append(body) or (status, "application/json", content))
    with pytest.raises(InputError, match=f"{status}.*{remedy}") as error:
        HostedLlm("model", url).chat(QUESTION, 0.7, 0)
    assert "made-up-key" not in str(error.value)
    assert len(requests) == attempts


def completion(content, finish_reason="stop"):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return 200, "application/json", json.dumps({"choices": [choice]}).encode()


@pytest.mark.parametrize(("code", "remedy"), [(402, "credit"), ("429", "quota"), ("busy", "later")])
def test_an_error_under_the_status_200_gets_its_remedy(serve, code, remedy):
    content = json.dumps({"error": {"code": code, "message": "no"}}).encode()
    with pytest.raises(InputError, match=remedy):
        HostedLlm("model", serve(lambda _: (200, "application/json", content))).chat(
            QUESTION, 0.7, 0
        )


def test_a_list_that_a_content_filter_stopped_is_no_answer(serve):
    url = serve(lambda _: completion("- fur\n- tail\n- sh", "content_filter"))
    assert parse_reply(HostedLlm("model", url).chat(QUESTION, 0.7, 0)) == []


def test_the_key_goes_to_the_server_that_the_environment_names(serve, monkeypatch):
    url = serve(lambda _: completion("- fur"))
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    model = HostedLlm("model", None)
    assert str(model.client.base_url).rstrip("/") == url  # before anything is sent
    assert model.chat(QUESTION, 0.7, 0).text == "- fur"


def test_content_as_parts_from_a_model_that_refuses_a_temperature(serve):
    def answer(request):
        if "temperature" in json.loads(request):
            return 400, "application/json", b'{"error": {"message": "Unsupported: temperature"}}'
        return completion([{"type": "thinking"}, {"type": "text", "text": "- fur"}])

    assert HostedLlm("model", serve(answer)).chat(QUESTION, 0.7, 0).text == "- fur"


@pytest.mark.parametrize("kind", ["text/html", "application/json"])
def test_a_web_page_is_not_an_endpoint(serve, kind):
    url = serve(lambda _: (200, kind, b"<html>Welcome</html>"))
    with pytest.raises(InputError, match="not a chat endpoint"):
        HostedLlm("model", url).chat(QUESTION, 0.7, 0)


def test_no_key():
    with pytest.raises(InputError, match="OPENAI_API_KEY is not set"):
        HostedLlm("model", None)
