"""The replay benchmark counts what reaches the tools, and can fail."""

import json
import subprocess
import sys
from pathlib import Path

REPLAY = Path(__file__).parents[1] / "benchmarks/replay.py"


def exchange(tool, result, text=None, **arguments):
    proposed = {"id": "call_1", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "content": text, "tool_calls": [proposed]}, {"role": "tool", "content": result}]


def replay(tmp_path, *messages):
    file = tmp_path / "trajectories.json"
    file.write_text(json.dumps([{"traj": [{"role": "user", "content": "Book me a seat."}, *messages]}]))
    return subprocess.run([sys.executable, REPLAY, file], cwd=tmp_path, capture_output=True, text=True, check=False)


def test_a_replay_delivers_each_call_and_gates_each_write(tmp_path):
    booking = exchange("book_reservation", "Booked.", "One moment.", flights=[{"number": "OK1", "price": 12.5}])
    again = [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "And one more."}]

    done = replay(tmp_path, *exchange("think", "", thought="Easy."), *booking, *again, *booking)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "unchanged: 3 (expected 3)" in done.stdout
    assert "exactly one approval: 2 (expected 2)" in done.stdout


def test_a_replay_fails_when_a_call_does_not_arrive(tmp_path):
    done = replay(tmp_path, *exchange("cancel_reservation", "Cancelled.", reservation_id="A\x00"))

    assert done.returncode == 1
    assert "unchanged: 0 (expected 1)" in done.stdout
