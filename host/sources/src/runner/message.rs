//! The evaluator's two protobuf messages, each behind gRPC's prefix of a compression flag and a length.

use rehook_core::krm::FunctionOutput;

const LENGTH_DELIMITED: u8 = 2;

/// `bytes resource_list = 1; string image = 2`
pub fn request(resource_list: &str, image: &str) -> Vec<u8> {
    let mut message = Vec::new();
    for (field, text) in [(1, resource_list), (2, image)] {
        message.push(field << 3 | LENGTH_DELIMITED);
        let mut length = text.len();
        while length >= 0x80 {
            message.push(length as u8 | 0x80);
            length >>= 7;
        }
        message.push(length as u8);
        message.extend(text.as_bytes());
    }
    [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat()
}

/// `bytes resource_list = 1; bytes log = 2`. Other fields are skipped.
pub fn reply(body: &[u8]) -> Option<FunctionOutput> {
    let (&[compressed, ref length @ ..], mut rest) = body.split_first_chunk::<5>()?;
    if compressed != 0 || u32::from_be_bytes(*length) as usize != rest.len() {
        return None;
    }
    let mut output = FunctionOutput::default();
    while !rest.is_empty() {
        let tag = varint(&mut rest)?;
        let wire_type = (tag & 7) as u8;
        let length = match wire_type {
            0 => varint(&mut rest).map(|_| 0)?,
            1 => 8,
            LENGTH_DELIMITED => varint(&mut rest)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        let value = rest.split_off(..length)?;
        match (tag >> 3, wire_type) {
            (1, LENGTH_DELIMITED) => output.resource_list = String::from_utf8(value.to_vec()).ok()?,
            (2, LENGTH_DELIMITED) => output.log = String::from_utf8_lossy(value).into_owned(),
            _ => {}
        }
    }
    Some(output)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    Some(bytes.split_off(..=last)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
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
