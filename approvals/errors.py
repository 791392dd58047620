"""Why an action was refused, in words fit to show to whoever asked."""


class Refused(Exception):
    status = 400


class Forbidden(Refused):
    status = 403


class NotFound(Refused):
    status = 404


class Conflict(Refused):
    """A lost race, a stale revision or an illegal move."""

    status = 409


class Overtaken(Conflict):
    """The attempt found that the request had to move elsewhere first, and that move stands."""


class Halted(Conflict):
    """Nothing is wrong with the request: it can be claimed once the halt is lifted."""


class TooLarge(Refused):
    status = 413


class Invalid(Refused):
    status = 422


class TooMany(Refused):
    status = 429
