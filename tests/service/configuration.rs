//! `config.toml`: what takes it, what overrides it, and how its mistakes are reported.

use std::fs;

use crate::support::*;

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let machine = BackgroundMachine::new();
    let [in_file, in_variable, in_flag] = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
    machine.configure(&format!("listen = '{in_file}'\nrequire-token = true\n"));
    let observe = |command: &mut std::process::Command| {
        let service = Service::start(command);
        (
            service.address().to_owned(),
            service.get("/api/v1/sessions").status,
        )
    };

    let mut serve = machine.command(&[]);
    assert_eq!(observe(serve.env_remove("LOGGIA_LISTEN")), (in_file, 401));
    serve
        .env("LOGGIA_LISTEN", &in_variable)
        .env("LOGGIA_REQUIRE_TOKEN", "false");
    assert_eq!(observe(&mut serve), (in_variable, 200));
    serve.args(["--listen", &in_flag, "--require-token"]);
    assert_eq!(observe(&mut serve), (in_flag, 401));
}

#[test]
fn paths_start_at_the_home_folder_or_beside_the_file() {
    let machine = BackgroundMachine::new();
    let other = Machine::new();
    let [first, second] = ["one", "two"].map(|prompt| other.transcript(&[prompt]));
    // The file is as Notepad saves it.
    let file = machine.configure(
        "\u{feff}# Mine\r\n\r\ndata-dir = '~/data'\r\n\
         root = ['claude-code=~/first', 'claude-code=second']\r\n",
    );
    for (transcript, root) in [
        (&first, machine.home.join("first")),
        (&second, file.with_file_name("second")),
    ] {
        fs::create_dir_all(root.join("-a")).unwrap();
        let name = transcript.path.file_name().unwrap();
        fs::copy(&transcript.path, root.join("-a").join(name)).unwrap();
    }
    let run = |arguments: &[&str]| {
        stdout(
            machine
                .command(arguments)
                .env_remove("LOGGIA_DATA_DIR")
                .checked_output(),
        )
    };

    assert!(run(&["doctor"]).contains("second"));
    let listed = run(&["ls", "--json"]);
    assert!(listed.contains(&first.id) && listed.contains(&second.id));
    run(&["workspace", "add", "shop"]);
    assert!(machine.run_ok("workspace list").contains("shop"));
    run(&["stop"]);

    // A list in the file is replaced by a flag, and not added to.
    run(&["start", "--root", "claude-code=first"]);
    let listed = run(&["ls", "--json"]);
    assert!(listed.contains(&first.id) && !listed.contains(&second.id));
}

#[test]
fn each_command_takes_only_the_keys_that_are_meant_for_it() {
    let machine = BackgroundMachine::new();
    let transcript = machine.transcript(&["hello"]);
    machine.configure(
        "keep = true\nworkspace = 'shop'\ncwd = '/elsewhere'\nallow-origin = 'https://a.example'\n",
    );
    let gateway = machine.gateway(&[]);
    let allowed = gateway.get_with("/api/v1/health", "Origin", "https://a.example");
    assert_eq!(
        allowed.header("access-control-allow-origin"),
        Some("https://a.example")
    );
    drop(gateway);
    let _node = machine.serve(&[]);
    assert!(machine.run_ok("ls --json").contains(&transcript.id));

    machine.configure("database = 'postgres://127.0.0.1:1/fleet'");
    assert!(machine.run_ok("token list").contains("owner"));
    let mut without_folder = machine.command(&["token", "list"]);
    let output = without_folder
        .env_remove("LOGGIA_DATA_DIR")
        .checked_output();
    assert!(one_line_failure(output).contains("--database needs"));
}

#[test]
fn a_named_file_is_used_by_a_node_that_a_command_starts() {
    let machine = BackgroundMachine::new();
    let other = Machine::new();
    let transcript = other.transcript(&["hello"]);
    machine.configure("this is not read");
    let setting = format!("root = 'claude-code={}'", other.root.display());
    fs::write(machine.home.join("mine.toml"), setting).unwrap();
    assert!(
        machine
            .run_ok("ls --json --config mine.toml")
            .contains(&transcript.id)
    );
    let error = one_line_failure(machine.run(&["serve", "--config", "absent.toml"]));
    assert!(error.contains("cannot read absent.toml"), "{error}");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let machine = BackgroundMachine::new();
    for (line, cause) in [
        ("require-tokn = true", "unknown key `require-tokn`"),
        ("[serve]", "unknown key `serve`"),
        ("background = 'on-demand'", "unknown key `background`"),
        ("demo = true", "unknown key `demo`"),
        ("poll = 'yes'", "`poll`: give true or false"),
        ("quota = 'lots'", "`quota`: give a size"),
        ("keep-days = 0", "`keep-days`: 0 is not in 1"),
        ("log-level = 'loud'", "`log-level`: give one of error, warn"),
        (
            "stuck-after = ['a', 'b']",
            "`stuck-after`: give a string or a whole number",
        ),
        ("root = ['cursor=/x']", "`root`: loggia reads"),
        ("keep = false", "duplicate key"),
        ("database = postgres://a:hunter2@b/c", ""),
    ] {
        let file = machine.configure(&format!("keep = true\n\n{line}\n"));
        // A command checks every key's name, but only the values that it takes.
        let is_bad_value = cause.starts_with('`');
        let verbs = ["serve", "start", "gateway", "ls"];
        for verb in &verbs[..if is_bad_value { 2 } else { 4 }] {
            let error = one_line_failure(machine.run(&[verb]));
            let expected = format!("{}, line 3: {cause}", file.display());
            assert!(
                error.contains(&expected) && !error.contains("hunter2"),
                "{verb}: {error}"
            );
        }
    }
    Service::start(&mut machine.command(&["--demo"]))
        .get("/api/v1/health")
        .ok();
}

#[test]
fn a_key_that_needs_another_is_checked_together_with_the_flags() {
    let machine = BackgroundMachine::new();
    machine.configure("tls-cert = 'cert.pem'\n");
    assert!(one_line_failure(machine.run(&["serve"])).contains("--tls-key"));
    let error = one_line_failure(machine.run(&["serve", "--tls-key", "key.pem"]));
    assert!(error.contains("cert.pem"), "{error}");
}
