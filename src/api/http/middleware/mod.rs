//! The layers that every request passes through.
//!
//! `layers` lists them in order. `request_span` sets up logging. `guard` decides whether a request
//! reaches its handler, using `authenticate` and `cors`, and records it through `request_event`.
//! `revocable_body` ends an answer with its caller's access, and `memory` charges for it.
//! `paths` says which paths are exceptions to those rules.

mod authenticate;
mod cors;
mod guard;
mod layers;
mod memory;
mod paths;
mod request_event;
mod request_span;
mod revocable_body;

pub(super) use layers::wrap;
