"""The shop's customers, orders and refunds."""

from django.db import models
from django.db.models import F, Q


class Customer(models.Model):
    email = models.EmailField(primary_key=True)
    name = models.CharField(max_length=100)
    joined_on = models.DateField()


class Order(models.Model):
    class Status(models.TextChoices):
        PROCESSING = "processing"
        SHIPPED = "shipped"
        DELIVERED = "delivered"
        CANCELLED = "cancelled"

    id = models.CharField(primary_key=True, max_length=20)
    customer = models.ForeignKey(Customer, on_delete=models.PROTECT, related_name="+")
    item = models.CharField(max_length=100)
    total_cents = models.PositiveIntegerField()
    refunded_cents = models.PositiveIntegerField(default=0)
    status = models.CharField(max_length=16, choices=Status)
    placed_on = models.DateField()

    class Meta:
        ordering = ("-placed_on", "id")
        constraints = (
            models.CheckConstraint(name="refunds_within_total", condition=Q(refunded_cents__lte=F("total_cents"))),
        )

    @property
    def paid_cents(self) -> int:
        """The shop charges when an order ships, so cancelling one moves no money."""
        return self.total_cents if self.status in (self.Status.SHIPPED, self.Status.DELIVERED) else 0

    @property
    def refundable_cents(self) -> int:
        return self.paid_cents - self.refunded_cents


class Refund(models.Model):
    order = models.ForeignKey(Order, on_delete=models.PROTECT, related_name="+")
    idempotency_key = models.CharField(max_length=100, unique=True)
    amount_cents = models.PositiveIntegerField()
    reason = models.CharField(max_length=32)
    created_at = models.DateTimeField(auto_now_add=True)
