//! Files with a non-root owner. Every write resets the owner to root, so a chown follows it.

use crate::desired::Resource;
use crate::plan::view::NodeView;
use crate::plan::{Action, Detail, Operation, Step};

impl Step {
    /// Keeps the owners of the files that this step writes, where those users exist already.
    pub(in crate::plan) fn keep_owners(&mut self, node: NodeView<'_>) {
        for (path, user) in node.setup.resources().filter_map(Resource::owner) {
            if node.state.accounts.get(path).is_some_and(Option::is_some) {
                self.give_after_write(path, user);
            }
        }
    }

    /// Sets the owner, unless it is already right and this step does not rewrite the file.
    pub(in crate::plan) fn ensure_owner(&mut self, node: NodeView<'_>, path: &str, user: &str) {
        let owner = node.state.files.get(path).map(|file| file.metadata.owner);
        if self.give_after_write(path, user)
            || (owner.is_some() && node.state.accounts.get(path) == Some(&owner))
        {
            return;
        }
        self.reason("a file's mode or owner differs");
        self.change(Action::Update, path, Detail::Notes(vec![format!("owner {user}")]));
        self.operations.push(Operation::SetOwner { path: path.into(), user: user.into() });
    }

    fn give_after_write(&mut self, file: &str, user: &str) -> bool {
        let last = self.operations.iter().rposition(|operation| match operation {
            Operation::WriteFile { path, .. }
            | Operation::SetMode { path, .. }
            | Operation::MakeDirectory { path, .. } => path == file,
            Operation::Issue(credential) => credential.store.paths().contains(&file),
            _ => false,
        });
        last.inspect(|last| {
            self.operations
                .insert(last + 1, Operation::SetOwner { path: file.into(), user: user.into() })
        })
        .is_some()
    }
}
