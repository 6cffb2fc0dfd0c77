//! What runs and what is stored on every node, to tell afterwards what was touched.

use std::collections::{BTreeMap, BTreeSet};

use super::{Lab, Outcome};

/// Each line is a kind, a name, and whatever changes when the thing is replaced.
const SCRIPT: &str = include_str!("snapshot.sh");

/// A node, a kind and a name.
type Key = (String, String, String);

pub struct Snapshot(BTreeMap<Key, BTreeSet<String>>);

impl Snapshot {
    /// Processes, containers, files and network settings.
    pub fn full(lab: &Lab) -> Self {
        Self::take(lab, "processes; the_rest")
    }

    pub fn processes(lab: &Lab) -> Self {
        Self::take(lab, "processes")
    }

    fn take(lab: &Lab, functions: &str) -> Self {
        let mut things = BTreeMap::<_, BTreeSet<_>>::new();
        for (node, lines) in lab.on_all(&format!("{SCRIPT}\n{functions}")) {
            assert!(lines.contains("process\tsystemd\t"), "no processes on {node}:\n{lines}");
            for line in lines.lines() {
                let fields: Vec<_> = line.splitn(3, '\t').map(String::from).collect();
                let [kind, name, identity] = fields.try_into().expect(line);
                things.entry((node.clone(), kind, name)).or_default().insert(identity);
            }
        }
        Self(things)
    }

    fn differences<'a>(&'a self, later: &'a Self) -> BTreeSet<&'a Key> {
        let keys = self.0.keys().chain(later.0.keys());
        keys.filter(|key| self.0.get(key) != later.0.get(key)).collect()
    }

    /// For a full snapshot.
    #[track_caller]
    pub fn still_holds(&self, lab: &Lab) {
        let now = Self::full(lab);
        let describe = |key| format!("{key:?}: {:?} -> {:?}", self.0.get(key), now.0.get(key));
        let changes: Vec<_> = self.differences(&now).into_iter().map(describe).collect();
        assert!(changes.is_empty(), "the nodes have changed:\n{}", changes.join("\n"));
    }

    /// The binaries that have started or ended since, as in `w1/kubelet`.
    pub fn restarted(&self, lab: &Lab) -> BTreeSet<String> {
        let now = Self::processes(lab);
        let programs = self.differences(&now).into_iter().filter(|(_, kind, _)| kind == "process");
        programs.map(|(node, _, name)| format!("{node}/{name}")).collect()
    }

    /// Fails if `run` restarted anything else. Returns what it did restart.
    #[track_caller]
    pub fn restarted_at_most(
        &self,
        lab: &Lab,
        allowed: &[impl AsRef<str>],
        run: &Outcome,
    ) -> BTreeSet<String> {
        let mut allowed: BTreeSet<_> = allowed.iter().map(|name| name.as_ref().into()).collect();
        // These two exit by themselves when they lose their lease with their node's API server.
        for node in lab.control_plane() {
            if allowed.contains(&format!("{node}/kube-apiserver")) {
                allowed
                    .extend(["controller", "scheduler"].map(|name| format!("{node}/kube-{name}")));
            }
        }
        let restarted = self.restarted(lab);
        let others: Vec<_> = restarted.difference(&allowed).collect();
        assert!(others.is_empty(), "{others:?} restarted, and only {allowed:?} may\n{run}");
        restarted
    }
}
