"""Copy what the real actions wrote for one request, as another customer's at another time, chained and signed anew."""

import re
import uuid
from collections import defaultdict
from datetime import datetime

from django.db import connection, transaction

from approvals.audit import chain
from approvals.models import Decision, Event, Gate, Hold, Request
from approvals.models.fields import written
from approvals.queries.gate import Digests, current_gate, signer

CUSTOMER, SUBJECT = "customer-template", "ORD-TEMPLATE"
MODELS = (Request, Decision, Hold, Event)
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00"


def _fields(model):
    return [field for field in written(model) if not field.auto_created]


class Template:
    """Runs `story()`, which returns a request, remembers its rows with blanks for what varies, and undoes it."""

    def __init__(self, story):
        self.times, self.seqs = {}, {}
        with transaction.atomic():
            self._start = current_gate().seq
            request = Request.objects.get(id=story().id)
            self.tool, self._began = request.tool, request.created_at
            self._blanks = {str(request.id): "id", CUSTOMER: "customer", SUBJECT: "subject"}
            self._blanks |= {getattr(request, key): key for key in ("customer_key", "subject_key", "target_key")}
            self.rows = [
                (type(row), self._row(row)) for row in (request, *request.decisions.all(), *request.holds.all())
            ]
            self.events = [self._event(event) for event in Event.objects.filter(seq__gt=self._start).order_by("seq")]
            transaction.set_rollback(True)

    def _event(self, event):
        event.body = event.body.replace(event.signed["prev"], "<prev>")
        if event.content:
            event.body = event.body.replace(event.signed["content"], "<digest>")
            event.salt = "<salt>"
        event.signature = ""
        return self._row(event)

    def _row(self, row):
        """The columns that stay, and a format string for each that varies."""
        fixed, varying = {}, {}
        for field in _fields(type(row)):
            value = getattr(row, field.attname)
            fixed[field.column] = stored = field.get_db_prep_save(value, connection)
            if field.name.endswith("seq") and value is not None:
                varying[field.column] = self._seq(value)
            elif isinstance(value, datetime):
                varying[field.column] = self._time(value, "stored_")
            elif isinstance(value, uuid.UUID):
                varying[field.column] = "%(hex)s"
            elif isinstance(stored, str) and (text := self._text(stored)) != stored:
                varying[field.column] = text
        return fixed, varying

    def _text(self, text):
        text = text.replace("%", "%%")
        for value, name in self._blanks.items():
            text = text.replace(value, f"%({name})s")
        text = re.sub("<(prev|digest|salt)>", r"%(\1)s", text)
        text = re.sub(r'(?<=seq":)\d+', lambda found: self._seq(int(found[0])), text)
        return re.sub(_TIME, lambda found: self._time(datetime.fromisoformat(found[0])), text)

    def _seq(self, seq):
        return f"%({self.seqs.setdefault(seq - self._start, f'seq{len(self.seqs)}')})s"

    def _time(self, moment, prefix=""):
        return f"%({prefix}{self.times.setdefault(moment - self._began, f'time{len(self.times)}')})s"


class Cloner:
    """Appends to the log behind the gate's back, so nothing else may write until `flush`."""

    def __init__(self):
        self.gate = current_gate()
        self._digests, self._signer = Digests(self.gate), signer()
        self._rows = defaultdict(list)

    def add(self, template, *, at, customer, subject):
        request_id, subject_key = uuid.uuid4(), self._digests.subject(subject)
        blanks = {
            "id": str(request_id),
            "hex": request_id.hex,
            "customer": customer,
            "subject": subject,
            "customer_key": self._digests.customer(customer),
            "subject_key": subject_key,
            "target_key": self._digests.of("target", f"{template.tool}\n{subject_key}"),
        }
        blanks |= {name: self.gate.seq + offset for offset, name in template.seqs.items()}
        for offset, name in template.times.items():
            blanks[name] = (at + offset).isoformat(timespec="microseconds")
            blanks[f"stored_{name}"] = str((at + offset).replace(tzinfo=None))
        for model, (fixed, varying) in template.rows:
            self._rows[model].append(fixed | {column: text % blanks for column, text in varying.items()})
        for fixed, varying in template.events:
            content = varying["content"] % blanks if "content" in varying else fixed["content"]
            salt = chain.new_salt()
            blanks.update(prev=self.gate.head, salt=salt, digest=content and chain.content_digest(salt, content))
            event = fixed | {column: text % blanks for column, text in varying.items()}
            self.gate.seq, self.gate.head = self.gate.seq + 1, chain.event_hash(event["body"])
            event["signature"] = self._signer.sign(chain.signed_text(self.gate.head))
            self._rows[Event].append(event)
        if len(self._rows[Event]) >= 20_000:
            self.flush()

    def flush(self):
        with transaction.atomic(), connection.cursor() as cursor:
            for model in MODELS:
                _load(cursor, model, [tuple(row.values()) for row in self._rows.pop(model, [])])
            Gate.objects.update(seq=self.gate.seq, head=self.gate.head)


def _load(cursor, model, rows):
    columns = [f'"{field.column}"' for field in _fields(model)]
    table = f"{model._meta.db_table} ({', '.join(columns)})"
    if connection.vendor == "postgresql":
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    else:
        cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(columns))})", rows)
