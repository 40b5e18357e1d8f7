//! A module uses only those below it in the map.

use std::{fs, path::Path};

fn sources(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap_or_default(),
    }
}

#[test]
fn no_module_imports_upwards() {
    let rows = include_str!("../../docs/architecture.md")
        .lines()
        .take_while(|line| *line != "## Invariants")
        .filter_map(|line| line.strip_prefix("| `"));
    let modules: Vec<_> = rows
        .flat_map(|row| row.split_once("` |").unwrap().0.split("`, `"))
        .collect();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    assert_eq!(
        modules.len(),
        sources(&folder.join("lib")).matches("\nmod ").count()
    );
    for (depth, module) in modules.iter().enumerate() {
        let text = sources(&folder.join(module));
        let groups: Vec<_> = text
            .split("use crate::{")
            .skip(1)
            .map(|rest| rest.split_once("};").unwrap().0)
            .collect();
        for above in &modules[..depth] {
            let names_it = |group: &&str| {
                group
                    .split(',')
                    .any(|item| item.trim().split("::").next() == Some(above))
            };
            assert!(
                !text.contains(&format!("crate::{above}::")) && !groups.iter().any(names_it),
                "{module} uses {above}"
            );
        }
    }
}
