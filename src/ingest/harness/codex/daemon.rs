//! Follows the sessions in Codex's daemon, which calls them threads and speaks JSON-RPC.
//!
//! The daemon reports every thread's status unasked, but sends a thread's requests only to its
//! subscribers. A subscriber keeps a thread loaded after its terminal has gone, so loggia is one
//! only while the thread waits. It never replies with an error, which would count as a denial.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::approvals::Approval;
use crate::{
    ingest::{
        harness::{AnswerSign, DaemonEvent, DaemonProtocol, Prompt},
        roots::SessionId,
    },
    model::{Answer, Decision, ProcessStatus},
    support::time::Time,
};

const INITIALIZE: &str = "initialize";
const LIST: &str = "thread/loaded/list";
const READ: &str = "thread/read";
const SUBSCRIBE: &str = "thread/resume";

#[derive(Default)]
pub(super) struct Connection {
    /// Each request's id is its method and a number, so that a reply says what it is for.
    sent: u64,
    waiting: HashMap<SessionId, WaitingThread>,
}

#[derive(Default)]
struct WaitingThread {
    /// The open requests, by the JSON of their ids.
    requests: HashMap<String, OpenRequest>,
    /// The `changes` of each item that would change files, by the item's id.
    file_changes: HashMap<String, Value>,
}

#[derive(Clone)]
struct OpenRequest {
    id: Value,
    approval: Approval,
    params: Value,
}

impl Connection {
    pub fn first_message(&mut self) -> Value {
        let client = json!({"name": "loggia", "version": env!("CARGO_PKG_VERSION")});
        // Only with this can a late subscriber get the changes that it is asked to approve.
        let capabilities = json!({"experimentalApi": true});
        self.request(
            INITIALIZE,
            json!({"clientInfo": client, "capabilities": capabilities}),
        )
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        json!({"id": format!("{method} {}", self.sent), "method": method, "params": params})
    }

    fn send(&mut self, method: &str, params: Value) -> DaemonEvent {
        DaemonEvent::Send(self.request(method, params))
    }

    fn receive_reply(&mut self, reply: &Value) -> Option<Vec<DaemonEvent>> {
        let (method, _) = reply["id"].as_str()?.split_once(' ')?;
        let Some(result) = reply.get("result") else {
            return [INITIALIZE, LIST]
                .contains(&method)
                .then(|| vec![DaemonEvent::Refused]);
        };
        match method {
            INITIALIZE => Some(vec![
                DaemonEvent::Send(json!({"method": "initialized"})),
                self.send(LIST, json!({})),
            ]),
            LIST => {
                let ids = result["data"].as_array()?.iter();
                let reads = ids.map(|id| self.send(READ, json!({"threadId": id})));
                Some(reads.chain([DaemonEvent::Ready]).collect())
            }
            READ => self.set_status(&result["thread"]["id"], &result["thread"]["status"]),
            SUBSCRIBE => {
                let turns = result["initialTurnsPage"]["data"].as_array()?.iter();
                for item in turns.filter_map(|turn| turn["items"].as_array()).flatten() {
                    self.note_item(&result["thread"]["id"], item);
                }
                None
            }
            _ => None,
        }
    }

    fn set_status(&mut self, thread: &Value, status: &Value) -> Option<Vec<DaemonEvent>> {
        let id: SessionId = thread.as_str()?.parse().ok()?;
        let has_flag = |flag: &str| {
            let flags = status["activeFlags"].as_array();
            flags.is_some_and(|flags| flags.iter().any(|set| set == flag))
        };
        let status = match status["type"].as_str()? {
            "notLoaded" => None,
            "active" if has_flag("waitingOnApproval") => {
                Some(ProcessStatus::Waiting("approval needed".into()))
            }
            "active" if has_flag("waitingOnUserInput") => {
                Some(ProcessStatus::Waiting("input needed".into()))
            }
            "active" => Some(ProcessStatus::Busy),
            "idle" | "systemError" => Some(ProcessStatus::Idle),
            _ => Some(ProcessStatus::Other),
        };
        let is_waiting = matches!(status, Some(ProcessStatus::Waiting(_)));
        let mut events = vec![match status {
            Some(status) => DaemonEvent::Status(id.clone(), status),
            None => DaemonEvent::Unloaded(id.clone()),
        }];
        if is_waiting && !self.waiting.contains_key(&id) {
            self.waiting.insert(id, WaitingThread::default());
            let last_turn = json!({"limit": 1, "itemsView": "full"});
            let params =
                json!({"threadId": thread, "excludeTurns": true, "initialTurnsPage": last_turn});
            events.push(self.send(SUBSCRIBE, params));
        } else if !is_waiting && let Some(waited) = self.waiting.remove(&id) {
            events.extend(
                waited
                    .requests
                    .into_keys()
                    .map(|key| DaemonEvent::PromptClosed { key }),
            );
            events.push(self.send("thread/unsubscribe", json!({"threadId": thread})));
        }
        Some(events)
    }

