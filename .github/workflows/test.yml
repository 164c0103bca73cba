name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Keep the pretrained models
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models-1
      - name: Install the locked versions, with torch built for the CPU
        run: |
          python -m venv .venv
          .venv/bin/pip install --constraint requirements-lock.txt --no-deps torch torchvision \
              --index-url https://download.pytorch.org/whl/cpu
      - run: ./run_all.sh test
        env:
          PIP_CONSTRAINT: requirements-lock.txt
