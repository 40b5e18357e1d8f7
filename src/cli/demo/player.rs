//! Writes a demo session's script to a file, step by step.

#![expect(clippy::disallowed_methods, reason = "these are the demo's own files")]

use std::{
    fs::{self, File},
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use serde_json::{Value, json};

use super::{
    records::{self, PlayedStep},
    script::{Script, Step},
};
use crate::{
    ingest::{
        harness::{self, HookCall},
        roots::Root,
    },
    model::{Answer, Decision},
    node::{HookReceiver, HookReport},
    support::time::Time,
};

/// The average time between two of the records that are in the file from the start.
const PAST_STEP_INTERVAL_MS: i64 = 2300;
const LIVE_STEP_INTERVAL: Duration = Duration::from_millis(1800);
const ASKS_AGAIN_AFTER: Duration = Duration::from_secs(20);

pub(super) struct Player {
    pub script: Script,
    file: File,
    steps_written: usize,
}

impl Player {
    /// Creates the session's file under `root`, and writes its past steps.
    pub fn new(script: Script, root: &Root) -> io::Result<Self> {
        let path = root.path().join(records::file_name(&script));
        fs::create_dir_all(path.parent().unwrap_or(root.path()))?;
        let file = File::options().append(true).create(true).open(path)?;
        let steps = script.past.clone();
        let end_ms = Time::now().0 - script.minutes_ago * 60_000;
        let start_ms = end_ms - steps.len() as i64 * PAST_STEP_INTERVAL_MS;
        let mut player = Self {
            script,
            file,
            steps_written: 0,
        };
        player.write(&records::header(&player.script, Time(start_ms)))?;
        for (index, step) in (0..).zip(&steps) {
            // Uneven gaps look natural. The jitter is below the interval, so the order is kept.
            let jitter_ms = index * index * 373 % 1900;
            player.write_step(
                step,
                Time(start_ms + index * PAST_STEP_INTERVAL_MS + jitter_ms),
            )?;
        }
        Ok(player)
    }

    /// Goes on with the session for as long as the demo runs, if its script has anything more.
    pub async fn play(mut self, hooks: Arc<HookReceiver>) -> anyhow::Result<()> {
        for step in self.script.live.clone().iter().cycle() {
            self.write_step(step, Time::now())?;
            tokio::time::sleep(LIVE_STEP_INTERVAL).await;
        }
        let Some((call, reply)) = self
            .script
            .past
            .last()
            .cloned()
            .zip(self.script.after_answer.clone())
        else {
            return Ok(());
        };
        while let Some(answer) = self.ask(&call, &hooks).await? {
            let result = match answer.decision {
                Decision::Allow => Step::Output(answer.answers.into_values().collect()),
                Decision::Deny => {
                    Step::Failure(answer.message.unwrap_or("The user declined.".into()))
                }
            };
            self.write_step(&result, Time::now())?;
            self.write_step(&Step::Answer(reply.clone()), Time::now())?;
            tokio::time::sleep(ASKS_AGAIN_AFTER).await;
            self.write_step(&call, Time::now())?;
        }
        Ok(())
    }

    /// Reports a prompt as the harness's hook would. Returns `None` if it closes with no answer.
    async fn ask(
        &self,
        call: &Step,
        receiver: &Arc<HookReceiver>,
    ) -> anyhow::Result<Option<Answer>> {
        let Step::Call(name, input) = call else {
            anyhow::bail!("only a call can wait for an answer");
        };
        let session = self.script.id.parse()?;
        let event = harness::for_runtime(self.script.harness.into())
            .and_then(|harness| {
                harness.features().hooks?.parse_event(&HookCall {
                event: "PermissionRequest",
                session: &session,
 arguments: &[],
                payload: &json!({"tool_name": name, "tool_input": input, "cwd": self.script.cwd}),
            })
            })
            .context("this harness reports no prompts")?;
        let report = HookReport {
            session,
            time: Time::now(),
            event,
            process: None,
        };
        Ok(match receiver.clone().receive(report).await? {
            Some(mut pending) => pending.wait().await,
            None => None,
        })
    }

    fn write_step(&mut self, step: &Step, time: Time) -> io::Result<()> {
        let played = PlayedStep {
            script: &self.script,
            step,
            number: self.steps_written,
            time,
        };
        self.steps_written += 1;
        self.write(&played.records())
    }

    fn write(&self, records: &[Value]) -> io::Result<()> {
        records
            .iter()
            .try_for_each(|record| (&self.file).write_all(format!("{record}\n").as_bytes()))
    }
}
