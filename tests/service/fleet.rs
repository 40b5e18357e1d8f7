//! Nodes that join a gateway as remote workspaces, and the gateway's view across all of them.

use std::{fs, thread};

use crate::support::*;

#[test]
fn a_node_reads_the_same_through_a_gateway() {
    let gateway_machine = Machine::new();
    let remote = Machine::new();
    remote.load_claude_fixture("2.1.358-print");
    fs::create_dir(remote.root.join("-home-dev-shop/memory")).unwrap();
    fs::write(remote.root.join("-home-dev-shop/memory/a.md"), "A note.").unwrap();
    let outside = remote.transcript_in("/srv", &["not in the workspace"]);
    let token = gateway_machine.run_ok("workspace add shop");
    let viewer = gateway_machine.run_ok("token create --role read");
    let gateway = gateway_machine.gateway(&[]);
    let node = remote.join(&gateway, "shop", &token);
    let transcript_route = |number, route| format!("transcripts/{}{route}", scenario(number));
    let routes = [
        "transcript?limit=3".into(),
        "transcript?session=latest".into(),
        "transcripts?limit=4".into(),
        "memories".into(),
        transcript_route(6, ""),
        transcript_route(6, "/lines?since=1&types=tool_call"),
        transcript_route(4, "/lines/2"),
        transcript_route(5, "/lines/2/images/0"),
        transcript_route(1, "/records?tail=3"),
    ];
    for path in routes.map(|route| format!("/workspaces/shop/{route}")) {
        let direct = node.with_token(&token).get(&path);
        let proxied = gateway.with_token(&viewer).get(&path);
        assert_eq!(proxied.status, 200, "{path}");
        assert_eq!(
            proxied.header("content-type"),
            direct.header("content-type"),
            "{path}"
        );
        assert!(direct.body == proxied.body, "{path}");
    }
    gateway
        .with_token(&viewer)
        .get(&format!("{FEED}?session={}", outside.id))
        .refused(404);
    gateway
        .with_token(&viewer)
        .get(&format!(
            "/workspaces/shop/transcripts/{}/records",
            outside.id
        ))
        .refused(404);
    let tail = gateway_machine
        .command(&["tail", &scenario(6), "--url", &gateway.url])
        .env("LOGGIA_TOKEN", &viewer)
        .checked_output();
    assert!(stdout(tail).contains("subagent "));
    drop(node);
    gateway.with_token(&token).get(FEED).refused(502);
}

#[test]
fn a_node_waits_for_its_gateway_and_drops_a_token_that_is_refused() {
    let gateway_machine = Machine::new();
    let remote = Machine::new();
    let listen = format!("127.0.0.1:{}", free_port());
    let old = gateway_machine.run_ok("workspace add shop");
    let file = remote.home.join("token");
    let url = format!("http://{listen}");
    let flags = [
        "--join",
        &url,
        "--workspace",
        "shop",
        "--all",
        "--token-file",
        "token",
    ];
    assert!(one_line_failure(remote.run(&flags)).contains("--token-file"));
    assert!(one_line_failure(remote.run(&flags[..4])).contains("--all"));
    fs::write(&file, format!("\u{feff}{old}\r\n")).unwrap();
    let node = remote.serve(&flags);
    let mut stream = node.with_token(&old).stream("/transcript/stream");

    let new = gateway_machine.run_ok("workspace rotate shop");
    let gateway = gateway_machine.gateway(&["--listen", &listen]);
    assert_eq!(stream.event(), None);
    node.with_token(&old).get("/transcript").refused(401);
    fs::write(&file, &new).unwrap();
    wait_until(|| gateway.with_token(&new).get(FEED).status == 200);
}

#[test]
fn a_gateway_merges_its_workspaces_into_one_list_and_one_stream_of_changes() {
    let gateway_machine = Machine::new();
    let one = Machine::new();
    let two = Machine::new();
    let [a, b, admin, only_b] = [
        "workspace add a",
        "workspace add b",
        "token create --role admin",
        "token create --role read --workspace b",
    ]
    .map(|command| gateway_machine.run_ok(command));
    let gateway = gateway_machine.gateway(&[]);
    let fleet = gateway.with_token(&admin);
    let mut shared = one.transcript(NO_PROMPTS);
    shared.minutes_ago = 1;
    shared.write_prompts(&["in both"]);
    fs::write(
        two.transcript(&["only in b"])
            .path
            .with_file_name(shared.path.file_name().unwrap()),
        fs::read(&shared.path).unwrap(),
    )
    .unwrap();
    let node_a = one.join(&gateway, "a", &a);
    assert_eq!(
        fleet.get("/api/v1/transcripts").ok()["unreachable"],
        json!(["b"])
    );
    let mut viewers: Vec<_> = (0..5).map(|_| fleet.stream("/api/v1/changes")).collect();
    assert_eq!(viewers[0].expect("unreachable"), json!({"workspace": "b"}));
    assert!(
        node_a
            .owner()
            .get("/metrics")
            .text()
            .contains("loggia_streams 1\n")
    );
    let _node_b = two.join(&gateway, "b", &b);
    assert_eq!(viewers[0].expect("refresh"), json!({"workspace": "b"}));

    let mut workspaces_listed = Vec::new();
    let mut after = Some(String::new());
    while let Some(cursor) = after {
        let list = fleet
            .get(&format!("/api/v1/transcripts?limit=1&after={cursor}"))
            .ok();
        workspaces_listed.extend(each(&list["transcripts"], "/workspace"));
        after = list["next"].as_str().map(Into::into);
    }
    assert_eq!(workspaces_listed, ["b", "a", "b"]);
    assert_eq!(
        each(&gateway.with_token(&only_b).list(""), "/workspace"),
        ["b", "b"]
    );

    shared.write_reply("Done.");
    for viewer in &mut viewers {
        assert_eq!(
            viewer.wait_for_summary(&shared.id, |summary| summary["total"] == 2)["href"],
            format!("/workspaces/a/transcripts/{}", shared.id)
        );
    }
    drop(node_a);
    assert_eq!(viewers[0].expect("unreachable"), json!({"workspace": "a"}));
    assert_eq!(each(&fleet.list(""), "/workspace"), ["b", "b"]);

    let added = fleet
        .post("/admin/orgs/default/workspaces", json!({"id": "c"}))
        .ok();
    let three = Machine::new();
    let _node_c = three.join(&gateway, "c", added["token"].as_str().unwrap());
    let late = three.transcript(&["late"]);
    // If the file was written before the gateway connected, a `refresh` replaces its summary.
    loop {
        let (name, data) = viewers[0].event().unwrap();
        if data["workspace"] == "c" && (name == "refresh" || data["id"] == late.id) {
            break;
        }
    }
}

