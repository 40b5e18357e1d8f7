//! Reviewing from the command line and MCP: blame, conflicts, prices and a file's history.

use std::fs;

use crate::support::*;

const CART: &str = "/home/dev/shop/cart.py";

fn json_lines(text: &str) -> Value {
    text.lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .collect()
}

#[test]
fn blame_names_the_newest_edit_of_each_line_and_its_prompt() {
    let machine = Machine::new();
    let file = machine.home.join("cart.py");
    fs::write(
        &file,
        "\u{feff}by_hand()\r\n}\r\n\r\ntotal = round(net)\r\ntax = 0.2 * net\r\n",
    )
    .unwrap();
    let (path, cwd) = (file.to_str().unwrap(), machine.home.to_str().unwrap());
    let mut first = machine.transcript_in(cwd, &["Add \u{1b}[2Jtax"]);
    first.minutes_ago = 5;
    first.write_edit(
        path,
        "x",
        "total = round(net)\ntax = 0.2 * net\nlost()\n}\n\n",
    );
    let mut second = machine.transcript_in(cwd, &["Round it"]);
    second.write_edit("cart.py", "total = net", "total = round(net)");
    let _node = machine.serve(&[]);

    let lines = json_lines(&machine.run_ok("blame cart.py --json"));
    assert_eq!(
        json!(each(&lines, "/session")),
        json!([null, null, null, second.id, first.id])
    );
    assert_eq!(lines[0], json!({"line": 1, "text": "by_hand()"}));
    assert_fields(
        &lines[3],
        json!({"n": 1, "prompt": {"n": 0, "text": "Round it"}}),
    );

    let output = machine.run(&["blame", "cart.py", "-L", "5,9"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("shell commands"));
    let table = stdout(output);
    assert!(
        table.lines().count() == 2 && table.contains("Add tax") && table.contains("tax = 0.2"),
        "{table}"
    );
    for (arguments, cause) in [
        (["blame", "cart.py", "-L9,10"], "has no line 9"),
        (["blame", "cart.py", "-L3,2"], "such as 10,20"),
        (["blame", "missing.py", "--json"], "cannot read missing.py"),
    ] {
        assert!(one_line_failure(machine.run(&arguments)).contains(cause));
    }
}

#[cfg(unix)]
#[test]
fn blame_finds_edits_that_were_made_through_a_link() {
    let machine = Machine::new();
    fs::write(machine.home.join("AGENTS.md"), "Run the tests.\n").unwrap();
    let link = machine.home.join("CLAUDE.md");
    std::os::unix::fs::symlink("AGENTS.md", &link).unwrap();
    let mut transcript = machine.transcript(&["go"]);
    transcript.write_edit(link.to_str().unwrap(), "x", "Run the tests.");
    let _node = machine.serve(&[]);
    assert_eq!(
        json_lines(&machine.run_ok("blame CLAUDE.md --json"))[0]["session"],
        transcript.id
    );
}

#[test]
fn a_worktree_belongs_to_its_repository_however_it_was_entered() {
    let machine = Machine::new();
    let nested = "/home/dev/shop/.claude/worktrees/qty";
    let [mut inside, outside] =
        [(nested, "/home/dev/shop/web"), ("/srv/trees/qty", CWD)].map(|(root, main)| {
            let transcript = machine.transcript_in(root, &["go"]);
            let session = json!({"originalCwd": main, "worktreePath": root});
            transcript.append(format!(
                "{}\n",
                json!({"type": "worktree-state", "worktreeSession": session})
            ));
            transcript
        });
    inside.write_edit("cart.py", "a", "b");
    let node = machine.serve(&[]);
    let owner = node.owner();
    assert_eq!(each(&owner.list(""), "/project"), [CWD, CWD]);
    assert_eq!(owner.summary(&outside.id)["cwd"], "/srv/trees/qty");
    for path in [CART, "/srv/trees/qty/cart.py"] {
        let history = owner.get(&format!("/api/v1/edits?path={path}")).ok();
        assert_eq!(each(&history["edits"], "/session"), [&*inside.id], "{path}");
    }
}

#[test]
fn exports_show_diffs_and_can_include_subagents() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["go"]);
    transcript.write_edit(CART, "net", "```\n<script>");
    let all = json!({"file_path": CART, "old_string": "x", "new_string": "y", "replace_all": true});
    transcript.write_change("Edit", all, Value::Null);
    transcript
        .subagent("a1", json!({}))
        .write_prompts(&["Look around"]);
    let node = machine.serve(&[]);
    node.owner().list("");

    let markdown = machine.run_ok("export");
    assert!(
        markdown.contains("````diff\n@@\n-net\n+```\n+<script>\n````"),
        "{markdown}"
    );
    assert!(markdown.contains("replace_all") && !markdown.contains("Look around"));
    let html = machine.run_ok("export --format html --subagents");
    assert!(
        html.contains("+&lt;script&gt;") && html.contains("Look around"),
        "{html}"
    );
    assert!(
        one_line_failure(machine.run(&["export", "--format=atif", "--subagents"])).contains("ATIF")
    );
}

