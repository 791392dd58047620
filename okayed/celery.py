"""The Celery application."""

from celery import Celery

# Without Celery's Django fix-up: the task closes its own connections, and the command has run the checks.
app = Celery("okayed", fixups=[], include=["agent.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
# The current application is otherwise known only to the thread that made it.
app.set_default()


def warm_up() -> None:
    """Load what publishing needs, so that the first run does not wait for it. Connects to nothing."""
    app.finalize()
    with app.producer_or_acquire():
        pass
