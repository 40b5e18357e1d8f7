//! Collects what each module defines, what its `use` lines bind, and every path that it mentions.
//!
//! A name that is defined or imported inside a function counts for the whole module. That can
//! only add imports, never hide one.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use syn::{
    Attribute, Ident, Item, ItemUse, Meta, Token, UseTree, Visibility,
    ext::IdentExt,
    punctuated::Punctuated,
    visit::{self, Visit},
};

use crate::Sources;

/// The segments of a path. A module's path starts below the crate root, which is the empty path.
pub type Segments = Vec<String>;

/// Keys of `#[serde(…)]` whose string names a function or a type, even with no `::` in it.
const KEYS_THAT_NAME_CODE: [&str; 9] = [
    "default",
    "deserialize_with",
    "from",
    "into",
    "remote",
    "serialize_with",
    "skip_serializing_if",
    "try_from",
    "with",
];

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<Segments, Module>,
    pub mentions: Vec<Mention>,
    /// The names given to this crate by `extern crate self as name`.
    pub own_names: BTreeSet<String>,
    /// Code that would hide imports from the check.
    pub refusals: Vec<String>,
}

#[derive(Default)]
pub struct Module {
    /// The path of its file under `src/`.
    pub file: String,
    pub is_test_only: bool,
    /// It has `#[macro_use]`, or one of its macros has `#[macro_export]`.
    pub shares_macros: bool,
    pub items: BTreeSet<String>,
    pub macros: BTreeSet<String>,
    /// Each name that a `use` binds, with the path that it stands for.
    pub bindings: Vec<(String, Segments)>,
    pub globs: Vec<Segments>,
}

/// One place where a path is written.
pub struct Mention {
    pub module: Segments,
    pub path: Segments,
    pub form: Form,
    pub is_reexport: bool,
    pub is_test_only: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Use,
    Glob,
    MacroCall,
    Inline,
}

/// The module that a file holds: `a/b.rs` and `a/b/mod.rs` both hold `a::b`.
pub fn module_of(file: &str) -> Segments {
    if file == "lib.rs" {
        return Segments::new();
    }
    let path = file.trim_end_matches(".rs").trim_end_matches("/mod");
    path.split('/').map(String::from).collect()
}

pub fn joined(path: &[String], name: &str) -> Segments {
    [path, &[name.to_owned()]].concat()
}

impl Crate {
    pub fn parse(sources: &Sources) -> Self {
        let mut parsed = Self::default();
        // `main.rs` is a crate of its own, which sees only what the library makes public.
        for (file, text) in sources.iter().filter(|(file, _)| *file != "main.rs") {
            let syntax = syn::parse_file(text)
                .unwrap_or_else(|error| panic!("src/{file} does not parse: {error}"));
            let mut collector = Collector {
                parsed: &mut parsed,
                file,
                module: module_of(file),
                is_test_only: false,
                variables: BTreeSet::new(),
            };
            collector.current_module().file = file.clone();
            collector.visit_file(&syntax);
        }
        parsed
    }

    /// Whether the module, or any that contains it, is compiled only for tests.
    pub fn is_test_module(&self, module: &[String]) -> bool {
        (0..=module.len())
            .filter_map(|length| self.modules.get(&module[..length]))
            .any(|ancestor| ancestor.is_test_only)
    }
}

struct Collector<'a> {
    parsed: &'a mut Crate,
    file: &'a str,
    module: Segments,
    is_test_only: bool,
    /// The variables of the current function, which hide imported functions of the same name.
    variables: BTreeSet<String>,
}

