//! A token's end also ends the downloads and requests that it began, and its access at a joined
//! node.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use crate::support::*;

const LAST_WORDS: &str = "the last words";

/// Writes a transcript that is far longer than a connection's buffers.
fn long_transcript(machine: &Machine) -> Transcript {
    let mut transcript = machine.transcript(&vec!["x".repeat(50_000); 200]);
    transcript.write_prompts(&[LAST_WORDS]);
    transcript
}

/// Begins each download twice, revokes the token of one of each pair, and reads them to their end.
fn check_downloads(admin: &Bearer, id: &str, routes: &[&str]) {
    let (revoked_id, revoked) = admin.issue(json!({"role": "read"}));
    let begin = |route| {
        [&revoked, admin]
            .map(|caller| Download::begin(caller, &format!("{SHOP}/transcripts/{id}/{route}")))
    };
    let downloads: Vec<_> = routes.iter().map(begin).collect();
    admin
        .delete(&format!("/admin/orgs/default/tokens/{revoked_id}"))
        .ok();
    for (route, pair) in routes.iter().zip(downloads) {
        assert_eq!(
            pair.map(|download| download.rest().contains(LAST_WORDS)),
            [false, true],
            "{route}"
        );
    }
}

#[test]
fn a_download_from_a_node_stops_when_its_token_is_revoked() {
    let machine = Machine::new();
    let transcript = long_transcript(&machine);
    machine.add_local_workspace();
    let service = machine.serve(&["--no-search"]);
    check_downloads(
        &service.owner(),
        &transcript.id,
        &["export?format=jsonl", "records?tail=0"],
    );
}

#[test]
fn a_download_from_a_gateway_stops_when_its_token_is_revoked() {
    on_both_databases(|gateway_machine| {
        let machine = Machine::new();
        let transcript = long_transcript(&machine);
        let admin = gateway_machine.run_ok("token create --role admin");
        let gateway = gateway_machine.gateway(&["--no-search"]);
        let admin = gateway.with_token(&admin);
        stdout(machine.push(
            &gateway.url,
            &gateway_machine.run_ok("workspace add shop --push"),
        ));
        check_downloads(&admin, &transcript.id, &["export?format=jsonl"]);
        admin.delete("/admin/orgs/default/workspaces/shop").ok();

        let _node = machine.join(
            &gateway,
            "shop",
            &gateway_machine.run_ok("workspace add shop"),
        );
        check_downloads(&admin, &transcript.id, &["records?tail=0"]);
    });
}

#[test]
fn a_node_learns_of_a_rotation_without_waiting_for_its_next_registration() {
    on_both_databases(|gateway_machine| {
        let token = gateway_machine.run_ok("workspace add shop");
        let admin = gateway_machine.run_ok("token create --role admin");
        let gateway = gateway_machine.gateway(&[]);
        let machine = Machine::new();
        let node = machine.join(&gateway, "shop", &token);
        let mut stream = node.with_token(&token).stream("/transcript/stream");
        gateway_machine.run_ok("workspace rotate shop");
        assert_eq!(stream.event(), None);
        node.with_token(&token).get("/transcript").refused(401);
        // The oldest refusal is that of the frequent check, which is otherwise not audited.
        let refusals = gateway.with_token(&admin).audit_events("actor=anonymous");
        assert_eq!(
            each(&refusals, "/path").last().unwrap(),
            "/internal/v1/token"
        );
    });
}

#[test]
fn a_request_whose_body_arrives_after_the_revocation_changes_nothing() {
    on_both_databases(|machine| {
        let admin = machine.run_ok("token create --role admin");
        let gateway = machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        let (id, leaving) = admin.issue(json!({"role": "admin"}));
        let body = r#"{"role": "admin"}"#;
        let mut connection = TcpStream::connect(gateway.address()).unwrap();
        write!(
            connection,
            "POST /admin/orgs/default/tokens HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\
             Authorization: Bearer {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\
             Expect: 100-continue\r\n\r\n",
            leaving.token,
            body.len()
        )
        .unwrap();
        // The interim answer shows that the token has been accepted.
        connection
            .read_exact(&mut [0; "HTTP/1.1 100".len()])
            .unwrap();
        admin
            .delete(&format!("/admin/orgs/default/tokens/{id}"))
            .ok();
        connection.write_all(body.as_bytes()).unwrap();
        let mut answer = String::new();
        connection.read_to_string(&mut answer).unwrap();
        assert!(answer.contains("HTTP/1.1 401"), "{answer}");
        assert_eq!(machine.count("SELECT count(*) FROM tokens"), 2);
    });
}
