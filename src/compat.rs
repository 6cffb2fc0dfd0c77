//! The paths and names of earlier releases. Nothing in this crate uses them.
//!
//! `root` is re-exported from the crate's root, and every other module here from the module of the
//! same name.

pub mod root {
    pub use crate::base::{diagnostic, digest, shell, text};
    pub use crate::k8s::{image, kubeconfig, object, patch, yaml};
    pub use crate::model::{record, switch};
    pub use crate::observe::preflight;
    pub use crate::remote::{fleet, lock, ssh};

    pub mod adoption {
        pub use crate::observe::discovery::Foreign;
        pub use crate::state::Handover;
    }

    pub mod backup {
        pub use crate::actions::backup::{take, take_unlocked};
        pub use crate::artifacts::backup::{Backup, Snapshot};
        pub use crate::model::backup::{Extent, Index, KeyPair, Secret};
    }

    pub mod bundle {
        pub use crate::artifacts::bundle::{OfflineBundle as Bundle, *};
    }

    pub mod encryption {
        pub use crate::k8s::encryption::{EncryptionConfig as Form, *};
    }

    pub mod pki {
        pub use crate::k8s::pki::{CertificateAuthority as Authority, *};
    }

    pub mod survey {
        pub use crate::actions::survey::*;
        pub use crate::state::Survey;
    }
}

pub mod spec {
    pub use crate::k8s::patch::Patch;
    pub use crate::k8s::pki::KeyAlgorithm;
    pub use crate::model::{
        ADDON_PREFIX, Accounts, Addons, Admin, Architecture, Artifact, Balancer, BatchSize,
        Certificates, Check, Cluster, Cni as Fabric, ComponentSettings as Component, Condition,
        Containerd, ControlPlane, Distribution, Dns, Draining, Encryption, Endpoint, Enforcement,
        Etcd, Eviction, ExtraCas, Firewall, ImageSource, Images, KubeVip, Kubelet, Machine, Needs,
        Network, NetworkMode, NetworkPlugin, Node, NodeMarks, Operator, OsFamily, POD_RESOLV_CONF,
        PackageManager, Paths, Preflight, Probe, Proxy, Published, Readiness, RegistryLogin,
        Requirement, Resolver, Roles, Rule, Runtime, Runtimes, Selector, Snapshots, Status, Supply,
        System, Taint, TimeSync, Unpinned, Versioned, Volume, release_numbers,
    };
}

pub mod desired {
    pub use crate::desired::RoleCatalog as Library;
    pub use crate::model::SigningKey as Root;
}

pub mod objects {
    pub use crate::desired::objects::ManifestSet as Bundle;
    pub use crate::k8s::object::{NAMESPACE, config_map as note, config_map_id as note_id};
}

pub mod observe {
    pub use crate::model::{Facts, SystemFacts};
    pub use crate::state::{
        Ailment, Answers, ApiState, Contents, DRAINED, DryRun, EtcdStatus, FileState, Manifests,
        Member, Membership, Metadata, NodeObject, NodeState, Observed, Part, Pod, Program, Receipt,
        Rendering, Unit, Workloads,
    };
}

pub mod plan {
    pub use crate::k8s::flags::FlagEdits;
    pub use crate::plan::WipeSpec as Belongings;
    pub use crate::state::SnapshotSummary;
}
