"""The one Celery task. Its message is only a hint: the sweeper sends another if this one is lost."""

from uuid import UUID

from celery import shared_task

from agent.loop import advance


@shared_task(name="okayed.advance", ignore_result=True)
def advance_run(run_id: str) -> None:
    advance(UUID(run_id))
