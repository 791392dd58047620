"""A DBOS workflow: a step for each model or tool call, `set_event` to ask, and `recv` to wait."""

import os

from dbos import DBOS, SetWorkflowID

from benchmarks.peers import with_bare, workload

WEEK = 7 * 24 * 3600
ask = DBOS.step()(with_bare.ask)


@DBOS.step()
def lookup_order(arguments):
    return workload.lookup(**arguments)


@DBOS.step()
def refund_order(arguments):
    return workload.refund(**arguments, key=f"{DBOS.workflow_id}:{DBOS.step_id}")


@DBOS.workflow()
def support(prompt):
    messages = [{"role": "user", "content": prompt}]
    while (block := ask(messages))["type"] != "text":
        if block["name"] == "lookup_order":
            result = lookup_order(block["input"])
        else:
            DBOS.set_event("refund", block)
            result = refund_order(block["input"]) if DBOS.recv("refund", timeout_seconds=WEEK) else "Declined."
        messages += [{"role": "assistant", "content": [block]}, workload.tool_result(block["id"], result)]
    return block["text"]


def start(order_id, prompt):
    with SetWorkflowID(order_id):
        handle = DBOS.start_workflow(support, prompt)
    assert DBOS.get_event(order_id, "refund")
    return handle


def approve(handle):
    DBOS.send(handle.workflow_id, True, "refund")
    return handle.get_result()


DBOS(
    config={
        "name": "peers",
        "system_database_url": os.environ["DATABASE_URL"],
        "enable_otlp": False,
        "log_level": "ERROR",
    }
)
DBOS.launch()
