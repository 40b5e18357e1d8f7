//! The names and turns of the subagents that write into their parent's file.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{LINE_CHARACTERS, recent::Recent};
use crate::{
    ingest::harness::{Key, TurnEvent},
    model::{Turn, one_line},
};

/// How many calls that have named a subagent may be waiting for it to start.
const MAX_REQUESTED: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct InlineSubagents {
    /// The name that each recent call asked for.
    requested: Recent<(Key, String), MAX_REQUESTED>,
    names: HashMap<Key, String>,
    /// The subagent that each call started.
    by_call: HashMap<Key, Key>,
    /// How many subagents have been given each name.
    name_counts: HashMap<String, u32>,
    /// The turn of each subagent whose turn is not over.
    turns: HashMap<Key, Turn>,
}

impl InlineSubagents {
    pub fn request(&mut self, call: Key, name: String) {
        self.requested.push((call, name));
    }

    /// Names a subagent. A name that is already taken gets a number.
    pub fn start(&mut self, agent: Key, call: Key, default_name: String) {
        if self.names.contains_key(&agent) {
            return;
        }
        let requested = self.requested.take(|(requester, _)| *requester == call);
        let name = one_line(
            &requested.map_or(default_name, |(_, name)| name),
            LINE_CHARACTERS,
        );
        let count = self.name_counts.entry(name.clone()).or_default();
        *count += 1;
        let name = match count {
            1 => name,
            _ => format!("{name} {count}"),
        };
        self.names.insert(agent, name);
        self.by_call.insert(call, agent);
    }

    /// Ends the turn of the subagent that this call started.
    pub fn end(&mut self, call: Key) {
        if let Some(agent) = self.by_call.remove(&call) {
            self.turns.remove(&agent);
        }
    }

    pub fn name(&self, agent: Key) -> Option<String> {
        self.names.get(&agent).cloned()
    }

    pub fn apply_turn_event(&mut self, agent: Key, event: TurnEvent) {
        let turn = match (event, self.turns.remove(&agent)) {
            (TurnEvent::Ended, _) | (TurnEvent::RoundEnded, None | Some(Turn::Replied(_))) => {
                return;
            }
            (TurnEvent::Replied(final_after), _) => Turn::Replied(final_after),
            _ => Turn::Open,
        };
        self.turns.insert(agent, turn);
    }

    pub fn is_any_working(&self) -> bool {
        !self.turns.is_empty()
    }

    pub fn stop_all(&mut self) {
        self.turns.clear();
    }
}
