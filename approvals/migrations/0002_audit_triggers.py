"""Make the audit log append-only."""

from django.db import migrations

from approvals.audit import triggers


class Migration(migrations.Migration):
    dependencies = (("approvals", "0001_initial"),)

    operations = (
        migrations.RunPython(
            lambda apps, editor: triggers.install(editor.connection),
            lambda apps, editor: triggers.drop(editor.connection),
        ),
    )
