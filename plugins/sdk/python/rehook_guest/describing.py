"""Hands a description to the host."""

import json

from rehook import Access, ApiKind, Descriptor, Rule, Webhook
from wit_world.imports import description as wit
from wit_world.imports import review

from .values import case


def send_description(plugin: Descriptor, to: wit.Descriptor) -> None:
    if plugin.identity:
        to.identify(*plugin.identity)
    if plugin.config_schema is not None:
        to.set_config_schema(json.dumps(plugin.config_schema))
    for manifest in plugin.manifests:
        to.add_manifest(json.dumps(manifest))
    for parent in plugin.parents:
        served = to.serves(_kind(parent.kind))
        if parent.finalize:
            served.finalize()
        if parent.attach:
            served.attach()
        if parent.selector:
            served.select(parent.selector)
    for webhook in plugin.validating:
        _send_webhook(webhook, to.validates(_kind(webhook.kind)))
    for webhook in plugin.mutating:
        _send_webhook(webhook, to.mutates(_kind(webhook.kind)))
    for request in plugin.requests:
        _send_request(request, to)
    if plugin.secrets:
        to.request_secrets(wit.SecretAccess.READ if plugin.secrets == "read" else wit.SecretAccess.USE_ONLY)
    if plugin.cross_namespace:
        to.request_cross_namespace()
    for host in plugin.registries:
        to.request_registry(host)
    for host in plugin.git_hosts:
        to.request_git_host(host)
    if plugin.git_push:
        to.request_git_push()
    if plugin.any_login:
        to.request_any_login()
    _send_outside_requests(plugin, to)


def _send_outside_requests(plugin: Descriptor, to: wit.Descriptor) -> None:
    for host in plugin.http_hosts:
        to.request_http_host(host)
    for host in plugin.http_actions:
        to.request_http_actions(host)
    if plugin.exec:
        to.request_exec(case(wit.PodReach, plugin.exec))
    if plugin.eviction:
        to.request_eviction(case(wit.PodReach, plugin.eviction))
    if plugin.sends_secrets:
        to.request_sending_secrets()


def _send_webhook(webhook: Webhook, to: wit.Webhook) -> None:
    for operation in webhook.options.get("on", []):
        to.on(review.Operation[operation.upper()])
    to.select(webhook.options.get("selector", ""))
    to.select_namespaces(webhook.options.get("namespace_selector", ""))
    if webhook.options.get("fail_closed"):
        to.fail_closed()


def _send_request(request: Access, to: wit.Descriptor) -> None:
    right, options = request.right, request.options
    if isinstance(right, Rule):
        access = to.request_rule(right.api_groups, right.resources, right.verbs)
    else:
        ask = {"manages": to.manages, "contributes_to": to.contributes_to, "reads": to.reads}[right[0]]
        access = ask(_kind(right[1]))
    if namespaces := options.get("namespaces"):
        access.in_namespaces(namespaces)
    if names := options.get("names"):
        access.named(names)
    if options.get("optional"):
        access.optional()
    if options.get("reveal_data"):
        access.reveal_data()


def _kind(kind: ApiKind) -> wit.ApiKind:
    return wit.ApiKind(kind.api_version, kind.kind, kind.plural)
