//! Nodes in the background: those that `loggia start` runs, and those that a command starts.

use std::{fs, process::Output};

use crate::support::*;

const STARTED: &str = "started a node";

fn stderr(output: &Output) -> String {
    String::from_utf8(output.stderr.clone()).unwrap()
}

fn status_of(url: &Value, path: &str) -> u16 {
    let client = reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only([]);
    let url = format!("{}{path}", url.as_str().unwrap());
    Reply::to(client.build().unwrap().get(url)).status
}

#[test]
fn start_status_and_stop_manage_one_node() {
    let machine = BackgroundMachine::new();
    machine.transcript(&["hello"]);
    assert_eq!(machine.run(&["status"]).status.code(), Some(3));
    assert_eq!(machine.status(), json!({"running": false}));
    assert!(stderr(&machine.run(&["stop"])).contains("no loggia is running"));
    assert!(!machine.data.exists());

    let printed = machine.run_ok("start --log-level trace");
    let status = machine.status();
    let url = status["url"].as_str().unwrap();
    let expected = format!("listening on {url}\ndashboard at {url}/#code=");
    let code = printed.strip_prefix(&expected).unwrap();
    let counts = status["states"].as_object().unwrap().values();
    assert_eq!(counts.filter_map(Value::as_u64).sum::<u64>(), 1);
    assert_eq!(status_of(&status["url"], "/api/v1/sessions"), 200);

    let again = machine.run(&["start"]);
    assert!(stderr(&again).contains("already running"));
    assert!(stdout(again).starts_with(&expected));
    assert_eq!(machine.status()["pid"], status["pid"]);

    machine.run_ok("stop");
    assert_eq!(machine.status(), json!({"running": false}));
    let log = machine.log();
    assert!(log.contains("listening on") && log.contains("`loggia stop`"));
    assert!(!log.contains(code) && !log.contains(&machine.owner_token()));
}

