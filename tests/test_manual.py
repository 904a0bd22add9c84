"""Each page's examples run in order, in one folder."""

import re
import shlex
import sys
from runpy import run_path

import pytest
from samples import EXAMPLES, ROOT

from skysched import Telescope

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(sh|python|toml)\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_examples_run(page, run, saved, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Telescope.load(saved(text, "example.toml"))
        else:
            for line in re.findall(r"(?:^|/)skysched (.*)", text.replace("\\\n", ""), re.M):
                words = shlex.split(line)
                done = run(*words)
                assert done.status == 0, done.err
                outputs = (words[place + 1] for place, word in enumerate(words) if word == "-o")
                assert all((tmp_path / name).stat().st_size for name in outputs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_thesis_script(tmp_path, capsys):
    main = run_path(str(EXAMPLES / "thesis.py"))["main"]
    main.__globals__["EPISODES"] = [min(count, 500) for count in main.__globals__["EPISODES"]]
    main(tmp_path)
    shares = re.findall(r"\| ([\d.]+)% \|$", capsys.readouterr().out, re.M)
    assert len(shares) == 14
    assert max(map(float, shares)) == 100  # Of the optimum, which nothing beats.
    assert len(list(tmp_path.glob("figure-*.png"))) == 11


def test_the_poster_script(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(
        sys, "argv", ["poster.py", str(tmp_path), "--seeds", "1", "--iterations", "3"]
    )
    run_path(str(EXAMPLES / "poster.py"))["main"]()
    assert "greedy 100.0%" in capsys.readouterr().out
    assert len((tmp_path / "generated.csv").read_text().splitlines()) == 1 + 6
