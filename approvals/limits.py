"""The gate's stated limits."""

from datetime import timedelta

BODY_BYTES = 1_048_576
ARGUMENT_BYTES = 65_536
ARGUMENT_DEPTH = 16
NAME_CHARS = 200
REASON_CHARS = 2_000
QUOTE_CHARS = 32_000
RESULT_CHARS = 40_000
FACTS = 50
FACT_CHARS = 2_000
MINOR_UNITS = 10**15

WAIT = timedelta(hours=24)
"""How long a request waits for a person, unless its rule says otherwise."""
USE_APPROVAL_WITHIN = timedelta(hours=1)
ABANDONED = timedelta(seconds=25)
"""How long a call that was executing when its run stopped has to report, before its outcome is unknown."""
REPORT_WITHIN = timedelta(minutes=15)
"""How long an agent that runs elsewhere has to report on a claim, before its outcome is unknown."""
HOLD = timedelta(days=30)
RUNNING_TOTAL = timedelta(hours=24)

RECHECKS = 3
"""How often changed facts may send one request back to a person."""
RETRY_WITHIN = timedelta(hours=12)
"""Payment providers forget an idempotency key after about a day, and a call with it would then pay again."""
ATTEMPTS = 4
"""How often an idempotent tool is called before its outcome is unknown."""

NOTIFY_TIMEOUT_SECONDS = 10
NOTIFY_LEASE = timedelta(seconds=45)
NOTIFY_BACKOFF_SECONDS = 300
MAIL_DEFERRED = timedelta(minutes=1)
"""How soon an address is tried again when the mail server says "later"."""
MAIL_REQUESTS = 20

REPORT_DAYS = 366
SAMPLE_SIZE = 500
