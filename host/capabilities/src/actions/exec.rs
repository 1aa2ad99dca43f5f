//! A command in a Pod, over the API server's WebSocket protocol `v5.channel.k8s.io`.

use futures::{Sink, SinkExt, Stream, StreamExt, future::BoxFuture};
use http::{Request, StatusCode};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use rehook_core::{
    Problem,
    names::LOGIN_HOSTS_ANNOTATION,
    object::{ObjectId, list_at, live::Live, text_at},
    policy::grants::Grants,
    problem::truncate,
    reason,
    result::outcomes::MOST_OUTPUT_BYTES,
};
use rehook_engine::capability::{Attempt, Reply, Task};
use serde_json::{Value, json};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{self, Message, handshake::client::generate_key, protocol::Role},
};
use url::form_urlencoded;

use super::pods::{self, CommandSlots};

// Each message starts with the number of its channel.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const CLOSE: u8 = 255;
/// Of the end of standard error, where the cause usually is.
const COMPLAINT_BYTES: usize = 400;
/// In a Secret's `login-hosts`: it may be given to commands.
const PODS: &str = "pods";

#[derive(Debug)]
pub struct Exec {
    pub pod: String,
    pub container: String,
    pub command: Vec<String>,
}

fn broken(why: impl std::fmt::Display) -> Problem {
    Problem::new(reason::UNAVAILABLE, format!("the connection to the Pod broke: {why}"))
}

impl Task for Exec {
    fn to_json(&self) -> Value {
        json!({ "exec": rehook_core::json::without_defaults(json!({ "pod": self.pod, "container": self.container, "command": self.command })) })
    }

    fn describe(&self) -> String {
        format!("run {} in the Pod {}", truncate(self.command.first().map_or("", |it| it), 100), self.pod)
    }

    fn check(&self, grants: &Grants, parent: &ObjectId, namespace: &str) -> Result<(), Problem> {
        if self.command.is_empty() || self.command.iter().map(String::len).sum::<usize>() > 16 << 10 {
            return Err(Problem::new(
                reason::INVALID_RESULT,
                "its command is empty, or over 16 KiB; use standard input",
            ));
        }
        pods::check("exec", grants.remote.exec, grants, parent, (namespace, &self.pod))
    }

    fn attempt<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Result<Reply, Problem>> {
        Box::pin(async move {
            let plugin = &*attempt.plugin;
            let _slot = plugin.client::<CommandSlots>()?.0.acquire(&attempt.parent.id.namespace).await;
            let missing = || Problem::new(reason::NOT_FOUND, format!("the Pod {} does not exist", self.pod));
            let pod = pods::find(attempt, &self.pod).await?.ok_or_else(missing)?;
            pods::check_reach(attempt, &pod, plugin.grants.remote.exec).await?;
            let input = attempt.input(|secret| check_consent(attempt, secret)).await?;

            let request = self.request(&pod, !input.is_empty())?;
            attempt.set_begun(true);
            let mut reply = plugin.account.send(request).await?;
            let upgrade = reply
                .extensions_mut()
                .remove::<OnUpgrade>()
                .filter(|_| reply.status() == StatusCode::SWITCHING_PROTOCOLS);
            let Some(upgrade) = upgrade else {
                return Ok(Reply { message: pods::refusal(&reply), had_no_effect: true, ..Reply::default() });
            };
            let socket = TokioIo::new(upgrade.await.map_err(broken)?);
            let (mut to_pod, from_pod) = WebSocketStream::from_raw_socket(socket, Role::Client, None).await.split();
            // A command may answer before it has read all its input, or never read it.
            let feed = async {
                let _ = write(&mut to_pod, &input).await;
                std::future::pending().await
            };
            tokio::select! {
                reply = read(from_pod) => reply,
                never = feed => never,
            }
        })
    }
}

impl Exec {
    fn request(&self, pod: &Live, has_input: bool) -> Result<Request<Vec<u8>>, Problem> {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs([("stdout", "true"), ("stderr", "true"), ("container", &*self.container)]);
        query
            .extend_pairs(has_input.then_some(("stdin", "true")))
            .extend_pairs(self.command.iter().map(|word| ("command", word)));
        Request::get(format!("/api/v1/namespaces/{}/pods/{}/exec?{}", pod.id.namespace, self.pod, query.finish()))
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", generate_key())
            .header("sec-websocket-protocol", "v5.channel.k8s.io")
            .body(Vec::new())
            .map_err(|why| Problem::new(reason::INVALID_REQUEST, why.to_string()))
    }
}

