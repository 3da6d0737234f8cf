"""docs/command-reference.md, from the argparse parser.

argparse's own formatting is not used, since it depends on the terminal's width and the version of Python.
"""

import re
from argparse import Action, ArgumentParser, _HelpAction, _SubParsersAction
from collections.abc import Iterator

from auditfolio.cli import _parser
from tools.reference.markdown import described, document, either, table

INTRODUCTION = """
This page lists every command and option. [Commands](commands.md) explains how to use them, and what their
exit statuses mean. `auditfolio --version` prints the version, and `--help` after any command lists its
options.
"""
# An option, or a default of one word.
CODE = r"--[a-z-]+|(?<=default: )[\w.]+(?=,|$)"


def page() -> str:
    """Return the page: a table of the commands, and then a section for each."""
    [subparsers] = [action for action in _parser()._actions if isinstance(action, _SubParsersAction)]
    commands: dict[str, ArgumentParser] = subparsers.choices
    rows = [(f"[`{name}`](#{name})", _sentence(name, each.description)) for name, each in commands.items()]
    blocks = [INTRODUCTION, table(("Command", "Purpose"), rows)]
    for name, command in commands.items():
        blocks += _section(name, command)
    return document("Command reference", "the parser in auditfolio/cli.py", blocks)


def _section(name: str, command: ArgumentParser) -> Iterator[str]:
    """Yield the blocks for one command: its purpose, its usage, and a table for each group of arguments."""
    positional, optional, *groups = command._action_groups
    options = [action for action in optional._group_actions if not isinstance(action, _HelpAction)]
    required = [_spelling(action) for action in options if action.required]
    usage = ["auditfolio", name, *map(_spelling, positional._group_actions), *required]
    if len(options) > len(required):
        usage.append("[OPTIONS]")
    yield f"## `{name}`"
    yield _sentence(name, command.description)
    yield f"```text\n{' '.join(usage)}\n```"
    yield _table(name, positional._group_actions + options)
    for group in groups:
        yield f"### {str(group.title).capitalize()}"
        yield _table(name, group._group_actions)


def _table(command: str, actions: list[Action]) -> str:
    """Return a table of the arguments, with each one's help text and any choices."""
    rows = []
    for action in actions:
        spellings = [_spelling(action, flag) for flag in action.option_strings] or [action.dest.upper()]
        description = _sentence(f"{command} {spellings[0]}", action.help)
        if action.choices:
            description += f" Choose {either([f'`{choice}`' for choice in action.choices])}."
        rows.append((", ".join(f"`{spelling}`" for spelling in spellings), description))
    return table(("Argument", "Description"), rows)


def _spelling(action: Action, flag: str | None = None) -> str:
    """Return an argument as it is typed, such as "--out DIR", or "[STUDY]" for an optional positional one."""
    value = "VALUE" if action.choices else str(action.metavar or action.dest.upper())
    if not action.option_strings:
        return f"[{value}]" if action.nargs == "?" else value
    flag = flag or action.option_strings[0]
    return flag if action.nargs == 0 else f"{flag} {value}"


def _sentence(name: str, help_text: str | None) -> str:
    """Return a help text with a capital and a full stop, and with options and defaults set as code."""
    text = re.sub(CODE, r"`\g<0>`", described(name, help_text))
    return f"{text[0].upper()}{text[1:]}."
