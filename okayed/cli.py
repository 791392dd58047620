"""The `okayed` command. Django is imported late, so that asking for help is quick and touches no data."""

import os
import sys

COMMANDS = {
    "demo": "Try Okayed on a small refund shop, with data of its own.",
    "serve": "Serve the pages, the API and the live updates.",
    "worker": "Do the agents' work, when running on PostgreSQL and Redis.",
    "migrate": "Create or update the database's tables.",
    "movedb": "Move the SQLite database to PostgreSQL.",
    "check": "Check the settings and the agents.",
    "eval": "Score an agent's tool use on a file of cases.",
    "adduser": "Add a person who can sign in.",
    "changepassword": "Print a one-time link at which a person sets a new password.",
    "addkey": "Make an API key and print it, once.",
    "resettotp": "Reset the two-step sign-in of a person who lost their phone.",
    "policy": "Export, import or simulate the policy, as a file.",
    "audit": "Verify or export the audit log.",
}


def main() -> None:
    name, *arguments = sys.argv[1:] or ["help"]
    if name == "help" and arguments:
        name, arguments = arguments[0], ["--help"]

    if name in ("help", "--help", "-h"):
        sys.stdout.write(_help())
    elif name in ("version", "--version"):
        from importlib.metadata import version

        sys.stdout.write(f"okayed {version('okayed')}\n")
    elif not (name == "audit" and _verified_offline(arguments)):
        os.environ["DJANGO_SETTINGS_MODULE"] = "okayed.settings"
        from okayed.management.running import run

        run(name, arguments)


def _verified_offline(arguments: list[str]) -> bool:
    from approvals.audit import offline

    return offline.run(arguments)


def _help() -> str:
    commands = "".join(f"  {name:<16}{summary}\n" for name, summary in COMMANDS.items())
    return (
        "Okayed: a human approval gate for AI agents.\n\n"
        "usage: okayed COMMAND [options]\n\n"
        f"{commands}\n"
        "`okayed COMMAND --help` lists a command's options. Django's own commands work too.\n"
    )