impl Collector<'_> {
    fn current_module(&mut self) -> &mut Module {
        self.parsed.modules.entry(self.module.clone()).or_default()
    }

    fn refuse(&mut self, what: &str) {
        self.parsed.refusals.push(format!(
            "src/{} uses {what}, which hides code from this check",
            self.file
        ));
    }

    fn mention(&mut self, path: Segments, form: Form, is_reexport: bool) {
        if form == Form::Inline && path.len() == 1 && self.variables.contains(&path[0]) {
            return;
        }
        let is_include = path.last().is_some_and(|name| name == "include");
        let is_from_std = matches!(path[0].as_str(), "std" | "core");
        if is_include && (form == Form::MacroCall || is_from_std) {
            self.refuse("include!");
        }
        self.parsed.mentions.push(Mention {
            module: self.module.clone(),
            path,
            form,
            is_reexport,
            is_test_only: self.is_test_only,
        });
    }

    fn use_tree(&mut self, prefix: &[String], tree: &UseTree, is_reexport: bool) {
        let (name, rename) = match tree {
            UseTree::Path(step) => {
                let prefix = joined(prefix, &text_of(&step.ident));
                return self.use_tree(&prefix, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.use_tree(prefix, tree, is_reexport);
                }
                return;
            }
            UseTree::Glob(_) => {
                self.current_module().globs.push(prefix.to_vec());
                return self.mention(prefix.to_vec(), Form::Glob, is_reexport);
            }
            UseTree::Name(leaf) => (text_of(&leaf.ident), None),
            UseTree::Rename(leaf) => (text_of(&leaf.ident), Some(text_of(&leaf.rename))),
        };
        let path = if name == "self" && !prefix.is_empty() {
            prefix.to_vec()
        } else {
            joined(prefix, &name)
        };
        let bound_name = rename.unwrap_or_else(|| path.last().unwrap().clone());
        let binding = (bound_name, path.clone());
        self.current_module().bindings.push(binding);
        self.mention(path, Form::Use, is_reexport);
    }

    /// Finds the paths in tokens that have no fixed grammar: those of macros and attributes.
    /// `prefix` is the path before the braces of a group such as `crate::{a, b}`.
    fn scan_tokens(&mut self, tokens: TokenStream, prefix: &[String]) {
        let tokens = without_dollar_before_crate(tokens);
        let mut at = 0;
        while at < tokens.len() {
            let (before, rest) = tokens.split_at(at);
            at += match &rest[0] {
                TokenTree::Group(group) => {
                    let is_attribute = before.last().is_some_and(|token| is_punct(token, '#'));
                    if is_attribute && sets_path(group.stream()) {
                        self.refuse("#[path]");
                    }
                    if is_attribute {
                        self.scan_attribute_strings(group.stream());
                    }
                    self.scan_tokens(group.stream(), &[]);
                    1
                }
                TokenTree::Ident(_) if ends_with_member_or_metavariable_sign(before) => 1,
                TokenTree::Ident(word) if word == "use" => self.scan_use(rest),
                TokenTree::Ident(_) => self.scan_path(rest, prefix),
                _ => 1,
            };
        }
    }

    /// Reads a `use` line in a macro, if it is complete. Returns how many tokens it read.
    fn scan_use(&mut self, tokens: &[TokenTree]) -> usize {
        let Some(semicolon) = tokens.iter().position(|token| is_punct(token, ';')) else {
            return 1;
        };
        match syn::parse2::<ItemUse>(tokens[..=semicolon].iter().cloned().collect()) {
            Ok(line) => {
                self.use_tree(&[], &line.tree, false);
                semicolon + 1
            }
            Err(_) => 1,
        }
    }

    /// Reads the path at the start of `tokens`. Returns how many tokens it read.
    fn scan_path(&mut self, tokens: &[TokenTree], prefix: &[String]) -> usize {
        let mut path = prefix.to_vec();
        let mut rest = tokens;
        let mut ends_with_separator = false;
        while let [TokenTree::Ident(segment), after @ ..] = rest {
            let name = text_of(segment);
            // In `impl ::name::Trait`, the keyword is not the first segment of the path.
            let is_keyword = syn::parse_str::<syn::Path>(&segment.to_string()).is_err();
            if is_keyword && path.is_empty() {
                return 1;
            }
            path.push(name);
            rest = after;
            ends_with_separator = starts_with_path_separator(rest);
            if !ends_with_separator {
                break;
            }
            rest = &rest[2..];
            if let [TokenTree::Group(group), ..] = rest
                && group.delimiter() == Delimiter::Brace
            {
                self.scan_tokens(group.stream(), &path);
                return tokens.len() - rest.len() + 1;
            }
        }
        let form = match rest {
            [bang, TokenTree::Group(_), ..] if is_punct(bang, '!') => Some(Form::MacroCall),
            // In `module::$name` and `module::*`, any name in the module may be meant.
            [sign, ..] if ends_with_separator && !is_punct(sign, '<') => Some(Form::Glob),
            // A lone word before `:` or `=` is the name of a field or an argument.
            [TokenTree::Punct(sign), ..]
                if path.len() == 1
                    && matches!(sign.as_char(), ':' | '=')
                    && sign.spacing() == Spacing::Alone =>
            {
                None
            }
            _ => Some(Form::Inline),
        };
        if let Some(form) = form {
            self.mention(path, form, false);
        }
        tokens.len() - rest.len()
    }

    /// Finds paths written as strings, as in `#[serde(with = "crate::a::b")]`.
    fn scan_attribute_strings(&mut self, tokens: TokenStream) {
        let mut key = String::new();
        for token in tokens {
            match token {
                TokenTree::Ident(word) => key = word.to_string(),
                TokenTree::Group(group) => self.scan_attribute_strings(group.stream()),
                TokenTree::Literal(_) if key != "doc" => {
                    let Ok(string) = syn::parse2::<syn::LitStr>(token.into()) else {
                        continue;
                    };
                    let text = string.value();
                    let names_code = text.contains("::") || KEYS_THAT_NAME_CODE.contains(&&*key);
                    if names_code && let Ok(tokens) = text.parse() {
                        self.scan_tokens(tokens, &[]);
                    }
                }
                _ => {}
            }
        }
    }
}

