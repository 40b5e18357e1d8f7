//! Tells a person that a session needs them, by webhook, command or desktop notification.
//!
//! An episode is one stretch of time in which a session is waiting, stuck, finished or in conflict.
//! `watcher` follows the summaries, and `episodes` says when an episode begins and ends. `delivery`
//! sends each episode's `alert` through every `channel`, and `store` makes sure that only one
//! replica does so, and only once. `webhook` has the formats of the HTTP request.

mod alert;
mod channel;
mod delivery;
mod episodes;
mod store;
mod watcher;
mod webhook;

pub(crate) use alert::AlertKind;
pub(crate) use channel::Channel;
pub(crate) use delivery::{ACTOR, AlertSettings, Alerts, TestResult};
pub(crate) use watcher::start_watching;
pub(crate) use webhook::{Webhook, WebhookFormat};
