"""Hands a hook's result to the host."""

import json

from rehook import Certificate, Child, ChildOptions, Desired, Event, KeyPair, Password, Push, Readiness
from wit_world.imports import git, types
from wit_world.imports import output as wit

from .outside import host_pieces, host_request, send_action
from .values import case, host_ref, whole_seconds

_TRUTHS = {True: wit.Truth.YES, False: wit.Truth.NO, None: wit.Truth.UNKNOWN}
_text = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def send_result(wanted: Desired, to: wit.Desired) -> None:
    for child in wanted.children:
        _send_child(child, to)
    for target in wanted.offered:
        to.offer(host_ref(target))
    for target, how in wanted.disposals.items():
        to.dispose(host_ref(target), case(wit.Disposal, how))
    for push in wanted.pushes:
        _send_push(push, to)
    for action in wanted.actions:
        send_action(action, to)
    if wanted.waiting:
        to.wait(types.Problem(*wanted.waiting))
    if wanted.allows_empty:
        to.allow_empty()
    if wanted.prunes_while_waiting:
        to.prune_while_waiting()
    if wanted.status is not None:
        to.set_status(_text(wanted.status))
    for it in wanted.conditions.values():
        to.set_condition(wit.Condition(it.type, _TRUTHS[it.status], it.reason, it.message))
    for key, value in wanted.labels.items():
        to.set_label(key, value)
    for key, value in wanted.annotations.items():
        to.set_annotation(key, value)
    for event in wanted.events:
        to.emit(_event(event))
    if wanted.delay is not None:
        to.run_again_after(whole_seconds(wanted.delay))


def _send_child(child: Child, to: wit.Desired) -> None:
    if child.action == "keep":
        sent = to.keep(host_ref(child.ref))
    else:
        sent = (to.apply if child.action == "apply" else to.contribute)(_text(child.manifest))
    if not child.options:
        return
    _send_order(child.options, sent)
    _send_life_cycle(child.options, sent)
    for request in child.options.get("generate", []):
        _send_generated(request, sent)
    for fill in child.options.get("fill", []):
        host_request(fill.source).fill(sent, fill.key, fill.pointer)
    for key, pieces in child.options.get("compose", {}).items():
        sent.compose(key, host_pieces(pieces))
    if child.options.get("with_status"):
        sent.with_status()
    if "rotate_on" in child.options:
        sent.rotate_on(child.options["rotate_on"])


def _send_order(options: ChildOptions, to: wit.Child) -> None:
    if "stage" in options:
        to.in_stage(options["stage"])
    if options.get("ready_when_applied"):
        to.set_readiness(types.Readiness_Ready())
    if "ready_when_condition" in options:
        to.ready_when_condition(options["ready_when_condition"])
    if "readiness" in options:
        to.set_readiness(_readiness(options["readiness"]))
    if "roll_with" in options:
        to.roll_with(*options["roll_with"])
    if "slot" in options:
        to.take_slot(*options["slot"])


def _send_life_cycle(options: ChildOptions, to: wit.Child) -> None:
    if "disposal" in options:
        to.set_disposal(case(wit.Disposal, options["disposal"]))
    if options.get("shared"):
        to.share()
    if "owned_by" in options:
        to.owned_by(host_ref(options["owned_by"]))
    for owner in options.get("also_owned_by", []):
        to.also_owned_by(host_ref(owner))
    if options.get("adopt"):
        to.adopt()
    if options.get("recreate"):
        to.recreate()
    if options.get("recreate_keeping_dependents"):
        to.recreate_keeping_dependents()
    if options.get("keep_nulls"):
        to.keep_nulls()
    for pointer in options.get("initial_only", []):
        to.initial_only(pointer)
    for outcome, event in options.get("emit_on", {}).items():
        to.emit_on(case(wit.WriteOutcome, outcome), _event(event))


def _send_generated(request: Password | KeyPair | Certificate, to: wit.Child) -> None:
    if isinstance(request, Password):
        to.generate_password(request.key, request.length)
        return
    algorithm = case(wit.KeyAlgorithm, request.algorithm)
    if isinstance(request, KeyPair):
        to.generate_key_pair(request.private_key, request.public_key, algorithm)
        return
    usage, seconds = case(wit.CertificateUsage, request.usage), max(int(request.valid_for.total_seconds()), 0)
    to.generate_certificate(
        wit.Certificate(usage, request.common_name, request.dns_names, request.issuer, seconds, algorithm)
    )


def _send_push(push: Push, result: wit.Desired) -> None:
    repository = git.Repository(push.url)
    if push.secret is not None:
        repository.log_in_with(push.secret)
    to = result.push(repository)
    host_names: dict[str | None, str] = {}
    for name, commit in push.commits.items():
        by = commit.authorship
        host_names[name] = to.add_commit(
            host_names.get(commit.parent, commit.parent),
            git.Authorship(by.name, by.email, int(by.time.timestamp()), by.message),
            [wit.FileChange(path, content) for path, content in commit.changes.items()],
        )
    for update in push.updates:
        to.set_ref(update.name, update.expected, host_names.get(update.target, update.target))


def _readiness(readiness: Readiness) -> types.Readiness:
    if readiness:
        return types.Readiness_Ready()
    return (types.Readiness_Pending if readiness.state == "pending" else types.Readiness_Failed)(readiness.why)


def _event(event: Event) -> wit.Event:
    return wit.Event(event.warning, event.reason, event.message, host_ref(event.about) if event.about else None)