/// Defines visitor methods that end the effect of a `#[cfg(test)]` with the node that carries it.
/// syn visits a node's attributes before the rest of it.
macro_rules! limit_cfg_to_node {
    ($($method:ident: $node:ident),* $(,)?) => {$(
        fn $method(&mut self, node: &'ast syn::$node) {
            let outside = self.is_test_only;
            visit::$method(self, node);
            self.is_test_only = outside;
        }
    )*};
}

impl<'ast> Visit<'ast> for Collector<'_> {
    limit_cfg_to_node! {
        visit_arm: Arm,
        visit_expr: Expr,
        visit_field: Field,
        visit_field_pat: FieldPat,
        visit_field_value: FieldValue,
        visit_fn_arg: FnArg,
        visit_foreign_item: ForeignItem,
        visit_generic_param: GenericParam,
        visit_impl_item: ImplItem,
        visit_pat: Pat,
        visit_stmt: Stmt,
        visit_trait_item: TraitItem,
        visit_type: Type,
        visit_variant: Variant,
    }

    fn visit_item(&mut self, item: &'ast Item) {
        if let Some(name) = name_defined_by(item) {
            self.current_module().items.insert(text_of(name));
        }
        let outside = self.is_test_only;
        let outer_variables = std::mem::take(&mut self.variables);
        visit::visit_item(self, item);
        self.variables = outer_variables;
        self.is_test_only = outside;
    }

    fn visit_block(&mut self, block: &'ast syn::Block) {
        let outer_variables = self.variables.clone();
        visit::visit_block(self, block);
        self.variables = outer_variables;
    }

    fn visit_signature(&mut self, signature: &'ast syn::Signature) {
        self.variables.clear();
        visit::visit_signature(self, signature);
    }

    /// In `let name = name();` the call comes before the variable exists.
    fn visit_local(&mut self, local: &'ast syn::Local) {
        for attribute in &local.attrs {
            self.visit_attribute(attribute);
        }
        if let Some(init) = &local.init {
            self.visit_local_init(init);
        }
        self.visit_pat(&local.pat);
    }

    fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
        let name = text_of(&pattern.ident);
        if name.starts_with(char::is_uppercase) {
            // A constant or a unit struct looks like a variable to the parser.
            self.mention(vec![name], Form::Inline, false);
        } else {
            self.variables.insert(name);
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_item_mod(&mut self, module: &'ast syn::ItemMod) {
        for attribute in &module.attrs {
            self.visit_attribute(attribute);
        }
        self.module.push(text_of(&module.ident));
        self.current_module().is_test_only |= self.is_test_only;
        self.current_module().shares_macros |= has_attribute(&module.attrs, "macro_use");
        if let Some((_, items)) = &module.content {
            self.current_module().file = self.file.into();
            for item in items {
                self.visit_item(item);
            }
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, line: &'ast ItemUse) {
        for attribute in &line.attrs {
            self.visit_attribute(attribute);
        }
        let is_reexport = match &line.vis {
            Visibility::Inherited => false,
            Visibility::Restricted(scope) => !scope.path.is_ident("self"),
            Visibility::Public(_) => true,
        };
        self.use_tree(&[], &line.tree, is_reexport);
    }

    fn visit_item_extern_crate(&mut self, line: &'ast syn::ItemExternCrate) {
        if let Some((_, name)) = &line.rename
            && line.ident == "self"
        {
            self.parsed.own_names.insert(text_of(name));
            let binding = (text_of(name), vec!["crate".into()]);
            self.current_module().bindings.push(binding);
        }
    }

    fn visit_item_macro(&mut self, item: &'ast syn::ItemMacro) {
        if let Some(name) = &item.ident {
            let module = self.current_module();
            module.macros.insert(text_of(name));
            module.shares_macros |= has_attribute(&item.attrs, "macro_export");
        }
        visit::visit_item_macro(self, item);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.mention(segments_of(&call.path), Form::MacroCall, false);
        self.scan_tokens(call.tokens.clone(), &[]);
    }

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        let name = attribute.path();
        if name.is_ident("cfg") {
            let condition = attribute.parse_args::<Meta>();
            self.is_test_only |= condition.is_ok_and(|condition| needs_test(&condition));
            return;
        }
        if name.is_ident("path") {
            self.refuse("#[path]");
        }
        if name.segments.len() > 1 {
            self.visit_path(name);
        }
        match &attribute.meta {
            Meta::List(list) => {
                if name.is_ident("cfg_attr") && has_path_key(list.tokens.clone()) {
                    self.refuse("#[path]");
                }
                self.scan_tokens(list.tokens.clone(), &[]);
                self.scan_attribute_strings(list.tokens.clone());
            }
            Meta::NameValue(pair) => self.visit_expr(&pair.value),
            Meta::Path(_) => {}
        }
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.mention(segments_of(path), Form::Inline, false);
        visit::visit_path(self, path);
    }

    /// `pub(in crate::a)` names a module without using it.
    fn visit_visibility(&mut self, _: &'ast Visibility) {}
}

fn text_of(name: &Ident) -> String {
    name.unraw().to_string()
}

fn segments_of(path: &syn::Path) -> Segments {
    let segments = path.segments.iter();
    segments.map(|segment| text_of(&segment.ident)).collect()
}

fn name_defined_by(item: &Item) -> Option<&Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}

