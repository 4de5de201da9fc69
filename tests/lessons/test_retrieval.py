import itertools
import os
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scripted import calling, reply

import agent
from agent import AgentError
from lessons import retrieval
from lessons.parallel import run_parallel
from lessons.retrieval import register, search_docs
from lessons.scripted import ScriptedModel, call


def write(files):
    for name, text in files.items():
        path = Path("docs", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def index(files):
    write(files)
    return register("docs")


def sources(query):
    try:
        return [hit["source"] for hit in search_docs(query)]
    except LookupError:
        return []


def everything():
    return retrieval._index.execute("SELECT source, text FROM passages").fetchall()


@pytest.mark.parametrize(
    "query, best",
    [
        ("北京", "a.md"),
        ("猫", "b.md"),
        ("总部在哪里？", "a.md"),
        ("iphone", "c.md"),
        ("怎么安装Python3", "d.md"),
        ("ＰＹＴＨＯＮ３", "d.md"),
        ("30", "c.md"),
        ("Refunds?", "e.md"),
        ("cafe", "e.md"),
        ("доставка", "f.md"),
        ("年假", "年假.txt"),
    ],
)
def test_the_best_passage_comes_first_in_any_mix_of_languages(query, best):
    files = {
        "a.md": "公司总部位于北京市。",
        "b.md": "京东在北方卖猫粮。",
        "c.md": "购买iPhone后30天内可退。",
        "d.md": "先装Python3再运行。",
        "e.md": "The café gives a refund.",
        "f.md": "Доставка бесплатная.",
        "年假.txt": "Ten days.",
    }
    index(files)
    assert search_docs(query)[0] == {"source": f"{best}:1", "text": files[best]}


def test_five_are_returned_and_a_rare_word_outweighs_a_common_one():
    index({f"{n}.txt": "the the the shop" for n in range(20)} | {"z.txt": "a refund"})
    found = sources("the refund")
    assert len(found) == 5 and found[0] == "z.txt:1"


@pytest.mark.parametrize("heading", ["# Release {}", "# v{}", "# 版本{}发布"])
def test_a_release_is_found_by_its_own_number(heading):
    numbers = [".".join(digits) for digits in itertools.product("123", "012345", "012345")]
    notes = [f"{heading.format(number)}\n\nFixed 2 or 3 bugs.\n" for number in numbers]
    index({f"{n}.md": note for n, note in enumerate(notes)})
    for n, number in enumerate(numbers):
        assert sources(number)[0] == sources(f"Release {number}.")[0] == f"{n}.md:1"


@pytest.mark.parametrize("sign", [*".-_/:@+'", "::", "->"])
def test_a_word_with_punctuation_is_found_whole_as_a_part_and_by_its_parts(sign):
    word = f"ab{sign}cd"
    others = {f"{n}.md": "cd ab" for n in range(9)}
    index(others | {"whole.md": f"Use ({word}) for this.", "part.md": f"{word}{sign}ef"})
    assert sources(word)[:2] == ["whole.md:1", "part.md:1"] and sources("ef") == ["part.md:1"]


@pytest.mark.parametrize("sentences", [5, 18, 19, 20, 21, 40, 90])
def test_the_end_of_a_long_section_is_found_by_its_heading_and_names_it(sentences):
    kinds = ["Gym", "Pool", "Bus", "Museum", "Parking", "Lunch", "Cinema", "Ski"]
    rules = "Ask at the front desk, and bring your staff card.\n\n" * sentences
    sections = [
        f"## {kind} passes\n\n{rules}They expire after {days} days.\n\n"
        for days, kind in enumerate(kinds, 11)
    ]
    index({"handbook.md": "# Benefits\n\n" + "".join(sections)})
    for days, kind in enumerate(kinds, 11):
        first, *_ = [hit for hit in search_docs(f"{kind} passes expire") if "expire" in hit["text"]]
        assert f"after {days} days" in first["text"] and f"{kind} passes" in str(first)


@pytest.mark.parametrize("fence", ["```", "~~~"])
def test_a_passage_is_under_the_headings_above_it_and_a_comment_is_not_one(fence):
    code = f"{fence}sh\n# comment\napple\n{fence}"
    index({"a.md": f"# A\n\n## B\n\nx\n\n### C\n{code}\n#tag\n## D\npear\n# E\nplum"})
    under = [search_docs(word)[0].get("under") for word in ["x", "apple", "pear", "plum"]]
    assert under == [None, "# A > ## B", "# A", None]
    assert search_docs("apple")[0]["text"] == f"### C\n{code}\n#tag"


@pytest.mark.parametrize("query", ["refund", "the refund"])
@pytest.mark.parametrize("heading", ["", "# Refund forms\n"])
def test_a_name_or_a_heading_does_not_crowd_out_a_passage_that_has_the_word(heading, query):
    forms = heading + "## Form\n\nSign the form.\n\n" * 250
    faq = "We open the shop at nine. " * 35 + "A refund takes a week."
    index({"refund-forms.md": forms, "faq.md": faq, "other.md": "# Hours\nNine.\n" * 600})
    assert "faq.md:1" in sources(query)[:2]


def test_words_of_other_scripts_are_neither_missed_nor_confused():
    index({"a.md": "환불은 7일 걸립니다", "b.md": "दिन", "c.md": "दान", "d.md": "ขอคืนเงินได้"})
    found = [sources(query) for query in ["환불", "दिन", "दान", "คืนเงิน"]]
    assert found == [["a.md:1"], ["b.md:1"], ["c.md:1"], ["d.md:1"]]


def test_the_model_hears_of_skipped_files_and_their_names_stay_out_of_the_prompt():
    prompt = index({"a.md": "apple", "refunds.pdf": "x", "gbk.txt": "退款".encode("gbk")})
    assert "2 files or folders" in prompt and "refunds.pdf" not in prompt
    with pytest.raises(LookupError, match="not searched: refunds.pdf, gbk.txt"):
        search_docs("refund")

    write({"whole/a.md": "apple"})
    assert "not searched" not in register("docs/whole")
    with pytest.raises(LookupError, match="mean the same$"):
        search_docs("refund")


def test_a_query_is_never_syntax():
    index({"a.md": "apple pear", "b.md": "applesauce"})
    signs = [*"\"'*^:(){}+-,;?\\%\0\ud83d😀", "AND", "OR", "NOT", "NEAR(", "text:", "_", "--"]
    chance = random.Random(1)
    for _ in range(200):
        parts = [*chance.choices(signs, k=4), "apple", "pear"]
        chance.shuffle(parts)
        assert sources(" ".join(parts)) == ["a.md:1"], parts
    assert sources("app*") == []


@pytest.mark.parametrize("query", ["", " ?! ", " ".join(map(str, range(501)))], ids=len)
def test_no_words_or_too_many_are_refused(query):
    index({"a.md": "apple"})
    with pytest.raises(ValueError, match="a few keywords"):
        search_docs(query)


def test_passages_lose_nothing_and_each_starts_on_the_line_that_it_names():
    chance = random.Random(2)
    pieces = ["word ", "北京。", "Yes. ", "\n", "\n\n", "\n# Title\n", "\f", "\u2028", "  "]
    for _ in range(30):
        weights = [chance.random() ** 4 for _ in pieces]
        parts = chance.choices(pieces, weights, k=1500)
        text = "".join([*parts[:700], "x" * chance.randrange(2500), *parts[700:]])
        index({"a.md": text})
        end = 0
        for source, passage in everything():
            start = text.index(passage, end)
            assert not text[end:start].strip() and 0 < len(passage) <= 1000
            assert source == "a.md:" + str(text.count("\n", 0, start) + 1)
            end = start + len(passage)
        assert not text[end:].strip()


@pytest.mark.windows
@pytest.mark.parametrize("mark, ending", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_heading_stays_with_its_text_however_the_file_was_saved(mark, ending):
    first = "# Hours\n\n" + "We open at nine.\n" * 50
    second = "# Refunds\n\n" + "Bring the receipt.\n" * 20
    index({"店/Rules.MD": mark + f"{first}\n{second}".replace("\n", ending)})
    assert search_docs("nine") == [{"source": "店/Rules.MD:1", "text": first.strip()}]
    assert search_docs("receipt") == [{"source": "店/Rules.MD:54", "text": second.strip()}]


@pytest.mark.windows
def test_what_is_skipped_is_named(capsys):
    skipped = {
        "gbk.txt": "北京的苹果".encode("gbk"),
        "wide.txt": "apple".encode("utf-16"),
        "huge.txt": "apple " * 900_000,
        "sub/report.pdf": "apple",
    }
    index(skipped | {"node_modules/a.md": "apple", "good.md": "apple"})
    assert sources("apple 苹果") == ["good.md:1"]
    warnings = capsys.readouterr().err
    assert all(name in warnings for name in [*skipped, "node_modules", "save it as UTF-8"])


def test_closed_files_and_the_key_are_never_indexed():
    key = os.environ["OPENAI_API_KEY"] = "sk-" + "secret" * 6
    closed = dict.fromkeys([".env", ".env.txt", "sub/.ENV.md", ".git/notes.md"], "secret")
    index(closed | {"a.md": "x" * 980 + key})
    assert "secret" not in str(everything()) and sources(key) == []
    with pytest.raises(AgentError, match="Cannot search"):
        register("docs/.git")


@pytest.mark.skipif(os.name == "nt", reason="a link needs special rights there")
def test_a_link_is_named_and_not_followed(capsys):
    write({"a.md": "apple", ".env": "secret"})
    Path("docs/link.md").symlink_to(".env")
    register("docs")
    assert everything() == [("a.md:1", "apple")] and "link.md" in capsys.readouterr().err


def test_a_name_that_is_not_utf8_can_be_cited():
    try:
        write({"\udcb1\udcb1.txt": "apple"})  # as from a zip file that was made on Chinese Windows
    except OSError:
        pytest.skip("this file system takes no such name")
    register("docs")
    assert sources("apple") == ["\\udcb1\\udcb1.txt:1"]


def test_too_much_is_refused_before_any_file_is_read(monkeypatch):
    monkeypatch.delattr("lessons._shared.safety.project.read_text")
    with pytest.raises(AgentError, match="over 20 MB"):
        index({f"{n}.txt": bytes(4_000_001) for n in range(5)})

    monkeypatch.setattr(retrieval, "_MOST_FILES", 2)
    write({f"photos/{n}.png": "" for n in range(3)})
    with pytest.raises(AgentError, match="2 files"):
        register("docs/photos")


def test_a_new_folder_replaces_the_old_but_a_refused_one_does_not():
    index({"old/a.md": "apple", "new/b.md": "apple"})
    register(Path("docs/new"))
    with pytest.raises(AgentError):
        register("missing")
    assert sources("apple") == ["b.md:1"]
    assert agent.as_text(agent.TOOL_SCHEMAS).count('"search_docs"') == 1


def test_a_python_with_no_fts5_gets_a_clear_error(monkeypatch):
    class WithoutFts5(sqlite3.Connection):
        def execute(self, sql, *values):
            return super().execute(sql.replace("fts5", "absent"), *values)

    monkeypatch.setattr(retrieval, "_index", sqlite3.connect(":memory:", factory=WithoutFts5))
    with pytest.raises(AgentError, match="no FTS5.*python.org"):
        index({"a.md": "apple"})
    assert "search_docs" not in agent.TOOL_FUNCTIONS


@pytest.mark.windows
def test_searches_work_from_other_threads(monkeypatch):
    monkeypatch.setattr("lessons.parallel.READ_ONLY", {"search_docs"})
    with ThreadPoolExecutor() as threads:
        threads.submit(index, {f"{n}.md": f"word{n}" for n in range(40)}).result()
    model = ScriptedModel([call("search_docs", query=f"word{n}") for n in range(40)], "Done.")
    agent.run_agent("Go", ask=model, run_calls=run_parallel)
    found = [each["result"] for each in model.results]
    assert found == [[{"source": f"{n}.md:1", "text": f"word{n}"}] for n in range(40)]


def test_the_command_offers_one_tool_and_sends_only_what_was_found(model, run):
    prompt = index({"a.md": "\n\n总部在北京。", "b.md": "Unrelated."})
    model.play(calling(call("search_docs", query="北京")), reply("北京 (a.md:3)"))
    result = run("--docs", "docs", "--quiet", "总部在哪？", lesson="retrieval")
    assert (result.returncode, result.stdout, result.stderr) == (0, "北京 (a.md:3)\n", "")
    assert model.results[0]["result"] == [{"source": "a.md:3", "text": "总部在北京。"}]
    assert model.messages[0]["content"] == prompt and "Unrelated" not in str(model.requests)
    assert [each["function"]["name"] for each in model.requests[0]["tools"]] == ["search_docs"]


@pytest.mark.parametrize("folder", ["", "missing", "docs/blank.md", "docs"])
def test_no_documents_is_an_error_before_any_request(folder, model, run):
    write({"blank.md": " \n"})
    result = run("--docs", folder, "--quiet", "hi", lesson="retrieval")
    assert (result.returncode, model.requests) == (2, []) and "Give " in result.stderr
