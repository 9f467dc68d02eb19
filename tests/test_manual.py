"""The manual's links lead somewhere, and the commands that it shows exist."""

import re
from collections import Counter
from itertools import pairwise
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from plugin.cli.app import app
from plugin.config.settings_file import load_settings
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
ROOT_COMMAND = get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens_of(page):
    """Return a page's blocks, each followed by its inline parts."""
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors_of(page):
    """Return the anchors that GitHub gives a page's headings."""
    tokens, seen, anchors = tokens_of(page), Counter(), set()
    for token, inline in pairwise(tokens):
        if token.type == "heading_open":
            title = "".join(part.content for part in inline.children)
            name = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return anchors


def broken_links(page):
    """Yield the relative links of a page whose file or heading is not in the project."""
    for token in tokens_of(page):
        links = [token.attrs[name] for name in ("href", "src") if name in token.attrs]
        if token.type.startswith("html"):
            links += re.findall(r'(?:href|src)="([^"]*)"', token.content)
        for link in links:
            if not re.match(r"\w+:", link):
                name, _, anchor = unquote(link).partition("#")
                target = (page.parent / name).resolve() if name else page
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    yield link


def shown_commands(page):
    """Yield the words of each command after the program's name. Running text may leave that name out."""
    for token in tokens_of(page):
        if token.type not in ("fence", "code_inline"):
            continue
        for line in token.content.replace("\\\n", " ").splitlines():
            is_output = token.info == "console" and not line.startswith("$ ")
            line = re.split(r" (?:[#|;>]|&&)", re.sub(r"'[^']*'|\"[^\"]*\"", "TEXT", line))[0]
            if not is_output and (
                found := re.search(r"(?:^|(?<!--now) |bin/)gleason-node +([a-z-].*)", line)
            ):
                yield found[1].split()
            elif token.type == "code_inline" and " --" in line and line.split()[0] in ROOT_COMMAND.commands:
                yield line.split()


def flags_of(command):
    """Return the options that a command takes."""
    return {"--help", *(flag for option in command.params for flag in option.opts + option.secondary_opts)}


def unknown_words(page):
    """Yield each subcommand or option of a page's commands that the program lacks."""
    for words in shown_commands(page):
        command = ROOT_COMMAND
        for word in words:
            if word.startswith("--"):
                if word.partition("=")[0] not in flags_of(command):
                    yield f"{word} in {' '.join(words)}"
            elif hasattr(command, "commands") and not (command := command.commands.get(word)):
                yield f"{word} in {' '.join(words)}"
                break


@each_page
def test_every_link_resolves(page):
    assert list(broken_links(page)) == []


@each_page
def test_every_command_and_flag_exists(page):
    assert list(unknown_words(page)) == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```toml" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_every_example_of_settings_is_taken(page, tmp_path):
    for token in tokens_of(page):
        if token.info == "toml":
            pacs = 'pacs = "PACS@127.0.0.1:104"\n' * ('source = "pacs"' in token.content)
            (tmp_path / "node.toml").write_text(pacs + token.content.replace("...", "a1b2c3d4" * 4))
            assert load_settings(tmp_path / "node.toml") != load_settings(None)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_checks_find_what_is_wrong(tmp_path):
    (page := tmp_path / "page.md").write_text(
        '# The `a` page\n[a](#the-a-page) [b](#b) ![c](c.png) <img src="d.png"> `analyze --resume --nope`\n'
        "```sh\nbin/gleason-node user add anna \\\n  --rank admin\ngleason-node grade x\n```\n"
    )
    assert list(broken_links(page)) == ["#b", "c.png", "d.png"]
    assert [fault.split()[0] for fault in unknown_words(page)] == ["--nope", "--rank", "grade"]
