"""One message to each reviewer, listing what has newly come to wait for them."""

import logging
import re
import smtplib
import ssl
from contextlib import suppress
from datetime import timedelta

from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from approvals import limits
from approvals.models import Request, User
from approvals.notify import waiting
from approvals.notify.config import Smtp
from approvals.notify.following import Lease, Receiver, Undelivered
from approvals.queries.requests import why_not_approve
from approvals.states import Status

logger = logging.getLogger(__name__)

ACTION_CHARS = 60


class Mail(Receiver):
    name, label, events = "mail", "E-mail", waiting.EVENTS

    def __init__(self, smtp: Smtp, *, gather: timedelta) -> None:
        self.smtp, self.gather = smtp, gather

    def deliver(self, lease: Lease) -> None:
        cursor = lease.cursor
        news = self.news(after=min([cursor.seq, *cursor.people.values()]), through=lease.head)
        requests = waiting.still_waiting(news)
        people = User.objects.filter(is_active=True, wants_mail=True).exclude(email="").order_by("pk")
        deferred, refusal = {}, ""
        for person in people if requests else ():
            key, actor = str(person.pk), person.as_actor()
            told = cursor.people.get(key, cursor.seq)
            theirs = [
                request for request, seq in requests.items() if seq > told and not why_not_approve(actor, request)
            ]
            if not theirs:
                continue
            lease.save()
            if code := self._send(person, theirs):
                refusal = f"The mail server refused the message to {person.username} with code {code}."
                logger.warning(refusal)
                if code < 500:
                    deferred[key] = told
            else:
                lease.sent(people=cursor.people | {key: lease.head})
        lease.save(seq=lease.head, people=deferred, error=refusal or cursor.error)

    def _send(self, person: User, requests: list[Request]) -> int | None:
        """Returns the server's code if it refuses this one message. Any other failure would be everyone's."""
        smtp = self.smtp
        server = EmailBackend(
            alias=self.name,  # From Django 6.1, a backend with no name is deprecated.
            host=smtp.host,
            port=smtp.port,
            username=smtp.username,
            password=smtp.password,
            use_tls=smtp.starttls,
            use_ssl=smtp.tls,
            timeout=limits.NOTIFY_TIMEOUT_SECONDS,
        )
        subject, headers = f"Okayed: {waiting.headline(requests)}", {"Auto-Submitted": "auto-generated"}
        try:
            server.open()
            try:
                server.send_messages(
                    [EmailMessage(subject, _body(requests), smtp.sender, [person.email], headers=headers)]
                )
            except ValueError:
                return 553  # What a server says of an address that cannot be written in a message.
        except smtplib.SMTPRecipientsRefused as error:
            return next(code for code, _ in error.recipients.values())
        except smtplib.SMTPDataError as error:
            return error.smtp_code
        except (OSError, UnicodeError) as error:
            raise Undelivered(_explain(error)) from None
        finally:
            # A message that was accepted stays sent, however the server says goodbye.
            with suppress(OSError):
                server.close()
        return None


def _explain(error: Exception) -> str:
    match error:
        case smtplib.SMTPAuthenticationError() | UnicodeError():
            return "The mail server did not accept the user name and password in OKAYED_SMTP_URL."
        case smtplib.SMTPSenderRefused():
            return f"The mail server refused the sender, OKAYED_MAIL_FROM, with code {error.smtp_code}."
        case smtplib.SMTPResponseException():
            return f"The mail server answered with code {error.smtp_code}."
        case smtplib.SMTPNotSupportedError():
            return "The mail server does not offer the STARTTLS or the sign-in that OKAYED_SMTP_URL asks for."
        case ssl.SSLError():
            return "TLS with the mail server failed. Check its certificate, and the scheme of OKAYED_SMTP_URL."
    return f"The mail server could not be reached ({type(error).__name__})."


def _body(requests: list[Request]) -> str:
    parts = [f"{waiting.headline(requests)}.", *map(_entry, requests[: limits.MAIL_REQUESTS])]
    if (more := len(requests) - limits.MAIL_REQUESTS) > 0:
        parts.append(f"And {more:,} more at the desk:\n{waiting.link('desk')}")
    parts.append(f"Opening a link decides nothing. To stop these messages:\n{waiting.link('notifications')}\n")
    return "\n\n".join(parts)


def _entry(request: Request) -> str:
    # An agent chooses the tool's name. With only its words left, no mail program makes a link of it.
    action = " ".join(re.findall(r"\w+", request.action))[:ACTION_CHARS]
    amount = f", {request.amount}" if request.amount else ""
    unknown = " (outcome unknown)" if request.status == Status.UNKNOWN else ""
    return f"{action}{amount}{unknown}\n{waiting.link('request', request.id)}"
