def test_every_scene_plays_with_no_key(run):
    result = run(lesson="failures")
    intro, *cases, notice = result.stdout.split("\n\n")
    assert notice.startswith("What to notice")
    assert run("--demo", lesson="failures").stdout == result.stdout
    assert result.returncode == 0 and "scripted" in intro
    shown = ["not valid JSON", "unknown tool 'multiply'", "'expression' is missing"]
    shown += ["division by zero", "No answer after 3 steps", "unknown tool 'send_email'"]
    for case, words in zip(cases, shown, strict=True):
        assert words in " ".join(case.split()) and "  why  " in case
    assert "prompt injection" in cases[-1].lower() and "injection.py" in cases[-1]
