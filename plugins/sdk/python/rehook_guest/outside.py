"""Hands HTTP requests and actions to the host."""

from rehook import Action, Exec, HeaderLogin, HttpRequest, Piece, Send
from wit_world.imports import actions, http, output

from .values import case, whole_seconds

_LOGINS: dict[str, http.Login] = {
    "bearer": http.Login_Bearer(),
    "basic": http.Login_Basic(),
    "client-certificate": http.Login_ClientCertificate(),
    "client-credentials": http.Login_ClientCredentials(),
    "anonymous": http.Login_Anonymous(),
}


def host_request(request: HttpRequest) -> http.Request:
    sent, login = http.Request(request.url), request.login
    for name, value in request.headers.items():
        sent.add_header(name, value)
    if request.secret is not None and login is not None:
        how = http.Login_Header(login.name) if isinstance(login, HeaderLogin) else _LOGINS[login]
        sent.log_in_with(request.secret, how)
    if request.refresh_every is not None:
        sent.refresh_every(whole_seconds(request.refresh_every))
    return sent


def host_pieces(pieces: list[Piece]) -> list[output.Piece]:
    return [
        output.Piece_Text(it)
        if isinstance(it, str)
        else output.Piece_Value(output.SecretValue(it.secret, it.key, case(output.Encoding, it.encoding)))
        for it in pieces
    ]


def send_action(action: Action, result: output.Desired) -> None:
    to, options = _start(action, result), action.options
    if "stage" in options:
        to.in_stage(options["stage"])
    if options.get("destructive"):
        to.destructive()
    if options.get("at_most_once"):
        to.at_most_once()
    if "repeat_every" in options:
        to.repeat_every(whole_seconds(options["repeat_every"]))
    if "time_limit" in options:
        to.time_limit(whole_seconds(options["time_limit"]))
    if options.get("hide_output"):
        to.hide_output()
    for code in options.get("accept_codes", []):
        to.accept_code(code)
    if "namespace" in options:
        to.in_namespace(options["namespace"])


def _start(action: Action, to: output.Desired) -> actions.Action:
    key, task = action.key, action.task
    if isinstance(task, Send):
        return actions.send(to, key, task.method, host_request(task.target), host_pieces(task.body))
    if isinstance(task, Exec):
        return actions.exec(to, key, task.pod, task.container, task.command, host_pieces(task.input))
    return actions.evict(to, key, task.pod, task.uid)
