"""Okayed works when installed, away from the checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.services import program
from tests.support.stack import Stack

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(uv, folder):
    run(uv, "build", "--wheel", "--out-dir", folder / "dist", cwd=ROOT)
    return next((folder / "dist").glob("*.whl"))


def git_url(uv, folder):
    """A new repository of the files as they are now, so that work not yet committed is tested too."""
    git, source = program("git"), folder / "source"
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    for name in run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    run(git, "init", cwd=source)
    run(git, "add", ".", cwd=source)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@okayed.test", "-c", "commit.gpgsign=false"]
    run(git, *identity, "commit", "-m", "Snapshot", cwd=source)
    return f"okayed @ git+{source.as_uri()}"


@pytest.mark.timeout(300)
@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_works_once_installed_and_leaves_real_data_alone(package, tmp_path):
    uv, venv = program("uv", ROOT / ".tools/bin"), tmp_path / "venv"
    run(uv, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    run(uv, "pip", "install", "--python", venv, package(uv, tmp_path), cwd=tmp_path)

    with Stack(tmp_path / "stack", executable=venv / "bin/okayed") as stack:
        stack.start("demo")
        page = httpx2.get(stack.url, follow_redirects=True).raise_for_status()
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)

        assert {httpx2.get(stack.url + asset).status_code for asset in assets} == {200}
        assert not (stack.home / "okayed.sqlite3").exists()
