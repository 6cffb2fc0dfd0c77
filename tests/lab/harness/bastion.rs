//! SSH as careful people have it: a jump host, no root login, no forwarding on the nodes.

use serde_json::json;

use super::Lab;

pub const USER: &str = "ops";
const PASSWORD: &str = "a lab's $password";

pub fn set_up(lab: &mut Lab) {
    let account = shell_words::quote(&format!("{USER}:{PASSWORD}")).into_owned();
    let add_user = format!(
        "id {USER} || useradd --create-home --shell /bin/bash {USER}
         install -d -m 700 -o {USER} /home/{USER}/.ssh
         install -m 600 -o {USER} /root/.ssh/authorized_keys /home/{USER}/.ssh/"
    );
    lab.machine("add", "bastion");
    lab.on("bastion", &add_user);
    lab.on_all(&format!(
        "{add_user}
         echo {account} | chpasswd
         echo '{USER} ALL=(ALL) ALL' > /etc/sudoers.d/{USER}
         echo 'AllowTcpForwarding no' > /etc/ssh/sshd_config.d/forwarding.conf
         systemctl reload ssh"
    ));
    for node in lab.nodes() {
        lab.await_on(&node, "systemctl is-active ssh");
    }
    lab.inventory.add("bastion", &["bastion"]);
    lab.inventory.set("all", json!({ "ansible_user": USER, "ansible_become_password": PASSWORD }));
}
