//! How a host is reached, and what it is called.

use super::Kind::*;
use super::common::*;

topic! { CONNECTION, "SSH", Host;
    /// The address for SSH, and for nothing else. The host's name if unset.
    ansible_host: Name(&SSH_HOST);
    /// The SSH port.
    ansible_port: PORT;
    /// Who logs in. Anyone but root needs sudo.
    ansible_user: Line;
    /// The SSH key.
    ansible_private_key_file: Line;
    /// The SSH password.
    ansible_password: Text;
    /// The password for sudo.
    ansible_become_password: Text;
    /// Options as for `ssh`, such as a jump host. Setting it turns off the host named `bastion`.
    ansible_ssh_common_args: Text;
    /// Further options as for `ssh`.
    ansible_ssh_extra_args: Text;
    /// Seconds to wait for a connection.
    ansible_timeout: Int(1, 3600);
    /// All of these mean SSH.
    ansible_connection: Choice(&["ssh", "smart", "paramiko", "paramiko_ssh", "ansible.builtin.ssh"]);
    /// How to become root.
    ansible_become_method: Choice(&["sudo", "ansible.builtin.sudo"]);
    /// Who to become.
    ansible_become_user: Choice(&["root"]);
    /// Overrides `ansible_host`.
    ansible_ssh_host: Name(&SSH_HOST);
    /// Overrides `ansible_port`.
    ansible_ssh_port: PORT;
    /// Overrides `ansible_user`.
    ansible_ssh_user: Line;
    /// Overrides `ansible_private_key_file`.
    ansible_ssh_private_key_file: Line;
    /// Overrides `ansible_password`.
    ansible_ssh_pass: Text;
    /// Overrides `ansible_ssh_pass`.
    ansible_ssh_password: Text;
    /// Overrides `ansible_become_password`.
    ansible_become_pass: Text;
    /// Overrides `ansible_become_pass`.
    ansible_sudo_pass: Text;
    /// Overrides `ansible_timeout`.
    ansible_ssh_timeout: Int(1, 3600);
}

topic! { IDENTITY, "Names, addresses, labels and taints", Host;
    /// The node's name, which is put in lower case. The host's name if unset.
    kube_override_hostname: Line;
    /// The etcd member's name. The node's name if unset.
    etcd_member_name: Name(&WORD);
    /// What services bind to. If unset, the address that the node was set up with, or else that
    /// of its default route.
    ip: Address4;
    /// The same for IPv6.
    ip6: Address6;
    /// What other nodes dial. `ip` if unset.
    access_ip: Address4;
    /// The same for IPv6.
    access_ip6: Address6;
    /// The node's labels.
    node_labels: Map(&Name(&LABEL_KEY), &Name(&LABEL_VALUE));
    /// The node's taints.
    node_taints: Words(&Taint), "[]";
}
