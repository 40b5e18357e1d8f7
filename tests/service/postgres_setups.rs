//! PostgreSQL as it is really run: with a standby, behind a pooler, and over TLS.

use std::{
    fs,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use crate::support::*;

fn url_of_both(first: &Postgres, second: &Postgres) -> String {
    format!(
        "postgres://loggia@127.0.0.1:{},127.0.0.1:{}/postgres",
        first.port, second.port
    )
}

#[test]
fn a_switchover_under_pushes_loses_nothing_that_was_acknowledged() {
    let Some(primary) = Postgres::start() else {
        return;
    };
    let standby = primary.start_synchronous_standby();
    let machine = Machine::with_database(&url_of_both(&standby, &primary));
    let token = machine.run_ok("workspace add shop --push");
    let gateway = machine.gateway(&[]);
    let viewer = gateway.with_token(&token);
    let stored = || {
        let reply = viewer.get(&format!("{FEED}?limit=1"));
        (reply.status == 200).then(|| reply.ok()["total"].as_u64().unwrap())
    };
    // This machine never pushes again, so only the standby can have saved its entries.
    let finished_job = Machine::new();
    let acknowledged = finished_job.transcript(&numbered(0..50));
    let node_machine = Machine::new();
    let mut growing = node_machine.transcript(NO_PROMPTS);
    let _node = node_machine.serve_and_push(&gateway.url, &token);

    let is_over = AtomicBool::new(false);
    let written = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut written = 0;
            while !is_over.load(Ordering::Relaxed) {
                growing.write_prompts(&numbered(written..written + 1));
                written += 1;
                thread::sleep(Duration::from_millis(10));
            }
            written
        });
        let switchover = scope.spawn(|| {
            wait_until(|| stored() > Some(10));
            stdout(finished_job.push(&gateway.url, &token));
            let before = stored().unwrap();
            primary.restart_as_standby();
            viewer.get(FEED).refused(503);
            standby.promote();
            assert!(eventually(stored) >= before);
            wait_until(|| stored() > Some(before + 10));
        });
        let outcome = switchover.join();
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap();
        writer.join().unwrap()
    });
    wait_until(|| stored() == Some(written as u64 + 50));
    for (transcript, count) in [(&acknowledged, 50), (&growing, written)] {
        assert_eq!(
            contents(&viewer.read_all_pages(&shop_lines(&transcript.id), 0)),
            numbered(0..count)
        );
    }
    machine.run_ok("audit verify");
}

#[test]
fn a_start_says_why_each_host_cannot_be_used() {
    let Some(read_only) = Postgres::start() else {
        return;
    };
    read_only.restart_as_standby();
    let error = one_line_failure(Machine::with_postgres(&read_only).run(&["gateway"]));
    assert!(
        error.contains(&format!("{}: it is read-only", read_only.port)),
        "{error}"
    );
}

#[test]
fn a_user_who_may_not_create_tables_is_told_what_to_do() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    postgres.query("CREATE USER guest; REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    let machine = Machine::with_database(&postgres.url.replace("loggia@", "guest@"));
    let error = one_line_failure(machine.run(&["gateway"]));
    assert!(
        error.contains("permission denied for schema public; make this user the owner"),
        "{error}"
    );
}

#[test]
fn a_database_that_is_not_utf8_is_refused_untouched() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    for encoding in ["LATIN1", "SQL_ASCII"] {
        let name = encoding.to_lowercase();
        postgres.query(&format!(
            "CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'"
        ));
        let machine = Machine::with_database(&format!("{}?dbname={name}", postgres.url));
        let error = one_line_failure(machine.run(&["gateway"]));
        assert!(
            error.contains(&format!("its encoding is {encoding}")),
            "{error}"
        );
        assert_eq!(
            machine.count("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"),
            0
        );
    }
}

