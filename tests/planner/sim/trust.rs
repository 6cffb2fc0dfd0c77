//! Whether what runs accepts the certificates and tokens that are in use.

use std::cell::RefCell;
use std::collections::BTreeMap;

use bootstrap::base::digest::Digest;
use bootstrap::desired::Component::{self, ApiServer, Etcd};
use bootstrap::k8s::pki::{self, Certificate};
use bootstrap::state::Contents;

use super::{Machine, PKI, World};

/// By file name: the keys that a process read when it started, and never reads again.
pub type Loaded = BTreeMap<&'static str, Contents>;

impl Machine {
    fn contents(&self, path: &str) -> Option<&Contents> {
        self.files.get(path)?.content.as_ref()
    }

    pub(super) fn load_keys(&self, component: Component) -> Loaded {
        let own =
            ["apiserver-etcd-client.crt", "sa.pub", "sa.key"].map(|it| (it, format!("{PKI}/{it}")));
        let paths = own.into_iter().filter(|_| component == ApiServer);
        let paths = paths.chain([("etcd CA", format!("{}/ca.crt", self.etcd_pki()))]);
        paths.filter_map(|(name, path)| Some((name, self.contents(&path)?.clone()))).collect()
    }
}

/// Whether a key of the bundle has signed the certificate, or is the public half of the key. A
/// damaged file is another fault, and passes. Each pair is checked only once.
fn accepts(bundle: &Contents, credential: &Contents) -> bool {
    thread_local!(static KNOWN: RefCell<BTreeMap<(Digest, Digest), bool>> = RefCell::default());
    let check = || {
        let trusted = pem::parse_many(&bundle.text).unwrap_or_default();
        let mut trusted = trusted.iter().map(pem::encode).peekable();
        match (Certificate::parse(&credential.text), pki::public_key_digest(&credential.text)) {
            _ if trusted.peek().is_none() => true,
            (Ok(leaf), _) => {
                trusted.any(|it| Certificate::parse(&it).is_ok_and(|ca| leaf.is_signed_by(&ca)))
            }
            (_, Ok(key)) => trusted.any(|it| pki::public_key_digest(&it).is_ok_and(|it| it == key)),
            _ => true,
        }
    };
    KNOWN.with_borrow_mut(|known| {
        *known.entry((bundle.digest, credential.digest)).or_insert_with(check)
    })
}

impl World {
    pub fn is_rotating(&self) -> bool {
        let mut paths = self
            .machines
            .values()
            .flat_map(|it| it.files.range("/var/lib/bootstrap/rotation".to_owned()..));
        paths.any(|(path, _)| path.ends_with(".pass.pem"))
    }

    /// In a rotation, every process accepts what every other presents.
    pub(super) fn assert_trusted(&self) {
        if !self.is_rotating() {
            return;
        }
        let running = |component| {
            let machines = self.machines.iter();
            machines.filter_map(move |(name, it)| {
                Some((name, it, &it.processes.get(&component)?.loaded))
            })
        };
        let check = |who: &str,
                     bundle: Option<&Contents>,
                     whose: &str,
                     what: &str,
                     it: Option<&Contents>| {
            let is_accepted = bundle.zip(it).is_none_or(|(bundle, it)| accepts(bundle, it));
            assert!(is_accepted, "{who} does not trust {whose}'s {what}");
        };
        for (name, _, loaded) in running(Etcd).chain(running(ApiServer)) {
            for (member, machine, _) in running(Etcd) {
                let served = machine.contents(&format!("{}/peer.crt", machine.etcd_pki()));
                check(name, loaded.get("etcd CA"), member, "etcd certificate", served);
            }
            for (server, _, theirs) in running(ApiServer) {
                let client = theirs.get("apiserver-etcd-client.crt");
                check(name, loaded.get("etcd CA"), server, "etcd client", client);
                check(name, loaded.get("sa.pub"), server, "tokens", theirs.get("sa.key"));
            }
        }
        // An API server reads the cluster CA again whenever it changes.
        for (name, server, _) in running(ApiServer) {
            for (node, machine) in self.machines.iter().filter(|(_, it)| it.is_active("kubelet")) {
                let client = machine.contents("/var/lib/kubelet/pki/kubelet-client-current.pem");
                check(name, server.contents(&format!("{PKI}/ca.crt")), node, "kubelet", client);
            }
        }
    }
}
