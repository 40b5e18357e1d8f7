//! What a harness's daemon can report, and how it is answered. The caller does the I/O.

use serde_json::Value;

use super::hooks::Prompt;
use crate::{
    ingest::roots::{Location, Root, SessionId},
    model::{Answer, ProcessStatus},
    support::time::Time,
};

/// For a harness whose sessions run in a daemon, which sends JSON over a WebSocket.
pub(crate) trait Daemon: Sync {
    fn socket(&self, root: &Root) -> Option<Location>;

    /// Returns the state of a new connection, and the message to send first.
    fn connect(&self) -> (Box<dyn DaemonProtocol>, Value);
}

pub(crate) trait DaemonProtocol: Send {
    fn receive(&mut self, message: &Value) -> Vec<DaemonEvent>;

    /// Returns the messages that answer a prompt, or none if that prompt has closed.
    fn answer(&mut self, key: &str, answer: &Answer) -> Vec<Value>;
}

pub(crate) enum DaemonEvent {
    Send(Value),
    /// The daemon has accepted the connection.
    Ready,
    /// The daemon has refused a request without which nothing can be followed.
    Refused,
    Status(SessionId, ProcessStatus),
    Unloaded(SessionId),
    PromptOpened {
        /// Names the prompt within this connection.
        key: String,
        session: SessionId,
        opened: Option<Time>,
        prompt: Box<Prompt>,
    },
    PromptClosed {
        key: String,
    },
}
