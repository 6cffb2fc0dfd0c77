//! Tools and images beyond what the cluster itself runs on.

use super::Kind::*;
use super::common::{DOCUMENT, Pattern};

pub static IMAGE: Pattern = Pattern::new(
    "an image, such as `registry.example/app:1.2`",
    r"(([a-zA-Z0-9][-a-zA-Z0-9.]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?/)?[a-z0-9][-a-z0-9_.]*(/[a-z0-9][-a-z0-9_.]*)*(:[a-zA-Z0-9_][-a-zA-Z0-9_.]*)?(@sha256:[0-9a-f]{64})?",
    512,
);

topic! { EXTRAS, "Tools and extra images", Host;
    /// Installs crictl on Kubernetes nodes.
    crictl_enabled: Bool, "true";
    /// Defaults to the installed version, or else the one for `kube_version`.
    crictl_version: Version;
    /// Installs nerdctl on Kubernetes nodes.
    nerdctl_enabled: Bool, "true";
    /// Defaults to the installed version, or else the newest with built-in checksums.
    nerdctl_version: Version;
    /// Installs helm on the control plane.
    helm_enabled: Bool, "false";
    /// Defaults to the installed version, or else the newest with built-in checksums.
    helm_version: Version;
    /// Images to pre-pull on Kubernetes nodes and to include in offline bundles.
    extra_images: List(&Name(&IMAGE)), "[]";
    /// Entries with `enabled` and `container` add their image to `extra_images`, on their `groups`.
    downloads: DOCUMENT, "{}";
}
