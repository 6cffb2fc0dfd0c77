//! The rotations of signing keys, as the nodes record them.

use std::collections::BTreeSet;

use super::{NodeView, View};
use crate::base::digest::Digest;
use crate::desired::Component;
use crate::model::SigningKey;
use crate::model::rotation::{self, Files, Pass, Rotation};

impl<'a> View<'a> {
    /// The furthest pass that any node has, since a run may have been cut while it wrote that.
    pub(crate) fn rotation(&self, root: SigningKey) -> Option<Rotation<'a>> {
        let files = Files::of(root);
        let states = self.observed.nodes.values();
        let found = states
            .filter_map(|it| Rotation::read(it.text(&files.pass)?, it.text(&files.next_public)?));
        found.max_by_key(|rotation| rotation.pass)
    }

    /// The digests of the keys that this cluster has had or is about to have, if it ever rotated.
    pub fn key_history(&self) -> BTreeSet<Digest> {
        let path = rotation::history_path();
        let files = self.observed.nodes.values().filter_map(|state| state.text(&path));
        files.flat_map(str::lines).filter_map(|line| line.parse().ok()).collect()
    }

    /// The files of rotating keys that the component reads only when it starts. At other times, a
    /// repair of such a file restarts nothing, since the key in it stays the same.
    pub fn rotating_inputs(&self, node: NodeView<'_>, component: Component) -> Vec<String> {
        use SigningKey::{Etcd, ServiceAccount};
        let mut inputs = Vec::new();
        for copy in &node.setup.roots {
            let Some(Rotation { pass, .. }) = self.rotation(copy.root) else { continue };
            let reads_public = match component {
                // It signs nothing, so it does not mind which CA is first.
                Component::Etcd => copy.root == Etcd && pass != Pass::Sign,
                Component::ApiServer => true,
                Component::ControllerManager => !matches!(copy.root, Etcd | ServiceAccount),
                Component::Scheduler => false,
            };
            let signs_tokens = copy.root == ServiceAccount
                && matches!(component, Component::ApiServer | Component::ControllerManager);
            inputs.extend(reads_public.then(|| copy.public.clone()));
            inputs.extend(copy.key.clone().filter(|_| signs_tokens));
        }
        inputs
    }
}
