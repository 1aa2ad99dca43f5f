"""How a hook says that it has no result."""


class HookError(Exception):
    """No child is applied or pruned, but the status, conditions and events that the hook had set are written.

    The reason is one CamelCase word for programs. The message gives the cause and the remedy, for people.
    """

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = str(reason)
        self.message = str(message)

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


class RetryableError(HookError):
    """Run again with backoff, or sooner if something that was read changes."""


class PermanentError(HookError):
    """Run again when the parent, the module or something that was read changes, or at the next resync."""


class ReadError(RetryableError):
    """A read has no answer. The reason is such as `NotGranted`, `NotFound` or `Unavailable`."""
