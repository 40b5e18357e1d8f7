//! Outlines, the history of a file, projects and conflicts.

use super::{Reader, deployment::Deployment};
use crate::support::*;

const CART: &str = "/home/dev/shop/cart.py";

/// Returns every edit, which it reads two at a time.
fn edits(deployment: &Deployment, query: &str) -> Value {
    let mut all = Vec::new();
    let mut after = String::new();
    loop {
        let page = deployment
            .get(&format!("edits?{query}&limit=2&after={after}"))
            .ok();
        all.extend(each(&page["edits"], ""));
        match page["next"].as_str() {
            Some(next) => after = next.into(),
            None => return all.into(),
        }
    }
}

pub fn outlines_cover_the_whole_session(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["Add tax"]);
    transcript.write_edit(CART, "total = net", "tax = 2\ntotal = net + tax");
    transcript.write_command("make", "no rule", true);
    transcript.write_prompts(&["Again"]);
    transcript.write_edit("cart.py", "import os\nimport re\n", "");
    let call = transcript.write_tool_call("Agent", json!({"prompt": "Look"}));
    let mut subagent = transcript.subagent("a1", json!({"toolUseId": call}));
    subagent.write_prompts(&["Look"]);
    // This call has no result, so its edit has not been made.
    transcript.write_tool_call(
        "Write",
        json!({"file_path": "/home/dev/shop/b", "content": "b"}),
    );
    let deployment = reader.start(&machine);

    let expected = json!({
        "files": [{"path": CART, "added": 2, "removed": 3, "n": 1}],
        "prompts": [{"n": 0, "text": "Add tax"}, {"n": 5, "text": "Again"}],
        "failures": [{"n": 3, "text": "Bash: make"}],
        "subagents": [{"n": 8, "id": subagent.id, "text": "Agent: Look"}],
    });
    assert_eq!(deployment.get_in(&transcript.id, "outline").ok(), expected);
}

pub fn outlines_follow_appends_and_rewrites(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["first"]);
    let deployment = reader.start(&machine);
    let prompts = |transcript: &Transcript| {
        deployment.sync(transcript);
        each(
            &deployment.get_in(&transcript.id, "outline").ok()["prompts"],
            "/text",
        )
    };
    assert_eq!(prompts(&transcript), ["first"]);
    transcript.write_prompts(&["second"]);
    assert_eq!(prompts(&transcript), ["first", "second"]);
    transcript.replace(&["a", "b", "c"]);
    assert_eq!(prompts(&transcript), ["a", "b", "c"]);
}

pub fn a_files_history_spans_sessions_and_worktrees(reader: Reader) {
    let machine = Machine::new();
    let worktree = format!("{CWD}/.claude/worktrees/qty");
    let mut first = machine.transcript(&["Add tax"]);
    let mut second = machine.transcript_in(&worktree, &["Round it"]);
    for step in 0..3 {
        first.minutes_ago = 20 - 2 * step;
        first.write_edit(CART, "old", &format!("first {step}"));
        second.minutes_ago = 19 - 2 * step;
        second.write_edit(
            &format!("{worktree}/cart.py"),
            "old",
            &format!("second {step}"),
        );
    }
    first.write_edit("/home/dev/shop/cart.pyi", "a", "b");
    let mut subagent = first.subagent("a1", json!({}));
    subagent.write_edit("/home/dev/shop/docs/a.md", "a", "b");
    machine
        .transcript_in("/home/dev/other/shop", &["go"])
        .write_edit("cart.py", "a", "b");
    let deployment = reader.start(&machine);

    let history = edits(&deployment, &format!("path={CART}"));
    let patches = [
        "second 2", "first 2", "second 1", "first 1", "second 0", "first 0",
    ];
    assert_eq!(
        each(&history, "/patch"),
        patches.map(|new| format!("@@\n-old\n+{new}\n"))
    );
    let newest = json!({
        "session": second.id, "n": 5, "title": "Round it", "prompt": {"n": 0, "text": "Round it"},
        "path": format!("{worktree}/cart.py"), "action": "update", "added": 1, "removed": 1,
        "href": deployment.expected_href(&second.id), "workspace": reader.workspace(),
    });
    assert_fields(&history[0], newest);
    for (query, count) in [
        (format!("path={worktree}/cart.py"), 6),
        (format!("path={CWD}"), 8),
        (format!("path={CWD}/docs"), 1),
        (format!("path={CWD}/cart"), 0),
        (format!("session={}", first.id), 5),
        (format!("session={}&path={CART}", second.id), 3),
    ] {
        assert_eq!(
            each(&edits(&deployment, &query), "").len(),
            count,
            "{query}"
        );
    }
    assert!(deployment.get("edits").refused(400).contains("required"));
    assert!(
        deployment
            .get("edits?path=cart.py")
            .refused(400)
            .contains("absolute")
    );
}

