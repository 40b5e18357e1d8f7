//! A cached value that tells its holders when it is no longer valid.

use std::{ops::Deref, sync::Arc};

use tokio_util::sync::CancellationToken;

pub(crate) struct Leased<T> {
    value: T,
    /// This is cancelled when the value may have changed, so that work which relies on it can stop.
    pub ended: CancellationToken,
}

impl<T> Leased<T> {
    pub(super) fn new(value: T) -> Arc<Self> {
        Arc::new(Self {
            value,
            ended: CancellationToken::new(),
        })
    }
}

impl<T> Deref for Leased<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
