"""A policy as a TOML file."""

import tomllib
from typing import Any

import tomli_w

from approvals.policy.document import Policy
from approvals.policy.problems import PolicyInvalid, Problem, key
from approvals.policy.validation import parse_policy

MAX_BYTES = 1_048_576
_HEADER = "# An Okayed policy. Importing it replaces the whole policy.\n"


def dumps(policy: Policy) -> str:
    """A heading for each tool and each rule, where tomli_w alone would run short rules together in a list."""
    blocks = [_HEADER] if policy.tools else [_HEADER, "[tools]\n"]
    for name, tool in sorted(policy.tools.items()):
        settings = {"default": tool.default} | tool.model_dump(exclude_defaults=True, exclude={"rules"})
        blocks.append(f"[tools.{key(name)}]\n{_lines(settings)}")
        for rule in tool.rules:
            values = rule.model_dump(exclude_defaults=True) | ({"cap": rule.cap.model_dump()} if rule.cap else {})
            blocks.append(f"[[tools.{key(name)}.rules]]\n{_lines(values)}")
    return "\n".join(blocks)


def loads(data: bytes) -> Policy:
    document = read_toml(data, kind="policy")
    # A failed export leaves an empty file, which must not wipe the policy.
    if not document:
        raise _unreadable("The file is empty. For a policy that sets no tool, write the line [tools].")
    return parse_policy(document)


def read_toml(data: bytes, *, kind: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise _unreadable(f"A {kind} file may have at most {MAX_BYTES:,} bytes.")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise _unreadable("The file is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise _unreadable(f"The file is not valid TOML: {error}.") from None
    except RecursionError:
        raise _unreadable(f"The file is nested too deeply to be a {kind} file.") from None


def _unreadable(message: str) -> PolicyInvalid:
    return PolicyInvalid([Problem((), message)])


def _lines(values: dict[str, Any]) -> str:
    return "".join(f"{name} = {_value(value)}\n" for name, value in values.items())


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{name} = {_value(item)}' for name, item in value.items() if item is not None)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
