"""What a plugin says of itself."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, TypeVar, Unpack, get_args, overload

from ._admission import Operation
from ._checks import checked
from ._crd import Crd
from ._json import JsonObject, dump, load_config
from ._objects import ApiKind
from ._schema import Shape, schema_of

T = TypeVar("T")

SecretAccess = Literal["use-only", "read"]
PodReach = Literal["children", "plugin", "any"]
"""The Pods under the parent's children; also those of the plugin's other parents in its namespace; or any."""


class AccessOptions(TypedDict, total=False):
    namespaces: list[str]
    """Only in these namespaces."""
    names: list[str]
    """Only objects with these names. Kubernetes cannot limit `create` by name, so this is not for children."""
    optional: bool
    """The plugin may start on a cluster that does not serve the kind."""
    reveal_data: bool
    """Only for Secrets: the hook sees the data of those that this request covers."""


class WebhookOptions(TypedDict, total=False):
    on: list[Operation]
    """Runs for these operations, in place of `create` and `update`."""
    selector: str
    """Only for objects that match this label selector."""
    namespace_selector: str
    """Only in namespaces that match this label selector."""
    fail_closed: bool
    """Refuses requests while the hook fails or the host is down. That is always so for the plugin's own kinds."""


@dataclass(frozen=True)
class Webhook:
    """An admission hook. One for a kind that the plugin's CRDs do not define is a grant, and needs a selector."""

    kind: ApiKind
    options: WebhookOptions


@dataclass(frozen=True)
class Rule:
    """An RBAC rule."""

    api_groups: list[str]
    resources: list[str]
    verbs: list[str]


@dataclass(frozen=True)
class Access:
    """A request for rights."""

    right: tuple[Literal["manages", "contributes_to", "reads"], ApiKind] | Rule
    options: AccessOptions


@dataclass(frozen=True)
class ParentKind:
    """A kind that the hooks run for."""

    kind: ApiKind
    finalize: bool
    attach: bool
    selector: str = ""


