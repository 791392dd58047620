"""What monitoring keeps. Nothing here is evidence: losing it changes no decision."""

from django.db import models

from approvals.models.fields import JSONText


class Heartbeat(models.Model):
    """One row for each process that does the work."""

    id = models.UUIDField(primary_key=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Worker {self.id}"


class Counters(models.Model):
    """Running totals that all processes share, so that they outlast each one and any of them can report them."""

    name = models.CharField(max_length=250, primary_key=True)
    counts = JSONText(default=dict)
    seq = models.BigIntegerField(default=0, help_text="The last event counted, where the log is what is counted.")

    def __str__(self) -> str:
        return self.name
