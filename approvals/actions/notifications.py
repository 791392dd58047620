"""A person's own choice about mail."""

from approvals.actions.authority import present_authority
from approvals.actions.people import named
from approvals.actions.transaction import action
from approvals.actors import Actor


def choose_mail(*, actor: Actor, wanted: bool) -> None:
    with action() as act:
        actor, user = present_authority(actor)
        if user.wants_mail != wanted:
            user.wants_mail = wanted
            user.save(update_fields=["wants_mail"])
            act.record("person.mail_on" if wanted else "person.mail_off", actor=actor, data=named(user))
