#!/usr/bin/env bash
# ./run_all.sh [demo | cpu | siglip | paper | PROFILE.yaml | test | figures | docs] [options of `ulcbm run`]
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)

# Only the tests need their tools, which install on fewer versions of Python.
extra= modules=ulcbm_lib stamp=$root/.venv/installed.toml
if [[ ${1:-} == test ]]; then
    extra='[test]' modules=ulcbm_lib,pytest,nbval,importlinter stamp=$root/.venv/installed-test.toml
fi

# An active environment that has the package serves as it is. Otherwise .venv does.
python=python3
if [[ ${VIRTUAL_ENV:-} -ef $root/.venv ]] || ! python3 -I -c "import $modules" 2>/dev/null; then
    python=$root/.venv/bin/python
    if ! cmp -s "$root/pyproject.toml" "$stamp"; then
        python3 -c 'import sys; sys.version_info >= (3, 11, 4) or sys.exit("ulcbm: python3 is too old. Install Python 3.11.4 or newer.")'
        [[ -x $root/.venv/bin/pip ]] || python3 -m venv "$root/.venv"
        "$python" -m pip install --editable "$root$extra"
        tee "$root/.venv/installed.toml" <"$root/pyproject.toml" >"$stamp"
    fi
fi

case ${1:-} in
test)
    cd "$root"
    "$python" -c 'from importlinter.cli import lint_imports; raise SystemExit(lint_imports(no_cache=True))'
    "$python" -m ruff check .
    "$python" -m ruff format --check .
    "$python" -m mypy &
    export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1} # or the two processes would fight for the cores
    "$python" -m pytest -n 2 --dist loadgroup --no-loadscope-reorder \
        --nbval-lax --nbval-current-env notebooks tests "${@:2}"
    wait $! # mypy's exit status
    ;;
docs) cd "$root" && exec "$python" -m tools.quoted ;;
figures) for folder in figures figures/rescaled figures/birds figures/siglip figures/scenes figures/few_photos figures/earlier; do "$python" -m ulcbm_lib figures "$root/$folder"; done ;;
cpu) exec "$python" -m ulcbm_lib run --publish "$root/figures" "$@" ;;
siglip) exec "$python" -m ulcbm_lib run --publish "$root/figures/siglip" "$@" ;;
*) exec "$python" -m ulcbm_lib run "$@" ;;
esac
