//! SSH settings, and each node's name, addresses, labels and taints.

use super::Kind::*;
use super::common::*;

topic! { CONNECTION, "SSH", Host;
    /// Address for SSH only; not the node IP. Defaults to the inventory host name.
    ansible_host: Name(&SSH_HOST);
    /// The SSH port.
    ansible_port: PORT;
    /// SSH user. A non-root user needs sudo.
    ansible_user: Line;
    /// The SSH key.
    ansible_private_key_file: Line;
    /// The SSH password.
    ansible_password: Text;
    /// The password for sudo.
    ansible_become_password: Text;
    /// `ssh` options, such as a jump host. If set, the `bastion` host is not used.
    ansible_ssh_common_args: Text;
    /// Extra `ssh` options.
    ansible_ssh_extra_args: Text;
    /// Connection timeout in seconds.
    ansible_timeout: Int(1, 3600);
    /// `local` is [the machine that runs bootstrap](ssh.md#the-local-machine). The others mean SSH.
    ansible_connection: Choice(&[
        "ssh", "smart", "paramiko", "paramiko_ssh", "ansible.builtin.ssh", "local", "ansible.builtin.local",
    ]);
    /// Privilege escalation method.
    ansible_become_method: Choice(&["sudo", "ansible.builtin.sudo"]);
    /// User to escalate to.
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
    /// Node name, lowercased. Defaults to the inventory host name.
    kube_override_hostname: Line;
    /// etcd member name. Defaults to the node name.
    etcd_member_name: Name(&WORD);
    /// Node IP, which services bind to. Defaults to the address that the node was provisioned with,
    /// or else that of its default route.
    ip: Address4;
    /// IPv6 equivalent of `ip`.
    ip6: Address6;
    /// Address that other nodes connect to. Defaults to `ip`.
    access_ip: Address4;
    /// IPv6 equivalent of `access_ip`.
    access_ip6: Address6;
    /// The node's labels.
    node_labels: Map(&Name(&LABEL_KEY), &Name(&LABEL_VALUE));
    /// The node's taints.
    node_taints: Words(&Taint), "[]";
}
