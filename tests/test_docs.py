"""The docs point only at tests, files and headings that exist, and leave out no page or command."""

import re
from pathlib import Path

import pytest

from okayed.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def test_names():
    files = list(ROOT.glob("tests/**/test_*.py"))
    functions = {name for file in files for name in re.findall(r"def (test_\w+)", file.read_text())}
    return functions | {file.name for file in files}


@each_page
def test_every_test_that_a_page_names_exists(page, test_names):
    assert set(re.findall(r"\btest_\w+(?:\.py)?", prose(page))) - test_names == set()


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_operations_lists_every_command():
    assert set(COMMANDS) - set(re.findall(r"`(\w+)", prose(ROOT / "docs/operations.md"))) == set()


@each_page
def test_every_relative_link_resolves(page):
    for path, anchor in re.findall(r"\]\((?![a-z]+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), f"{path} does not exist"
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading for #{anchor}"
