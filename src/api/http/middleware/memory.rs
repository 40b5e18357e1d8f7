//! Charges each answer to its caller's share of the memory budget, until it has been sent.
//!
//! An answer's size is known only once it has been made. If there is no memory for it then, it is
//! dropped, and made again when there is. So a request that waits for its turn holds nothing,
//! unless its answer cannot be made again.

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{FromRequest, Request},
    http::Method,
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;

use super::{paths, revocable_body::is_event_stream};
use crate::{
    api::{http::reserved_response::HasReservation, mcp::Unrepeatable},
    store::audit::AuditDetails,
    support::{
        error::{Code, Result},
        memory_budget::{Account, Reservation},
    },
};

/// What a download of unknown length is charged: the piece being sent, the next, and its source.
const DOWNLOAD_BYTES: usize = 3 << 20;

pub(super) async fn charge_for_answer(request: Request, next: Next) -> Response {
    // A request that changes something cannot be answered twice, but never has a large answer.
    let only_reads = paths::only_reads(&request);
    match request.extensions().get::<Account>().cloned() {
        Some(account) if only_reads => answer_within_budget(account, request, next)
            .await
            .into_response(),
        _ => next.run(request).await,
    }
}

async fn answer_within_budget(account: Account, request: Request, next: Next) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let body = if parts.method == Method::GET {
        Bytes::new()
    } else {
        match Bytes::from_request(Request::from_parts(parts.clone(), body), &()).await {
            Ok(body) => body,
            Err(rejection) => return Ok(rejection.into_response()),
        }
    };
    let answer = || {
        next.clone()
            .run(Request::from_parts(parts.clone(), body.clone().into()))
    };

    let response = answer().await;
    let bytes = bytes_to_charge(&response);
    if let Some(reservation) = account.try_reserve(bytes) {
        return hold_until_sent(response, reservation).await;
    }
    if response.extensions().get::<Unrepeatable>().is_some() {
        return hold_until_sent(response, account.reserve(bytes).await?).await;
    }
    drop(response);
    if let Some(details) = parts.extensions.get::<AuditDetails>() {
        details.forget_given();
    }
    let reservation = account.reserve(bytes).await?;
    hold_until_sent(answer().await, reservation).await
}

fn bytes_to_charge(response: &Response) -> usize {
    // An event stream is charged for each page that it reads.
    if is_event_stream(response) || response.extensions().get::<HasReservation>().is_some() {
        return 0;
    }
    let exact = response.body().size_hint().exact();
    exact.map_or(DOWNLOAD_BYTES, |bytes| bytes as usize)
}

async fn hold_until_sent(response: Response, reservation: Reservation) -> Result<Response> {
    if reservation.is_empty() {
        return Ok(response);
    }
    let (parts, body) = response.into_parts();
    let body = if body.size_hint().exact().is_some() {
        // Such a body is one buffer, which this takes without copying.
        let bytes = axum::body::to_bytes(body, usize::MAX).await;
        let bytes = bytes.map_err(|error| Code::Internal.with(error.to_string()))?;
        Body::from(reservation.attach_to(bytes))
    } else {
        // The closure owns the reservation, so it lasts as long as the stream.
        Body::from_stream(body.into_data_stream().inspect(move |_| {
            let _ = &reservation;
        }))
    };
    Ok(Response::from_parts(parts, body))
}
