//! Tokens' names, the push role, limits on expiry, and the audit events of changes to tokens. Each
//! test runs on SQLite and on PostgreSQL.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use crate::support::*;

const TOKENS: &str = "/admin/orgs/default/tokens";

#[test]
fn a_name_is_shown_in_lists_and_events_and_must_be_one_line() {
    on_both_databases(|machine| {
        let admin = machine.run_ok("token create --role admin --name deploy");
        assert!(machine.run_ok("token list").ends_with("deploy"));
        let gateway = machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        let (id, named) = admin.issue(json!({"role": "read", "name": "Büro <b>"}));
        assert_eq!(named.get("/api/v1/me").ok()["name"], "Büro <b>");
        assert_eq!(
            each(&admin.get(TOKENS).ok()["tokens"], "/name"),
            ["deploy", "Büro <b>"]
        );
        assert_eq!(
            each(&admin.audit_events(&format!("actor={id}")), "/actorName"),
            ["Büro <b>"]
        );
        for name in [" ", "two\nlines", &"x".repeat(255), &admin.token] {
            let error = admin
                .post(TOKENS, json!({"role": "read", "name": name}))
                .refused(400);
            assert!(error.contains("name"), "{error}");
        }
        machine.sql("UPDATE events SET actor_name = 'another' WHERE actor_name = 'deploy'");
        assert!(one_line_failure(machine.run(&["audit", "verify"])).contains("was changed"));
    });
}

#[test]
fn a_push_token_pushes_to_its_own_workspace_and_reads_nothing() {
    on_both_databases(|machine| {
        for command in ["shop --push", "other --push", "remote"] {
            machine.run_ok(&format!("workspace add {command}"));
        }
        let admin = machine.run_ok("token create --role admin");
        let gateway = machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        for workspace in [Value::Null, json!("remote")] {
            admin
                .post(TOKENS, json!({"role": "push", "workspace": workspace}))
                .refused(400);
        }
        let [own, other] =
            ["shop", "other"].map(|id| admin.issue(json!({"role": "push", "workspace": id})).1);
        let node_machine = Machine::new();
        node_machine.transcript(&["from a job"]);
        assert!(
            one_line_failure(node_machine.push(&gateway.url, &other.token)).contains("workspace")
        );
        stdout(node_machine.push(&gateway.url, &own.token));
        assert_eq!(contents(&admin.get(FEED).ok()), ["from a job"]);
        for path in [FEED, "/api/v1/transcripts", "/api/v1/changes"] {
            own.get(path).refused(403);
        }
        Reply::to(gateway.rpc("tools/list", json!({})).bearer_auth(&own.token)).refused(403);
    });
}

#[test]
fn no_token_that_reads_outlasts_the_token_that_made_it() {
    on_both_databases(|machine| {
        machine.run_ok("workspace add shop --push");
        let admin: Value = machine
            .run_ok("token create --role admin --expires 1h --json")
            .parse()
            .unwrap();
        let limit = &admin["expires"];
        assert!(limit.is_string());
        let gateway = machine.gateway(&[]);
        let admin = gateway.with_token(admin["token"].as_str().unwrap());
        let expiry = |fields| admin.post(TOKENS, fields).ok()["expires"].take();
        assert_eq!(expiry(json!({"role": "admin"})), *limit);
        assert_eq!(expiry(json!({"role": "read", "expires": "30d"})), *limit);
        assert!(
            expiry(json!({"role": "read", "expires": "1m"}))
                .as_str()
                .unwrap()
                < limit.as_str().unwrap()
        );
        assert_eq!(
            expiry(json!({"role": "push", "workspace": "shop"})),
            Value::Null
        );
        let code = admin.post("/api/v1/sign-in/codes", json!({})).ok();
        assert_eq!(
            gateway.post("/api/v1/sign-in", code).ok()["expires"],
            *limit
        );
    });
}

#[test]
fn a_change_whose_event_cannot_be_written_is_not_made() {
    on_both_databases(|machine| {
        machine.run_ok("workspace add shop");
        let issued: Value = machine
            .run_ok("token create --role read --json")
            .parse()
            .unwrap();
        let state = || {
            [
                machine.run_ok("token list --json"),
                machine.run_ok("workspace list --json"),
            ]
        };
        let before = state();
        machine.sql("ALTER TABLE events RENAME COLUMN token_id TO hidden");
        for command in [
            "token create --role admin",
            &format!("token revoke {}", issued["id"].as_str().unwrap()),
            "workspace add other",
            "workspace rotate shop",
            "workspace remove shop",
        ] {
            one_line_failure(machine.run(&command.split(' ').collect::<Vec<_>>()));
            assert_eq!(state(), before, "{command}");
        }
    });
}

#[test]
fn signing_out_revokes_only_a_token_that_came_from_signing_in() {
    on_both_databases(|machine| {
        let admin = machine.run_ok("token create --role admin");
        let gateway = machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        let code = admin.post("/api/v1/sign-in/codes", json!({})).ok();
        let issued = gateway.post("/api/v1/sign-in", code).ok();
        let browser = gateway.with_token(issued["token"].as_str().unwrap());
        for (caller, revoked, status) in [(&browser, true, 401), (&admin, false, 200)] {
            assert_eq!(
                caller.post("/api/v1/sign-out", json!({})).ok()["revoked"],
                revoked
            );
            assert_eq!(caller.get("/api/v1/me").status, status);
        }
    });
}

#[test]
fn sign_ins_that_hang_up_make_at_most_ten_events_in_any_second() {
    on_both_databases(|machine| {
        let admin = machine.run_ok("token create --role admin");
        let gateway = machine.gateway(&[]);
        let head = "POST /api/v1/sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
            Content-Length: 50\r\nExpect: 100-continue\r\n\r\n";
        let began = jiff::Timestamp::now().as_second();
        for _ in 0..300 {
            let mut connection = TcpStream::connect(gateway.address()).unwrap();
            connection.write_all(head.as_bytes()).unwrap();
            // The interim answer shows that the request has reached its handler.
            connection
                .read_exact(&mut [0; "HTTP/1.1 100".len()])
                .unwrap();
        }
        let recorded = eventually(|| {
            let events = gateway.with_token(&admin).audit_events("actor=anonymous");
            Some(events.as_array()?.len() as i64).filter(|count| *count > 0)
        });
        let seconds = jiff::Timestamp::now().as_second() - began + 1;
        assert!(recorded <= 10 * seconds + 1, "{recorded} in {seconds} s");
    });
}