@dataclass
class Descriptor:
    """The description under construction. Plugins call the methods, and tests read the attributes.

    `rehook install` shows it to the operator, and makes the plugin's RBAC from it.
    """

    _config: JsonObject
    identity: tuple[str, str] | None = None
    config_schema: JsonObject | None = None
    manifests: list[JsonObject] = field(default_factory=list)
    parents: list[ParentKind] = field(default_factory=list)
    requests: list[Access] = field(default_factory=list)
    secrets: SecretAccess | None = None
    cross_namespace: bool = False
    registries: list[str] = field(default_factory=list)
    git_hosts: list[str] = field(default_factory=list)
    git_push: bool = False
    any_login: bool = False
    validating: list[Webhook] = field(default_factory=list)
    mutating: list[Webhook] = field(default_factory=list)
    http_hosts: list[str] = field(default_factory=list)
    http_actions: list[str] = field(default_factory=list)
    exec: PodReach | None = None
    eviction: PodReach | None = None
    sends_secrets: bool = False

    @checked
    def identify(self, name: str, version: str) -> None:
        """The Plugin's default name, a DNS label, and the plugin's own version. Required."""
        self.identity = (name, version)

    @overload
    def config(self) -> JsonObject: ...
    @overload
    def config(self, cls: type[T]) -> T: ...
    def config(self, cls: type | None = None) -> Any:
        """The Plugin's `spec.config`. A type also declares its schema, and a config that does not fit is refused."""
        if cls:
            self.set_config_schema(cls)
        return load_config(cls or dict, self._config)

    def set_config_schema(self, schema: Shape) -> None:
        """A dataclass or an OpenAPI v3 schema that the config must fit."""
        self.config_schema = schema_of(schema)

    def serves(self, kind: Crd | ApiKind, *, finalize: bool = False, attach: bool = False, selector: str = "") -> None:
        """Runs the hooks for each object of a kind. A `Crd` is installed too, with the status that the host writes.

        `finalize` holds each parent until that hook has finished with it. `attach` is for a kind that has a controller
        of its own: the host leaves its status alone, and reports by events. `selector` limits such a kind to the
        objects whose labels match.
        """
        if isinstance(kind, Crd):
            self.add_manifest(kind.manifest(is_parent=True))
        self._serve(kind.kind if isinstance(kind, Crd) else kind, bool(finalize), bool(attach), selector)

    @checked
    def validates(self, kind: ApiKind, **options: Unpack[WebhookOptions]) -> None:
        """Runs the `validate` hook on requests for this kind."""
        self.validating.append(Webhook(kind, options))

    @checked
    def mutates(self, kind: ApiKind, **options: Unpack[WebhookOptions]) -> None:
        """Runs the `mutate` hook on requests for this kind."""
        self.mutating.append(Webhook(kind, options))

    def add_manifest(self, manifest: Crd | JsonObject) -> None:
        """For `install` to apply: a CRD, a Namespace, a ClusterRole, or an admission policy on the plugin's kinds."""
        self.manifests.append(dump(manifest.manifest(is_parent=False) if isinstance(manifest, Crd) else manifest))

    @checked
    def manages(self, kind: ApiKind, **options: Unpack[AccessOptions]) -> None:
        """Asks to create, change and delete children of this kind."""
        self.requests.append(Access(("manages", kind), options))

    @checked
    def contributes_to(self, kind: ApiKind, **options: Unpack[AccessOptions]) -> None:
        """Asks to contribute fields to objects of this kind."""
        self.requests.append(Access(("contributes_to", kind), options))

    @checked
    def reads(self, kind: ApiKind, **options: Unpack[AccessOptions]) -> None:
        """Asks to look up objects of this kind."""
        self.requests.append(Access(("reads", kind), options))

    @checked
    def request_rule(
        self, api_groups: list[str], resources: list[str], verbs: list[str], **options: Unpack[AccessOptions]
    ) -> None:
        """Asks for any other RBAC rule, such as `bind` or a wildcard."""
        self.requests.append(Access(Rule(api_groups, resources, verbs), options))

    @checked
    def request_secrets(self, level: SecretAccess) -> None:
        """With `use-only` the host generates Secrets and logs in with them; with `read` the hook sees their data."""
        if self.secrets != "read":
            self.secrets = level

    def request_cross_namespace(self) -> None:
        """Asks that a namespaced parent may read and write in other namespaces, and have cluster-scoped children."""
        self.cross_namespace = True

    @checked
    def request_registry(self, host: str) -> None:
        """Asks to read from a registry: `host`, `host:port`, `*.domain` or `*`."""
        self.registries.append(host)

    @checked
    def request_git_host(self, host: str) -> None:
        """Asks to reach a git host, named as a registry is."""
        self.git_hosts.append(host)

    def request_git_push(self) -> None:
        """Asks to push to the git hosts that it may reach."""
        self.git_push = True

    @checked
    def request_http_host(self, host: str) -> None:
        """Asks to read from an HTTP server, named as a registry is."""
        self.http_hosts.append(host)

    @checked
    def request_http_actions(self, host: str) -> None:
        """Asks to send actions to an HTTP server, named as a registry is."""
        self.http_actions.append(host)

    @checked
    def request_exec(self, reach: PodReach) -> None:
        """Asks to run commands in Pods. The widest reach asked for counts."""
        self.exec = _wider(self.exec, reach)

    @checked
    def request_eviction(self, reach: PodReach) -> None:
        """Asks to evict Pods. The widest reach asked for counts."""
        self.eviction = _wider(self.eviction, reach)

    def request_sending_secrets(self) -> None:
        """Asks to give Secrets' values to servers and commands, in the body or the input of an action."""
        self.sends_secrets = True

    def request_any_login(self) -> None:
        """Asks to log in with any Secret that a parent names, even one that is not marked for the host.

        Only for a kind whose author can read the Secrets of its namespace anyway.
        """
        self.any_login = True

    @checked
    def _serve(self, kind: ApiKind, finalize: bool, attach: bool, selector: str) -> None:
        self.parents.append(ParentKind(kind, finalize, attach, selector))


def _wider(earlier: PodReach | None, reach: PodReach) -> PodReach:
    return max(earlier or reach, reach, key=get_args(PodReach).index)
