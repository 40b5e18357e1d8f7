//! Managing workspaces and tokens, and verifying the audit log's hash chain. Each test runs on
//! SQLite and on PostgreSQL.

use std::{fs, thread};

use crate::support::*;

const ORG: &str = "/admin/orgs/default";

#[test]
fn an_org_is_administered_over_http() {
    on_both_databases(|machine| {
        let admin = machine.run_ok("token create --role admin");
        let other_org_admin = machine.run_ok("token create --role admin --org acme");
        let gateway = machine.gateway(&[]);
        let admin = gateway.with_token(&admin);
        let other_org_admin = gateway.with_token(&other_org_admin);
        let add = |body| admin.post(&format!("{ORG}/workspaces"), body);
        let shop = add(json!({"id": "shop", "runtime": "cursor"})).ok();
        assert_eq!(
            gateway
                .with_token(shop["token"].as_str().unwrap())
                .get(FEED)
                .ok()["supported"],
            false
        );
        assert!(add(json!({"id": "shop"})).refused(400).contains("already"));
        let error = add(json!({"id": "host", "cwd": "/"})).refused(400);
        assert!(error.contains("cwd"), "{error}");
        other_org_admin
            .post("/admin/orgs/acme/workspaces", json!({"id": "shop"}))
            .ok();
        assert_eq!(
            each(
                &admin.get(&format!("{ORG}/workspaces")).ok()["workspaces"],
                "/runtime"
            ),
            ["cursor"]
        );

        let create = |body| admin.post(&format!("{ORG}/tokens"), body);
        let error = create(json!({"role": "read", "expires": "2001-01-01T00:00:00Z"})).refused(400);
        assert!(error.contains("expires"), "{error}");
        let created = create(json!({"role": "read", "workspace": "shop", "expires": "30d"})).ok();
        let id = created["id"].as_str().unwrap();
        let viewer = gateway.with_token(created["token"].as_str().unwrap());
        for _ in 0..3 {
            viewer.get(FEED).ok();
        }
        assert!(!admin.get(&format!("{ORG}/tokens")).text().contains("lga_"));
        other_org_admin
            .delete(&format!("/admin/orgs/acme/tokens/{id}"))
            .refused(404);
        admin.delete(&format!("{ORG}/tokens/{id}")).ok();
        viewer.get(FEED).refused(401);

        let logs = |query: String| admin.get(&format!("{ORG}/audit-logs?{query}")).ok();
        let first = logs(format!("actor={id}&workspace=shop&limit=2"));
        let rest = logs(format!(
            "actor={id}&after={}",
            first["next"].as_str().unwrap()
        ));
        assert_eq!(each(&first["events"], "/path"), vec![json!(FEED); 2]);
        assert_eq!(each(&rest["events"], "/path"), vec![json!(FEED)]);
        assert_eq!(rest.get("next"), None);
        assert!(first["events"][0]["id"].as_u64() > first["events"][1]["id"].as_u64());
        for empty in [
            "to=2001-01-01T00:00:00Z",
            "from=2999-01-01T00:00:00Z",
            "actor=%00'",
        ] {
            assert_eq!(logs(empty.into())["events"], json!([]));
        }
        assert!(
            !each(
                &other_org_admin.get("/admin/orgs/acme/audit-logs").ok()["events"],
                "/actor"
            )
            .contains(&json!(id))
        );
        admin.delete(&format!("{ORG}/workspaces/shop")).ok();
        admin.get(FEED).refused(404);
        other_org_admin.get(FEED).refused(503);
    });
}

#[test]
fn concurrent_commands_migrate_once_and_share_one_audit_chain() {
    on_both_databases(|machine| {
        thread::scope(|scope| {
            for n in 0..6 {
                scope.spawn(move || machine.run_ok(&format!("workspace add w{n}")));
            }
        });
        assert_eq!(machine.run_ok("workspace list --json").lines().count(), 6);
        assert!(machine.run_ok("audit verify").contains("-main 6 "));
        machine.sql(
            "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
             SELECT 9999, 'later', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1",
        );
        assert!(one_line_failure(machine.run(&["gateway"])).contains("a newer loggia wrote it"));
    });
}

#[test]
fn verify_names_the_first_event_that_was_changed_or_removed() {
    on_both_databases(|machine| {
        for _ in 0..5 {
            machine.run_ok("token create --role read");
        }
        fs::write(
            machine.home.join("heads"),
            format!("\u{feff}{}\r\n\r\n", machine.run_ok("audit verify")),
        )
        .unwrap();
        let verify = || one_line_failure(machine.run(&["audit", "verify", "--heads", "heads"]));
        machine.run_ok("audit verify --heads heads");
        let other_key = machine
            .command(&["audit", "verify"])
            .env("LOGGIA_AUDIT_KEY", "00".repeat(32))
            .checked_output();
        assert!(one_line_failure(other_key).contains("not written with this key"));

        machine.sql("DELETE FROM events WHERE seq = 5");
        machine.run_ok("audit verify");
        assert!(verify().contains("number 5 to 5 were removed from the end"));
        machine.run_ok("token create --role read");
        assert!(verify().contains("written over"));
        machine.sql("DELETE FROM events WHERE seq = 3");
        assert!(verify().contains("event number 3 of chain"));
        machine.sql("UPDATE events SET actor = 'another' WHERE seq = 2");
        assert!(verify().contains("event 2 was changed"));
        machine.sql(
            "INSERT INTO event_anchors SELECT chain, seq, mac, mac FROM events WHERE seq = 4;
             DELETE FROM events WHERE seq <= 4",
        );
        assert!(verify().contains("not by pruning"));
    });
}

/// The fixture's events are years old. Verifying them also shows that the chain's format is unchanged.
#[test]
fn pruning_leaves_the_chain_verifiable_and_never_hides_a_change() {
    for (tampered, events_left) in [(false, 0), (true, 2)] {
        on_both_databases(|machine| {
            let run = |arguments: &[&str]| {
                machine
                    .command(arguments)
                    .env("LOGGIA_AUDIT_KEY", "5e".repeat(32))
                    .checked_output()
            };
            stdout(run(&["audit", "verify"]));
            machine.sql(include_str!("../fixtures/old-events.sql"));
            assert!(stdout(run(&["audit", "verify"])).contains("-main 3 "));
            if tampered {
                machine.sql("UPDATE events SET actor = 'another' WHERE seq = 2");
            }
            let admin = stdout(run(&["token", "create", "--role", "admin"]));
            let gateway = Service::start(
                machine
                    .command(&["gateway"])
                    .env("LOGGIA_AUDIT_KEY", "5e".repeat(32)),
            );
            let old_events = || {
                gateway
                    .with_token(admin.trim())
                    .get(&format!("{ORG}/audit-logs?to=2021-01-01T00:00:00Z"))
                    .ok()["events"]
                    .as_array()
                    .unwrap()
                    .len()
            };
            wait_until(|| old_events() == events_left);
            assert_eq!(run(&["audit", "verify"]).status.success(), !tampered);
        });
    }
}
