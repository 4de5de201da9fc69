"""The command line: run every case, and print the table."""

import argparse
import sys
from pathlib import Path

import agent
from lessons import demo_of
from lessons._shared import own_tools
from lessons._shared.safety.consent import failing_if_unanswered
from lessons._shared.terminal import run_program, tell
from lessons.evals import Run, demo, run_case, table
from lessons.evals.cases import load
from lessons.scripted import ScriptedModel

_SHIPPED = Path(__file__).with_name("cases.json")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m lessons.evals", description="Run a list of cases, and count the passes."
    )
    add = parser.add_argument
    add("file", nargs="?", type=Path, help="the cases (this lesson's own)")
    add("--repeat", metavar="N", type=int, default=1, help="runs of each case (1)")
    add("--system", metavar="TEXT", help="use this system prompt")
    own_tools.add_flags(parser)
    add("--model", metavar="NAME", help="use this model, whatever .env says")
    add("--max-steps", metavar="N", type=int, default=8, help="most requests in a run (8)")
    add("--quiet", action="store_true", help="show no progress")
    add("--demo", action="store_true", help="a scripted model: no key, no network")
    args = parser.parse_args()
    if args.repeat < 1 or args.max_steps < 1:
        parser.error("--repeat and --max-steps must be 1 or more")
    return args


@failing_if_unanswered()
def _evaluate(args: argparse.Namespace) -> int:
    prompt, tools = own_tools.load(args)
    if args.system is not None:
        prompt = args.system
    cases = load(args.file or _SHIPPED, tools)

    if args.demo:
        print("Demo: the model is scripted, and only copies out arithmetic. The rest is real.")
    ask = ScriptedModel(demo.copy_a_sum, repeat=True) if args.demo else agent.connect(args.model)

    results: dict[int, list[Run]] = {}
    status = 0
    try:
        for number, case in enumerate(cases, 1):
            for _ in range(args.repeat):
                run = run_case(case, ask, prompt, tools=tools, max_steps=args.max_steps)
                results.setdefault(number, []).append(run)
                if run.faults:
                    status = 1
                if not args.quiet:
                    verdict = "FAIL" if run.faults else "pass"
                    tell(f"Case {number} of {len(cases)}: {verdict}")
    except KeyboardInterrupt:
        print("\nStopped early. Only the runs that finished are counted.")
        raise
    except agent.AgentError as error:
        why = f"Stopped at case {number}, by an error that says nothing about the model."
        raise agent.AgentError(f"{why}\n{error}", error.status) from None
    finally:
        if results:
            table.show(cases, results)
    return status


if __name__ == "__main__":
    arguments = _parse_arguments()
    if arguments.demo and not arguments.file:
        sys.exit(run_program(demo_of("evals")))
    sys.exit(run_program(lambda: _evaluate(arguments)))
