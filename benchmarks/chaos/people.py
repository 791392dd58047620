"""The shop and its reviewers. They use only the HTTP API, and try again when it does not answer."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2

from benchmarks.chaos import ledger
from benchmarks.chaos.refunds import REVIEWERS


class OutOfTime(Exception):
    pass


class People:
    def __init__(self, cluster, *, seconds):
        self.runs = {}
        """Each order's run, as it was last seen."""
        self.decisions = []
        self.resolutions = []
        self.retries = []
        self.deadline = time.monotonic() + seconds
        self._cluster = cluster
        self._http = httpx2.Client(timeout=30, trust_env=False, limits=httpx2.Limits(max_connections=None))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._http.close()

    def see_through(self, refund):
        """Start the refund's run, and give it whatever it needs from a person until it ends."""
        with suppress(OutOfTime):
            body = {"agent": "refunds", "customer": f"buyer-of-{refund.order}", "message": refund.message}
            run = self._expect("shop", "POST", "/runs", json=body, headers={"Idempotency-Key": refund.order})
            answers = refund.answers
            while True:
                self.runs[refund.order] = run
                if run["status"] not in ("running", "waiting"):
                    return
                for request in run["requests"]:
                    if request["status"] == "pending":
                        self._race(request, answers)
                        answers = ("approve",)  # If a declined refund were asked again, it would be paid.
                    elif request["status"] == "unknown":
                        self._resolve(request)
                run = self._expect("shop", "GET", f"/runs/{run['id']}", params={"wait": 3})

    def requests(self):
        found, cursor = [], ""
        while cursor is not None:
            page = self._expect(REVIEWERS[0], "GET", "/requests", params={"limit": 500, "cursor": cursor})
            found, cursor = found + page["items"], page["next"]
        return found

    def _race(self, request, answers):
        together = threading.Barrier(len(answers))

        def decide(reviewer, answer):
            body = {"decision": answer, "revision": request["revision"], "reason": "The receipt was checked."}
            together.wait()
            response = self._send(reviewer, "POST", f"/requests/{request['id']}/decision", json=body)
            self.decisions.append({"request": request["id"], "by": reviewer, "answer": answer, "won": _won(response)})

        with ThreadPoolExecutor(len(answers)) as pool:
            list(pool.map(decide, REVIEWERS, answers))

    def _resolve(self, request):
        books = ledger.Ledger(self._cluster.ledger.path)
        happened = any(payment["key"] == request["id"] for payment in ledger.payments(books.lines()))
        body = {"happened": happened, "note": "Looked it up in the ledger."}
        response = self._send(REVIEWERS[0], "POST", f"/requests/{request['id']}/resolution", json=body)
        self.resolutions.append({"request": request["id"], "happened": happened, "won": _won(response)})

    def _expect(self, who, method, path, **options):
        return self._send(who, method, path, **options).raise_for_status().json()

    def _send(self, who, method, path, headers=(), **options):
        """As through a load balancer: any web process may get it."""
        headers = {"Authorization": f"Bearer {self._cluster.keys[who]}", **dict(headers)}
        while time.monotonic() < self.deadline:
            url = f"http://127.0.0.1:{random.choice(list(self._cluster.webs))}/api/v1{path}"
            try:
                response = self._http.request(method, url, headers=headers, **options)
            except httpx2.TransportError:
                self.retries.append("no answer")
            else:
                if not response.is_server_error:
                    return response
                self.retries.append(str(response.status_code))
            time.sleep(0.3)
        raise OutOfTime


def _won(response):
    """409 means that a colleague was first, or that an earlier try got through and its answer was lost."""
    return response.status_code != 409 and response.raise_for_status().is_success