pub fn lists_and_counts_share_their_filters(reader: Reader) {
    let machine = Machine::new();
    let mut old = machine.transcript_in("/home/dev/client-a/app", NO_PROMPTS);
    old.minutes_ago = 60 * 24 * 9;
    old.write_prompts(&["Quokka export"]);
    for cwd in [
        "client-b/app",
        "client-b/app/.claude/worktrees/x",
        ".codex/worktrees/1a/shop",
        "shop",
    ] {
        machine.transcript_in(&format!("/home/dev/{cwd}"), &["Other work"]);
    }
    let deployment = reader.start(&machine);

    let overview = deployment.get("overview").ok();
    let projects = json!([
        {"project": "/home/dev/client-b/app", "total": 2},
        {"project": "/home/dev/shop", "total": 2},
        {"project": "/home/dev/client-a/app", "total": 1},
    ]);
    assert_fields(
        &overview,
        json!({"total": 5, "runtimes": {"claude-code": 5}, "projects": projects}),
    );
    if reader.is_fleet() {
        assert_fields(
            &overview["workspaces"][0],
            json!({"id": "shop", "total": 5}),
        );
    }
    let ended = if reader == Reader::KeptAfterDeletion {
        5
    } else {
        1
    };
    for (query, count) in [
        ("q=QUOK+client-a", 1),
        ("q=quokka+other", 0),
        ("project=/home/dev/client-b/app", 2),
        ("project=/home/dev/client-b", 0),
        ("runtime=pi,claude-code", 5),
        ("state=ended,waiting", ended),
    ] {
        assert_eq!(each(&deployment.list(query), "").len(), count, "{query}");
        assert_eq!(
            deployment.get(&format!("overview?{query}")).ok()["total"],
            count,
            "{query}"
        );
    }
    assert_eq!(
        each(&deployment.search("other&project=/home/dev/shop"), "").len(),
        2
    );
}

pub fn a_workspace_learns_nothing_of_other_sessions(reader: Reader) {
    let machine = Machine::new();
    let mut outside = machine.transcript_in("/srv/secret/app", &["Secret"]);
    outside.write_edit(CART, "a", "secret");
    let worktree = "/home/dev/.codex/worktrees/1a/app";
    let mut inside = machine.transcript_in(worktree, &["One"]);
    inside.write_edit(CART, "a", "one");
    let mut other = machine.transcript(&["Two"]);
    other.write_edit(CART, "a", "two");
    let deployment = reader.start(&machine);

    let client = deployment.workspace_client();
    let summary = || {
        client
            .get(&format!("{SHOP}/transcripts/{}", inside.id))
            .ok()
    };
    wait_until(|| {
        deployment.sync(&inside);
        summary()["conflicts"] == json!([{"session": other.id, "path": CART}])
    });
    assert_eq!(summary()["project"], worktree);
    for route in [
        "edits?path=/",
        "overview",
        "transcripts",
        "usage?by=session",
        "search?q=.&match=regex",
    ] {
        let reply = client.get(&format!("{SHOP}/{route}"));
        let text = reply.ok().to_string().to_lowercase();
        assert!(
            !text.contains("secret") && !text.contains(&outside.id),
            "{route}: {text}"
        );
    }
    client
        .get(&format!("{SHOP}/transcripts/{}/outline", outside.id))
        .refused(404);
}