#[test]
fn two_replicas_work_behind_pgbouncer_in_transaction_mode() {
    for settings in ["", "server_round_robin = 1\ndefault_pool_size = 4"] {
        let Some(postgres) = Postgres::start() else {
            return;
        };
        let Some(pooler) = PgBouncer::start(&postgres, settings) else {
            return;
        };
        let machine = Machine::with_database(&pooler.url);
        let replicas = thread::scope(|scope| {
            let starting = [(); 2].map(|()| scope.spawn(|| machine.gateway(&[])));
            starting.map(|thread| thread.join().unwrap())
        });
        let token = machine.run_ok("workspace add shop --push");
        let viewer = replicas[1].with_token(&token);
        let mut stream = viewer.stream(&format!("{FEED}/stream?since=0"));
        let node_machine = Machine::new();
        let mut transcript = node_machine.transcript(NO_PROMPTS);
        let _node = node_machine.serve_and_push(&replicas[0].url, &token);
        for text in numbered(0..4) {
            transcript.write_prompts(&[&text]);
            thread::scope(|scope| {
                for _ in 0..8 {
                    scope.spawn(|| viewer.get(FEED).ok());
                }
            });
            assert_eq!(stream.next_contents(1), [text]);
        }
        assert_eq!(
            search_hits(&viewer, &format!("{SHOP}/search?q=prompt")).len(),
            4
        );
        machine.run_ok("workspace rotate shop");
        assert_eq!(stream.event(), None);
        machine.run_ok("audit verify");
    }
}

/// Runs a command on the database at `host` with this query string. Returns any error.
fn failure_to_connect(postgres: &Postgres, host: &str, query: &str) -> Option<String> {
    let url = format!("{}?{query}", postgres.url.replace("127.0.0.1", host));
    let output = Machine::with_database(&url).run(&["token", "list"]);
    let log = String::from_utf8(output.stderr).unwrap();
    (!output.status.success()).then_some(log)
}

#[test]
fn tls_is_never_weaker_than_the_url_asks_and_a_refused_certificate_is_explained() {
    let (Some(postgres), Some(openssl)) = (Postgres::start(), find_program("openssl")) else {
        return;
    };
    let assert_refused = |host, query: &str, cause: &str| {
        let error = failure_to_connect(&postgres, host, query).expect(query);
        assert!(error.contains(cause), "{query}: {error}");
    };
    assert_refused("127.0.0.1", "sslmode=require", "TLS");

    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let run_openssl = |arguments: &str| {
        let mut command = Command::new(&openssl);
        stdout(
            command
                .env_clear()
                .current_dir(&folder)
                .args(arguments.split(' '))
                .output()
                .unwrap(),
        )
    };
    let root = |name: &str| format!("sslrootcert={}/{name}.crt", folder.path().display());
    let new_key = "-newkey rsa:2048 -nodes -subj /CN=localhost";
    for name in ["authority", "other"] {
        run_openssl(&format!(
            "req -x509 {new_key}-{name} -keyout {name}.key -out {name}.crt"
        ));
    }
    run_openssl(&format!(
        "req -new {new_key} -keyout server.key -out server.csr"
    ));
    fs::write(folder.path().join("names"), "subjectAltName=DNS:localhost").unwrap();
    let sign = "x509 -req -in server.csr -CA authority.crt -CAkey authority.key -set_serial 1 -out server.crt";
    run_openssl(&format!("{sign} -extfile names"));
    postgres.restart_with_tls(&read("server.crt"), &read("server.key"));
    for (host, query) in [
        ("127.0.0.1", "sslmode=require".into()),
        (
            "127.0.0.1",
            format!("sslmode=verify-ca&{}", root("authority")),
        ),
        (
            "localhost",
            format!("sslmode=verify-full&{}", root("authority")),
        ),
    ] {
        assert_eq!(failure_to_connect(&postgres, host, &query), None, "{query}");
    }
    assert_refused("localhost", "sslmode=verify-full", "sslrootcert=");
    assert_refused(
        "localhost",
        &format!("sslmode=require&{}", root("other")),
        "not trusted",
    );
    assert_refused(
        "127.0.0.1",
        &format!("sslmode=verify-full&{}", root("authority")),
        "host name",
    );
    assert_refused(
        "localhost",
        "sslmode=require&channel_binding=require",
        "channel_binding",
    );

    let verify = format!("sslmode=verify-full&{}", root("authority"));
    postgres.restart_with_tls(&read("authority.crt"), &read("authority.key"));
    assert_refused("localhost", &verify, "self-signed");

    // Before OpenSSL 3.2, a certificate with no extension is version 1. Later, that takes a flag.
    run_openssl(sign);
    if !run_openssl("x509 -in server.crt -noout -text").contains("Version: 1") {
        run_openssl(
            "req -x509v1 -config /dev/null -key server.key -subj /CN=localhost -out server.crt",
        );
    }
    postgres.restart_with_tls(&read("server.crt"), &read("server.key"));
    for query in [&verify, "sslmode=require"] {
        assert_refused("localhost", query, "version 1");
    }
}
