"""Run one command on Windows, with UTF-8 output, and leave nothing running.

commands.py starts this file as a program, in a hidden console: the user's own keeps its code page.
The command's output goes to stdout. A word on stderr says that it left jobs in the background.
"""

import subprocess
import sys
import threading
import time

if __name__ == "__main__" and sys.platform == "win32":
    import ctypes

    windows = ctypes.WinDLL("kernel32")
    windows.SetConsoleCP(65001)  # UTF-8, and before cmd.exe starts: it looks only once
    windows.SetConsoleOutputCP(65001)

    # Whatever this process starts from now on is in the job too, and ends with it.
    job = windows.CreateJobObjectW(None, None)
    windows.AssignProcessToJobObject(job, ctypes.c_void_p(-1))  # -1 is this process

    def end_with_the_agent() -> None:
        sys.stdin.read()  # nothing comes, until the agent's end of the pipe is closed
        windows.TerminateJobObject(job, 1)

    command = subprocess.Popen(
        sys.argv[1], shell=True, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT
    )
    threading.Thread(target=end_with_the_agent, daemon=True).start()
    status = command.wait()

    time.sleep(0.05)  # for the job to notice
    counts = (ctypes.c_uint32 * 12)()  # a JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
    windows.QueryInformationJobObject(job, 1, counts, ctypes.sizeof(counts), None)
    active_processes = counts[10]
    if active_processes > 1:
        print("jobs", file=sys.stderr, flush=True)
    windows.TerminateJobObject(job, status)
    sys.exit(status)
