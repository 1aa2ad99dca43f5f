//! The evaluator's two protobuf messages, each behind gRPC's prefix of a compression flag and a length.

use prost::Message;

use crate::krm::output::FunctionOutput;

#[derive(Message)]
struct Request {
    #[prost(string, tag = "1")]
    resource_list: String,
    #[prost(string, tag = "2")]
    image: String,
}

#[derive(Message)]
struct Reply {
    #[prost(string, tag = "1")]
    resource_list: String,
    #[prost(bytes = "vec", tag = "2")]
    log: Vec<u8>,
}

pub fn request(resource_list: &str, image: &str) -> Vec<u8> {
    let message = Request { resource_list: resource_list.into(), image: image.into() }.encode_to_vec();
    [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat()
}

pub fn reply(body: &[u8]) -> Option<FunctionOutput> {
    let (&[compressed, ref length @ ..], message) = body.split_first_chunk::<5>()?;
    if compressed != 0 || u32::from_be_bytes(*length) as usize != message.len() {
        return None;
    }
    let Reply { resource_list, log } = Reply::decode(message).ok()?;
    Some(FunctionOutput { resource_list, log: String::from_utf8_lossy(&log).into_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_may_have_more_fields_but_no_fewer_bytes() {
        let body = b"\0\0\0\0\x0a\x0a\x02hi\x18\x96\x01\x12\x01!";
        assert_eq!(reply(body), Some(FunctionOutput { resource_list: "hi".into(), log: "!".into() }));
        assert!((0..body.len()).all(|length| reply(&body[..length]).is_none()));
        assert_eq!(reply(b"\0\0\0\0\x03\x0a\x7fa"), None);
    }
}
