//! Short, stable names for texts.

use std::fmt::Write;

use sha2::{Digest, Sha256};

/// The first `bytes` of the SHA-256 of `text`, in hex.
pub fn digest(text: &str, bytes: usize) -> String {
    Sha256::digest(text).iter().take(bytes).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}
