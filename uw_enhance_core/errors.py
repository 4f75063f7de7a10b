"""The one error type that callers need to catch, and the commands' exit statuses."""

from collections.abc import Iterable

SOME_FAILED, BAD_REQUEST, INTERRUPTED = 1, 2, 130


class EnhanceError(ValueError):
    """Bad input or a bad setting. The message is written for the user."""


def unknown_choice(what: str, value: object, choices: Iterable[str]) -> EnhanceError:
    return EnhanceError(f"unknown {what} {value!r}; choose from: {', '.join(choices)}")
