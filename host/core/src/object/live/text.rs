//! An object's JSON, in little memory. The objects of one watch are much alike, so each is compressed against a sample.

use std::{borrow::Cow, sync::Arc};

use lz4_flex::block::{compress_with_dict, decompress_with_dict};

/// LZ4 looks back no further than twice this.
const LONGEST_SAMPLE: usize = 32 << 10;
/// A sample stays for as long as any text that was packed against it, so each has to serve this many.
const TEXTS_FOR_EACH_SAMPLE: u32 = 64;

#[derive(Debug)]
pub(super) enum Text {
    Plain(Box<str>),
    Packed { bytes: Box<[u8]>, length: u32, sample: Arc<[u8]> },
}

impl Text {
    pub fn read(&self) -> Cow<'_, str> {
        match self {
            Self::Plain(text) => Cow::Borrowed(text),
            Self::Packed { bytes, length, sample } => {
                let text = decompress_with_dict(bytes, *length as usize, sample).ok();
                Cow::Owned(text.and_then(|text| String::from_utf8(text).ok()).expect("this process packed the text"))
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Plain(text) if text.is_empty())
    }
}

/// Packs the objects of one kind.
#[derive(Default)]
pub struct Packer {
    sample: Arc<[u8]>,
    /// Until the sample may be replaced.
    texts_to_go: u32,
}

impl Packer {
    pub(super) fn pack(&mut self, text: &mut Text) {
        let Text::Plain(plain) = text else { return };
        let Ok(length @ 1..) = u32::try_from(plain.len()) else { return };
        let plain = plain.as_bytes();
        let mut bytes = compress_with_dict(plain, &self.sample);
        if self.texts_to_go == 0 && bytes.len() > plain.len() / 5 && plain.len() <= LONGEST_SAMPLE {
            *self = Self { sample: plain.into(), texts_to_go: TEXTS_FOR_EACH_SAMPLE };
            bytes = compress_with_dict(plain, &self.sample);
        }
        self.texts_to_go = self.texts_to_go.saturating_sub(1);
        *text = Text::Packed { bytes: bytes.as_slice().into(), length, sample: self.sample.clone() };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::digest::fingerprint;

    fn packed(packer: &mut Packer, plain: &str) -> Text {
        let mut text = Text::Plain(plain.into());
        packer.pack(&mut text);
        text
    }

    proptest! {
        #[test]
        fn every_text_reads_back_whatever_the_sample_has_become(plains in prop::collection::vec("[abé{}]{0,40}", 0..200)) {
            let mut packer = Packer::default();
            let texts: Vec<Text> = plains.iter().map(|plain| packed(&mut packer, plain)).collect();
            prop_assert_eq!(texts.iter().map(Text::read).collect::<Vec<_>>(), plains);
        }
    }

    #[test]
    fn texts_that_are_alike_take_little_room_also_after_they_have_all_changed() {
        let mut packer = Packer::default();
        for shape in ["old", "new"] {
            let common: String = (0..100).map(|part| fingerprint(format!("{shape}{part}"))).collect();
            let last = (0..100).map(|number| packed(&mut packer, &format!("{number}{common}"))).last();
            assert!(matches!(last, Some(Text::Packed { bytes, .. }) if bytes.len() < common.len() / 10));
        }
    }

    #[test]
    fn a_text_longer_than_any_sample_reads_back() {
        let (mut packer, long) = (Packer::default(), "0123456789".repeat(LONGEST_SAMPLE));
        packed(&mut packer, "0123456789 and so on");
        assert_eq!(packed(&mut packer, &long).read(), long);
    }
}
