"""The stand-in's next turn: a pure function of the conversation so far."""

import re

from approvals.values import Json
from okayed.demo.dollars import amounts_in, dollars
from okayed.demo.standin import outcomes, reading
from okayed.demo.standin.reading import Exchange, Intent, Step

WRITES = ("refund_order", "cancel_order")
HELP = "I can refund an order, cancel one that hasn’t shipped, or tell you where one is."
WHICH = "Which order do you mean?"
WHEREABOUTS = {
    "processing": "is still being packed, and you haven’t been charged yet",
    "shipped": "has shipped and is on its way",
    "delivered": "has been delivered",
    "cancelled": "is cancelled, and you were not charged",
}
_OFFER = re.compile(r"I can (refund \S+ for|cancel) your .+ \((ORD-\d+)\)\. Shall I go ahead\?$")


def reply(body: Json) -> list[Json]:
    """The content blocks that answer a Messages request."""
    chat = reading.exchanges_in(body)
    turn = _after_step(chat) if chat[-1].steps else _after_message(chat)
    if isinstance(turn, Step):
        call_id = f"toolu_standin_{len(body['messages'])}"
        blocks = [{"type": "tool_use", "id": call_id, "name": turn.tool, "input": turn.arguments}]
    else:
        blocks = [{"type": "text", "text": turn}]
    if not chat[-1].steps and (untold := _untold(chat)):
        told = {"type": "text", "text": outcomes.explain(untold)}
        # "Any news?", written during the wait, needs no answer but the news.
        return [told, *blocks] if isinstance(turn, Step) and reading.order_in(chat[-1].message) else [told]
    return blocks


def _untold(chat: list[Exchange]) -> Step | None:
    """A result that arrived together with messages written while it waited."""
    for exchange in reversed(chat):
        if exchange.answer:
            break
        if exchange.steps and exchange.steps[-1].tool in WRITES:
            return exchange.steps[-1]
    return None


def _after_message(chat: list[Exchange]) -> Step | str:
    text = chat[-1].message
    order_id = reading.order_in(text)
    if accepted := _accepted_offer(chat):
        return accepted
    if reading.is_no(text) and reading.amount_in(text, of=100) is None and not order_id and len(text.split()) < 4:
        return "No problem, I’ll leave things as they are. Is there anything else I can do?"
    if order_id:
        return Step("lookup_order", {"order_id": order_id})
    if not reading.intent_in(text):
        if reading.mentions(r"\b(?:thanks?|thx|cheers|bye)\b", text):
            return "You’re welcome. Happy cooking!"
        if reading.is_yes(text) or reading.mentions(r"^\W*(?:hi|hello|hey|help)(?: there)?\W*$", text):
            return f"{HELP} What would you like to do?"
    return Step("search_orders", {"query": "", "page": 1})


def _accepted_offer(chat: list[Exchange]) -> Step | None:
    text = chat[-1].message
    offer = _OFFER.search(chat[-2].answer) if len(chat) > 1 else None
    if not offer or not reading.is_yes(text) or reading.order_in(text) not in (None, offer[2]):
        return None
    if offer[1] == "cancel":
        return Step("cancel_order", {"order_id": offer[2]})
    cents = amounts_in(offer[1])[0]
    if reading.amount_in(text, of=cents) not in (None, cents) or reading.intent_in(text) == "cancel":
        return None
    reason = next(filter(None, (reading.reason_in(exchange.message) for exchange in _topic(chat))), "other")
    return Step("refund_order", {"order_id": offer[2], "amount_cents": cents, "reason": reason})


def _after_step(chat: list[Exchange]) -> Step | str:
    step = chat[-1].steps[-1]
    if step.tool in WRITES:
        return outcomes.explain(step)
    if step.failed and "order not found" in step.result:
        return f"I can’t find {step.arguments['order_id']} on your account. Could you check the number?"
    if step.failed:
        return "I’m sorry, I can’t look at your orders just now."
    if step.tool == "lookup_order":
        return _about_order(chat, step.data)
    if page := step.data["next_page"]:
        return Step("search_orders", {"query": "", "page": page})
    return _choose_order(chat, [order for search in chat[-1].steps for order in search.data["orders"]])


