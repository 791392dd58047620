import approvals.models.fields
import django.db.models.deletion
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Setup",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("model", models.CharField(max_length=200)),
                ("system", models.TextField()),
                ("tools", approvals.models.fields.JSONText(help_text="In the provider's own form.")),
                ("tool_names", approvals.models.fields.JSONText()),
                (
                    "catalogue",
                    approvals.models.fields.JSONText(
                        default=list, help_text="With tool search: each tool's name, description and input_schema."
                    ),
                ),
                (
                    "controls",
                    approvals.models.fields.JSONText(
                        default=dict, help_text="tool_choice, tool, parallel, output, options and server_tools."
                    ),
                ),
                ("max_tokens", models.PositiveIntegerField()),
                ("max_turns", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "seq",
                    models.BigIntegerField(
                        help_text="Of the event that started it: the order of arrival.", unique=True
                    ),
                ),
                ("agent", models.CharField(max_length=200)),
                ("service", models.CharField(max_length=150)),
                ("customer", models.TextField(default="")),
                ("customer_key", models.CharField(default="", max_length=32)),
                (
                    "start_key",
                    models.CharField(default="", help_text="Keyed digest of its Idempotency-Key.", max_length=32),
                ),
                (
                    "start_digest",
                    models.CharField(default="", help_text="Keyed digest of what that key started.", max_length=32),
                ),
                ("created_at", models.DateTimeField()),
                ("updated_at", models.DateTimeField()),
                ("status", models.CharField(default="running", max_length=16)),
                ("reply", models.TextField(default="")),
                (
                    "output",
                    approvals.models.fields.JSONText(
                        help_text="The latest reply as an object, if the agent has a typed answer.", null=True
                    ),
                ),
                ("error", models.TextField(default="", help_text="Why it failed, or why it is waiting to try again.")),
                (
                    "inbox",
                    approvals.models.fields.JSONText(
                        default=list, help_text='[{"at": time, "text": text}] that the model has not been given yet.'
                    ),
                ),
                (
                    "calls",
                    approvals.models.fields.JSONText(
                        default=list, help_text="The CallRecords of the turn in progress."
                    ),
                ),
                (
                    "untrusted",
                    approvals.models.fields.JSONText(
                        default=list, help_text="The sources of the outside text that it has read."
                    ),
                ),
                (
                    "turns",
                    models.PositiveIntegerField(default=0, help_text="Model calls since the customer's last message."),
                ),
                ("input_tokens", models.BigIntegerField(default=0)),
                (
                    "cached_tokens",
                    models.BigIntegerField(default=0, help_text="The part of the input that was read from the cache."),
                ),
                ("output_tokens", models.BigIntegerField(default=0)),
                (
                    "lease",
                    models.PositiveIntegerField(default=0, help_text="Counts up; only the latest holder may write."),
                ),
                ("leased", models.BooleanField(default=False)),
                (
                    "due_at",
                    models.DateTimeField(help_text="No worker takes it before this. Null means at once.", null=True),
                ),
                ("nudged_at", models.DateTimeField(help_text="When a wake-up was last sent.", null=True)),
                ("recoveries", models.PositiveSmallIntegerField(default=0)),
                ("failures", models.PositiveSmallIntegerField(default=0)),
                (
                    "started_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "setup",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="agent.setup"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run_id", "position", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("speaker", models.CharField(max_length=16)),
                ("content", approvals.models.fields.JSONText()),
                ("created_at", models.DateTimeField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="agent.run",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "seq"], name="run_by_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["customer_key", "seq"], name="run_of_customer"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("start_key", ""), _negated=True), fields=("start_key",), name="run_starts_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["running", "waiting", "idle", "failed", "stopped"])),
                name="run_status_is_known",
            ),
        ),
    ]
