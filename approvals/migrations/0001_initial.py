import approvals.models.fields
import django.contrib.auth.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models

from approvals.audit import triggers


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Counters",
            fields=[
                ("name", models.CharField(max_length=250, primary_key=True, serialize=False)),
                ("counts", approvals.models.fields.JSONText(default=dict)),
                (
                    "seq",
                    models.BigIntegerField(
                        default=0, help_text="The last event counted, where the log is what is counted."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("seq", models.BigIntegerField(help_text="The last event that has been dealt with.")),
                (
                    "people",
                    models.JSONField(
                        default=dict, help_text="User id -> seq, for anyone whose mail is ahead or behind."
                    ),
                ),
                (
                    "lease",
                    models.BigIntegerField(default=0, help_text="Rises each time that a process takes the cursor."),
                ),
                (
                    "due_at",
                    models.DateTimeField(help_text="The end of a lease, of a backoff or of the wait for a batch."),
                ),
                ("failures", models.PositiveIntegerField(default=0, help_text="In a row.")),
                ("error", models.TextField(default="")),
                ("sent_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="PolicyVersion",
            fields=[
                ("number", models.PositiveIntegerField(primary_key=True, serialize=False)),
                ("document", models.TextField()),
                ("author", models.CharField(max_length=150)),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                    ),
                ),
                ("email", models.EmailField(blank=True, max_length=254)),
                ("wants_mail", models.BooleanField(default=True)),
                ("is_active", models.BooleanField(default=True)),
                ("roles", models.JSONField(blank=True, default=list)),
                ("groups", models.JSONField(blank=True, default=list)),
                ("authority_since", models.DateTimeField(default=django.utils.timezone.now)),
                ("deactivations", models.PositiveIntegerField(default=0)),
                ("link_digest", models.CharField(blank=True, max_length=64)),
                ("link_expires_at", models.DateTimeField(blank=True, null=True)),
                (
                    "link_author",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150)),
                ("scope", models.CharField(max_length=16)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("prefix", models.CharField(max_length=16)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="keys",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("seq", models.BigIntegerField(primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=64)),
                ("time", models.DateTimeField()),
                ("actor", models.CharField(max_length=150)),
                ("tool", models.CharField(default="", max_length=200)),
                ("request_id", models.UUIDField(null=True)),
                ("run_id", models.UUIDField(null=True)),
                ("customer_key", models.CharField(default="", max_length=32)),
                ("body", models.TextField()),
                ("signature", models.CharField(max_length=88)),
                ("content", models.TextField(default="")),
                ("salt", models.CharField(default="", max_length=32)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("request_id__isnull", False)),
                        fields=["request_id", "seq"],
                        name="event_of_request",
                    ),
                    models.Index(fields=["name", "time", "tool"], name="event_by_name"),
                    models.Index(fields=["actor", "name", "time"], name="event_by_actor"),
                    models.Index(condition=models.Q(("run_id__isnull", False)), fields=["run_id"], name="event_of_run"),
                    models.Index(fields=["customer_key", "time"], name="event_of_customer"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Gate",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("seq", models.BigIntegerField(default=0)),
                (
                    "head",
                    models.CharField(
                        default="0000000000000000000000000000000000000000000000000000000000000000", max_length=64
                    ),
                ),
                ("sealed_secret", models.TextField()),
                ("policy_version", models.PositiveIntegerField(default=0)),
                ("policy_digest", models.CharField(default="", max_length=64)),
                ("review_everything", models.BooleanField(default=False)),
                ("halted", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="gate_is_one_row")],
            },
        ),
        migrations.CreateModel(
            name="Request",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "seq",
                    models.BigIntegerField(
                        help_text="Of the event that submitted it: the order of arrival.", unique=True
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("status", models.CharField(max_length=16)),
                ("revision", models.PositiveIntegerField(default=1)),
                ("service", models.CharField(default="", max_length=150)),
                ("agent", models.CharField(default="", max_length=200)),
                ("run_id", models.UUIDField(null=True)),
                ("conversation", models.TextField(default="")),
                (
                    "queued",
                    models.BooleanField(default=False, help_text="An earlier request of its turn is still open."),
                ),
                ("tool", models.CharField(max_length=200)),
                ("spec", approvals.models.fields.JSONText()),
                ("arguments", approvals.models.fields.JSONText(default=dict)),
                (
                    "arguments_seq",
                    models.BigIntegerField(help_text="Of the event that last set them: its place in running totals."),
                ),
                ("customer", models.TextField(default="")),
                ("subject", models.TextField(default="")),
                ("amount_minor", models.BigIntegerField(null=True)),
                ("currency", models.CharField(default="", max_length=3)),
                ("facts", approvals.models.fields.JSONText(default=dict)),
                ("facts_at", models.DateTimeField()),
                (
                    "quotes",
                    approvals.models.fields.JSONText(default=dict, help_text='{"customer": [text], "agent": [text]}'),
                ),
                (
                    "later",
                    approvals.models.fields.JSONText(
                        default=list, help_text='[{"at": time, "text": text}]: what the customer wrote while it waited.'
                    ),
                ),
                (
                    "untrusted",
                    approvals.models.fields.JSONText(
                        default=list, help_text="The sources of the outside text that its conversation takes in."
                    ),
                ),
                (
                    "proposed",
                    approvals.models.fields.JSONText(
                        help_text="The model's own arguments, once a reviewer has amended them.", null=True
                    ),
                ),
                (
                    "previous",
                    approvals.models.fields.JSONText(
                        help_text='{"arguments": ..., "facts": ...} of the revision before.', null=True
                    ),
                ),
                ("customer_key", models.CharField(default="", max_length=32)),
                ("subject_key", models.CharField(default="", max_length=32)),
                ("conversation_key", models.CharField(default="", max_length=32)),
                (
                    "target_key",
                    models.CharField(help_text="The tool with its subject, or else with its arguments.", max_length=32),
                ),
                (
                    "body_key",
                    models.CharField(default="", help_text="All that an agent elsewhere submitted.", max_length=32),
                ),
                ("policy_version", models.PositiveIntegerField()),
                ("automatic", models.BooleanField(default=False)),
                ("rules", approvals.models.fields.Tags(default=list)),
                ("why", approvals.models.fields.JSONText(default=list)),
                ("requirements", approvals.models.fields.JSONText(default=list)),
                (
                    "audience",
                    approvals.models.fields.Tags(
                        default=list, help_text="The groups that may decide; empty means any reviewer."
                    ),
                ),
                ("approvers", approvals.models.fields.JSONText(default=list)),
                (
                    "deciders",
                    approvals.models.fields.Tags(
                        default=list, help_text="The id of each person who answered any revision, sorted."
                    ),
                ),
                (
                    "wait_minutes",
                    models.PositiveIntegerField(default=0, help_text="How long a revision waits for a person."),
                ),
                ("expires_at", models.DateTimeField(help_text="Of the wait, the approval or the claim.", null=True)),
                ("escalates_at", models.DateTimeField(null=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("decided_by", models.CharField(default="", max_length=150)),
                ("reason", models.TextField(default="")),
                (
                    "message",
                    models.TextField(default="", help_text="What the model is told when the call does not run."),
                ),
                ("result", models.TextField(default="")),
                ("rechecks", models.PositiveSmallIntegerField(default=0)),
                ("claimed_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "resolved_by",
                    models.CharField(default="", help_text="Who recorded an unknown outcome.", max_length=150),
                ),
                (
                    "late_outcome",
                    models.CharField(default="", help_text="The true outcome, if it came late.", max_length=16),
                ),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "kind",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Func(
                            "status",
                            models.Func(
                                "automatic",
                                output_field=models.TextField(),
                                template="CASE WHEN %(expressions)s THEN 'auto' ELSE '' END",
                            ),
                            models.Func(
                                "decided_by",
                                output_field=models.TextField(),
                                template="CASE WHEN %(expressions)s = '' THEN '' ELSE 'person' END",
                            ),
                            "currency",
                            models.Func(
                                "amount_minor",
                                output_field=models.TextField(),
                                template="CAST(CASE WHEN %(expressions)s > 0 THEN LENGTH(CAST(%(expressions)s AS TEXT)) ELSE 0 END AS TEXT)",
                            ),
                            "tool",
                            models.Func(
                                "rules", output_field=models.TextField(), template="SUBSTR(%(expressions)s, 1, 200)"
                            ),
                            arg_joiner=" || ' ' || ",
                            output_field=models.TextField(),
                            template="(%(expressions)s)",
                        ),
                        output_field=models.TextField(),
                    ),
                ),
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
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=16)),
                ("conversation_key", models.CharField(max_length=32)),
                ("subject_key", models.CharField(max_length=32)),
                ("customer_key", models.CharField(max_length=32)),
                ("target_key", models.CharField(max_length=32)),
                ("created_at", models.DateTimeField()),
                ("lifted_at", models.DateTimeField(null=True)),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="holds", to="approvals.request"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("seq", models.BigIntegerField(help_text="Of its event.", primary_key=True, serialize=False)),
                ("revision", models.PositiveIntegerField()),
                ("answer", models.CharField(max_length=16)),
                ("amended", models.BooleanField(default=False)),
                (
                    "new_authority",
                    models.BooleanField(default=False, help_text="Their roles or groups changed after it was asked."),
                ),
                (
                    "viewed_ms",
                    models.PositiveIntegerField(
                        help_text="How long the card was open, as the page reports it.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="approvals.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="VerificationRecord",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("text", models.TextField()),
                ("signature", models.CharField(max_length=88)),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="verification_is_one_row")],
            },
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("username"), name="user_name_any_case"
            ),
        ),
        migrations.AddConstraint(
            model_name="apikey",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("scope__in", ["agent", "metrics"]), ("user__isnull", True)),
                    models.Q(("scope__in", ["review", "audit"]), ("user__isnull", False)),
                    _connector="OR",
                ),
                name="key_of_a_service_or_a_person",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["status", "expires_at", "seq"], name="request_by_deadline"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("escalates_at__isnull", False)), fields=["escalates_at"], name="request_escalation"
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["status", "seq"], name="request_by_status"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["status", "created_at"], name="request_by_age"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["created_at"], name="request_by_time"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["kind", "created_at", "seq", "amount_minor"], name="request_by_kind"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                fields=["deciders", "kind", "created_at", "seq", "amount_minor"], name="request_kinds_of_deciders"
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                fields=["customer_key", "kind", "created_at", "seq", "amount_minor", "deciders"],
                name="request_kinds_of_customer",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["currency", "amount_minor", "created_at", "seq"], name="request_by_amount"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                models.Func("rules", output_field=models.TextField(), template="SUBSTR(%(expressions)s, 1, 200)"),
                name="request_by_rules",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["service", "seq"], name="request_of_service"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["tool", "created_at", "automatic"], name="request_of_tool"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["run_id", "seq"], name="request_of_run"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["subject_key", "created_at"], name="request_of_subject"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["customer_key", "created_at"], name="request_of_customer"),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "status__in",
                        [
                            "pending",
                            "approved",
                            "declined",
                            "returned",
                            "expired",
                            "cancelled",
                            "blocked",
                            "executing",
                            "succeeded",
                            "failed",
                            "unknown",
                        ],
                    )
                ),
                name="request_status_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("status__in", ["pending", "approved", "executing", "unknown"]), ("closed_at__isnull", True)
                    ),
                    models.Q(
                        models.Q(("status__in", ["pending", "approved", "executing", "unknown"]), _negated=True),
                        ("closed_at__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="request_is_closed_once_it_ends",
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(fields=["conversation_key"], name="hold_on_conversation"),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(fields=["subject_key", "created_at"], name="hold_on_subject"),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(fields=["customer_key", "created_at"], name="hold_on_customer"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["user", "created_at"], name="decision_of_person"),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                fields=("request", "revision", "user", "answer"), name="nobody_counts_twice"
            ),
        ),
        # Makes the audit log append-only. On SQLite, a later migration that rebuilds its table must do this again.
        migrations.RunPython(
            lambda apps, editor: triggers.install(editor.connection),
            lambda apps, editor: triggers.drop(editor.connection),
        ),
    ]