def _choose_order(chat: list[Exchange], orders: list[Json]) -> Step | str:
    text = chat[-1].message
    named = reading.named_in(text, orders)
    if len(named) == 1:
        return Step("lookup_order", {"order_id": named[0]["order_id"]})
    if not named and reading.is_no(text) and reading.amount_in(text, of=100) is None:
        return "No problem, I’ll leave things as they are."
    discussed = [step for step in _steps(chat) if step.tool == "lookup_order" and not step.failed]
    refers_back = reading.mentions(r"\b(?:it|that|this|again|anyway|rest|why|reconsider|refund\W*$)", text)
    if discussed and not named and (refers_back or reading.amount_in(text, of=100) is not None):
        return Step("lookup_order", discussed[-1].arguments)
    if not orders:
        return "I can’t find any orders on your account."
    if not named and not _intent(chat) and not reading.mentions("order", text):
        return f"I’m a simple stand-in, and I didn’t follow that. {HELP}"
    lines = [f"• {order['item']}, {order['order_id']}: {order['status']}" for order in named or orders]
    return "\n".join(["Here is what I found.", *lines, WHICH])


def _about_order(chat: list[Exchange], order: Json) -> str:
    name = f"{order['item'].lower()} ({order['order_id']})"
    state = f"Your {name} {WHEREABOUTS[order['status']]}."
    intent = _intent(chat)
    if intent != "status" and (settled := _settled(chat, order)):
        return settled
    if intent in ("refund", "cancel") and order["status"] == "processing":
        return f"It hasn’t shipped, so you haven’t been charged. I can cancel your {name}. Shall I go ahead?"
    if intent == "cancel" and order["refundable_cents"]:
        return f"{state} It’s too late to cancel, but you can ask me for a refund."
    if intent == "refund" and order["refundable_cents"]:
        return _offer_refund(chat, name, order["refundable_cents"])
    if order["refunded_cents"]:
        state += f" {dollars(order['refunded_cents'])} has already been refunded"
        state += "." if order["refundable_cents"] else ", which is all that you paid."
    return state


def _settled(chat: list[Exchange], order: Json) -> str | None:
    """A supervisor's no, or their lower amount, is not something to ask about again."""
    for step in _steps(chat):
        if step.tool in WRITES and step.arguments["order_id"] == order["order_id"]:
            if step.result.startswith(outcomes.DECLINED):
                return f"{outcomes.explain(step)} I can’t ask again for this order."
            if step.result.startswith(outcomes.AMENDED) and not step.failed:
                return f"A supervisor has already decided the refund for {order['order_id']}, so I can’t ask for more."
    return None


def _offer_refund(chat: list[Exchange], name: str, refundable: int) -> str:
    text = chat[-1].message
    if len(chat) > 1 and chat[-2].answer.endswith(WHICH):
        text = f"{chat[-2].message}. {text}"
    wanted = reading.amount_in(text, of=refundable)
    if wanted == 0:
        return f"How much would you like back? It can be anything up to {dollars(refundable)}."
    opening = "I’m sorry to hear that. " if reading.reason_in(text) not in (None, "changed_mind") else ""
    if wanted and wanted > refundable:
        opening += "That’s more than is left to refund on this order. "
    return f"{opening}I can refund {dollars(min(wanted or refundable, refundable))} for your {name}. Shall I go ahead?"


def _intent(chat: list[Exchange]) -> Intent | None:
    return next(filter(None, (reading.intent_in(exchange.message) for exchange in _topic(chat))), None)


def _topic(chat: list[Exchange]) -> list[Exchange]:
    """The last exchange, then those before it that ended in a question: an answer carries their wish on."""
    topic = [chat[-1]]
    for exchange in reversed(chat[:-1]):
        if not exchange.answer.endswith("?") or not exchange.steps:
            break
        topic.append(exchange)
    return topic


def _steps(chat: list[Exchange]) -> list[Step]:
    return [step for exchange in chat for step in exchange.steps]
