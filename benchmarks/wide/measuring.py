"""Fill one database to one size, and time every job on it."""

import logging
import os

from benchmarks.rig import installation
from benchmarks.wide.timing import best_of
from tests.support import shop
from tests.support.model_server import ModelServer


def measure(database, scale, options):
    with installation(database, agents=shop.__name__) as stack, ModelServer() as model:
        from approvals.models import Event
        from benchmarks.wide import commands, routes, world

        logging.disable(logging.WARNING)
        os.environ.update(model.env)
        built = world.build(scale, model)
        jobs = [*routes.jobs(built), *commands.jobs(stack), *commands.last_jobs(stack)]
        jobs = [
            job for job in jobs if options.only in job.name and (not job.reads_all or scale <= options.read_all_up_to)
        ]
        events = Event.objects.count()
        timings = best_of(options.samples, [job for job in jobs if job.in_process], events=events)
        return timings | best_of(1, [job for job in jobs if not job.in_process], events=events)
