//! Plain HTTP on loopback, for the host's own endpoints and for etcd.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

/// The status and the body.
#[track_caller]
pub fn http_get(address: &str, path: &str) -> (u16, String) {
    exchange(address, &format!("GET {path} HTTP/1.0\r\n\r\n"))
}

#[track_caller]
pub fn http_post(address: &str, path: &str, body: &str) -> (u16, String) {
    exchange(address, &format!("POST {path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
}

#[track_caller]
fn exchange(address: &str, request: &str) -> (u16, String) {
    let (mut stream, mut reply) = (TcpStream::connect(address).expect("a listening host"), String::new());
    stream.set_read_timeout(Some(crate::wait::timeout())).expect("an open socket");
    stream.write_all(request.as_bytes()).expect("a host that reads");
    stream.read_to_string(&mut reply).expect("a host that answers");
    let (head, body) = reply.split_once("\r\n\r\n").expect("an HTTP reply");
    (head.split(' ').nth(1).and_then(|code| code.parse().ok()).expect("a status"), body.to_owned())
}
