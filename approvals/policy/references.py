"""The names that a condition uses and that do not exist. CEL itself finds them only when a call arrives."""

import re
from collections.abc import Collection, Iterator

from approvals.policy import conditions
from approvals.policy.problems import suggest

NAMES = ("args", "facts", "customer", "agent")
FUNCTIONS = (
    *("size", "contains", "startsWith", "endsWith", "matches"),
    *("int", "uint", "double", "string", "bytes", "type", "dyn", "duration", "timestamp"),
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
)
_MACROS = ("has", "all", "exists", "exists_one", "map", "filter")
_TYPES = ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type")

# Comments and strings are matched too, so that what looks like a name inside one is passed over.
_TOKEN = re.compile(
    r"""
      //[^\n]*
    | (?<![\w.])args\s*\.\s*(?P<field>\w+)\b(?!\s*\()
    | (?<![\w.])args\s*\[\s*(?P<quote>["'])(?P<index>[^"'\\]*)(?P=quote)\s*\]
    | (?P<mark>["'])(?P<member>[^"'\\]*)(?P=mark)\s*in\s+args\b(?!\s*[.\[])
    | \.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(?P<bound>\w+)\s*,
    | \b[rR](?P<raw>"{3}|'{3}|["']).*?(?P=raw)
    | (?P<open>"{3}|'{3}|["'])(?:\\.|[^\\])*?(?P=open)
    """,
    re.VERBOSE | re.DOTALL,
)


def unknown_names(expression: str, *, arguments: Collection[str] | None) -> Iterator[str]:
    """A sentence for each. `arguments` is None when the tool's are not known."""
    program, tokens = conditions.parse(expression), list(_TOKEN.finditer(expression))
    known = {*NAMES, *(token["bound"] for token in tokens), *(_TYPES if "type" in program.functions() else ())}
    for name in program.variables():
        if name not in known and name.isidentifier():
            hint = suggest(name, [*NAMES, "true", "false", *(f"args.{argument}" for argument in arguments or ())])
            yield f"There is no “{name}”. A condition can use args, facts, customer and agent; text needs quotes.{hint}"
    for name in program.functions():
        if name[0].isalpha() and name not in FUNCTIONS:
            yield f"There is no function “{name}”.{suggest(name, {*FUNCTIONS, *_MACROS} - {name})}"
    if arguments is not None:
        for name in dict.fromkeys(token["field"] or token["index"] or token["member"] for token in tokens):
            if name and name not in arguments:
                yield _no_argument(name, arguments)


def arguments_read(expression: str) -> list[str] | None:
    """The arguments that alone decide a condition, or None if anything else may."""
    names = [name for token in _TOKEN.finditer(expression) if (name := token["field"] or token["index"])]
    only_args = conditions.parse(expression).variables() == ["args"]
    return names if only_args and len(names) == expression.count("args") else None


def _no_argument(name: str, arguments: Collection[str]) -> str:
    hint = suggest(name, arguments) or f" It has: {', '.join(arguments) or 'none'}."
    return f"This tool has no argument “{name}”.{hint}"
