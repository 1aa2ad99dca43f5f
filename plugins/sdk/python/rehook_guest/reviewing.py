"""Passes the questions and answers of `validate` and `mutate` to the host."""

import json

from rehook import JsonObject, Observed, Operation, Review, User, load
from rehook._checks import checked
from wit_world.imports import review as wit

_OPERATIONS: dict[wit.Operation, Operation] = {
    wit.Operation.CREATE: "create",
    wit.Operation.UPDATE: "update",
    wit.Operation.DELETE: "delete",
}


class HostReview(Review):
    def __init__(self, seen: Observed, request: wit.Admission) -> None:
        super().__init__(seen)
        self._request = request

    def operation(self) -> Operation:
        return _OPERATIONS[self._request.operation()]

    def user(self) -> User:
        return load(User, json.loads(self._request.user()) or {})

    @checked
    def refuse(self, field: str, message: str) -> None:
        self._request.refuse(field, message)

    @checked
    def warn(self, message: str) -> None:
        self._request.warn(message)

    def _old_object(self) -> JsonObject | None:
        found = self._request.old_object()
        return None if found is None else dict(json.loads(found))