#[test]
fn a_conflict_lasts_while_both_sessions_are_live() {
    let machine = Machine::new();
    let [mut one, two, mut earlier, mut elsewhere] = [(); 4].map(|()| machine.transcript(&["go"]));
    one.write_edit(CART, "a", "b");
    earlier.minutes_ago = 31;
    earlier.write_edit(CART, "a", "b");
    elsewhere.write_edit("/home/dev/shop/.claude/worktrees/qty/cart.py", "a", "b");
    let node = machine.serve(&[]);
    let owner = node.owner();
    let mut changes = owner.stream("/api/v1/changes");

    two.subagent("a1", json!({}))
        .write_edit("cart.py", "a", "b");
    let expected = json!([{"session": two.id, "path": CART}]);
    changes.wait_for_summary(&one.id, |summary| summary["conflicts"] == expected);
    for apart in [&earlier, &elsewhere] {
        assert_eq!(owner.summary(&apart.id)["conflicts"], Value::Null);
    }
    let output = machine.run(&["ls"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("are editing {CART}")));
    assert_eq!(stdout(output).matches(", conflict").count(), 2);

    // With no token, only the registered session may be named.
    node.register(&one.id);
    assert_eq!(
        node.get(&format!("/api/v1/transcripts/{}", one.id)).ok()["conflicts"],
        Value::Null
    );

    let mut changes = owner.stream("/api/v1/changes");
    two.append(format!("{}\n", json!({"type": "continued-in"})));
    changes.wait_for_summary(&one.id, |summary| summary["conflicts"].is_null());
}

#[test]
fn a_file_of_prices_adds_models_even_to_sessions_that_were_indexed_before() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["Spend"]);
    transcript.write_usage(
        "our-model",
        json!({"input_tokens": 1_000_000, "output_tokens": 500_000}),
    );
    let node = machine.serve(&[]);
    let output = machine.run(&["usage"]);
    let notice = String::from_utf8_lossy(&output.stderr);
    assert!(
        notice.ends_with("our-model have no price; --prices FILE adds models\n"),
        "{notice}"
    );
    assert!(node.terminate().success());

    let model = json!({"id": "our-model", "match": {"equals": "our-model"}, "prices": {"input_mtok": 2, "output_mtok": 8}});
    let prices = json!([{"id": "us", "name": "Us", "api_pattern": "us", "models": [model]}]);
    fs::write(
        machine.home.join("prices.json"),
        format!("\u{feff}{prices}"),
    )
    .unwrap();
    let node = machine.serve(&["--prices", "prices.json"]);
    assert_eq!(node.owner().summary(&transcript.id)["listPriceUsd"], 6.0);
    let row = &json_lines(&machine.run_ok("usage --by session,project --json"))[0];
    assert_fields(
        row,
        json!({"session": transcript.id, "title": "Spend", "project": CWD, "cwd": CWD, "listPriceUsd": 6.0}),
    );
    assert!(machine.run_ok("usage").ends_with("$6.00"));
    drop(node);

    fs::write(machine.home.join("prices.json"), "{").unwrap();
    assert!(
        one_line_failure(machine.run(&["serve", "--prices", "prices.json"]))
            .contains("cannot read the prices in")
    );
}

#[test]
fn file_history_fits_its_answer_in_the_size_asked_for() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["Add tax"]);
    transcript.write_edit(CART, "a", "small");
    transcript.write_edit(CART, "a", &"a long line\n".repeat(1000));
    let node = machine.serve(&[]);
    node.register(&transcript.id);
    node.owner().list("");
    let history = |after: &Value| {
        let arguments = json!({"path": CART, "maxBytes": 2000, "after": after});
        node.tool("file_history", arguments)["structuredContent"].take()
    };
    let first = history(&Value::Null);
    assert!(first.to_string().len() <= 2000);
    assert_fields(
        &first["edits"][0],
        json!({"n": 3, "added": 1000, "cut": 13_006}),
    );
    assert_eq!(
        each(&history(&first["next"])["edits"], "/patch"),
        ["@@\n-a\n+small\n"]
    );
}

#[test]
fn a_gateway_applies_the_filters_that_an_old_node_ignores_or_names_the_node() {
    let machine = Machine::new();
    let token = machine.run_ok("workspace add shop");
    let gateway = machine.gateway(&[]);
    let client = gateway.with_token(&token);
    let summary = |id: &str, cwd: &str| {
        let usage = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0});
        json!({
            "id": id, "runtime": "pi", "path": "", "href": "", "cwd": cwd, "total": 0, "bytes": 0,
            "damaged": 0, "unknown": {}, "usage": usage, "subagents": [], "workItems": [], "state": "idle",
        })
    };
    let summaries = [
        summary("one", "/shop/.claude/worktrees/a"),
        summary("two", "/till"),
    ];
    let old_node = Upstream::start();
    old_node.respond_with(
        "200 OK",
        &json!({"transcripts": summaries, "indexing": false}).to_string(),
    );
    client
        .post(
            "/registry/register",
            json!({"id": "shop", "url": old_node.url, "protocol": 1}),
        )
        .ok();

    for (query, id) in [
        ("project=/shop", "one"),
        ("q=TILL&state=idle,working", "two"),
    ] {
        assert_eq!(each(&client.list(query), "/id"), [id]);
        assert_eq!(
            client.get(&format!("/api/v1/overview?{query}")).ok()["total"],
            1
        );
    }
    for route in [
        "search?q=a&match=regex",
        "search?q=a&project=/shop",
        "edits?path=/shop",
        "usage?by=session",
    ] {
        assert_eq!(
            client.get(&format!("/api/v1/{route}")).ok()["unreachable"],
            json!(["shop"]),
            "{route}"
        );
        assert!(
            client
                .get(&format!("{SHOP}/{route}"))
                .refused(501)
                .contains("upgrade")
        );
    }
}
