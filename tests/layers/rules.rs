//! The rules for the layout of `src/`. Each function returns one message for each problem.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::{Sources, parse::module_of, resolve::Import};

/// The folders of `src/`. Each may use only those after it.
pub const LAYERS: [&str; 9] = [
    "cli", "api", "alerts", "fleet", "node", "store", "ingest", "model", "support",
];

/// The child of a folder that stands for the code in the folder's own file.
const OWN_FILE: &str = "mod.rs";

/// For each child of a folder, the children that it imports, and the imports that say so.
type Graph<'a> = BTreeMap<String, BTreeMap<String, Vec<&'a Import>>>;

pub fn layout_problems(sources: &Sources) -> Vec<String> {
    let found: BTreeSet<_> = sources.keys().map(|file| top_level_name(file)).collect();
    let expected: BTreeSet<_> = LAYERS.into_iter().chain(["lib.rs", "main.rs"]).collect();
    let missing = expected
        .difference(&found)
        .map(|name| format!("src/{name} is missing"));
    let unexpected = found
        .difference(&expected)
        .map(|name| format!("src/{name} is not one of the layers {LAYERS:?}"));
    missing.chain(unexpected).collect()
}

fn top_level_name(file: &str) -> &str {
    file.split('/').next().unwrap()
}

pub fn upward_imports(imports: &BTreeSet<Import>) -> Vec<String> {
    // `lib.rs` gives `None`, which sorts above every layer.
    let depth = |file: &str| LAYERS.iter().position(|name| *name == top_level_name(file));
    let messages: BTreeSet<_> = imports
        .iter()
        .filter(|import| depth(&import.to) < depth(&import.from))
        .map(|import| {
            let layer = top_level_name(&import.to);
            format!(
                "src/{} imports {} from {layer}, which is above it",
                import.from, import.name
            )
        })
        .collect();
    messages.into_iter().collect()
}

/// One message for each folder that has cycles. It gives the shortest cycle through every edge
/// that is part of one, and then the imports that make each of those edges.
pub fn cycles(imports: &BTreeSet<Import>) -> Vec<String> {
    let mut messages = Vec::new();
    for (folder, graph) in graphs_by_folder(imports) {
        let mut cycles = BTreeSet::new();
        let mut edges = String::new();
        for (from, targets) in &graph {
            for (to, imports) in targets {
                let Some(cycle) = shortest_path(&graph, to, from) else {
                    continue;
                };
                cycles.insert(describe_cycle(cycle));
                edges += &format!("  {from} -> {to}\n{}", describe_imports(imports));
            }
        }
        if !cycles.is_empty() {
            let cycles: String = cycles.into_iter().collect();
            messages.push(format!("src/{folder} has import cycles:\n{cycles}{edges}"));
        }
    }
    messages
}

/// Puts each import in the graph of the innermost folder that holds both of its files.
fn graphs_by_folder(imports: &BTreeSet<Import>) -> BTreeMap<String, Graph<'_>> {
    let mut graphs = BTreeMap::<String, Graph>::new();
    for import in imports {
        if import.is_test_only || import.only_passes_through {
            continue;
        }
        let (from, to) = (module_of(&import.from), module_of(&import.to));
        let depth = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let folder = from[..depth].join("/");
        let own_folder = import.from.rsplit_once('/').map_or("", |split| split.0);
        let is_within_own_folder = folder == own_folder || depth == from.len();
        if import.is_reexport && is_within_own_folder {
            continue;
        }
        let child = |module: &[String]| module.get(depth).cloned().unwrap_or(OWN_FILE.into());
        let targets = graphs.entry(folder).or_default().entry(child(&from));
        let edge = targets.or_default().entry(child(&to));
        edge.or_default().push(import);
    }
    graphs
}

fn shortest_path<'a>(graph: &'a Graph, start: &'a str, end: &str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::from([start]);
    let mut paths = VecDeque::from([vec![start]]);
    while let Some(path) = paths.pop_front() {
        let last = *path.last().unwrap();
        if last == end {
            return Some(path);
        }
        for next in graph.get(last).into_iter().flat_map(BTreeMap::keys) {
            if seen.insert(next) {
                paths.push_back([&path[..], &[next.as_str()]].concat());
            }
        }
    }
    None
}

/// Starts from the first name in the alphabet, so that one cycle always reads the same.
fn describe_cycle(mut cycle: Vec<&str>) -> String {
    let first = (0..cycle.len()).min_by_key(|&at| cycle[at]).unwrap();
    cycle.rotate_left(first);
    format!("  cycle: {} -> {}\n", cycle.join(" -> "), cycle[0])
}

fn describe_imports(imports: &[&Import]) -> String {
    let mut names_by_files = BTreeMap::<_, BTreeSet<&str>>::new();
    for import in imports {
        let names = names_by_files.entry((&import.from, &import.to));
        names.or_default().insert(&import.name);
    }
    let mut lines = String::new();
    for ((from, to), names) in names_by_files {
        // After `use super::Name`, each `Name` and `Name::new` in the code would only repeat it.
        let repeats_a_use = |name: &str| {
            let ending = format!("::{}", name.split("::").next().unwrap());
            !ending.ends_with("super") && names.iter().any(|other| other.ends_with(&ending))
        };
        let mut shown: Vec<_> = names.iter().copied().collect();
        if !shown.iter().all(|name| repeats_a_use(name)) {
            shown.retain(|name| !repeats_a_use(name));
        }
        let shown = shown.join(", ");
        lines += &format!("      src/{from} imports {shown} (src/{to})\n");
    }
    lines
}
