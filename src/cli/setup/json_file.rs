//! Adds loggia's hooks and MCP server to a JSON file, or removes them, and keeps all else.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode},
};
use serde_json::{Map, Value};

use super::{created::Created, invocation::MARKER};

/// Only what some harness accepts is allowed, so that a file with a mistake in it is left alone.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};
const HOOKS: &str = "hooks";
const SERVERS: &str = "mcpServers";
pub(super) const SERVER_NAME: &str = "loggia";

pub(super) struct JsonFile<'a> {
    root: CstRootNode,
    path: &'a Path,
    created: &'a mut Created,
}

impl<'a> JsonFile<'a> {
    pub fn parse(text: &str, path: &'a Path, created: &'a mut Created) -> anyhow::Result<Self> {
        let root = CstRootNode::parse(text, &SYNTAX)?;
        ensure!(
            root.value().is_none() || root.object_value().is_some(),
            "it is not a JSON object"
        );
        Ok(Self {
            root,
            path,
            created,
        })
    }

    pub fn text(&self) -> String {
        self.root.to_string()
    }

    /// Makes `wanted` the only hooks of loggia's in the file. Each is an item for an event's list.
    pub fn set_hooks(&mut self, wanted: &[(&str, Value)]) -> anyhow::Result<()> {
        let Some(events) = self.section(HOOKS, !wanted.is_empty())? else {
            return Ok(());
        };
        for (event, item) in wanted {
            if property(&events, event)?.is_none() {
                self.created.add(self.path, &[HOOKS, event]);
            }
            let list = events.array_value_or_create(event);
            let list = list.with_context(|| format!("`{HOOKS}.{event}` is not a list"))?;
            if !list
                .elements()
                .iter()
                .any(|element| has_hook(element, item))
            {
                list.append(to_input(item));
            }
        }
        for property in events.properties() {
            let (Some(event), Some(list)) = (property.decoded_name(), property.array_value())
            else {
                continue;
            };
            let kept = wanted.iter().find(|(name, _)| *name == event);
            for element in list.elements() {
                if !kept.is_some_and(|(_, item)| has_hook(&element, item)) {
                    remove_own_hooks(element);
                }
            }
            self.remove_if_created_and_empty(property, &[HOOKS, &event]);
        }
        self.remove_section_if_created_and_empty(HOOKS);
        Ok(())
    }

    /// Adds loggia's MCP server, or brings it up to date. One that the user wrote is left alone.
    pub fn add_server(&mut self, wanted: &Value) -> anyhow::Result<()> {
        let servers = self.section(SERVERS, true)?.context("it has no servers")?;
        let Some(existing) = property(&servers, SERVER_NAME)? else {
            servers.append(SERVER_NAME, to_input(wanted));
            return Ok(());
        };
        let Some(server) = existing
            .object_value()
            .filter(|_| existing.to_string().contains(MARKER))
        else {
            return Ok(());
        };
        // The user may have added other fields, such as an environment.
        for name in ["command", "args"] {
            let value = |field: &CstObjectProp| field.value()?.to_serde_value();
            match property(&server, name)? {
                Some(field) if value(&field).as_ref() == Some(&wanted[name]) => {}
                Some(field) => field.set_value(to_input(&wanted[name])),
                None => drop(server.append(name, to_input(&wanted[name]))),
            }
        }
        Ok(())
    }

    /// Removes loggia's MCP server, unless it has a setting that `added` does not have.
    pub fn remove_server(&mut self, added: &Value) -> anyhow::Result<()> {
        let Some(servers) = self.section(SERVERS, false)? else {
            return Ok(());
        };
        if let Some(existing) = property(&servers, SERVER_NAME)?
            .filter(|existing| existing.to_string().contains(MARKER))
        {
            let server = existing
                .value()
                .and_then(|value| value.to_serde_value())
                .unwrap_or_default();
            for (name, value) in server.as_object().into_iter().flatten() {
                // A harness may fill in an empty environment when it rewrites the file.
                let is_empty = value.as_object().is_some_and(Map::is_empty);
                ensure!(
                    is_empty || added.get(name).is_some(),
                    "{}",
                    added_setting(name)
                );
            }
            existing.remove();
        }
        self.remove_section_if_created_and_empty(SERVERS);
        Ok(())
    }

    /// Returns a top-level object. If there is none, it is created only if `is_needed`.
    fn section(&mut self, name: &str, is_needed: bool) -> anyhow::Result<Option<CstObject>> {
        let top = match self.root.object_value() {
            Some(top) => top,
            None if is_needed => self.root.object_value_or_set(),
            None => return Ok(None),
        };
        match property(&top, name)?.map(|property| property.object_value()) {
            Some(Some(section)) => Ok(Some(section)),
            _ if !is_needed => Ok(None),
            Some(None) => bail!("`{name}` is not an object"),
            None => {
                self.created.add(self.path, &[name]);
                Ok(Some(top.object_value_or_set(name)))
            }
        }
    }

    fn remove_section_if_created_and_empty(&mut self, name: &str) {
        if let Some(section) = self.root.object_value().and_then(|top| top.get(name)) {
            self.remove_if_created_and_empty(section, &[name]);
        }
    }

    fn remove_if_created_and_empty(&mut self, property: CstObjectProp, keys: &[&str]) {
        // Comparing the text keeps an object or a list that has only a comment in it.
        let text = property
            .value()
            .map(|value| value.to_string())
            .unwrap_or_default();
        let is_empty = text
            .chars()
            .all(|character| character.is_whitespace() || "[]{}".contains(character));
        if is_empty && self.created.take(self.path, keys) {
            property.remove();
        }
    }
}

/// Says why a server cannot be removed.
pub(super) fn added_setting(name: &str) -> String {
    format!("`{name}` has been added to its server `{SERVER_NAME}`; take that out first")
}

/// A harness would use the last of two properties with one name, and the library the first.
fn property(object: &CstObject, name: &str) -> anyhow::Result<Option<CstObjectProp>> {
    let mut named = object
        .properties()
        .into_iter()
        .filter(|property| property.decoded_name().as_deref() == Some(name));
    let first = named.next();
    ensure!(named.next().is_none(), "it has `{name}` twice");
    Ok(first)
}

/// Returns the commands in an item of an event's list: those of a group, or else the item itself.
fn commands_in(item: &Value) -> &[Value] {
    item[HOOKS]
        .as_array()
        .map_or(std::slice::from_ref(item), Vec::as_slice)
}

/// The user may have added commands to loggia's group, or changed its time-out.
fn has_hook(element: &CstNode, item: &Value) -> bool {
    let shell_text = |command: &Value| ["command", "bash"].map(|field| command[field].clone());
    let wanted = commands_in(item).first().map(shell_text);
    let present = element.to_serde_value().unwrap_or_default();
    commands_in(&present)
        .iter()
        .any(|command| Some(shell_text(command)) == wanted)
}

fn remove_own_hooks(element: CstNode) {
    let is_own = |node: &CstNode| {
        node.to_serde_value()
            .is_some_and(|value| value.to_string().contains(MARKER))
    };
    let group = element
        .as_object()
        .and_then(|group| group.array_value(HOOKS));
    let commands = group.map(|group| group.elements()).unwrap_or_default();
    if is_own(&element) && commands.iter().all(is_own) {
        element.remove();
    } else {
        commands
            .into_iter()
            .filter(is_own)
            .for_each(CstNode::remove);
    }
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => {
            let to_field = |(name, value): (&String, &Value)| (name.clone(), to_input(value));
            CstInputValue::Object(fields.iter().map(to_field).collect())
        }
    }
}