    fn note_item(&mut self, thread: &Value, item: &Value) -> Option<()> {
        let thread = self.waiting.get_mut(thread.as_str()?)?;
        if item["type"] == "fileChange" {
            thread
                .file_changes
                .insert(item["id"].as_str()?.into(), item["changes"].clone());
        }
        Some(())
    }

    fn open_request(&mut self, approval: Approval, message: &Value) -> Option<Vec<DaemonEvent>> {
        let (id, params) = (message.get("id")?, &message["params"]);
        let session: SessionId = params["threadId"].as_str()?.parse().ok()?;
        let thread = self.waiting.get_mut(&session)?;
        let key = id.to_string();
        let open = OpenRequest {
            id: id.clone(),
            approval,
            params: params.clone(),
        };
        // Each new subscription sends the open requests again.
        if thread.requests.insert(key.clone(), open).is_some() {
            return None;
        }
        let changes = params["itemId"]
            .as_str()
            .and_then(|item| thread.file_changes.get(item));
        let prompt = Prompt {
            request: approval.to_request(params, changes),
            subagent: None,
            answer_sign: AnswerSign::Reported,
            replaces_earlier: false,
        };
        Some(vec![DaemonEvent::PromptOpened {
            key,
            session,
            opened: params["startedAtMs"].as_i64().map(Time),
            prompt: prompt.into(),
        }])
    }

    fn take_request(&mut self, key: &str) -> Option<OpenRequest> {
        self.waiting
            .values_mut()
            .find_map(|thread| thread.requests.remove(key))
    }
}

impl DaemonProtocol for Connection {
    fn receive(&mut self, message: &Value) -> Vec<DaemonEvent> {
        let params = &message["params"];
        let events = match message["method"].as_str() {
            None => self.receive_reply(message),
            Some("thread/status/changed") => {
                self.set_status(&params["threadId"], &params["status"])
            }
            Some("thread/started") => {
                self.set_status(&params["thread"]["id"], &params["thread"]["status"])
            }
            Some("item/started") => {
                self.note_item(&params["threadId"], &params["item"]);
                None
            }
            Some("serverRequest/resolved") => {
                let key = params["requestId"].to_string();
                self.take_request(&key)
                    .map(|_| vec![DaemonEvent::PromptClosed { key }])
            }
            Some(method) => Approval::from_method(method)
                .and_then(|approval| self.open_request(approval, message)),
        };
        events.unwrap_or_default()
    }

    fn answer(&mut self, key: &str, answer: &Answer) -> Vec<Value> {
        let open = self
            .waiting
            .values()
            .find_map(|thread| thread.requests.get(key));
        let Some(OpenRequest {
            id,
            approval,
            params,
        }) = open.cloned()
        else {
            return Vec::new();
        };
        let mut messages = Vec::new();
        // A denial has no field for its reason, so that goes first, as a message from the user.
        if let (Decision::Deny, Some(reason)) = (answer.decision, answer.reason()) {
            let steer = json!({
                "threadId": params["threadId"],
                "expectedTurnId": params["turnId"],
                "input": [{"type": "text", "text": reason}],
            });
            messages.push(self.request("turn/steer", steer));
        }
        messages.push(json!({"id": id, "result": approval.result(&params, answer)}));
        messages
    }
}
