//! Delivers a batch of updates to an archive, which is either a gateway's or the node's own.

use std::sync::Arc;

use super::config::Uplink;
use crate::{
    fleet::{
        client::{Client, refusal_code},
        protocol::{PushReceipt, encode_push, routes},
    },
    store::archive::{Archive, KEPT, Receipt, UpdateBatch},
    support::error::Code,
};

#[derive(Clone)]
pub(crate) enum Destination {
    /// A gateway, and the client of the last successful push. Start with `None`.
    Gateway(Uplink, Option<Client>),
    /// The node's own archive, which `--keep` fills.
    Kept(Arc<Archive>),
}

impl Destination {
    pub(super) async fn send(&mut self, batch: UpdateBatch) -> anyhow::Result<Receipt> {
        match self {
            Self::Gateway(uplink, client) => send_to_gateway(uplink, client, batch).await,
            Self::Kept(archive) => Ok(archive.store(KEPT, batch).await?),
        }
    }
}

async fn send_to_gateway(
    uplink: &Uplink,
    cached_client: &mut Option<Client>,
    batch: UpdateBatch,
) -> anyhow::Result<Receipt> {
    // The client is put back only on success, so the token is read again after any failure.
    let client = match cached_client.take() {
        Some(client) => client,
        None => uplink.client()?,
    };
    let body = tokio::task::spawn_blocking(move || encode_push(batch)).await??;
    let path = routes::push_path(&uplink.workspace);
    let receipt: PushReceipt = client.post_compressed(&path, body).await?;
    *cached_client = Some(client);
    Ok(receipt.into())
}

/// Returns true if the destination refused a push for a reason that a quick retry will not change.
pub(crate) fn is_refusal(error: &anyhow::Error) -> bool {
    let is_temporary = |code| {
        matches!(
            code,
            Code::Timeout | Code::Internal | Code::BadGateway | Code::Unavailable
        )
    };
    refusal_code(error).is_some_and(|code| !is_temporary(code))
}

/// Returns true if the destination refused a push for something that is in it.
pub(super) fn refuses_contents(error: &anyhow::Error) -> bool {
    matches!(refusal_code(error), Some(Code::BadRequest | Code::TooLarge))
}
