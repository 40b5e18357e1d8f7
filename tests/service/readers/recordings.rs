//! Compares a reader's answers with those of a plain node, on what each harness really wrote.

use std::fs;

use super::{
    Reader,
    deployment::{WORKSPACE_DIRECTORY, with_subagents},
};
use crate::support::*;

const PAGE_QUERIES: [&str; 4] = ["", "limit=3", "before=4&limit=2", "since=1&types=tool_call"];

const SEARCHES: [&str; 4] = [
    "total",
    "%22def+total%22",
    "cart&types=tool_result",
    "cart&runtime=codex",
];

/// Loads the newest recording of each harness, and the one with images and large outputs.
fn machine_with_recordings() -> Machine {
    let machine = Machine::new();
    for runtime in ["claude-code", "codex", "copilot-cli", "gemini-cli", "pi"] {
        let folders = fs::read_dir(fixture(runtime)).unwrap();
        let names = folders.map(|folder| folder.unwrap().file_name().into_string().unwrap());
        let newest = names
            .filter(|name| name.starts_with(char::is_numeric))
            .max();
        machine.load_fixture(runtime, &newest.unwrap());
    }
    machine.load_claude_fixture("2.1.358-print");
    machine
}

/// Removes the fields that are meant to differ from one reader or machine to another.
fn comparable(reader: Reader, mut answer: Value) -> Value {
    if let Some(items) = answer.as_array() {
        return items
            .iter()
            .map(|item| comparable(reader, item.clone()))
            .collect();
    }
    let mut ignored = vec!["href", "workspace", "path", "epoch"];
    if reader == Reader::KeptAfterDeletion {
        ignored.extend(["fileGone", "state", "reason", "since", "inferred", "live"]);
    }
    let fields = answer.as_object_mut().unwrap();
    fields.retain(|name, _| !ignored.contains(&name.as_str()));
    answer
}

/// Removes the text of each entry whose output is in a side file.
/// `side_files_are_served_with_their_entry` checks those.
fn ignore_previews(actual: &mut Value, expected: &mut Value) {
    let [actual, expected] = [actual, expected].map(|page| page["lines"].as_array_mut().unwrap());
    for (actual, expected) in actual.iter_mut().zip(expected) {
        if expected.get("cut").is_some() {
            for entry in [actual, expected] {
                let fields = entry.as_object_mut().unwrap();
                fields.retain(|name, _| name != "content" && name != "cut");
            }
        }
    }
}

pub fn recordings_of_every_harness_read_as_on_a_plain_node(reader: Reader) {
    let plain_machine = machine_with_recordings();
    let plain_node = plain_machine.serve(&[]);
    let plain = plain_node.owner();
    let machine = machine_with_recordings();
    let deployment = reader.start(&machine);
    let client = deployment.client();
    let assert_same = |what: &str, actual: Value, expected: Value| {
        assert_eq!(
            comparable(reader, actual),
            comparable(reader, expected),
            "{what}"
        );
    };

    let in_workspace = format!("cwd={WORKSPACE_DIRECTORY}");
    let listed = plain.list(&in_workspace);
    assert_eq!(
        listed,
        plain.list(""),
        "the workspace covers every recording"
    );
    assert!(listed.as_array().unwrap().len() > 20);
    assert_eq!(
        each(&deployment.list(&in_workspace), "/id"),
        each(&listed, "/id")
    );

    for summary in with_subagents(&plain, listed) {
        let id = summary["id"].as_str().unwrap();
        let href = deployment.transcript_path(id, "");
        let plain_href = format!("/api/v1/transcripts/{id}/");
        assert_same(id, deployment.summary(id), summary.clone());

        for query in PAGE_QUERIES {
            let mut actual = client.get(&format!("{href}lines?{query}")).ok();
            let mut expected = plain.page(id, query);
            ignore_previews(&mut actual, &mut expected);
            assert_same(&format!("{id}/lines?{query}"), actual, expected);
        }
        for n in 0..summary["total"].as_u64().unwrap() {
            let route = format!("lines/{n}");
            let actual = client.get(&format!("{href}{route}")).ok();
            let expected = plain.get(&format!("{plain_href}{route}")).ok();
            assert_same(&format!("{id}/{route}"), actual, expected);
        }
        let export = "export?format=markdown";
        let actual = client.get(&format!("{href}{export}"));
        let expected = plain.get(&format!("{plain_href}{export}"));
        assert_eq!(actual.text(), expected.text(), "{id}/{export}");
    }

    for query in SEARCHES {
        let query = format!("{query}&{in_workspace}");
        let expected = search_hits(&plain, &format!("/api/v1/search?q={query}"));
        assert!(!expected.is_empty(), "{query}");
        assert_same(&query, deployment.search(&query), expected.into());
    }

    let usage = plain.get(&format!("/api/v1/usage?{in_workspace}")).ok()["rows"].take();
    assert_same("usage", deployment.usage(&in_workspace), usage);

    let mut arguments = json!({"id": scenario(1), "limit": 1});
    if reader == Reader::LocalWorkspace {
        // A gateway finds the workspace from the id. A node looks among its own files.
        arguments["workspace"] = json!("shop");
    }
    let read = client.call_tool("read_transcript", arguments);
    assert_eq!(read["lines"], plain.page(&scenario(1), "limit=1")["lines"]);
}
