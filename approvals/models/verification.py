"""How far the background job has verified the log."""

from django.db import models


class VerificationRecord(models.Model):
    """One row. It is signed, so that editing the database cannot fake a clean result."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    text = models.TextField()
    signature = models.CharField(max_length=88)

    class Meta:
        constraints = (models.CheckConstraint(name="verification_is_one_row", condition=models.Q(id=1)),)

    def __str__(self) -> str:
        return self.text
