//! A bearer token in a file that is rewritten now and then.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use http::HeaderValue;
use parking_lot::Mutex;

const REREAD_AFTER: Duration = Duration::from_secs(50);

pub struct TokenFile {
    path: PathBuf,
    /// The header, and when it was read.
    held: Mutex<(HeaderValue, Instant)>,
}

impl TokenFile {
    pub fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { held: Mutex::new((read(&path)?, Instant::now())), path })
    }

    /// The last token serves on if the file has gone.
    pub fn header(&self) -> HeaderValue {
        let mut held = self.held.lock();
        if held.1.elapsed() > REREAD_AFTER {
            *held = (read(&self.path).unwrap_or_else(|_| held.0.clone()), Instant::now());
        }
        held.0.clone()
    }
}

fn read(path: &Path) -> Result<HeaderValue> {
    let token = fs::read_to_string(path).with_context(|| format!("cannot read the token file {}", path.display()))?;
    let header = HeaderValue::try_from(format!("Bearer {}", token.trim()));
    let mut header = header.with_context(|| format!("the token file {} must hold one line", path.display()))?;
    header.set_sensitive(true);
    Ok(header)
}
