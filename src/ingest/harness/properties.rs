//! Checks that must pass for any hook's payload, daemon's message or patch. The tests and the fuzzer
//! share them.

use serde_json::{Value, json};

use super::{
    ALL, DaemonEvent, HookCall, HookEvent,
    edits::{edit_from_diff, edits_in_input, paths_in_input},
    patch,
};
use crate::model::{Answer, Blame, Edit};

/// Gives each line of JSON to every harness's hooks and daemon, and answers whatever they ask.
pub(crate) fn reports_are_read_safely(text: &[u8]) {
    let lines = text.split(|byte| *byte == b'\n');
    let payloads: Vec<Value> = lines.flat_map(serde_json::from_slice).collect();
    let answers: Vec<Answer> = ["allow", "deny"]
        .map(|decision| json!({"request": "r", "decision": decision, "message": "m", "answers": {"q": "a"}}))
        .into_iter()
        .chain(payloads.iter().cloned())
        .flat_map(serde_json::from_value)
        .collect();
    let session = "s".parse().unwrap();
    for features in ALL.iter().map(|harness| harness.features()) {
        for (hooks, payload) in features
            .hooks
            .iter()
            .flat_map(|hooks| payloads.iter().map(move |payload| (hooks, payload)))
        {
            hooks.wrote(payload);
            let names = ["hook_event_name", "hookName", "type"];
            let call = HookCall {
                event: names
                    .iter()
                    .find_map(|name| payload[name].as_str())
                    .unwrap_or("notification"),
                session: &session,
                payload,
                arguments: &[],
            };
            let Some(event) = hooks.parse_event(&call) else {
                continue;
            };
            // The hook sends the event to the node as JSON, and saves it as JSON.
            let sent = serde_json::to_string(&event).unwrap();
            let received: HookEvent = serde_json::from_str(&sent).unwrap();
            assert_eq!(serde_json::to_string(&received).unwrap(), sent);
            for answer in &answers {
                hooks.format_answer(payload, answer);
            }
        }
        if let Some(daemon) = features.daemon {
            let (mut protocol, _) = daemon.connect();
            for (payload, answer) in payloads.iter().zip(answers.iter().cycle()) {
                for event in protocol.receive(payload) {
                    if let DaemonEvent::PromptOpened { key, .. } = event {
                        protocol.answer(&key, answer);
                    }
                }
            }
        }
    }
}

/// Reads the text as each kind of patch, as a tool's input, and as two versions of a file.
pub(crate) fn patches_agree_with_their_counts(text: &str) {
    let input = patch::to_tool_input(text);
    let mut edits = edits_in_input(&input);
    let touched = patch::touched_paths(text);
    let named = paths_in_input(&input.to_string());
    assert!(named.iter().all(|path| touched.contains(path)));

    edits.extend(edit_from_diff("a", text));
    edits.extend(serde_json::from_str(text).iter().flat_map(edits_in_input));
    let (old, new) = text.split_at(text.floor_char_boundary(text.len() / 2));
    edits.push(Edit::between_files("a", old, new));
    let mut blame = Blame::new(new);
    for edit in edits {
        let count = |sign| {
            edit.patch
                .split('\n')
                .filter(|line| line.starts_with(sign))
                .count() as u64
        };
        assert_eq!(edit.added, count('+'), "{edit:?}");
        assert!(
            edit.removed.is_none_or(|removed| removed == count('-')),
            "{edit:?}"
        );
        blame.add(&edit.patch, &());
    }
    assert_eq!(blame.finish().len(), new.lines().count());
}

#[cfg(test)]
mod tests {
    #![expect(clippy::disallowed_methods, reason = "the test reads its fixtures")]

    use std::fs;

    use proptest::{
        prelude::*,
        sample::{Index, select},
        test_runner::{Config, RngSeed},
    };

    use super::*;

    fn recorded_payloads() -> Vec<Value> {
        let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/hooks"));
        let files = folders
            .unwrap()
            .flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
        let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
        paths.sort();
        let parse = |path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        paths.iter().map(parse).collect()
    }

    /// Follows `steps` down into the value as far as they go, and replaces what is there.
    fn replace_within(value: &mut Value, steps: &[Index], replacement: Value) {
        let mut children: Vec<_> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => Vec::new(),
        };
        match steps {
            [step, rest @ ..] if !children.is_empty() => {
                let child = children.swap_remove(step.index(children.len()));
                replace_within(child, rest, replacement);
            }
            _ => *value = replacement,
        }
    }

    const PATCH_LINES: [&str; 16] = [
        "*** Begin Patch",
        "*** End Patch",
        "*** Update File: a",
        "*** Add File: é",
        "*** Delete File: b",
        "*** Move to: c",
        "@@",
        "@@ -1,2 +1,2 @@",
        "--- a",
        "+++ a",
        "+",
        "+added line",
        "-é",
        " context\r",
        "",
        "é",
    ];

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_payload_with_any_field_replaced_is_read_safely(
            mut payload in select(recorded_payloads()),
            steps in prop::collection::vec(any::<Index>(), 1..5),
            replacement in select(vec![json!(null), json!(-1), json!(""), json!("é\u{1b}\n".repeat(3000)), json!([[]]), json!({})]),
        ) {
            replace_within(&mut payload, &steps, replacement);
            reports_are_read_safely(payload.to_string().as_bytes());
        }

        #[test]
        fn any_patch_agrees_with_its_counts(lines in prop::collection::vec(select(&PATCH_LINES[..]), 0..12)) {
            patches_agree_with_their_counts(&lines.join("\n"));
        }
    }
}
