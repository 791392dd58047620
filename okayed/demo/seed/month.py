"""A month of refunds that came by email: mostly routine, and a few that were not."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import count, cycle
from random import Random

from django.utils.text import slugify

from approvals.actions.deadlines import apply_deadlines
from approvals.actions.outcomes import resolve_unknown
from approvals.models import Answer
from approvals.states import Status
from okayed.demo.models import Customer, Order
from okayed.demo.seed.helpdesk import REPORT_WITHIN, Ticket, pay
from okayed.demo.seed.office import LARGE_REFUNDS, review, signed_in
from okayed.demo.seed.replay import Story, after

DAYS = 30
TICKETS_BY_WEEKDAY = (3, 2, 2, 2, 1, 1, 0)
REVIEWERS = ("sam", "marco", "sam", "ines", "marco")

FIRST_NAMES = "Ava Ben Carla Dev Elif Farid Gwen Hugo Imani Jun Kofi Lena Mateo Noor Otto Rosa Sven Tara Yusuf"
LAST_NAMES = "Adler Brooks Costa Duval Eze Fischer Gill Horvat Ito Jensen Khan"

# (item, its price, the refund, the tool's reason, what the customer wrote)
ROUTINE = (
    ("Glass teapot", 4200, 4200, "damaged", "The teapot arrived with a crack down the spout."),
    ("Spice jars", 3600, 600, "damaged", "One of the six jars was smashed. The others are fine."),
    ("Carbon steel wok", 6800, 6800, "wrong_item", "I ordered the 14-inch wok and got the 12-inch."),
    ("Coffee grinder", 13900, 13900, "defective", "The grinder stopped turning after a week."),
    ("Tea towels", 1800, 1800, "not_received", "The parcel came, but the tea towels were not in it."),
    ("Bread knife", 5450, 5450, "changed_mind", "I was given the same knife, so I’ve posted this one back unopened."),
    ("Food processor", 27900, 27900, "defective", "It smells of burning as soon as it starts."),
    ("Mixing bowls", 4500, 1500, "damaged", "The smallest bowl is dented. I’d like to keep the other two."),
    ("Digital scale", 3290, 3290, "defective", "The scale gives a different weight every time."),
    ("Roasting tin", 5900, 5900, "not_received", "Tracking has not moved for ten days, and the dinner has passed."),
    ("Wooden spoons", 1250, 1250, "damaged", "Two of the spoons had split in the box."),
    ("Pasta machine", 8400, 8400, "defective", "The rollers jam on every setting."),
    ("Wine glasses", 7200, 2400, "damaged", "Two of the six glasses were in pieces."),
)

Plot = Callable[[Ticket, int, Random], Story]


def _routine(ticket: Ticket, cents: int, dice: Random) -> Story:
    request = ticket.ask(cents)
    if request.status == Status.PENDING:
        for_finance = LARGE_REFUNDS[0]["name"] in request.rules
        yield from review(request, dice.choice(("priya", "dana") if for_finance else REVIEWERS), dice)
    pay(request)


def _declined(by: str, reason: str, **words: str) -> Plot:
    def plot(ticket: Ticket, cents: int, dice: Random) -> Story:
        yield from review(ticket.ask(cents), by, dice, Answer.DECLINE, reason=reason, **words)

    return plot


def _amended(ticket: Ticket, cents: int, dice: Random) -> Story:
    request = ticket.ask(cents)
    reason = "Only the lid is damaged, so we refund the price of a lid."
    yield from review(request, "ines", dice, arguments={"amount_cents": 3500}, reason=reason)
    pay(request)


def _sent_back(ticket: Ticket, cents: int, dice: Random) -> Story:
    reason = "Only one pan of the three is warped. Offer a third."
    yield from review(ticket.ask(cents), "sam", dice, Answer.RETURN, reason=reason)
    yield after(minutes=26)
    yield from _routine(ticket, cents // 3, dice)


def _approved_by_two(ticket: Ticket, cents: int, dice: Random) -> Story:
    request = ticket.ask(cents)
    yield from review(request, "priya", dice, note="The carrier has admitted the loss.")
    yield from review(request, "dana", dice)
    pay(request)


def _expired(ticket: Ticket, cents: int, _dice: Random) -> Story:
    request = ticket.ask(cents)
    yield after(minutes=request.wait_minutes)
    apply_deadlines(request_id=request.id)


def _outcome_unknown(ticket: Ticket, cents: int, dice: Random) -> Story:
    request = ticket.ask(cents)
    yield from review(request, "sam", dice)
    pay(request, hear_back=False)
    yield after(seconds=REPORT_WITHIN.total_seconds())
    apply_deadlines(request_id=request.id)
    yield after(minutes=18)
    note = "The card processor timed out, but its dashboard shows the refund."
    resolve_unknown(actor=signed_in("ines"), request_id=request.id, happened=True, note=note)


# (working days ago, what happens, item, its price, the tool's reason, what the customer wrote)
UNUSUAL: tuple[tuple[int, Plot, str, int, str, str], ...] = (
    (19, _declined("ines", "Sharpened knives cannot be returned."), "Santoku knife", 9800, "changed_mind",
     "I had it sharpened, but I still don’t like the handle."),
    (16, _approved_by_two, "Copper pan set", 72000, "not_received", "Three weeks, and the pans have not come."),
    (14, _amended, "Enamel casserole", 18500, "damaged", "The lid is chipped. The pot itself is fine."),
    (12, _declined("priya", "The serial number is not one that we sold."), "Ice cream maker", 31900, "defective",
     "It does not freeze. The photo of the label is attached."),
    (10, _expired, "Pizza oven", 39900, "changed_mind", "It is too big for our balcony. Can I send it back?"),
    (8, _sent_back, "Frying pan set", 14700, "defective", "The large pan rocks on the hob."),
    (6, _outcome_unknown, "Rice cooker", 9500, "defective", "The rice cooker trips our fuse."),
    (4, _declined("sam", "The carrier has a signature and a photo."), "Knife block", 16400, "not_received",
     "I never got this."),
)  # fmt: skip


def stories(now: datetime) -> Iterator[Story]:
    dice = Random(1)
    days = [now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(ago) for ago in range(1, DAYS + 1)]
    working_days = [day for day in days if day.weekday() < 5]
    routine = cycle(ROUTINE)
    cases: list[tuple[datetime, Plot, str, int, int, str, str]] = [
        (day, _routine, *next(routine)) for day in days for _ in range(TICKETS_BY_WEEKDAY[day.weekday()])
    ]
    for ago, plot, item, price, reason, wrote in UNUSUAL:
        cases.append((working_days[ago], plot, item, price, price, reason, wrote))
    cases.sort(key=lambda case: case[0])

    names = zip(cycle(FIRST_NAMES.split()), cycle(LAST_NAMES.split()))
    taken = set(Order.objects.values_list("id", flat=True))
    tickets = []
    for number, (day, plot, item, price, cents, reason, wrote) in enumerate(cases, start=7100):
        order = _order(" ".join(next(names)), item, price, day - timedelta(dice.randint(5, 21)), now, taken)
        arrival = day + timedelta(hours=dice.triangular(8.5, 17, 10.5))
        tickets.append(Ticket(number, order, wrote, reason))
        yield _at(arrival, plot(tickets[-1], cents, Random(number)))
    Customer.objects.bulk_create(ticket.order.customer for ticket in tickets)
    Order.objects.bulk_create(ticket.order for ticket in tickets)

    # She asks again in today's chat.
    cooker = Order.objects.get(id="ORD-480977")
    ticket = Ticket(tickets[-1].number + 1, cooker, "The sous vide cooker is dead. I want my money back.", "defective")
    plot = _declined("ines", "Please send a photo of the fault first.", note="Her third claim this year.")
    yield _at(working_days[1] + timedelta(hours=14, minutes=12), plot(ticket, cooker.total_cents, dice))


def _order(name: str, item: str, price: int, placed: datetime, now: datetime, taken: set[str]) -> Order:
    """Numbered as the shop's other orders are, at about 85 a day."""
    numbers = (f"ORD-{number}" for number in count(483_400 - 85 * (now - placed).days, 7))
    taken.add(order_id := next(number for number in numbers if number not in taken))
    joined_on = placed.date() - timedelta(Random(name).randint(0, 1200))
    customer = Customer(email=f"{slugify(name).replace('-', '.')}@example.com", name=name, joined_on=joined_on)
    status = Order.Status.DELIVERED
    return Order(id=order_id, customer=customer, item=item, total_cents=price, status=status, placed_on=placed.date())


def _at(moment: datetime, story: Story) -> Story:
    yield moment
    yield from story
