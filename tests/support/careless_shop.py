"""An agent for real processes: one tool quotes its argument wherever it can, and one pays only when let."""

import asyncio
import threading
import time
import warnings
from pathlib import Path

from okayed import Agent, tool


@tool(read_only=True)
async def look_up(card: str) -> str:
    """Look up a card."""
    warnings.warn(f"Odd card {card}", stacklevel=1)
    thread = threading.Thread(target=int, args=[card])
    thread.start()
    thread.join()
    asyncio.get_running_loop().call_soon(int, card)
    try:
        return {}[card]
    except KeyError as error:
        raise ValueError(f"No card {card}") from error


@tool(timeout=60)
def pay() -> str:
    """Pay, once the test lets it."""
    Path("paying").touch()
    while not Path("may-finish").exists():
        time.sleep(0.02)
    return "Paid."


support = Agent(name="support", tools=[look_up, pay])
