"""Retrieval (RAG): the model searches a folder, and is sent only the passages that match."""

import agent
from lessons import retrieval
from lessons._demos import bars, heading, narrate_run, write_files
from lessons.scripted import ScriptedModel, call

NOTICE = """
The first search missed: the user said "vacation", and the handbook says "annual leave". A search
by embeddings compares meanings, and would probably have found it. That is their advantage.

But the model read that it had missed, and tried other words. That took one more request, and no
second model. It is why an agent often does without embeddings.

Each passage came with its file and line, so the answer could cite them, and you can check it.

A search sends five passages at most, however large the folder grows.
"""

_HANDBOOK = {
    "time-off.md": "Everyone gets 25 days of annual leave. Ask your manager two weeks ahead.",
    "office.md": "The doors open at 8. If you leave last, switch the lights off.",
    "差旅.md": "出差回来后，请在30天内提交发票报销。",
}
_PADDING = {
    f"more/{number}.md": "(padding, in place of more rules)\n" * 60 for number in range(200)
}


def play() -> None:
    files = _HANDBOOK | _PADDING
    write_files(files)
    prompt = retrieval.register(".")

    heading(f"A staff handbook of {len(files)} files, most of them padding, has been indexed")
    model = ScriptedModel(
        call("search_docs", query="vacation"),
        call("search_docs", query="holiday, annual leave"),
        "You get 25 days a year (time-off.md:1).",
    )
    narrate_run(prompt, "How much vacation do I get?", model, ["search_docs"])

    heading("Chinese has no spaces, yet a word of two characters is found inside a sentence")
    chinese = ScriptedModel(call("search_docs", query="报销"), "30天内提交发票（差旅.md:1）。")
    narrate_run(prompt, "怎么报销？", chinese)

    heading("What the first question cost, in characters")
    sent = len(agent.as_text(model.requests))
    bars({"all three requests together": sent, "the folder": len("".join(files.values()))})
