//! Orgs, workspaces and tokens, which decide who may read what.
//!
//! - `name`, `secret`, `token`, `new_token`, `workspace` and `endpoint` define the stored values.
//! - [`Admin`] changes them, and notes each change in the `change_log`.
//! - [`Access`] (`cache`) reads them for requests. Other processes change them too, so it caches
//!   each value under a `lease`, and polls the change log to end the leases of changed values.
//! - [`Caller`] says what an authenticated caller may do.
//! - `joined` and `sign_in` are two more ways to authenticate: with the credentials of a gateway
//!   that this node has joined, and with a single-use code.

mod admin;
mod cache;
mod caller;
mod change_log;
mod endpoint;
mod error;
mod joined;
mod lease;
mod name;
mod new_token;
mod secret;
mod sign_in;
mod token;
mod workspace;

pub(crate) use admin::Admin;
pub(crate) use cache::Access;
pub(crate) use caller::Caller;
pub(crate) use endpoint::Endpoint;
pub(crate) use error::AccessError;
pub(crate) use joined::{JoinedCredentials, Member};
pub(crate) use lease::Leased;
pub(crate) use name::Name;
pub(crate) use new_token::{Issued, MAX_NAME_CHARACTERS, NewToken};
pub(crate) use secret::Secret;
pub(crate) use sign_in::{create_sign_in_code, create_sign_on_code, redeem_sign_in_code};
pub(crate) use token::{Role, Token};
pub(crate) use workspace::{Workspace, WorkspaceKind};
