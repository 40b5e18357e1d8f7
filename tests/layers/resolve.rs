//! Follows each path through modules, aliases, globs and re-exports to the file that defines it.

use std::collections::BTreeSet;

use crate::parse::{Crate, Form, Mention, Segments, joined};

/// One file's use of a name from another. Files are given by their paths under `src/`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub from: String,
    pub to: String,
    /// The path as it is written in `from`.
    pub name: String,
    /// The path only goes through `to`, on its way to a definition in another file.
    pub only_passes_through: bool,
    pub is_reexport: bool,
    pub is_test_only: bool,
}

/// What a path can stand for. A module and a function can share a name, so it can be both.
#[derive(Clone)]
enum Definition {
    Module(Segments),
    ItemIn(Segments),
}

pub fn imports(parsed: &Crate) -> BTreeSet<Import> {
    let mut imports = BTreeSet::new();
    for mention in &parsed.mentions {
        let mut resolver = Resolver {
            parsed,
            open_lookups: Vec::new(),
            passed_through: BTreeSet::new(),
        };
        let defining = resolver.defining_modules(mention);
        let mut name = mention.path.join("::");
        if mention.form == Form::Glob {
            name.push_str("::*");
        }
        for module in defining.union(&resolver.passed_through) {
            let from = &parsed.modules[&mention.module].file;
            let to = &parsed.modules[module].file;
            if from != to && !to.is_empty() {
                imports.insert(Import {
                    from: from.clone(),
                    to: to.clone(),
                    name: name.clone(),
                    only_passes_through: !defining.contains(module),
                    is_reexport: mention.is_reexport,
                    is_test_only: mention.is_test_only || parsed.is_test_module(&mention.module),
                });
            }
        }
    }
    imports
}

struct Resolver<'a> {
    parsed: &'a Crate,
    /// The lookups in progress. Globs can import each other, so a lookup can meet itself.
    open_lookups: Vec<(Segments, String)>,
    /// The modules that the path names before its last segment.
    passed_through: BTreeSet<Segments>,
}

impl Resolver<'_> {
    fn defining_modules(&mut self, mention: &Mention) -> BTreeSet<Segments> {
        let (mut modules, mut items) = (BTreeSet::new(), BTreeSet::new());
        for definition in self.resolve(&mention.module, &mention.path) {
            match definition {
                Definition::Module(module) => modules.insert(module),
                Definition::ItemIn(module) => items.insert(module),
            };
        }
        match mention.form {
            Form::MacroCall => {
                let defining = self.macro_definitions(mention);
                if defining.is_empty() { items } else { defining }
            }
            Form::Glob if !modules.is_empty() => modules,
            Form::Use if items.is_empty() => {
                // A name for an enclosing module uses nothing until a path goes through it.
                modules.retain(|module| !mention.module.starts_with(module));
                modules
            }
            _ => items,
        }
    }

    /// The `macro_rules!` that a call can reach with no `use`: one in an enclosing module, or one
    /// shared by `#[macro_use]` or `#[macro_export]`.
    fn macro_definitions(&self, call: &Mention) -> BTreeSet<Segments> {
        let name = match call.path.as_slice() {
            [name] => name,
            [root, name] if root == "crate" => name,
            _ => return BTreeSet::new(),
        };
        if self.parsed.modules[&call.module].macros.contains(name) {
            return BTreeSet::from([call.module.clone()]);
        }
        let modules = self.parsed.modules.iter();
        modules
            .filter(|(_, module)| module.macros.contains(name))
            .filter(|(path, module)| module.shares_macros || call.module.starts_with(path))
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// Gives nothing for a path into another crate, or for a variable or a type parameter.
    fn resolve(&mut self, module: &[String], path: &[String]) -> Vec<Definition> {
        let Some((first, rest)) = path.split_first() else {
            return Vec::new();
        };
        let mut found = self.look_up(module, first);
        if self.parsed.own_names.contains(first) {
            found.push(Definition::Module(Segments::new()));
        }
        for segment in rest {
            let modules: Vec<_> = found
                .iter()
                .filter_map(|definition| match definition {
                    Definition::Module(module) => Some(module.clone()),
                    Definition::ItemIn(_) => None,
                })
                .collect();
            if modules.is_empty() {
                // The rest of the path is a variant or an associated item.
                break;
            }
            found.clear();
            for module in modules {
                found.extend(self.look_up(&module, segment));
                if found.is_empty() && !module.is_empty() {
                    // The module has the name from a macro, or from another crate.
                    found.extend(self.unlisted_item(&module, segment));
                }
                if self.open_lookups.is_empty() && !module.is_empty() {
                    self.passed_through.insert(module);
                }
            }
        }
        found
    }

    /// An item that a macro generates has no definition to find. It belongs to the module that
    /// the path names, unless that module only imports the name from another crate.
    fn unlisted_item(&self, module: &[String], name: &str) -> Option<Definition> {
        let bindings = &self.parsed.modules[module].bindings;
        let is_imported = bindings.iter().any(|(bound, _)| bound == name);
        (!is_imported).then(|| Definition::ItemIn(module.to_vec()))
    }

    fn look_up(&mut self, module: &[String], name: &str) -> Vec<Definition> {
        let relative = match name {
            "crate" => Some(&module[..0]),
            "self" => Some(module),
            "super" => Some(&module[..module.len().saturating_sub(1)]),
            _ => None,
        };
        if let Some(module) = relative {
            return vec![Definition::Module(module.to_vec())];
        }
        let Some(contents) = self.parsed.modules.get(module) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        let child = joined(module, name);
        if self.parsed.modules.contains_key(&child) {
            found.push(Definition::Module(child));
        }
        if contents.items.contains(name) {
            found.push(Definition::ItemIn(module.to_vec()));
        }
        let lookup = (module.to_vec(), name.to_owned());
        if self.open_lookups.contains(&lookup) {
            return found;
        }
        self.open_lookups.push(lookup);
        let mut is_bound = false;
        for (_, path) in contents.bindings.iter().filter(|(bound, _)| bound == name) {
            is_bound = true;
            found.extend(self.resolve(module, path));
        }
        if found.is_empty() && !is_bound {
            for glob in &contents.globs {
                for source in self.resolve(module, glob) {
                    if let Definition::Module(source) = source {
                        found.extend(self.look_up(&source, name));
                    }
                }
            }
        }
        self.open_lookups.pop();
        found
    }
}