#[test]
fn start_reports_why_its_node_could_not_run() {
    let machine = BackgroundMachine::new();
    let other = Machine::new();
    let service = other.serve(&[]);
    machine.run_ok("ls");
    let on_demand = machine.status();
    for (flags, cause) in [
        (&["--listen", service.address()][..], "cannot listen on"),
        (&["--push"], "--push needs --join"),
        (&["--demo"], "foreground"),
    ] {
        let error = one_line_failure(machine.command(&["start"]).args(flags).checked_output());
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(machine.status(), on_demand);
    let _gateway = machine.gateway(&[]);
    assert!(one_line_failure(machine.run(&["start"])).contains("a gateway is running"));
}

#[test]
fn stop_ends_a_node_or_a_gateway_in_the_foreground() {
    let machine = Machine::new();
    for verb in ["serve", "gateway"] {
        let service = Service::start(&mut machine.command(&[verb]));
        assert!(machine.run_ok("status").contains(&service.url));
        machine.run_ok("stop");
        assert!(service.exit_status().success());
    }
}

#[test]
fn every_reading_command_starts_a_node_and_answers_from_all_transcripts() {
    let machine = BackgroundMachine::new();
    for _ in 0..50 {
        machine.transcript(&["filler"]);
    }
    let last = machine.transcript(&["needle"]);
    let id = last.id.as_str();
    for (arguments, expected) in [
        (&["ls", "--json", "-n", "100"][..], id),
        (&["tail", id], "needle"),
        (&["search", "needle"], "needle"),
        (&["export", id], "needle"),
        (&["usage", "--json"], ""),
        (&["open", "--no-browser", id], id),
        (&["mcp"], ""),
    ] {
        let output = machine.run(arguments);
        assert!(stderr(&output).contains(STARTED), "{arguments:?}");
        assert!(stdout(output).contains(expected), "{arguments:?}");
        assert!(!stderr(&machine.run(arguments)).contains(STARTED));
        machine.run_ok("stop");
        fs::remove_dir_all(&machine.data).unwrap();
    }
    assert!(one_line_failure(machine.run(&["ls", "--no-start"])).contains("loggia start"));
    machine.run_ok("doctor");
    assert_eq!(machine.status()["running"], false);
}

#[test]
fn commands_that_start_at_once_share_one_node() {
    let machine = BackgroundMachine::new();
    let transcript = machine.transcript(&["hello"]);
    let outputs = std::thread::scope(|scope| {
        let commands = [(); 6].map(|()| scope.spawn(|| machine.run(&["ls", "--json"])));
        commands.map(|command| command.join().unwrap())
    });
    let starters = outputs
        .iter()
        .filter(|output| stderr(output).contains(STARTED));
    assert_eq!(starters.count(), 1);
    for output in outputs {
        assert!(stdout(output).contains(&transcript.id));
    }
    assert_eq!(machine.log().matches("listening on").count(), 1);
}

#[test]
fn what_a_crash_leaves_needs_no_cleaning() {
    let machine = BackgroundMachine::new();
    let transcript = machine.transcript(&["hello"]);
    drop(machine.serve(&[]));
    assert!(machine.data.join("service.json").exists());
    assert_eq!(machine.status(), json!({"running": false}));
    assert!(machine.run_ok("ls --json").contains(&transcript.id));
}

#[test]
fn a_node_that_nobody_asked_for_lets_nobody_in_and_ignores_the_commands_variables() {
    let machine = BackgroundMachine::new();
    let elsewhere = Machine::new();
    let moved = elsewhere.transcript(&["from the harness's variable"]);
    let unwanted = Machine::new();
    unwanted.transcript(&["from loggia's variable"]);
    let port = free_port();
    machine.configure(&format!(
        "listen = '127.0.0.1:{port}'\nrequire-token = false\npush = true\n"
    ));
    let listed = machine
        .command(&["ls", "--json"])
        .env("CLAUDE_CONFIG_DIR", elsewhere.home.join(".claude"))
        .env(
            "LOGGIA_ROOT",
            format!("claude-code={}", unwanted.root.display()),
        )
        .checked_output();
    let only_line: Value = serde_json::from_str(&stdout(listed)).unwrap();
    assert_eq!(only_line["id"], moved.id);

    let url = machine.status()["url"].take();
    assert!(url.as_str().unwrap().starts_with("http://127.0.0.1:"));
    assert_ne!(url, format!("http://127.0.0.1:{port}"));
    assert_eq!(status_of(&url, "/api/v1/sessions"), 401);
}

#[test]
fn a_node_that_nobody_asked_for_prunes_and_expires_nothing() {
    let machine = BackgroundMachine::new();
    machine.transcript(&["kept"]);
    let service = machine.serve(&["--keep"]);
    wait_until(|| machine.count("SELECT count(*) FROM archive_chunks") > 0);
    service.terminate();
    machine.sql("UPDATE archive_transcripts SET grown = 0");
    machine.configure("keep = true\nkeep-days = 1\naudit-days = 1\n");
    let tasks = || {
        let url = machine.status()["url"].take();
        let client = reqwest::blocking::Client::builder()
            .no_proxy()
            .tls_certs_only([]);
        let request = client
            .build()
            .unwrap()
            .get(format!("{}/metrics", url.as_str().unwrap()));
        Reply::to(request.bearer_auth(machine.owner_token()))
            .text()
            .to_owned()
    };

    machine.run_ok("search kept");
    let metrics = tasks();
    assert!(
        metrics.contains("keeping") && !metrics.contains("audit-pruning"),
        "{metrics}"
    );
    assert!(machine.count("SELECT count(*) FROM archive_chunks") > 0);

    machine.run_ok("start");
    assert!(tasks().contains("audit-pruning"));
    wait_until(|| machine.count("SELECT count(*) FROM archive_chunks") == 0);
}

#[test]
fn a_node_that_a_command_started_gives_way_and_another_does_not() {
    let machine = BackgroundMachine::new();
    machine.transcript(&["hello"]);
    let remote = Machine::new();
    let token = remote.run_ok("workspace add shop --push");
    let gateway = remote.gateway(&[]);

    machine.run_ok("ls");
    stdout(machine.push(&gateway.url, &token));
    assert_eq!(machine.status()["running"], false);

    machine.run_ok("ls");
    let service = machine.serve(&[]);
    assert_eq!(machine.status()["pid"], service.pid());
    drop(service);

    machine.run_ok("ls");
    let on_demand = machine.status()["pid"].take();
    machine.run_ok("start");
    let requested = machine.status()["pid"].take();
    assert_ne!(requested, on_demand);
    assert!(one_line_failure(machine.run(&["serve"])).contains("already serving"));
    stdout(machine.push(&gateway.url, &token));
    assert_eq!(machine.status()["pid"], requested);
    machine.run_ok("stop");

    machine.run_ok("ls");
    let own_gateway = machine.gateway(&[]);
    assert_eq!(
        machine.status(),
        json!({"running": true, "url": own_gateway.url, "pid": own_gateway.pid()})
    );
}

#[test]
fn no_command_starts_a_node_on_a_gateways_folder() {
    let machine = BackgroundMachine::new();
    let refuses = || one_line_failure(machine.run(&["ls"])).contains("a gateway's data folder");
    drop(machine.gateway(&[]));
    // Release 0.1.0 leaves only its address.
    fs::remove_file(machine.data.join("gateway")).unwrap();
    assert!(refuses());
    let remote = Machine::new();
    let token = remote.run_ok("workspace add shop --push");
    stdout(machine.push(&remote.gateway(&[]).url, &token));
    assert!(refuses());
    machine.gateway(&[]).terminate();
    assert!(refuses());

    machine.run_ok("start");
    machine.run_ok("stop");
    assert!(stderr(&machine.run(&["ls"])).contains(STARTED));
}

#[test]
fn a_follower_does_not_start_a_node_that_was_stopped() {
    let machine = BackgroundMachine::new();
    let mut transcript = machine.transcript(&["one"]);
    let tail = Process::start(&mut machine.command(&["tail", "-f", "--json"]));
    assert!(tail.line().unwrap().contains("one"));
    machine.run_ok("stop");
    wait_until(|| tail.log().contains("reconnecting"));
    transcript.write_prompts(&["two"]);
    machine.run_ok("start");
    assert!(tail.line().unwrap().contains("two"));
    assert_eq!(tail.log().matches(STARTED).count(), 1);
    assert_eq!(machine.log().matches("listening on").count(), 2);
}

#[test]
fn a_command_says_when_the_node_is_older() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let says_older = |address: Value| {
        fs::write(machine.data.join("service.json"), address.to_string()).unwrap();
        ["ls", "status"].map(|verb| stderr(&machine.run(&[verb])).contains("older"))
    };
    let version = |version| json!({"url": service.url, "version": version});
    assert_eq!(says_older(version(env!("CARGO_PKG_VERSION"))), [false; 2]);
    assert_eq!(says_older(version("10.0.0")), [false; 2]);
    assert_eq!(says_older(version("0.0.10")), [true; 2]);
    assert_eq!(
        says_older(json!({"url": service.url, "certificate": null})),
        [true; 2]
    );
    assert!(one_line_failure(machine.run(&["stop"])).contains("SIGTERM"));
}

