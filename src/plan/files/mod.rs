//! Compares files and directories with the desired state, and adds the differences to a step.

mod blocks;
mod owners;

use super::{Action, Content, Detail, Expect, Operation, Step};
use crate::desired::{File, Mode};
use crate::state::{Metadata, NodeState};

impl Step {
    /// Adds what the file needs to match. Returns whether its content changes.
    pub(in crate::plan) fn ensure_file(&mut self, state: &NodeState, file: &File) -> bool {
        let current = state.files.get(&file.path).and_then(|found| found.content.as_ref());
        if current.is_some_and(|current| current.digest == file.content.digest()) {
            self.ensure_mode(state, &file.path, file.mode);
            return false;
        }
        let before = current.map_or("", |current| &current.text).into();
        let detail = Detail::Text { before, after: file.content.clone() };
        self.write(state, &file.path, file.mode, Content::Text(file.content.clone()), detail);
        true
    }

    /// Writes the file, provided that it has not changed since it was observed.
    pub(in crate::plan) fn write(
        &mut self,
        state: &NodeState,
        path: &str,
        mode: Mode,
        content: Content,
        detail: Detail,
    ) {
        let (action, expect, reason) =
            match state.files.get(path).and_then(|found| found.content.as_ref()) {
                Some(current) => (
                    Action::Update,
                    Expect::Content(current.digest),
                    "a file differs from the inventory",
                ),
                None => (Action::Create, Expect::Absent, "a file is missing"),
            };
        self.reason(reason);
        self.change(action, path, detail);
        self.operations.push(Operation::WriteFile { path: path.into(), mode, content, expect });
    }

    /// For files that something else writes between observation and this step.
    pub(in crate::plan) fn expect_anything(&mut self) {
        for operation in &mut self.operations {
            if let Operation::WriteFile { expect, .. } = operation {
                *expect = Expect::Anything;
            }
        }
    }

    pub(in crate::plan) fn ensure_mode(&mut self, state: &NodeState, path: &str, mode: Mode) {
        if let Some(file) = state.files.get(path) {
            // If a role sets the file's owner, that role checks it.
            let owner =
                if state.accounts.contains_key(path) { (0, 0) } else { file.metadata.owner };
            self.ensure_metadata(&Metadata { owner, ..file.metadata }, path, mode);
        }
    }

    pub(in crate::plan) fn ensure_metadata(&mut self, current: &Metadata, path: &str, mode: Mode) {
        let (user, group) = current.owner;
        let notes = [
            (current.mode != mode).then(|| format!("mode {} -> {mode}", current.mode)),
            (current.owner != (0, 0)).then(|| format!("owner {user}:{group} -> root")),
        ];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        if !notes.is_empty() {
            self.reason("a file's mode or owner differs");
            self.change(Action::Update, path, Detail::Notes(notes));
            self.operations.push(Operation::SetMode { path: path.into(), mode });
        }
    }

    pub(in crate::plan) fn ensure_directory(&mut self, state: &NodeState, path: &str, mode: Mode) {
        if state.files.contains_key(path) {
            return self.ensure_mode(state, path, mode);
        }
        self.reason("a file is missing");
        self.change(Action::Create, format!("{path}/"), Detail::None);
        self.operations.push(Operation::MakeDirectory { path: path.into(), mode });
    }

    pub(in crate::plan) fn remove(&mut self, path: &str) {
        self.change(Action::Remove, path, Detail::None);
        self.operations.push(Operation::Remove { path: path.into() });
    }

    /// The paths that get new content.
    pub(in crate::plan) fn written(&self) -> impl Iterator<Item = &str> {
        self.operations.iter().flat_map(|operation| match operation {
            Operation::WriteFile { path, .. } => vec![path.as_str()],
            Operation::Issue(credential) => credential.store.paths(),
            _ => Vec::new(),
        })
    }
}

/// Only bootstrap writes its records, under its lock, so they need no precondition.
pub fn write_own(path: &str, text: String) -> Operation {
    Operation::WriteFile {
        path: path.into(),
        mode: Mode::PRIVATE,
        content: Content::Text(text.into()),
        expect: Expect::Anything,
    }
}
