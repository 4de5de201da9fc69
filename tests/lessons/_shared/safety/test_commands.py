"""What a command is given, and what the model gets of its output."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from lessons._shared.safety.commands import run_command
from lessons._shared.safety.keys import safe_environment

KEY = "sk-0123456789abcdef"
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def output_of(code, limit=1000):
    Path("script.py").write_text(f"import sys, time\n{code}")
    return run_command(f'"{sys.executable}" script.py', Path.cwd(), 60, limit)["output"]


def test_secrets_are_withheld_and_settings_that_look_like_them_are_not():
    secret = ["MY_TOKEN", "AWS_SECRET_ACCESS_KEY", "DB_PASSWORD", "PGPASSWD", "COPY"]
    plain = ["GIT_CONFIG_KEY_0", "TOKENIZERS_PARALLELISM", "KEYBOARD"]
    os.environ.update(dict.fromkeys(secret + plain, "x"), OPENAI_API_KEY=KEY, COPY=f"a {KEY}")
    assert safe_environment().keys() & {*secret, *plain} == set(plain)


@needs_git
def test_git_keeps_its_settings_and_a_bare_commit_fails_at_once():
    os.environ.update(GIT_CONFIG_COUNT="2", EDITOR="sleep 100;")
    os.environ.update(GIT_CONFIG_KEY_0="user.name", GIT_CONFIG_VALUE_0="Tester")
    os.environ.update(GIT_CONFIG_KEY_1="user.email", GIT_CONFIG_VALUE_1="tester@example.com")
    outcome = run_command("git init -q && git commit --allow-empty", Path.cwd(), 60, 1000)
    assert outcome["exit_status"] == 1 and "-m" in outcome["output"]


def test_a_progress_bar_does_not_push_a_warning_out():
    bar = r"for n in range(2000): print(f'\r\x1b[2K\x1b[32m{n}\x1b[0m', end='')"
    output = output_of(f"{bar}\nprint('\\nA warning')\n{bar}")
    assert output.split() == ["[redrawn]", "1999", "A", "warning", "[redrawn]", "1999"]


@pytest.mark.parametrize("before", [0, 495, 5000])
def test_a_key_is_hidden_wherever_the_cut_or_the_pipe_parts_it(before):
    os.environ["OPENAI_API_KEY"] = KEY
    first = f"print('.' * {before} + {KEY[:9]!r}, end='', flush=True); time.sleep(0.1)"
    output = output_of(f"{first}; print({KEY[9:]!r} + '.' * 496, end='')")
    assert "sk-" not in output and "def" not in output
    assert ("[cut: " in output) == (before > 500)
