//! Reads the JSON that a harness gives its hook. No path in it is ever opened.

use std::io::{self, Read};

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::{
    ingest::{
        harness::{self, CLAUDE_CODE, Hooks},
        roots::SessionId,
    },
    support::json::{decode_lossy, repair_surrogates},
};

const MAX_BYTES: u64 = 64 << 20;
const READ_BYTES: usize = 64 << 10;

pub(crate) struct Payload {
    pub runtime: &'static str,
    pub hooks: &'static dyn Hooks,
    /// This is `None` if neither the payload nor a flag names the event.
    pub event: Option<String>,
    pub session: SessionId,
    pub fields: Value,
}

impl Payload {
    /// Reads standard input. `runtime` and `event` are the values of the flags.
    pub fn read(runtime: Option<&str>, event: Option<String>) -> anyhow::Result<Self> {
        let fields = read_json(io::stdin()).context("standard input is not a hook's payload")?;
        let mut with_hooks = harness::ALL
            .iter()
            .filter_map(|harness| Some((harness.layout().runtime, harness.features().hooks?)));
        let shown = with_hooks.clone().find(|(_, hooks)| hooks.wrote(&fields));
        let wanted = runtime
            .or(shown.map(|(runtime, _)| runtime))
            .unwrap_or(CLAUDE_CODE);
        let (runtime, hooks) = with_hooks
            .find(|(runtime, _)| Some(*runtime) == harness::canonical_runtime(wanted))
            .with_context(|| format!("--runtime: loggia knows no hooks of {wanted}"))?;
        let first_text = |names: &[&str]| names.iter().find_map(|name| fields[name].as_str());
        let session =
            first_text(&["session_id", "sessionId"]).context("the payload names no session")?;
        Ok(Self {
            runtime,
            hooks,
            event: first_text(&["hook_event_name", "hookName", "type"])
                .map(Into::into)
                .or(event),
            session: session.parse()?,
            fields,
        })
    }
}

/// Reads one JSON object, without waiting for the pipe to close.
fn read_json(input: impl Read) -> anyhow::Result<Value> {
    let mut input = input.take(MAX_BYTES);
    let mut bytes = Vec::new();
    let mut piece = vec![0; READ_BYTES];
    loop {
        let length = input.read(&mut piece)?;
        bytes.extend(&piece[..length]);
        ensure!(input.limit() > 0, "it is larger than {MAX_BYTES} bytes");
        if length > 0 && !bytes.trim_ascii_end().ends_with(b"}") {
            continue;
        }
        let text = repair_surrogates(decode_lossy(&bytes));
        let mut values =
            serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter();
        match values.next().context("it is empty")? {
            Err(error) if error.is_eof() && length > 0 => {}
            outcome => return Ok(outcome?),
        }
    }
}
