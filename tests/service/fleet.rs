//! Gateways and joined nodes, as real processes.

use std::{fs, thread};

use crate::support::*;

#[test]
fn a_node_reads_the_same_through_a_gateway() {
    let (hub, remote) = (Machine::new(), Machine::new());
    remote.load_claude_fixture("2.1.358-print");
    fs::create_dir(remote.root.join("-home-dev-shop/memory")).unwrap();
    fs::write(remote.root.join("-home-dev-shop/memory/a.md"), "A note.").unwrap();
    let outside = remote.transcript_in("/srv", &["not in the workspace"]);
    let (token, viewer, gateway) = (
        hub.run_ok("workspace add shop"),
        hub.run_ok("token create --role read"),
        hub.gateway(&[]),
    );
    let node = remote.join(&gateway, "shop", &token);
    let of = |number, route| format!("transcripts/{}{route}", scenario(number));
    let routes = [
        "transcript?limit=3".into(),
        "transcript?session=latest".into(),
        "transcripts?limit=4".into(),
        "memories".into(),
        of(6, ""),
        of(6, "/lines?since=1&types=tool_call"),
        of(4, "/lines/2"),
        of(5, "/lines/2/images/0"),
        of(1, "/records?tail=3"),
    ];
    for path in routes.map(|route| format!("/workspaces/shop/{route}")) {
        let (direct, proxied) = (
            node.with_token(&token).get(&path),
            gateway.with_token(&viewer).get(&path),
        );
        assert_eq!(
            (proxied.status, proxied.header("content-type")),
            (200, direct.header("content-type")),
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
    let tail = hub
        .command(&["tail", &scenario(6), "--url", &gateway.url])
        .env("LOGGIA_TOKEN", &viewer)
        .checked_output();
    assert!(stdout(tail).contains("subagent "));
    drop(node);
    gateway.with_token(&token).get(FEED).refused(502);
}

#[test]
fn a_node_waits_for_its_gateway_and_drops_a_token_that_is_refused() {
    let (hub, remote, listen) = (
        Machine::new(),
        Machine::new(),
        format!("127.0.0.1:{}", free_port()),
    );
    let (old, file, url) = (
        hub.run_ok("workspace add shop"),
        remote.home.join("token"),
        format!("http://{listen}"),
    );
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

    let new = hub.run_ok("workspace rotate shop");
    let gateway = hub.gateway(&["--listen", &listen]);
    assert_eq!(stream.event(), None);
    node.with_token(&old).get("/transcript").refused(401);
    fs::write(&file, &new).unwrap();
    eventually(|| (gateway.with_token(&new).get(FEED).status == 200).then_some(()));
}

#[test]
fn the_fleet_is_one_list_and_one_stream() {
    let (hub, one, two) = (Machine::new(), Machine::new(), Machine::new());
    let [a, b, admin, only_b] = [
        "workspace add a",
        "workspace add b",
        "token create --role admin",
        "token create --role read --workspace b",
    ]
    .map(|verb| hub.run_ok(verb));
    let gateway = hub.gateway(&[]);
    let (fleet, mut shared) = (gateway.with_token(&admin), one.transcript(NO_PROMPTS));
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

    let (mut hrefs, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let list = fleet
            .get(&format!("/api/v1/transcripts?limit=1&after={cursor}"))
            .ok();
        hrefs.extend(each(&list["transcripts"], "/workspace"));
        after = list["next"].as_str().map(Into::into);
    }
    assert_eq!(hrefs, ["b", "a", "b"]);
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

    let (added, three) = (
        fleet
            .post("/admin/orgs/default/workspaces", json!({"id": "c"}))
            .ok(),
        Machine::new(),
    );
    let _node_c = three.join(&gateway, "c", added["token"].as_str().unwrap());
    let late = three.transcript(&["late"]);
    // Its summary comes, unless it was written before the gateway connected.
    while !matches!(viewers[0].event().unwrap(), (name, data) if data["workspace"] == "c" && (name == "refresh" || data["id"] == late.id))
    {
    }
}

#[test]
fn no_follower_misses_or_repeats_an_entry_whatever_is_killed() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let hub = Machine::with_postgres(&postgres);
    let mut replicas = thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| hub.gateway(&[])))
            .map(|started| started.join().unwrap())
    });
    let viewer = hub.run_ok("token create --role read");
    let mut workspaces = ["a", "b", "c"].map(|id| {
        let (machine, token) = (Machine::new(), hub.run_ok(&format!("workspace add {id}")));
        let (transcript, node) = (
            machine.transcript(&numbered(0..1)),
            machine.join(&replicas[1], id, &token),
        );
        let path = format!("/workspaces/{id}/transcript");
        let stream = replicas[0]
            .with_token(&viewer)
            .stream(&format!("{path}/stream?since=0"));
        (
            id,
            machine,
            token,
            Some(node),
            transcript,
            stream,
            Vec::new(),
        )
    });
    for round in 0..4 {
        let written = 1 + 300 * (round + 1);
        for (.., transcript, _, _) in &mut workspaces {
            transcript.write_prompts(&numbered(written - 300..written - 150));
        }
        match round {
            0 => replicas[0] = hub.gateway(&[]),
            1 => {
                let (id, machine, token, node, ..) = &mut workspaces[0];
                node.take();
                *node = Some(machine.join(&replicas[0], id, token));
            }
            2 => {
                postgres.crash();
                let refused = replicas[1]
                    .with_token(&viewer)
                    .get("/workspaces/a/transcript");
                assert!(
                    !refused.refused(503).contains("prompt")
                        && refused.header("retry-after").is_some()
                );
                postgres.start_server();
            }
            _ => replicas[1] = hub.gateway(&[]),
        }
        for (id, .., transcript, stream, streamed) in &mut workspaces {
            transcript.write_prompts(&numbered(written - 150..written));
            let (replica, path) = (
                replicas[(round + 1) % 2].with_token(&viewer),
                format!("/workspaces/{id}/transcript"),
            );
            while streamed.len() < written {
                match stream.event() {
                    Some((name, entry)) if name == "line" => {
                        streamed.push(entry["content"].clone())
                    }
                    Some(other) => panic!("{other:?}"),
                    None => {
                        *stream =
                            eventually(|| {
                                Events::try_open(replica.resume_request(
                                    &format!("{path}/stream?since=0"),
                                    &stream.last_id,
                                ))
                            })
                    }
                }
            }
            assert_eq!(*streamed, numbered(0..written), "round {round}");
        }
    }
    assert_eq!(
        contents(
            &replicas[0]
                .with_token(&viewer)
                .read_all_pages("/workspaces/a/transcript?", 0)
        ),
        numbered(0..1201)
    );
    assert!(hub.run_ok("audit verify").lines().count() >= 4 && !hub.data.exists());
}
