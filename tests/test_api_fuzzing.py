"""Schemathesis, fed our own OpenAPI description, finds no server error. FUZZ_EXAMPLES=100 looks harder."""

import os
import re
import subprocess

from tests.support import shop
from tests.support.model_server import say
from tests.support.stack import INSTALLED

EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "5")
CONFIG = """
[parameters]
wait = 0
request_id = "{request}"
run_id = "{run}"
"""


def test_no_generated_call_breaks_the_server(embedded_stack, model, tmp_path):
    model.respond = lambda body: say("Done.")
    embedded_stack.agents = shop.__file__
    stack = embedded_stack.start()
    stack.add_user("sam", "reviewer", "auditor")
    keys = [stack.add_key("sam", "review"), stack.add_key("fuzz", "agent")]
    # A run and a request that exist let calls past the 404.
    request = stack.api(keys[1]).write("/requests", key="real", tool="grant_credit", arguments={"cents": 5})
    run = stack.api(keys[1]).write("/runs", agent="support", message="Hello")
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(request=request["id"], run=run["id"]))

    for key, selection in zip(keys, ("--include-path-regex", "--exclude-path-regex"), strict=True):
        command = [
            *(INSTALLED.with_name("schemathesis"), "run", f"{stack.url}/api/v1/openapi.json"),
            *(f"--header=Authorization: Bearer {key}", f"{selection}=decision|resolution|lift-hold"),
            *("--checks=not_a_server_error,status_code_conformance,response_schema_conformance", "--seed=1"),
            *("--phases=examples,fuzzing", f"--max-examples={EXAMPLES}"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        assert re.search(r"[1-9]\d* generated", done.stdout), done.stdout
        print(done.stdout)
    assert "Traceback" not in stack.logs()
    stack.run("audit", "verify")
