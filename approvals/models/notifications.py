"""How far each receiver of notifications has followed the audit log."""

from django.db import models


class Cursor(models.Model):
    name = models.CharField(primary_key=True, max_length=32)
    seq = models.BigIntegerField(help_text="The last event that has been dealt with.")
    people = models.JSONField(default=dict, help_text="User id -> seq, for anyone whose mail is ahead or behind.")
    lease = models.BigIntegerField(default=0, help_text="Rises each time that a process takes the cursor.")
    due_at = models.DateTimeField(help_text="The end of a lease, of a backoff or of the wait for a batch.")
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    error = models.TextField(default="")
    sent_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.name} at event {self.seq}"
