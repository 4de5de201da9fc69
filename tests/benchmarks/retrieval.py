"""Measure how often search_docs finds the right text, and how indexing grows with the folder.

    python tests/benchmarks/retrieval.py XQUAD_FILE...

XQuAD is by Artetxe, Ruder and Yogatama (2020), under CC BY-SA 4.0, and is not part of this project:
see github.com/google-deepmind/xquad. Give its own files, such as xquad.en.json and xquad.zh.json,
or an extract in the form {"en": {"passages": [text], "questions": [[text, passage's index]]}}.

Times are processor time. Memory is the rise in a fresh process's peak, and is measured on Linux.
"""

import argparse
import json
import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from lessons import retrieval

TARGET = 0.98


def read_languages(path):
    data = json.loads(path.read_text("utf-8"))
    if "data" not in data:
        return data
    paragraphs = [each for article in data["data"] for each in article["paragraphs"]]
    passages = [each["context"] for each in paragraphs]
    questions = [(qa["question"], i) for i, each in enumerate(paragraphs) for qa in each["qas"]]
    return {path.stem: {"passages": passages, "questions": questions}}


def write_folder(folder, passages, count):
    """Write one passage to a file, going round again if there are too few. Return the bytes."""
    texts = [passages[number % len(passages)].encode() for number in range(count)]
    return sum(Path(folder, f"p{i}.txt").write_bytes(text) for i, text in enumerate(texts))


def files_found(question):
    try:
        return [hit["source"].split(":")[0] for hit in retrieval.search_docs(question)]
    except LookupError:
        return []


def score(passages, questions):
    with tempfile.TemporaryDirectory() as folder:
        write_folder(folder, passages, len(passages))
        retrieval.register(folder)
    return sum(f"p{right}.txt" in files_found(question) for question, right in questions)


def peak_megabytes():
    if sys.platform != "linux":
        return float("nan")
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(folder, questions):
    memory, started = peak_megabytes(), time.process_time()
    retrieval.register(folder)
    indexed = time.process_time()
    for question, _ in questions:
        files_found(question)
    search = 1000 * (time.process_time() - indexed) / len(questions)
    memory = peak_megabytes() - memory
    return f"index {indexed - started:.2f} s, memory {memory:.0f} MB, a search {search:.0f} ms"


def show_growth(passages, questions):
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            size = write_folder(folder, passages, count)
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                figures = fresh.apply(measure, (folder, questions[::10]))
        print(f"  {count:6} files, {size / 1e6:.1f} MB: {figures}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure search_docs on XQuAD.")
    parser.add_argument("files", metavar="XQUAD_FILE", type=Path, nargs="+")
    shares = []
    for path in parser.parse_args().files:
        for language, data in read_languages(path).items():
            found, asked = score(**data), len(data["questions"])
            shares.append(found / asked)
            print(f"{language}: among the five for {found} of {asked}, {found / asked:.1%}")
            show_growth(**data)
    sys.exit(min(shares) < TARGET)
