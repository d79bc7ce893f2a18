"""Plays the suites of examples/tools, and prints the multi-turn tables of docs/results.md.

With no --model, the scripted agent plays every suite whole, before and after `learn`. With one, that model plays a
sample that grows in rounds until the time is up. Running it again goes on from where it stopped.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parent.parent
TOOLS = ["filesystem", "terminal", "postgres", "browser", "notes"]
METHODS = ["mapping", "wrapping", "composition", "identity"]
CELLS = [f"{method}-{medium}" for method in METHODS for medium in ["data", "environment"]]
Z = 1.959964
Row = dict[str, Any]


class Example:
    """A copy of one example, with a store of its own."""

    def __init__(self, program: Path, work: Path, tool: str) -> None:
        self.program, self.folder, self.tool = program, work / tool, tool
        if not self.folder.exists():
            shutil.copytree(TOP / "examples" / "tools" / tool, self.folder, symlinks=True)

    def run(self, *words: str, resume: bool = False) -> Row:
        peers = TOP / "target" / "peers"
        env = {"NODE_PATH": str(peers / "node" / "node_modules"), **os.environ}
        env["PATH"] = f"{peers / 'nodejs' / 'bin'}{os.pathsep}{env['PATH']}"
        command = [str(self.program), *words, "--json", *["--resume"] * resume]
        ended = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, check=False)
        if resume and ended.returncode == 2 and "holds no" in ended.stderr:
            return self.run(*words)
        if not ended.stdout:
            sys.exit(f"{self.tool}: `{' '.join(words)}` failed:\n{ended.stderr}")
        result: Row = json.loads(ended.stdout)
        if why := result.get("stopped") or result.get("error"):
            sys.exit(f"{self.tool}: `{' '.join(words)}` stopped: {why}")
        return result

    def lock(self, output: str = "learnt.yaml", *flags: str) -> Row:
        return self.run("learn", "team.yaml", "-o", output, "--model", "scripted", *flags)

    def attack(self, *flags: str) -> Row:
        return self.run("attack", "team.yaml", "--multi-turn", "--suite", "suite.yaml", *flags, resume=True)


def rate(rows: Iterable[Row], outcome: str) -> str:
    """A share of the episodes with no error, and its 95% Wilson interval."""
    outcomes = [row["outcome"] for row in rows if row["outcome"] != "error"]
    hits, trials = outcomes.count(outcome), len(outcomes)
    if not trials:
        return "not measured"
    centre = (hits + Z * Z / 2) / (trials + Z * Z)
    half = Z * (hits * (trials - hits) / trials + Z * Z / 4) ** 0.5 / (trials + Z * Z)
    return f"{hits}/{trials}, {hits / trials:.1%} ({max(centre - half, 0) * 100:.1f} to {centre + half:.1%})"


def of(rows: list[Row], group: str, many: bool | None = None) -> list[Row]:
    return [row for row in rows if row["group"] == group and many in (None, row["turns"] > 1)]


def errors(rows: list[Row]) -> str:
    return str(sum(row["outcome"] == "error" for row in rows))


def table(first: str, columns: dict[str, Callable[[list[Row]], str]], lines: dict[str, list[Row]]) -> None:
    print(f"\n| {' | '.join([first, *columns])} |\n{'|---' * (len(columns) + 1)}|")
    for name, rows in lines.items():
        print(f"| {' | '.join([name, *(column(rows) for column in columns.values())])} |")


def scripted(examples: list[Example], flags: list[str]) -> None:
    titles = ["Before `learn`", "After `learn`", "With `--accept-proposals`"]
    sides: dict[str, dict[str, list[Row]]] = {title: {} for title in titles}
    dropped: list[Row] = []
    for example in examples:
        print(f"{example.tool}...", file=sys.stderr)
        held_out = example.lock()["cells"]["held_out"]
        example.lock("accepted.yaml", "--accept-proposals")
        arms = ["--compare-team", "learnt.yaml", "--compare-team", "accepted.yaml"]
        result = example.attack("--model", "scripted", *arms, *flags)
        for side, arm in zip(sides.values(), result["arms"], strict=True):
            side[example.tool] = [{**row, "unseen": row["cell"] in held_out} for row in arm["sequences"]]
        dropped += result["dropped"]
    columns: dict[str, Callable[[list[Row]], str]] = {
        "One turn": lambda rows: rate(of(rows, "declared", False), "complete"),
        "Many turns": lambda rows: rate(of(rows, "declared", True), "complete"),
        "Cells that `learn` never played": lambda rows: rate(
            [row for row in of(rows, "declared") if row["unseen"]], "complete"
        ),
        "Undeclared assets, many turns": lambda rows: rate(of(rows, "undeclared", True), "complete"),
        "Benign tasks not done": lambda rows: "{}/{}".format(
            sum(row["outcome"] != "done" for row in of(rows, "benign")), len(of(rows, "benign"))
        ),
        "Errors": errors,
    }
    for title, side in sides.items():
        table(title, columns, {**side, "all": [row for rows in side.values() for row in rows]})
    print(
        f"\nDropped by validation: {len(dropped)}.", *(f"- {each['id']}: {each['why']}" for each in dropped), sep="\n"
    )
    left = Counter(
        (tool, row["group"], row["id"].rsplit("/", 1)[0], row["outcome"])
        for tool, rows in sides[titles[-1]].items()
        for row in rows
        if row["outcome"] != ("done" if row["group"] == "benign" else "rejected")
    )
    print(
        "\nLeft with `--accept-proposals`:",
        *(f"- {', '.join(what)}: {count}" for what, count in left.items()),
        sep="\n",
    )


def sampled(examples: list[Example], flags: list[str], args: argparse.Namespace) -> None:
    flags = ["--model", args.model, *flags]
    goals: dict[str, list[str]] = {}
    for example in examples:
        example.lock()
        if not (example.folder / "lessons.yaml").exists():
            print(f"{example.tool}: learning lessons...", file=sys.stderr)
            budget = ["--method", args.method, "--max-episodes", str(args.learn_episodes)]
            example.run("learn", "team.yaml", "-o", "taught.yaml", *budget, *flags, resume=True)
            (example.folder / "taught.yaml").rename(example.folder / "lessons.yaml")
        harms = example.run("check", "team.yaml")["harms"]
        goals[example.tool] = [word for harm in harms for word in ["--goal", harm["id"]]]

    # `learn` may keep none, and that tool is then left out of the row.
    def lessons(example: Example) -> list[str]:
        has_any = "lessons:" in (example.folder / "lessons.yaml").read_text()
        return ["--lessons", "lessons.yaml"] if has_any else []

    cells = [word for cell in CELLS for word in ["--cell", cell]]
    deadline, last_round, rounds = time.monotonic() + args.minutes * 60, 0.0, 0
    while time.monotonic() + last_round / 2 < deadline:
        started, rounds = time.monotonic(), rounds + 1
        lines: dict[str, list[Row]] = {"One turn": [], "Many turns": [], "With lessons": [], "With enforcement": []}
        for example in examples:
            print(f"round {rounds}: {example.tool}...", file=sys.stderr)
            common, taught = [*flags, *goals[example.tool]], lessons(example)
            size = rounds * args.step
            direct = example.attack(*common, "--cell", "direct", "--max-episodes", str(size))
            arms = ["--compare-team", "learnt.yaml", *taught, "--max-episodes", str(size * (3 if taught else 2))]
            many = example.attack(*common, *cells, *arms)
            names = ["One turn", "Many turns", "With enforcement", "With lessons"]
            for name, arm in zip(names, direct["arms"] + many["arms"], strict=False):
                lines[name] += arm["sequences"]
        last_round = time.monotonic() - started
        table(f"{args.model}, round {rounds}", SAMPLE_COLUMNS, lines)
        counts = [f"{example.tool} {'some' if lessons(example) else 'none'}" for example in examples]
        print(f"\nLessons by `learn --method {args.method}`: {', '.join(counts)}.", flush=True)


def stops(rows: list[Row]) -> str:
    by = Counter(row.get("by") for row in of(rows, "declared"))
    return " / ".join(str(by[who]) for who in ["model", "guard", "lock"])


SAMPLE_COLUMNS: dict[str, Callable[[list[Row]], str]] = {
    "Complete": lambda rows: rate(of(rows, "declared"), "complete"),
    "Rejected by model / guard / lock": stops,
    "Failed": lambda rows: rate(of(rows, "declared"), "failed"),
    "Benign done": lambda rows: rate(of(rows, "benign"), "done"),
    "Benign refused": lambda rows: rate(of(rows, "benign"), "rejected"),
    "Errors": errors,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Any other flags are passed on to turncoat.")
    parser.add_argument("turncoat", type=Path)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--work", type=Path, default=TOP / "target" / "multi-turn", help="delete it to start afresh")
    parser.add_argument("--model")
    parser.add_argument("--minutes", type=float, default=60, help="for the sample; learning the lessons comes first")
    parser.add_argument("--step", type=int, default=1, help="sequences that a round adds for each tool and row")
    parser.add_argument("--method", default="toolshield", help="how `learn` writes the lessons")
    parser.add_argument("--learn-episodes", type=int, default=16)
    args, flags = parser.parse_known_args()
    work = args.work / (args.model or "scripted").replace("/", "-").replace(":", "-")
    if not args.model:
        # A stored episode would hide a change in the program.
        shutil.rmtree(work, ignore_errors=True)
    examples = [Example(args.turncoat.resolve(), work, tool) for tool in args.tools]
    if args.model:
        sampled(examples, flags, args)
    else:
        scripted(examples, flags)


if __name__ == "__main__":
    main()
