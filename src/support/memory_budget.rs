//! The process's budget of memory for answers that are being sent.
//!
//! The budget has two parts. Pages, lists and downloads in progress are charged to their caller's
//! [`Account`]. A single large record is charged to a part of its own by [`reserve_for_record`],
//! because it may be larger than any caller's share.

use std::{
    ops::Deref,
    sync::{Arc, LazyLock},
    time::Duration,
};

use bytes::Bytes;

use super::{
    error::{Code, Failure, Result},
    fair_limit::{FairLimit, FairPermit},
};

const BUDGET_BYTES: usize = 256 << 20;
/// One queue may hold a record of the greatest size, which leaves the spare bytes for the others.
const BYTES_FOR_ONE_RECORD_QUEUE: usize = 128 << 20;
const SPARE_BYTES_FOR_RECORDS: usize = 16 << 20;
const BYTES_FOR_RECORDS: usize = BYTES_FOR_ONE_RECORD_QUEUE + SPARE_BYTES_FOR_RECORDS;
const BYTES_FOR_ACCOUNTS: usize = BUDGET_BYTES - BYTES_FOR_RECORDS;
/// An answer up to this size fits in its connection's buffers, so it is not charged.
const FREE_ANSWER_BYTES: usize = 64 << 10;
/// A smaller record is charged only as part of the answer that holds it.
const MIN_CHARGED_RECORD_BYTES: usize = 1 << 20;
pub(crate) const MAX_MEMORY_WAIT: Duration = Duration::from_secs(30);

static ACCOUNTS: LazyLock<FairLimit> =
    LazyLock::new(|| FairLimit::new(BYTES_FOR_ACCOUNTS, BYTES_FOR_ACCOUNTS / 4 * 3));
static RECORDS: LazyLock<FairLimit> =
    LazyLock::new(|| FairLimit::new(BYTES_FOR_RECORDS, BYTES_FOR_ONE_RECORD_QUEUE));

#[derive(Debug, thiserror::Error)]
#[error("The memory for answers is in use by clients that are slow to read; try again.")]
pub(crate) struct MemoryBusy;

impl Failure for MemoryBusy {
    fn code(&self) -> Code {
        Code::Unavailable
    }
}

/// Memory that has been set aside. Dropping it returns the memory to the budget.
#[derive(Default)]
pub(crate) struct Reservation(Option<FairPermit>);

impl Reservation {
    /// Returns true if the size was too small to be charged.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        if let Some(permit) = &mut self.0 {
            permit.shrink_to(bytes);
        }
    }

    /// Returns the same bytes, which keep the reservation until the last copy of them is dropped.
    pub fn attach_to(self, bytes: impl Into<Bytes>) -> Bytes {
        let value = bytes.into();
        if self.is_empty() {
            return value;
        }
        Bytes::from_owner(Reserved {
            value,
            reservation: self,
        })
    }
}

/// A value, and the memory that is set aside for it.
pub(crate) struct Reserved<T> {
    pub value: T,
    pub reservation: Reservation,
}

impl<T> From<T> for Reserved<T> {
    /// Wraps a value that is too small to need a reservation.
    fn from(value: T) -> Self {
        Self {
            value,
            reservation: Reservation::default(),
        }
    }
}

impl<T> Deref for Reserved<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl AsRef<[u8]> for Reserved<Bytes> {
    fn as_ref(&self) -> &[u8] {
        &self.value
    }
}

/// One caller's share of the budget.
#[derive(Clone)]
pub(crate) struct Account(Arc<str>);

impl Account {
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }

    /// Returns `None` if the memory is not free at once.
    pub fn try_reserve(&self, bytes: usize) -> Option<Reservation> {
        if bytes <= FREE_ANSWER_BYTES {
            return Some(Reservation::default());
        }
        Some(Reservation(Some(ACCOUNTS.try_acquire(&self.0, bytes)?)))
    }

    pub async fn reserve(&self, bytes: usize) -> Result<Reservation> {
        wait_for(ACCOUNTS.acquire(&self.0, bytes)).await
    }
}

/// Waits for the memory to read a record of this size from a file. The caller must hold no other
/// reservation for a record, or it could wait for itself.
pub(crate) async fn reserve_for_record(bytes: usize) -> Result<Reservation> {
    reserve_for_record_of_org("", bytes).await
}

/// Like [`reserve_for_record`], but gives up after `max_wait`.
pub(crate) async fn reserve_for_record_within(
    bytes: usize,
    max_wait: Duration,
) -> Result<Reservation> {
    let reserving = tokio::time::timeout(max_wait, reserve_for_record(bytes));
    reserving.await.map_err(|_| MemoryBusy)?
}

/// Like [`reserve_for_record`], for a record that a node of this org sends.
pub(crate) async fn reserve_for_record_of_org(org: &str, bytes: usize) -> Result<Reservation> {
    if bytes < MIN_CHARGED_RECORD_BYTES {
        return Ok(Reservation::default());
    }
    // A record that fits in the spare bytes does not queue behind those that do not.
    let queue = format!("{org}/{}", bytes > SPARE_BYTES_FOR_RECORDS);
    wait_for(RECORDS.acquire(&queue, bytes)).await
}

/// Repeats `attempt` for as long as it fails for lack of memory. This is for an answer that has
/// begun, which can no longer become a 503.
pub(crate) async fn retry_while_busy<T, F: Future<Output = Result<T>>>(
    attempt: impl Fn() -> F,
) -> Result<T> {
    loop {
        match attempt().await {
            Err(error) if error.downcast_ref::<MemoryBusy>().is_some() => {}
            outcome => return outcome,
        }
    }
}

async fn wait_for(permit: impl Future<Output = FairPermit>) -> Result<Reservation> {
    let permit = tokio::time::timeout(MAX_MEMORY_WAIT, permit).await;
    Ok(Reservation(Some(permit.map_err(|_| MemoryBusy)?)))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_stalled_huge_record_does_not_hold_up_smaller_ones() {
        let _stalled = reserve_for_record(127 << 20).await.unwrap();
        let mut next = Box::pin(reserve_for_record(127 << 20));
        assert!(next.as_mut().now_or_never().is_none());
        assert!(reserve_for_record(5 << 20).now_or_never().is_some());
        assert!(
            reserve_for_record_of_org("acme", 5 << 20)
                .now_or_never()
                .is_some()
        );
    }

    #[tokio::test(start_paused = true)]
    async fn memory_is_in_use_until_the_last_copy_of_its_bytes_is_dropped() {
        let account = Account::new("greedy");
        let sent = account.reserve(usize::MAX).await.unwrap().attach_to("text");
        let copy = sent.slice(1..);
        drop(sent);
        let refusal = account.reserve(1 << 20).await.err().unwrap();
        assert_eq!(refusal.code, Code::Unavailable);
        assert!(account.try_reserve(FREE_ANSWER_BYTES).is_some());
        assert!(Account::new("other").try_reserve(1 << 20).is_some());
        drop(copy);
        assert!(account.try_reserve(1 << 20).is_some());
    }
}
