//! Kubernetes' own formats, with no knowledge of a particular cluster.

pub mod encryption;
pub mod flags;
pub mod image;
pub mod kubeconfig;
pub mod object;
pub mod patch;
pub mod pki;
pub(crate) mod selector;
pub mod yaml;

/// Escapes `$(NAME)` and `$$`, which kubelet expands in a container's arguments and environment.
pub(crate) fn literal(text: &str) -> String {
    if text.contains("$(") || text.contains("$$") { text.replace('$', "$$") } else { text.into() }
}
