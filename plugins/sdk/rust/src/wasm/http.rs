//! Passes HTTP requests to the host.

use super::wit::{http as wit, output};
use crate::{
    Endpoint, Fill, Login, Response,
    host::{Answer, whole_seconds},
};

pub(super) fn get(endpoint: &Endpoint) -> Answer<Response> {
    let wit::Response { status, headers, body } = request(endpoint).get()?;
    Ok(Response { status, headers: headers.into_iter().collect(), body })
}

pub(super) fn send_fill(fill: &Fill, to: &output::Child) {
    request(&fill.from).fill(to, &fill.key, fill.pointer.as_deref());
}

pub(super) fn request(endpoint: &Endpoint) -> wit::Request {
    let request = wit::Request::new(&endpoint.url);
    endpoint.headers.iter().for_each(|(name, value)| request.add_header(name, value));
    if let Some((secret, how)) = &endpoint.login {
        request.log_in_with(secret, &login(how));
    }
    if let Some(interval) = endpoint.refresh_every {
        request.refresh_every(whole_seconds(interval));
    }
    request
}

fn login(how: &Login) -> wit::Login {
    match how {
        Login::Bearer => wit::Login::Bearer,
        Login::Basic => wit::Login::Basic,
        Login::Header(name) => wit::Login::Header(name.clone()),
        Login::ClientCertificate => wit::Login::ClientCertificate,
        Login::ClientCredentials => wit::Login::ClientCredentials,
        Login::Anonymous => wit::Login::Anonymous,
    }
}