#[test]
fn a_full_log_replaces_the_older_one() {
    let machine = BackgroundMachine::new();
    let full = "an earlier line\n".repeat((4 << 20) / 16);
    fs::create_dir(&machine.data).unwrap();
    fs::write(machine.data.join("loggia.log"), &full).unwrap();
    fs::write(machine.data.join("loggia.log.1"), "the oldest line\n").unwrap();
    machine.run_ok("start");
    machine.run_ok("stop");
    assert!(machine.log().contains("listening on") && !machine.log().contains("earlier"));
    assert!(fs::read_to_string(machine.data.join("loggia.log.1")).unwrap() == full);
    assert!(!machine.data.join("loggia.log.2").exists());
}

/// Windows does not let a folder be deleted while a database in it is open.
#[test]
#[cfg(unix)]
fn a_node_in_the_background_ends_when_its_data_folder_is_deleted() {
    let machine = BackgroundMachine::new();
    machine.run_ok("ls");
    let moved = machine.home.join("deleted");
    fs::rename(&machine.data, &moved).unwrap();
    wait_until(|| {
        let lock = fs::File::open(moved.join("service.lock")).unwrap();
        lock.try_lock().is_ok()
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_node_in_the_background_keeps_nothing_of_its_callers() {
    let machine = BackgroundMachine::new();
    // Descriptor 7 is a copy of the pipe that `checked_output` reads to its end.
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"exec "$0" ls 7>&1"#, &machine.binary]);
    shell.env_clear().current_dir(&machine.home);
    shell.env("HOME", &machine.home).env("API_KEY", "secret");
    stdout(shell.env("LOGGIA_DATA_DIR", "data").checked_output());

    let pid = machine.status()["pid"].as_i64().unwrap();
    let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
    assert_eq!(
        read("environ"),
        format!("HOME={}\0", machine.home.display())
    );
    assert_eq!(
        fs::read_link(format!("/proc/{pid}/cwd"))
            .unwrap()
            .as_os_str(),
        "/"
    );
    let log = fs::metadata(machine.data.join("loggia.log")).unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&log) & 0o777, 0o600);
    let session = read("stat").split(' ').nth(5).unwrap().to_owned();
    assert_eq!(session, pid.to_string());
}

#[test]
fn a_node_that_lacks_a_root_keeps_that_roots_indexes() {
    let machine = BackgroundMachine::new();
    let other = Machine::new();
    other.transcript(&["needle"]);
    let service = machine.serve(&["--root", &format!("claude-code={}", other.root.display())]);
    assert_eq!(
        search_hits(&service.owner(), "/api/v1/search?q=needle").len(),
        1
    );
    service.terminate();
    let checkpoints = || fs::read_dir(machine.data.join("index")).unwrap().count();
    assert_eq!(checkpoints(), 1);

    assert_eq!(machine.run_ok("search needle"), "");
    machine.run_ok("stop");
    assert_eq!(checkpoints(), 1);
    machine.sql_in(
        "search.db",
        "CREATE TABLE must_be_kept (count CHECK (count = 1));
         INSERT INTO must_be_kept SELECT count(*) FROM search_sources",
    );
}

#[test]
fn no_command_starts_a_node_that_would_sign_the_audit_log_with_another_key() {
    let machine = BackgroundMachine::new();
    let with_key = |arguments: &[&str]| {
        let mut command = machine.command(arguments);
        command
            .env("LOGGIA_AUDIT_KEY", "5e".repeat(32))
            .checked_output()
    };
    assert!(one_line_failure(with_key(&["ls"])).contains("LOGGIA_AUDIT_KEY"));
    stdout(with_key(&["start"]));
    machine.run_ok("stop");
    assert!(one_line_failure(machine.run(&["ls"])).contains("LOGGIA_AUDIT_KEY"));
    stdout(with_key(&["audit", "verify"]));
}
