//! Stands in for the cluster's DNS. It knows the addresses of Services, and asks no other server.

use std::{
    net::{Ipv4Addr, UdpSocket},
    process::Command,
};

use anyhow::Result;

use super::namespaces::ADDRESS;

/// The task that runs this, in the node's network.
pub const TASK: &str = "e2e-names";
pub const DOMAIN: &str = "cluster.local";
const HEADER: usize = 12;
const TYPE_A: [u8; 2] = [0, 1];
const NO_SUCH_NAME: u8 = 3;

pub fn serve(kubectl: &str, kubeconfig: &str, cache: &str) -> Result<()> {
    let find = |service: &str, namespace: &str| {
        let mut get = Command::new(kubectl);
        get.env_clear().env("KUBECONFIG", kubeconfig).env("KUBECACHEDIR", cache);
        get.args(["get", "--output=jsonpath={.spec.clusterIP}", "--namespace", namespace, "service", "--", service]);
        String::from_utf8(get.output().ok()?.stdout).ok()?.parse().ok()
    };
    let socket = UdpSocket::bind((ADDRESS, 53))?;
    let mut query = [0; 512];
    loop {
        let (length, client) = socket.recv_from(&mut query)?;
        if let Some(reply) = answer(&query[..length], find) {
            // Its Pod may have gone.
            let _ = socket.send_to(&reply, client);
        }
    }
}

/// Gives nothing for what is no query.
fn answer(query: &[u8], find: impl Fn(&str, &str) -> Option<Ipv4Addr>) -> Option<Vec<u8>> {
    let (mut labels, mut at) = (Vec::new(), HEADER);
    while let length @ 1.. = usize::from(*query.get(at)?) {
        labels.push(str::from_utf8(query.get(at + 1..=at + length)?).ok()?);
        at += 1 + length;
    }
    // The name's last byte is followed by a type and a class.
    let mut reply = query.get(..at + 5)?.to_vec();
    // A final reply, with one question and no records yet.
    reply[2..HEADER].copy_from_slice(&[0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0]);
    if query[at + 1..at + 3] != TYPE_A {
        return Some(reply);
    }
    let address = match &labels[..] {
        [service, namespace, "svc", domain @ ..] if domain.join(".") == DOMAIN => find(service, namespace),
        _ => None,
    };
    match address {
        Some(address) => {
            reply[7] = 1;
            // The question's name, type A, class IN, five seconds to live, and four bytes.
            reply.extend([0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 5, 0, 4]);
            reply.extend(address.octets());
        }
        None => reply[3] |= NO_SUCH_NAME,
    }
    Some(reply)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_service_has_an_address() {
        let find = |service: &str, namespace: &str| ((service, namespace) == ("a", "b")).then_some([1, 2, 3, 4].into());
        let query = |name: &[u8]| [&[0; HEADER], name, b"\0\0\x01\0\x01"].concat();
        let known = query(b"\x01a\x01b\x03svc\x07cluster\x05local");
        assert!(answer(&known, find).unwrap().ends_with(&[1, 2, 3, 4]));
        for name in [&b"\x01c\x01b\x03svc\x07cluster\x05local"[..], b"\x01a\x01b\x03svc\x07example", b""] {
            assert_eq!(answer(&query(name), find).unwrap()[3] & 0xf, NO_SUCH_NAME);
        }
        assert!((0..known.len()).all(|length| answer(&known[..length], find).is_none()));
    }
}
