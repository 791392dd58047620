"""Loads the rig's fixtures, and marks each test by the ones that it uses."""

import os

import pytest
from hypothesis import settings

pytest_plugins = [
    "tests.support.services",  # First, because others import it.
    "tests.support.browser",
    "tests.support.database",
    "tests.support.model_server",
    "tests.support.gate",
    "tests.support.desks",
    "tests.support.stack",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for name in {"browser", "database", "postgres", "redis"}.intersection(item.fixturenames):
            item.add_marker(name)
        if item.get_closest_marker("django_db"):
            item.add_marker("database")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has every program, so a skip there is a test that silently stopped running."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped when CI=true. {report.longrepr[2]}"
    return report


pytest_make_collect_report = pytest_runtest_makereport  # The same for a whole module that skips.
