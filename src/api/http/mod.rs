//! The HTTP service.
//!
//! A request passes through these parts, in order:
//!
//! 1. `server` accepts the connection, with `tls` if there is a certificate.
//! 2. `router` picks the handler.
//! 3. `middleware` identifies the caller with `bearer`, applies `access_policy` and writes the
//!    audit event.
//! 4. `extract` checks what the caller may do, and parses the query and the body.
//! 5. A handler in `routes` or `dashboard` answers. `error_response` formats any failure, and
//!    `reserved_response` makes the answer that holds a large record.
//!
//! `app` is the state that all of them share. It includes `metrics`, `readiness` and
//! `stream_permits`.

mod access_policy;
mod app;
mod bearer;
mod dashboard;
mod error_response;
mod extract;
mod metrics;
mod middleware;
mod openapi;
mod origin;
mod readiness;
mod reserved_response;
mod router;
mod routes;
mod server;
mod stream_permits;
mod tls;

pub(crate) use access_policy::AccessPolicy;
pub(crate) use app::ServiceParts;
pub(crate) use origin::Origin;
pub(crate) use router::router;
pub(crate) use server::{bind, serve};
pub(crate) use tls::Tls;
