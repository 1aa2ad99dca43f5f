//! Asks a function runner, by gRPC's `evaluator.FunctionEvaluator/EvaluateFunction`.

mod http2;
mod message;

use std::{sync::Arc, time::Duration};

use percent_encoding::percent_decode_str;
use rehook_core::{Problem, policy::limits::exceeded, reason};
use tokio::{net::TcpStream, time::timeout};
use url::{Position, Url};

use self::http2::{Broken, Response};
use super::output::{FunctionOutput, failed};

const METHOD: &str = "/evaluator.FunctionEvaluator/EvaluateFunction";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Long, because a runner may have to pull an image and start a pod.
const DEADLINE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct RunnerRequest {
    /// `http://host:port`.
    pub url: String,
    pub image: String,
    pub resource_list: Arc<str>,
    /// Of the reply.
    pub limit_mib: u32,
}

/// The `host:port` in a runner's URL.
pub fn runner_address(url: &str) -> Result<String, Problem> {
    let is_bare = |url: &Url| url.as_str() == format!("http://{}/", &url[Position::BeforeHost..Position::AfterPort]);
    let parsed = Url::parse(url).ok().filter(is_bare);
    parsed.and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?))).ok_or_else(|| {
        let message =
            format!("{url:?} is not a function runner's address; write http://HOST:PORT (TLS is not supported)");
        Problem::new(reason::UNAVAILABLE, message)
    })
}

pub(crate) async fn evaluate(request: RunnerRequest) -> Result<FunctionOutput, Problem> {
    let RunnerRequest { url, image, resource_list, limit_mib } = request;
    let address = runner_address(&url)?;
    let unavailable = |why: String| {
        let message = format!("the function runner {url} {why}; check that it runs, and spec.functions.runner");
        Problem::new(reason::UNAVAILABLE, message)
    };
    let connected =
        timeout(CONNECT_TIMEOUT, TcpStream::connect(&address)).await.unwrap_or_else(|late| Err(late.into()));
    let socket = connected.map_err(|error| unavailable(format!("cannot be reached: {error}")))?;
    let request = http::Request::post(format!("http://{address}{METHOD}"))
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .header("grpc-timeout", format!("{}S", DEADLINE.as_secs()))
        .body(())
        .map_err(|error| unavailable(format!("cannot be addressed: {error}")))?;
    let body = message::request(&resource_list, &image);
    let exchange = http2::exchange(socket, request, body, (limit_mib as usize).saturating_mul(1 << 20));
    match timeout(DEADLINE, exchange).await {
        Ok(Ok(response)) => interpret(&response, unavailable),
        Ok(Err(Broken::TooLarge)) => Err(exceeded("the function runner's reply is too large", "outputMiB", limit_mib)),
        Ok(Err(Broken::Connection(error))) => Err(unavailable(format!("did not answer in plaintext gRPC: {error}"))),
        Err(_) => Err(unavailable(format!("did not answer within {DEADLINE:?}"))),
    }
}

fn interpret(response: &Response, unavailable: impl Fn(String) -> Problem) -> Result<FunctionOutput, Problem> {
    const OK: u32 = 0;
    const DEADLINE_EXCEEDED: u32 = 4;
    const NOT_FOUND: u32 = 5;
    const UNAVAILABLE: u32 = 14;
    let failure = failed(&percent_decode_str(response.header("grpc-message")).decode_utf8_lossy());
    match response.header("grpc-status").parse::<u32>() {
        Ok(OK) => message::reply(&response.body)
            .ok_or_else(|| failed("the runner's reply is not an uncompressed EvaluateFunctionResponse in UTF-8")),
        Ok(NOT_FOUND) => Err(Problem::new(reason::UNKNOWN_IMAGE, failure.message)),
        Ok(UNAVAILABLE | DEADLINE_EXCEEDED) => Err(unavailable(format!("is unavailable: {failure}"))),
        Ok(status) => Err(failure.about(format_args!("the runner gave gRPC status {status}"))),
        Err(_) => Err(unavailable(format!("gave no gRPC status (HTTP {})", response.status))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_plain_host_and_port() {
        assert_eq!(runner_address("http://runner.test:9445").unwrap(), "runner.test:9445");
        assert_eq!(runner_address("http://[::1]/").unwrap(), "[::1]:80");
        for url in ["https://a.test:1", "a.test:1", "http://a.test/path", "http://me@a.test", "http://a.test?b", ""] {
            assert!(runner_address(url).unwrap_err().message.contains("http://HOST:PORT"), "{url}");
        }
    }
}
