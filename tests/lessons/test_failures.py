def test_every_scene_plays_with_no_key(run):
    result = run(lesson="failures")
    intro, *scenes, notice = result.stdout.split("\n\n")
    assert notice.startswith("What to notice")
    assert run("--demo", lesson="failures").stdout == result.stdout
    assert result.returncode == 0 and "scripted" in intro
    shown = ["not valid JSON", "unknown tool 'multiply'", "'expression' is missing"]
    shown += ["division by zero", "No answer after 3 steps", "unknown tool 'send_email'"]
    for scene, words in zip(scenes, shown, strict=True):
        assert words in " ".join(scene.split()) and "  why  " in scene
    assert "prompt injection" in scenes[-1].lower() and "injection.py" in scenes[-1]
