//! Ansible inventories as hosts, groups and variables. Knows nothing of Kubernetes.