#[test]
fn a_second_node_for_one_workspace_is_reported_and_a_restart_is_not() {
    on_both_databases(|gateway_machine| {
        let token = gateway_machine.run_ok("workspace add shop");
        let gateway = gateway_machine.gateway(&[]);
        let listed = || {
            gateway_machine
                .run_ok("workspace list --json")
                .parse::<Value>()
                .unwrap()
        };
        let (one, two) = (Machine::new(), Machine::new());
        drop(one.join(&gateway, "shop", &token));
        let first = one.join(&gateway, "shop", &token);
        assert_fields(&listed(), json!({"url": first.url, "conflict": null}));

        let second = two.join(&gateway, "shop", &token);
        wait_until(|| second.log().contains("is also joined as shop"));
        assert_fields(&listed(), json!({"url": second.url, "conflict": first.url}));
        assert!(
            gateway
                .log()
                .contains("two nodes are joined as the workspace shop")
        );
        assert!(
            gateway_machine
                .run_ok("workspace list")
                .contains("conflict")
        );
    });
}

/// A remote workspace with one transcript, and a client that streams its feed.
struct FollowedWorkspace {
    id: &'static str,
    token: String,
    node: Option<Service>,
    machine: Machine,
    transcript: Transcript,
    stream: Events,
    streamed: Vec<Value>,
}

impl FollowedWorkspace {
    fn stream_path(id: &str) -> String {
        format!("/workspaces/{id}/transcript/stream?since=0")
    }

    /// Reads until it has `count` entries, and resumes through `replica` whenever the stream closes.
    fn stream_up_to(&mut self, count: usize, replica: &Bearer) {
        while self.streamed.len() < count {
            if let Some((name, entry)) = self.stream.event() {
                assert_eq!(name, "line", "{entry}");
                self.streamed.push(entry["content"].clone());
            } else {
                let path = Self::stream_path(self.id);
                let last_id = &self.stream.last_id;
                self.stream =
                    eventually(|| Events::try_open(replica.resume_request(&path, last_id)));
            }
        }
    }
}

#[test]
fn no_follower_misses_or_repeats_an_entry_whatever_is_killed() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let gateway_machine = Machine::with_postgres(&postgres);
    // Both start at once, so that both try to migrate the empty database.
    let mut replicas = thread::scope(|scope| {
        let starting = [(); 2].map(|()| scope.spawn(|| gateway_machine.gateway(&[])));
        starting.map(|thread| thread.join().unwrap())
    });
    let viewer = gateway_machine.run_ok("token create --role read");
    let mut workspaces = ["a", "b", "c"].map(|id| {
        let machine = Machine::new();
        let token = gateway_machine.run_ok(&format!("workspace add {id}"));
        let transcript = machine.transcript(&numbered(0..1));
        let node = Some(machine.join(&replicas[1], id, &token));
        let stream = replicas[0]
            .with_token(&viewer)
            .stream(&FollowedWorkspace::stream_path(id));
        FollowedWorkspace {
            id,
            token,
            node,
            machine,
            transcript,
            stream,
            streamed: Vec::new(),
        }
    });
    // Each round writes 150 entries, kills one process, and writes 150 more.
    for round in 0..4 {
        let written = 1 + 300 * (round + 1);
        for workspace in &mut workspaces {
            workspace
                .transcript
                .write_prompts(&numbered(written - 300..written - 150));
        }
        match round {
            0 => replicas[0] = gateway_machine.gateway(&[]),
            1 => {
                let first = &mut workspaces[0];
                drop(first.node.take());
                first.node = Some(first.machine.join(&replicas[0], first.id, &first.token));
            }
            2 => {
                postgres.crash();
                let refused = replicas[1]
                    .with_token(&viewer)
                    .get("/workspaces/a/transcript");
                assert!(!refused.refused(503).contains("prompt"));
                assert!(refused.header("retry-after").is_some());
                postgres.start_server();
            }
            _ => replicas[1] = gateway_machine.gateway(&[]),
        }
        for workspace in &mut workspaces {
            workspace
                .transcript
                .write_prompts(&numbered(written - 150..written));
            workspace.stream_up_to(written, &replicas[(round + 1) % 2].with_token(&viewer));
            assert_eq!(workspace.streamed, numbered(0..written), "round {round}");
        }
    }
    let polled = replicas[0]
        .with_token(&viewer)
        .read_all_pages("/workspaces/a/transcript?", 0);
    assert_eq!(contents(&polled), numbered(0..1201));
    assert!(gateway_machine.run_ok("audit verify").lines().count() >= 4);
    assert!(!gateway_machine.data.exists());
}
