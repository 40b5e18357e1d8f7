//! A transcript's epoch survives moves and restarts, and changes with any edit to its file.

use std::fs;

use crate::support::*;

#[test]
fn an_epoch_changes_only_when_bytes_already_read_are_changed() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&numbered(0..200));
    let epoch = |service: &Service, id: &str| service.owner().page(id, "limit=1")["epoch"].take();
    let first = epoch(&machine.serve(&[]), &transcript.id);

    transcript.move_to(&machine.root.join("-worktree"));
    transcript.write_prompts(&["moved"]);
    let _ = fs::remove_dir_all(machine.data.join("index"));
    let service = machine.serve(&[]);
    assert_eq!(epoch(&service, &transcript.id), first);

    // This edit keeps the file's size and its first and last bytes, so only a full hash shows it.
    let rewrite = |from, to| {
        fs::write(
            &transcript.path,
            fs::read_to_string(&transcript.path)
                .unwrap()
                .replace(from, to),
        )
        .unwrap()
    };
    rewrite("prompt 100", "PROMPT 100");
    let second = epoch(&service, &transcript.id);
    assert_ne!(second, first);
    assert_eq!(
        contents(&service.owner().page(&transcript.id, "since=100&limit=1")),
        ["PROMPT 100"]
    );
    service.terminate();
    rewrite("prompt 101", "PROMPT 101");
    assert_ne!(epoch(&machine.serve(&[]), &transcript.id), second);
}