fn has_attribute(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|each| each.path().is_ident(name))
}

/// Whether a `cfg` condition holds only in a build for tests or for the fuzzer.
fn needs_test(condition: &Meta) -> bool {
    let name = condition.path();
    let Meta::List(list) = condition else {
        return name.is_ident("test") || name.is_ident("fuzzing");
    };
    let Ok(parts) = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated) else {
        return false;
    };
    if name.is_ident("all") {
        return parts.iter().any(needs_test);
    }
    name.is_ident("any") && parts.iter().all(needs_test)
}

/// Whether the inside of an attribute is `path = …`, or a `cfg_attr` that holds one.
fn sets_path(attribute: TokenStream) -> bool {
    match syn::parse2::<Meta>(attribute.clone()) {
        Ok(Meta::List(list)) => list.path.is_ident("cfg_attr") && has_path_key(list.tokens),
        _ => has_path_key(attribute),
    }
}

fn has_path_key(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.windows(2).any(|pair| match pair {
        [TokenTree::Ident(name), TokenTree::Group(group)] if name == "cfg_attr" => {
            has_path_key(group.stream())
        }
        _ => is_word(&pair[0], "path") && is_punct(&pair[1], '='),
    })
}

fn is_punct(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == sign)
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

fn starts_with_path_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if is_punct(first, ':') && is_punct(second, ':'))
}

/// Whether the next word is a field, a method or a macro's `$variable`. One after `..` is not.
fn ends_with_member_or_metavariable_sign(tokens: &[TokenTree]) -> bool {
    match tokens {
        [.., first, second] if is_punct(first, '.') && is_punct(second, '.') => false,
        [.., last] => is_punct(last, '.') || is_punct(last, '$'),
        [] => false,
    }
}

fn without_dollar_before_crate(tokens: TokenStream) -> Vec<TokenTree> {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in tokens {
        if is_word(&token, "crate") {
            kept.pop_if(|last| is_punct(last, '$'));
        }
        kept.push(token);
    }
    kept
}