/// A parent's author may name the Secret, and may not be able to read it.
fn check_consent(attempt: &Attempt, secret: &Live) -> Result<(), Problem> {
    let is_marked =
        secret.annotation(LOGIN_HOSTS_ANNOTATION).is_some_and(|it| it.split(',').any(|it| it.trim() == PODS));
    if is_marked || attempt.plugin.holds(secret, None) || attempt.plugin.grants.remote.any_login {
        return Ok(());
    }
    let message = format!(
        "{} is not the plugin's own, so no command gets it; to allow that, annotate it with {LOGIN_HOSTS_ANNOTATION}={PODS}",
        secret.id
    );
    Err(Problem::new(reason::LOGIN_REFUSED, message))
}

async fn write(
    to_pod: &mut (impl Sink<Message, Error = tungstenite::Error> + Unpin),
    input: &[u8],
) -> tungstenite::Result<()> {
    for part in input.chunks(32 << 10) {
        to_pod.send(Message::binary([&[STDIN], part].concat())).await?;
    }
    if input.is_empty() { Ok(()) } else { to_pod.send(Message::binary(vec![CLOSE, STDIN])).await }
}

async fn read(mut from_pod: impl Stream<Item = tungstenite::Result<Message>> + Unpin) -> Result<Reply, Problem> {
    let (mut output, mut errors) = (Some(Vec::new()), Vec::new());
    loop {
        let message =
            from_pod.next().await.ok_or_else(|| broken("it closed before the command ended"))?.map_err(broken)?;
        let Message::Binary(bytes) = message else { continue };
        match bytes.split_first() {
            Some((&STDOUT, part)) => {
                output.take_if(|held| held.len() + part.len() > MOST_OUTPUT_BYTES);
                output.iter_mut().for_each(|held| held.extend(part));
            }
            Some((&STDERR, part)) => {
                errors.extend(part);
                errors.drain(..errors.len().saturating_sub(MOST_OUTPUT_BYTES));
            }
            Some((&STATUS, status)) if !status.is_empty() => return ended(status, output, &errors),
            _ => {}
        }
    }
}

fn ended(status: &[u8], output: Option<Vec<u8>>, errors: &[u8]) -> Result<Reply, Problem> {
    let status: Value = serde_json::from_slice(status).map_err(broken)?;
    let exit = list_at(&status, "/details/causes").iter().find(|cause| cause["reason"] == "ExitCode");
    let code =
        if status["status"] == "Success" { Some(0) } else { exit.and_then(|it| text_at(it, "/message").parse().ok()) };
    // With no exit code the stream failed, and the command may have run or not.
    let code = code.ok_or_else(|| Problem::new(reason::UNAVAILABLE, text_at(&status, "/message")))?;
    // Whole lines only, since half of a Secret's value could not be masked.
    let errors = String::from_utf8_lossy(errors);
    let mut room = COMPLAINT_BYTES;
    let mut lines = Vec::from_iter(
        errors.lines().rev().take_while(|line| room.checked_sub(line.len() + 1).map(|left| room = left).is_some()),
    );
    lines.reverse();
    Ok(Reply {
        is_success: code == 0,
        code: Some(code),
        output,
        message: format!("the command exited with {code}"),
        complaint: lines.join(" "),
        ..Reply::default()
    })
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, stream};

    use super::*;

    fn heard(messages: &[(u8, &str)]) -> Result<Reply, Problem> {
        let message = |(channel, text): &(u8, &str)| Ok(Message::binary([&[*channel], text.as_bytes()].concat()));
        read(stream::iter(messages.iter().map(message))).now_or_never().unwrap()
    }

    #[test]
    fn the_status_tells_how_a_command_ended_and_a_long_output_is_not_cut_but_absent() {
        let success = (STATUS, r#"{"status":"Success"}"#);
        let reply = heard(&[(STDOUT, ""), (STATUS, ""), (STDOUT, "a"), (STDOUT, "b"), success]).unwrap();
        assert_eq!((reply.is_success, reply.output), (true, Some(b"ab".into())));
        assert_eq!(heard(&[(STDOUT, &"x".repeat(9000)), (STDOUT, "y"), success]).unwrap().output, None);

        let failure = (STATUS, r#"{"status":"Failure","details":{"causes":[{"reason":"ExitCode","message":"3"}]}}"#);
        let reply = heard(&[(STDERR, &"x".repeat(500)), (STDERR, "\nno such\ntable\n"), failure]).unwrap();
        assert_eq!((reply.is_success, reply.code, &*reply.complaint), (false, Some(3), "no such table"));
        assert!(heard(&[(STDOUT, "a")]).is_err());
    }
}
