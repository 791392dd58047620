"""The runner's stated limits and timings."""

from datetime import timedelta

MESSAGE_CHARS = 32_000
UNREAD_MESSAGES = 20
CALLS_A_TURN = 32
SEARCH_RESULTS = 5
ERROR_CHARS = 2_000

# The most of a process's worker threads that one model, or one tool, may hold.
MODEL_SHARE = 2 / 3
TOOL_SHARE = 1 / 6

QUICK_READ_SECONDS = 0.1
MODEL_SECONDS = 300
MODEL_FAILURES = 40
"""Passing faults in a row before the run fails: about half an hour of them."""
CHECK_FAILURES = 10
"""Tries of a check before execution that gives no answer: about four minutes of them."""
BACKOFF_SECONDS = 60
RETRY_AFTER_SECONDS = 600

# A dead worker's run resumes within LEASE plus one sweep, and within NUDGE more if that wake-up is lost too.
LEASE = timedelta(seconds=15)
NUDGE = timedelta(seconds=10)
HEARTBEAT_SECONDS = 4
SWEEP_SECONDS = 1
CHECKPOINT_SECONDS = 60
RECOVERIES = 8
"""Lapsed leases in a row, with no progress between them, before the run fails."""
REPORT_SECONDS = 60
"""How long a worker keeps trying to record an outcome while the database is away."""

EVAL_TRIES = 3
"""Passing faults in a row before an eval reports its case as a model fault."""
EVAL_CONCURRENCY = 64
