//! `loggia setup`, which must change nothing in a harness's settings but its own lines.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::*;

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";

fn write(machine: &Machine, path: &str, text: &str) -> PathBuf {
    let path = machine.home.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

fn read_json(machine: &Machine, path: &str) -> Value {
    serde_json::from_slice(&fs::read(machine.home.join(path)).unwrap()).unwrap()
}

/// The text of every file in the home folder, apart from loggia's own data.
fn files(machine: &Machine) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    let mut pending = vec![machine.home.clone()];
    while let Some(path) = pending.pop() {
        if !path.is_dir() {
            found.insert(path.clone(), fs::read_to_string(path).unwrap());
        } else if path != machine.data {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        }
    }
    found
}

fn is_subsequence(part: &str, whole: &str) -> bool {
    let mut rest = whole.chars();
    part.chars()
        .all(|character| rest.any(|other| other == character))
}

#[test]
fn adding_keeps_every_byte_and_removing_gives_the_files_back() {
    let own_hook = r#"{"hooks": [{"type": "command", "command": "loggia hook"}]}"#;
    let commented = format!(
        "// Mine.\n{{\n\t\"z\": 1.50, // last\n\t\"hooks\": {{\n\t\t/* keep */\n\t\t\"SessionStart\": [\n\t\t\t{own_hook}\n\t\t],\n\t\t\"Stop\": []\n\t}},\n\t\"a\": \"\\u00e9\"\n}}"
    );
    let toml = "# Mine.\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = \"y\"\n# The end.\n";
    for (json, toml) in [
        (commented.clone(), toml.to_owned()),
        (
            format!("\u{feff}{}\r\n", commented.replace('\n', "\r\n")),
            format!("\u{feff}{}", toml.replace('\n', "\r\n")),
        ),
        (
            "{\n  \"hooks\": {},\n  \"mcpServers\": {}\n}\n".into(),
            toml.trim_end().into(),
        ),
        ("{}".into(), String::new()),
    ] {
        let machine = Machine::new();
        for path in [CLAUDE, ".claude.json", GEMINI, ".codex/hooks.json"] {
            write(&machine, path, &json);
        }
        write(&machine, CODEX, &toml);
        write(&machine, ".kimi-code/config.toml", &toml);
        for path in [".qwen/settings.json", ".factory/settings.json"] {
            write(&machine, path, &json);
        }
        write(&machine, ".config/opencode/other", "");
        write(&machine, ".copilot/other", "");
        write(&machine, ".pi/agent/other", "");
        let before = files(&machine);
        let planned = machine.run_ok("setup --mcp --at-login --dry-run");
        assert_eq!(files(&machine), before);

        let printed = machine.run_ok("setup --mcp --at-login");
        assert_eq!(printed, planned.replace("would add", "added"));
        assert!(printed.contains("trust the hooks") && printed.contains("can read every session"));
        let after = files(&machine);
        for (path, text) in &before {
            assert!(is_subsequence(text, &after[path]), "{}", after[path]);
        }
        assert_eq!(
            machine
                .run_ok("doctor --json")
                .matches(r#""hooks":"not installed""#)
                .count(),
            0
        );
        assert!(
            machine
                .run_ok("setup --mcp --at-login")
                .starts_with("Nothing needs to change.")
        );
        assert_eq!(files(&machine), after);

        machine.run_ok("setup --remove");
        assert_eq!(files(&machine), before);
        assert!(
            !machine
                .run_ok("doctor --json")
                .contains(r#""hooks":"installed""#)
        );
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone_and_stops_no_other() {
    for broken in [
        "{\"a\": 1 \"b\": 2}",
        "[]",
        "{\"hooks\": []}",
        "{\"hooks\": {\"SessionEnd\": 1}}",
        "{\"hooks\": {}, \"hooks\": {}}",
    ] {
        let machine = Machine::new();
        let path = write(&machine, CLAUDE, broken);
        let output = machine.run(&["setup", "claude-code", "gemini-cli"]);
        assert_eq!(output.status.code(), Some(1), "{broken}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(CLAUDE));
        assert_eq!(fs::read_to_string(path).unwrap(), broken);
        assert!(read_json(&machine, GEMINI)["hooks"]["Notification"].is_array());
    }
    for broken in ["key = \"secret", "mcp_servers = {}\n"] {
        let machine = Machine::new();
        let path = write(&machine, CODEX, broken);
        let output = machine.run(&["setup", "--mcp"]);
        assert!(
            !output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("secret")
        );
        assert_eq!(fs::read_to_string(path).unwrap(), broken);
    }
}

#[test]
fn a_link_stays_a_link_and_keeps_its_mode() {
    let machine = Machine::new();
    let target = write(&machine, "dotfiles/claude.json", "{}");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(machine.home.join(".claude")).unwrap();
    symlink(&target, machine.home.join(CLAUDE)).unwrap();
    machine.run_ok("setup");
    assert!(machine.home.join(CLAUDE).is_symlink());
    assert!(read_json(&machine, "dotfiles/claude.json")["hooks"]["PermissionRequest"].is_array());
    assert_eq!(
        target.metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn what_others_add_later_survives_the_removal() {
    let machine = Machine::new();
    machine.run_ok("setup claude-code codex --mcp");
    let mut settings = read_json(&machine, CLAUDE);
    let added = json!({"type": "command", "command": "say bye"});
    settings["hooks"]["SessionEnd"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(added.clone());
    write(&machine, CLAUDE, &settings.to_string());
    let config = fs::read_to_string(machine.home.join(CODEX)).unwrap();
    let later = "# Kept.\n[projects.shop]\ntrust = true\n";
    write(
        &machine,
        CODEX,
        &format!("{config}{later}[mcp_servers.loggia.tools.wait_for]\nmode = [\n  1,\n]\n"),
    );

    machine.run_ok("setup --remove");
    assert_eq!(
        read_json(&machine, CLAUDE),
        json!({"hooks": {"SessionEnd": [{"hooks": [added]}]}})
    );
    assert_eq!(fs::read_to_string(machine.home.join(CODEX)).unwrap(), later);
}

#[test]
fn an_installed_hook_works_from_an_odd_path_and_is_silent_once_loggia_is_gone() {
    let mut machine = Machine::new();
    machine.run_ok("setup claude-code");
    let moved = machine.home.join("it's a $folder/loggia");
    fs::create_dir(moved.parent().unwrap()).unwrap();
    // Another program makes the copy, so that no other test's child can hold it open for writing.
    stdout(
        Command::new("cp")
            .arg(&machine.binary)
            .arg(&moved)
            .output()
            .unwrap(),
    );
    machine.binary = moved.to_str().unwrap().into();
    assert!(machine.run_ok("doctor").contains("out of date"));
    machine.run_ok("setup claude-code");
    let groups = read_json(&machine, CLAUDE)["hooks"]["SessionEnd"].take();
    assert_eq!(groups.as_array().unwrap().len(), 1);

    let id = machine.open_session("claude-code");
    let payload = write(
        &machine,
        "payload",
        &hook_payload("claude-code/SessionEnd", &id, json!({})).to_string(),
    );
    let run_hook = |payload: &Path| {
        let mut shell = Command::new("/bin/sh");
        shell
            .env_clear()
            .env("HOME", &machine.home)
            .stdin(fs::File::open(payload).unwrap());
        let output = shell
            .args(["-c", groups[0]["hooks"][0]["command"].as_str().unwrap()])
            .output()
            .unwrap();
        assert_eq!(
            (
                output.status.code(),
                output.stdout.len(),
                output.stderr.len()
            ),
            (Some(0), 0, 0)
        );
    };
    let service = machine.serve(&[]);
    run_hook(&payload);
    assert_eq!(service.owner().summary(&id)["state"], "ended");
    drop(service);
    run_hook(&payload);
    fs::remove_file(moved).unwrap();
    run_hook(&payload);
}

#[cfg(target_os = "linux")]
#[test]
fn the_login_unit_is_enabled_and_keeps_the_harnesses_variables() {
    let mut machine = Machine::new();
    machine.set_variable("CODEX_HOME", "/mnt/100% \"mine\"");
    machine.run_ok("setup --at-login");
    let link = machine
        .home
        .join(".config/systemd/user/default.target.wants/loggia.service");
    let unit = fs::read_to_string(&link).unwrap();
    assert!(
        unit.contains(r#"Environment="CODEX_HOME=/mnt/100%% \"mine\"""#),
        "{unit}"
    );
    assert!(
        unit.contains(&format!("\"--data-dir\" \"{}\"", machine.data.display())),
        "{unit}"
    );
    fs::remove_file(&link).unwrap();
    machine.run_ok("setup --at-login");
    assert!(link.is_symlink());
    machine.run_ok("setup --remove --at-login");
    assert!(!link.is_symlink());
}

#[test]
fn what_the_user_has_added_to_loggias_own_parts_is_never_dropped() {
    let machine = Machine::new();
    machine.run_ok("setup claude-code codex gemini-cli pi --mcp");
    for (path, line) in [
        (CODEX, "model = \"mine\"\n"),
        (".pi/agent/extensions/loggia.js", "// Mine.\n"),
    ] {
        let text = fs::read_to_string(machine.home.join(path)).unwrap();
        write(&machine, path, &(text + line));
    }
    let mut gemini = read_json(&machine, GEMINI);
    gemini["mcpServers"]["loggia"]["env"] = json!({"KEY": "Mine"});
    write(&machine, GEMINI, &gemini.to_string());
    let moved = machine.home.join("dotfile");
    fs::rename(machine.home.join(CLAUDE), &moved).unwrap();
    symlink(&moved, machine.home.join(CLAUDE)).unwrap();

    for arguments in [["setup", "--mcp"], ["setup", "--remove"]] {
        assert_eq!(machine.run(&arguments).status.code(), Some(1));
        let kept = files(&machine)
            .into_values()
            .filter(|text| text.to_lowercase().contains("mine\"") || text.contains("// Mine"));
        assert_eq!(kept.count(), 3);
    }
    assert_eq!(read_json(&machine, CLAUDE), json!({}));
}

#[test]
fn removing_takes_away_the_folders_that_were_created() {
    let machine = Machine::new();
    machine.run_ok("setup copilot-cli pi --mcp");
    machine.run_ok("setup --remove");
    assert!(one_line_failure(machine.run(&["setup"])).contains("found no harness"));
}
