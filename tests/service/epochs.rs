//! Windows, limits and epochs.

use std::fs;

use crate::support::*;

#[test]
fn an_epoch_lasts_as_long_as_the_bytes_that_it_numbered() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&numbered(0..200));
    let epoch = |service: &Service, id: &str| service.owner().page(id, "limit=1")["epoch"].take();
    let first = epoch(&machine.serve(&[]), &transcript.id);

    transcript.move_to(&machine.root.join("-worktree"));
    transcript.write_prompts(&["moved"]);
    let _ = fs::remove_dir_all(machine.data.join("index"));
    let service = machine.serve(&[]);
    assert_eq!(epoch(&service, &transcript.id), first);

    // The same size, the same first bytes and the same last.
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
