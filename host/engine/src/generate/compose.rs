//! Builds a Secret's keys from other values. They are made afresh in each pass, so they follow every rotation.

use rehook_core::{
    Problem,
    object::{ObjectId, secret},
    reason,
    result::{
        pieces::{Encoding, Piece, SecretValue, assemble, values_in},
        validate::Wanted,
    },
};
use serde_json::Value;

pub struct Composition {
    keys: Vec<(String, Vec<Piece>)>,
    /// The earlier children that it draws on.
    sources: Vec<Value>,
}

impl Composition {
    pub fn of(child: &Wanted, earlier: impl Fn(&str) -> Option<Value>) -> Option<Self> {
        let keys = Some(&child.options.compose).filter(|keys| !keys.is_empty())?.clone();
        let mut names: Vec<&str> = keys.iter().flat_map(|(_, it)| values_in(it)).map(|it| &*it.secret).collect();
        names.sort_unstable();
        names.dedup();
        Some(Self { sources: names.into_iter().filter_map(earlier).collect(), keys })
    }

    /// `manifest` has its generated values already.
    pub fn fill(&self, manifest: &mut Value) -> Result<(), Problem> {
        for (key, pieces) in &self.keys {
            let sources = Vec::from_iter([&*manifest].into_iter().chain(&self.sources));
            let is_private = |piece: &Piece| {
                let Piece::Value(value) = piece else { return false };
                let plain = Piece::Value(SecretValue { encoding: Encoding::Plain, ..value.clone() });
                assemble(&[plain], &sources).is_ok_and(|bytes| !secret::is_public(&bytes))
            };
            let whole = assemble(pieces, &sources).and_then(|whole| {
                // A hook is shown what looks like a certificate.
                let is_disguised = secret::is_public(&whole) && pieces.iter().any(is_private);
                if is_disguised { Err("it would pass a private value off as a certificate".into()) } else { Ok(whole) }
            });
            let failed = |why| {
                Problem::new(reason::INVALID_RESULT, format!("{}: composing {key:?}: {why}", ObjectId::of(manifest)))
            };
            let whole = secret::encode(whole.map_err(failed)?);
            manifest["data"][key] = whole;
        }
        Ok(())
    }
}
