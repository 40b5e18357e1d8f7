//! The one fold, shared by all harnesses: it drops repeats, numbers entries and keeps the gist.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;

use serde::{Deserialize, Serialize};

use super::{
    LINE_CHARACTERS,
    hindrance::{FAILURES_KEPT, Suspects},
    scan::{Item, Outline, PartOutline},
};
use crate::{
    harness::{Fact, Key, TitleRank, TurnEvent},
    time::Time,
    transcript::{EntryType, Kind, Obstacle, Turn, Usage, one_line},
};

/// Past this many types that are not understood, the rest are counted together.
const UNKNOWN_TYPES: usize = 100;
const LONGEST_CWD: usize = 4096;

/// All that a summary takes from the records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::node) struct Gist {
    pub total: u64,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
    named: Option<(TitleRank, String)>,
    /// The first prompt, else the first command, with its `n`.
    pub(super) opening: Option<(u64, String)>,
    pub(super) doing: Option<(u64, String)>,
    pub started: Option<Time>,
    pub updated: Option<Time>,
    pub damaged: u64,
    pub unknown: BTreeMap<String, u64>,
    pub usage: Usage,
    pub cost_usd: Option<f64>,
    pub turn: Turn,
    pub turn_began: Option<Time>,
    pub(super) has_open_call: bool,
    /// What `obstacle` was read from.
    pub(super) suspects: Suspects,
    pub obstacle: Option<Obstacle>,
}

impl Gist {
    pub fn title(&self) -> Option<String> {
        self.named.as_ref().map(|(_, title)| title.clone()).or_else(|| text_of(&self.opening))
    }

    pub fn doing(&self) -> Option<String> {
        text_of(&self.doing)
    }

    pub fn open_call(&self) -> Option<String> {
        self.has_open_call.then(|| self.doing())?
    }
}

fn text_of(quote: &Option<(u64, String)>) -> Option<String> {
    quote.as_ref().map(|(_, text)| text.clone()).filter(|text| !text.is_empty())
}

/// Where an entry comes from.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Slot {
    pub offset: u64,
    pub len: u32,
    /// The entry's index among its record's parts, above three bits for its type.
    tag: u32,
}

impl Slot {
    const TYPES: [EntryType; 6] = [
        EntryType::User,
        EntryType::Agent,
        EntryType::Thinking,
        EntryType::ToolCall,
        EntryType::ToolResult,
        EntryType::System,
    ];
    const DAMAGE: u32 = 7;

    fn new(extent: &Range<u64>, tag: u32) -> Self {
        Self { offset: extent.start, len: (extent.end - extent.start) as u32, tag }
    }

    /// `None` for damage.
    pub fn part(self) -> Option<usize> {
        (self.tag != Self::DAMAGE).then_some(self.tag as usize >> 3)
    }
}

/// The large part of an index, which is kept in memory only while it is in use.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::node) struct Tables {
    pub(super) slots: Vec<Slot>,
    /// For each key seen, the position after its record's entries, or after its parent's if it has none.
    seen: HashMap<Key, u32>,
    /// The tokens counted so far for each response.
    responses: HashMap<Key, [u32; 4]>,
    /// The `n` that a prompt follows, by the prompt's own.
    pub(super) rewinds: HashMap<u64, u64>,
    /// The subagent that a call started, where the records say so.
    pub(super) subagents: HashMap<Key, String>,
    /// Each one's `n`, and whether it asks the user.
    open_calls: HashMap<Key, (u64, bool)>,
    failed_calls: Vec<u64>,
    last_error: Option<u64>,
    first_prompt: Option<u64>,
    first_command: Option<u64>,
    last_prompt: Option<u64>,
}

impl Tables {
    pub fn type_of(&self, n: u64) -> EntryType {
        Slot::TYPES
            .get(self.slots[n as usize].tag as usize & 7)
            .copied()
            .unwrap_or(EntryType::System)
    }

    pub fn subagents_named(&self) -> usize {
        self.subagents.len()
    }

    pub(super) fn opening(&self) -> Option<u64> {
        self.first_prompt.or(self.first_command)
    }

    pub(super) fn last_open_call(&self) -> Option<u64> {
        self.open_calls.values().map(|(n, _)| *n).max()
    }

    pub(super) fn suspects(&self) -> Suspects {
        Suspects {
            question: self.open_calls.values().filter_map(|(n, asks)| asks.then_some(*n)).min(),
            failed_calls: self.failed_calls.clone(),
            error: self.last_error,
        }
    }

    /// Notes what the entry at `n` means for those around it. `after` is where its parent ends.
    fn relate(&mut self, n: u64, part: &PartOutline, after: Option<u64>) {
        self.last_error = (part.kind == Some(Kind::Error)).then_some(n);
        match (part.r#type, part.call) {
            (EntryType::ToolCall, Some(call)) => drop(self.open_calls.insert(call, (n, part.asks))),
            (EntryType::ToolResult, Some(call)) => match self.open_calls.remove(&call) {
                Some((call, _)) if part.failed => {
                    self.failed_calls
                        .drain(..self.failed_calls.len().saturating_sub(FAILURES_KEPT));
                    self.failed_calls.push(call);
                }
                _ => self.failed_calls.clear(),
            },
            (EntryType::User, _) => {
                // Parallel calls branch too, but only a rewind leaves a prompt behind.
                if let Some(after @ 1..) = after
                    && self.last_prompt.is_some_and(|prompt| prompt >= after)
                {
                    self.rewinds.insert(n, after - 1);
                }
                if part.kind.is_none() {
                    self.last_prompt = Some(n);
                    self.first_prompt.get_or_insert(n);
                } else {
                    self.first_command.get_or_insert(n);
                }
            }
            _ => {}
        }
    }
}

