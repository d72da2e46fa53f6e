//! TOML layers merged as Codex merges them: tables key by key, and any other value replaced whole.

use std::collections::BTreeMap;

use crate::{Node, SettingsFile, Value};

/// An effective value, and the highest layer that defines it.
#[derive(Clone)]
pub(in crate::codex) struct Setting<'a> {
    pub file: &'a SettingsFile,
    /// For a table, this holds only the entries of `file`. `children` has those of all layers.
    pub node: &'a Node,
    pub children: Table<'a>,
}

/// A merged table.
#[derive(Clone, Default)]
pub(in crate::codex) struct Table<'a>(BTreeMap<&'a str, Setting<'a>>);

impl<'a> Setting<'a> {
    pub fn new(file: &'a SettingsFile, node: &'a Node) -> Self {
        Self { file, node, children: Table::from_document(file, node, |_| true) }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.node.value, Value::Object(_))
    }

    /// Each value below this one that is not a table, as `path = value`. `path` is the dotted path of this one.
    pub fn list_assignments(&self, path: &str) -> Vec<String> {
        if !self.is_table() {
            return vec![format!("{path} = {}", self.node.to_canonical())];
        }
        self.children.iter().flat_map(|(key, it)| it.list_assignments(&format!("{path}.{key}"))).collect()
    }

    /// The items of a list.
    pub fn list_items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let file = self.file;
        self.node.items().iter().map(move |node| Self::new(file, node))
    }
}

impl<'a> Table<'a> {
    /// The entries of `document` whose key passes `is_included`.
    pub fn from_document(file: &'a SettingsFile, document: &'a Node, is_included: impl Fn(&str) -> bool) -> Self {
        let entries = document.entries().iter().filter(|(key, _)| is_included(key));
        Self(entries.map(|(key, node)| (key.as_str(), Setting::new(file, node))).collect())
    }

    /// Merges `overlay` into this table. `overlay` takes precedence.
    pub fn merge(&mut self, overlay: Self) {
        for (key, mut setting) in overlay.0 {
            if let Some(mut base) = self.0.remove(key).filter(|base| base.is_table() && setting.is_table()) {
                base.children.merge(setting.children);
                setting.children = base.children;
            }
            self.0.insert(key, setting);
        }
    }

    /// The value of one key, which may contain dots.
    pub fn get(&self, key: &str) -> Option<&Setting<'a>> {
        self.0.get(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &Setting<'a>)> {
        self.0.iter().map(|(key, setting)| (*key, setting))
    }

    /// The value at the dotted path `keys`.
    pub fn find(&self, keys: &str) -> Option<&Setting<'a>> {
        match keys.split_once('.') {
            Some((key, rest)) => self.get(key)?.children.find(rest),
            None => self.get(keys),
        }
    }

    pub fn find_text(&self, keys: &str) -> Option<&'a str> {
        self.find(keys)?.node.as_str()
    }

    pub fn find_bool(&self, keys: &str) -> Option<bool> {
        self.find(keys)?.node.as_bool()
    }

    /// The entries of the table at `keys`.
    pub fn find_entries(&self, keys: &str) -> impl Iterator<Item = (&'a str, &Setting<'a>)> + use<'a, '_> {
        self.find(keys).into_iter().flat_map(|it| it.children.iter())
    }

    /// The items of the list at `keys`.
    pub fn find_items(&self, keys: &str) -> impl Iterator<Item = Setting<'a>> + use<'a, '_> {
        self.find(keys).into_iter().flat_map(Setting::list_items)
    }
}
