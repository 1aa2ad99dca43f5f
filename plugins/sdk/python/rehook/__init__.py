"""Write rehook plugins in Python.

A plugin is a module named `plugin` with these functions. Each call runs in a fresh instance.

    def describe(plugin: Descriptor) -> None: ...
    def reconcile(seen: Observed, wanted: Desired) -> None: ...
    def finalize(seen: Observed, wanted: Desired) -> None: ...  # optional
    def validate(seen: Observed, review: Review) -> None: ...  # optional
    def mutate(seen: Observed, review: Review, target: JsonObject) -> None: ...  # optional
    def convert(conversion: Conversion) -> None: ...  # optional

They also run natively, through `rehook.testing`.
"""

from ._actions import Action, ActionOptions, ActionOutcome, Evict, Exec, Send
from ._admission import Operation, Review, User
from ._conversion import Conversion
from ._crd import Column, Crd, Scale
from ._descriptor import Access, Descriptor, ParentKind, PodReach, Rule, Webhook
from ._desired import Child, Desired, NewCommit, Push, RefUpdate
from ._errors import HookError, PermanentError, ReadError, RetryableError
from ._fields import Field
from ._http import HeaderLogin, HttpRequest, Login, Response
from ._json import JsonObject, dump, load, short_hash
from ._objects import ApiKind, Object, ObjectRef, Readiness, ServedKind
from ._observed import Observed, ObservedChild
from ._options import Certificate, ChildOptions, Condition, Event, Fill, KeyPair, Password, Piece, SecretValue
from ._remotes import Artifact, Authorship, Commit, FunctionOutput, Repository, TreeEntry
from ._selector import LabelRequirement, LabelSelector

__all__ = [
    "Access",
    "Action",
    "ActionOptions",
    "ActionOutcome",
    "ApiKind",
    "Artifact",
    "Authorship",
    "Certificate",
    "Child",
    "ChildOptions",
    "Column",
    "Commit",
    "Condition",
    "Conversion",
    "Crd",
    "Descriptor",
    "Desired",
    "Event",
    "Evict",
    "Exec",
    "Field",
    "Fill",
    "FunctionOutput",
    "HeaderLogin",
    "HookError",
    "HttpRequest",
    "JsonObject",
    "KeyPair",
    "LabelRequirement",
    "LabelSelector",
    "Login",
    "NewCommit",
    "Object",
    "ObjectRef",
    "Observed",
    "ObservedChild",
    "Operation",
    "ParentKind",
    "Password",
    "PermanentError",
    "Piece",
    "PodReach",
    "Push",
    "ReadError",
    "Readiness",
    "RefUpdate",
    "Repository",
    "Response",
    "RetryableError",
    "Review",
    "Rule",
    "Scale",
    "SecretValue",
    "Send",
    "ServedKind",
    "TreeEntry",
    "User",
    "Webhook",
    "dump",
    "load",
    "short_hash",
]
