//! Makes a response from a large record whose memory is already reserved.

use axum::{
    body::Bytes,
    response::{IntoResponse, IntoResponseParts, Response},
};

use crate::support::memory_budget::Reservation;

/// This response extension says that the answer must not be charged a second time.
#[derive(Clone)]
pub(super) struct HasReservation;

/// Returns a response that keeps the reservation until its body has been sent.
pub(super) fn reserved_response(
    headers: impl IntoResponseParts,
    body: impl Into<Bytes>,
    reservation: Reservation,
) -> Response {
    let marker = (!reservation.is_empty()).then_some(axum::Extension(HasReservation));
    (headers, marker, reservation.attach_to(body)).into_response()
}
