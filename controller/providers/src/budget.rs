//! What the zones on one server or account share, so that together they stay within its limits.

mod connections;
mod rate;

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use nameplate_core::provider::Purpose;
use parking_lot::Mutex;

pub(super) use self::{
    connections::{Connections, Turn},
    rate::RateLimiter,
};

/// One value for each server or account. It lives for as long as some zone uses it.
pub(super) struct Registry<T>(Mutex<BTreeMap<String, Weak<T>>>);

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get_or_insert_with(&self, key: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let mut values = self.0.lock();
        values.retain(|_, value| value.strong_count() > 0);
        values.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let value = Arc::new(make());
            values.insert(key.into(), Arc::downgrade(&value));
            value
        })
    }
}

/// Whether a request is part of reading a whole zone, for which no change is waiting.
fn is_listing(purpose: Purpose) -> bool {
    matches!(purpose, Purpose::Start | Purpose::Resync)
}
