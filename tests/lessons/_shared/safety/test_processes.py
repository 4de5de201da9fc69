"""Ending a process."""

import os
import subprocess
import sys
from unittest import mock

import pytest

from lessons._shared.safety.processes import kill_with_children


@pytest.mark.parametrize(
    "taskkill",
    [
        mock.Mock(return_value=subprocess.CompletedProcess([], 1)),
        mock.Mock(side_effect=FileNotFoundError()),
        mock.Mock(side_effect=subprocess.TimeoutExpired("taskkill", 10)),
    ],
    ids=["fails", "is missing", "hangs"],
)
def test_the_process_ends_whatever_taskkill_does(taskkill):
    process = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(20)"])
    with mock.patch.object(sys, "platform", "win32"), mock.patch("subprocess.run", taskkill):
        kill_with_children(process)
    assert taskkill.called and process.returncode not in (None, 0)


def test_input_that_was_never_read_is_no_error():
    options = dict(stdin=subprocess.PIPE, start_new_session=os.name != "nt")
    process = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(20)"], **options)
    process.stdin.write(b"unread")
    kill_with_children(process)
    assert process.returncode not in (None, 0) and process.stdin.closed