pub(super) fn add(gist: &mut Gist, tables: &mut Tables, item: Item) {
    match item {
        Item::Record(extent, record) => add_record(gist, tables, &extent, record),
        Item::Damage { extent, first_in_line } => {
            tables.slots.push(Slot::new(&extent, Slot::DAMAGE));
            gist.damaged += u64::from(first_in_line);
        }
    }
    gist.total = tables.slots.len() as u64;
}

fn add_record(gist: &mut Gist, tables: &mut Tables, extent: &Range<u64>, record: Outline) {
    if record.key.is_some_and(|key| tables.seen.contains_key(&key)) {
        return;
    }
    let after_parent = record.parent.and_then(|parent| tables.seen.get(&parent).copied());
    for (index, part) in (0..).zip(&record.parts) {
        let n = tables.slots.len();
        if part.key.is_some_and(|key| tables.seen.insert(key, n as u32).is_some()) {
            continue;
        }
        tables.slots.push(Slot::new(extent, index << 3 | part.r#type as u32));
        if !record.sidechain {
            tables.relate(n as u64, part, after_parent.map(u64::from));
        }
    }
    let end = tables.slots.len() as u32;
    let gave_entries = u64::from(end) > gist.total;
    if let Some(key) = record.key {
        tables.seen.insert(key, after_parent.filter(|_| !gave_entries).unwrap_or(end));
    }
    if let Some(time) = record.time.filter(|_| gave_entries) {
        gist.started = Some(gist.started.map_or(time, |started| started.min(time)));
        gist.updated = gist.updated.max(Some(time));
    }
    let [cwd, branch, model] = record.setting;
    // Cutting a directory could move it into a workspace, so an absurd one is passed over.
    if gist.cwd.is_none() {
        gist.cwd = cwd.filter(|cwd| cwd.len() <= LONGEST_CWD).map(|cwd| cwd.to_string());
    }
    for (known, now) in
        [(&mut gist.branch, branch), (&mut gist.model, model.filter(|_| !record.sidechain))]
    {
        if let Some(now) = now.filter(|now| known.as_deref() != Some(now)) {
            *known = Some(one_line(&now, LINE_CHARACTERS));
        }
    }
    for fact in record.facts {
        if !(record.sidechain && matches!(fact, Fact::Turn(_))) {
            add_fact(gist, tables, fact, record.time);
        }
    }
}

fn add_fact(gist: &mut Gist, tables: &mut Tables, fact: Fact, time: Option<Time>) {
    match fact {
        Fact::Title(rank, title) if gist.named.as_ref().is_none_or(|(known, _)| rank >= *known) => {
            gist.named = Some((rank, one_line(&title, LINE_CHARACTERS)));
        }
        Fact::Title(..) => {}
        Fact::Usage(response, usage) => {
            let mut uncounted = [0; 4];
            let counted =
                response.map_or(&mut uncounted, |key| tables.responses.entry(key).or_default());
            let Usage { input, output, cache_read, cache_write } = &mut gist.usage;
            let kinds = [
                (input, usage.input),
                (output, usage.output),
                (cache_read, usage.cache_read),
                (cache_write, usage.cache_write),
            ];
            for ((sum, now), counted) in kinds.into_iter().zip(counted) {
                let now = u32::try_from(now).unwrap_or(u32::MAX).max(*counted);
                *sum += u64::from(now - std::mem::replace(counted, now));
            }
        }
        Fact::CostUsd(cost) => gist.cost_usd = Some(cost),
        Fact::Turn(event) => {
            if matches!(event, TurnEvent::Began | TurnEvent::Ended) {
                tables.failed_calls.clear();
                if !tables.open_calls.is_empty() {
                    tables.open_calls = HashMap::default();
                }
            }
            if event == TurnEvent::Began || (event != TurnEvent::Ended && gist.turn == Turn::Over) {
                gist.turn_began = time;
            }
            gist.turn = match event {
                TurnEvent::Ended => Turn::Over,
                TurnEvent::Replied if tables.open_calls.is_empty() => Turn::Replied,
                _ => Turn::Open,
            };
        }
        Fact::Subagent { call, id } => drop(tables.subagents.insert(Key::of(call), id)),
        Fact::Unknown(name) => {
            let name = Some(one_line(&name, LINE_CHARACTERS)).filter(|name| {
                gist.unknown.len() < UNKNOWN_TYPES || gist.unknown.contains_key(name)
            });
            *gist.unknown.entry(name.unwrap_or_else(|| "…".into())).or_default() += 1;
        }
    }
}
