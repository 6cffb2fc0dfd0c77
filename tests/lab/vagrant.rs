//! The Vagrantfile under the real Vagrant, with no machine ever made.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::harness::{Outcome, Scenario, bootstrap_binary};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::apart("slow::vagrant::validates_for_both_providers", validates),
        Scenario::apart("slow::vagrant::boxes_come_from_their_urls", boxes_come_from_their_urls),
        Scenario::apart("slow::vagrant::writes_valid_inventories", writes_valid_inventories),
        Scenario::apart("slow::vagrant::refuses_bad_settings", refuses_bad_settings),
    ]
}

fn validates(dir: &Path) {
    let project = Project::new(dir, &json!({}));
    for provider in ["libvirt", "virtualbox"] {
        project.vagrant("validate", provider).exits(0).prints("validated successfully");
    }
}

/// Prints each machine's `box_url` as Vagrant has merged it for the provider.
const SHOW_BOX_URL: &str = r##"
class ShowBoxUrl < Vagrant.plugin('2', :config)
  def validate(machine)
    puts "#{machine.name}: <#{Array(machine.config.vm.box_url).join}>"
    {}
  end
end
Class.new(Vagrant.plugin('2')) do
  name 'show-box-url'
  config(:show_box_url) { ShowBoxUrl }
end
Vagrant.configure('2', &:show_box_url)
"##;

fn boxes_come_from_their_urls(dir: &Path) {
    let cases = [
        (json!({}), "libvirt", "Libvirt.latest.x86_64.box>"),
        (json!({}), "virtualbox", "Vbox.latest.x86_64.box>"),
        (json!({ "box_url": "file:///own.box" }), "libvirt", "cp1: <file:///own.box>"),
        (json!({ "box_url": null }), "libvirt", "cp1: <>"),
    ];
    for (number, (settings, provider, shown)) in cases.iter().enumerate() {
        let project = Project::new(&dir.join(number.to_string()), settings);
        fs::write(project.0.join("home/Vagrantfile"), SHOW_BOX_URL).unwrap();
        project.vagrant("validate", provider).exits(0).prints(shown);
    }
}

fn writes_valid_inventories(dir: &Path) {
    let cases = [
        (json!({ "topology": "single" }), "1 (control plane 1, etcd 1, workers 1"),
        (json!({}), "5 (control plane 3, etcd 3, workers 2, load balancers 3)"),
        (json!({ "endpoint": "local", "workers": 0 }), "3 (control plane 3, etcd 3, workers 3"),
        (
            json!({ "topology": "external", "control_plane": 2, "subnet": "192.168.60" }),
            "7 (control plane 2, etcd 3, workers 2, load balancers 2)",
        ),
    ];
    for (number, (settings, hosts)) in cases.iter().enumerate() {
        let project = Project::new(&dir.join(format!("case {number}")), settings);
        let path = project.0.join("vagrant/.vagrant/inventory.yaml");
        let outcome = project.vagrant("provision", "stand_in").exits(0);
        let call = format!("bootstrap: apply -i {}\n", path.display());
        assert_eq!(outcome.stdout.matches(&call).count(), 1, "{outcome}");

        let mut validate = Command::new(bootstrap_binary());
        Outcome::of(validate.args(["validate", "-i"]).arg(&path)).exits(0).prints(hosts);
        let all = &read_yaml(&path)["all"];
        let address = format!("{}.11", settings["subnet"].as_str().unwrap_or("192.168.56"));
        assert_eq!(all["hosts"]["cp1"]["ip"], address);
        assert_eq!(all["hosts"]["cp1"]["ansible_host"], address);
        let has_address = all["vars"].get("loadbalancer_apiserver").is_some();
        assert_eq!(has_address, hosts.ends_with(')'), "{all:#}");

        if number == 0 {
            project.stand_in("bootstrap", "exit 1");
            project.vagrant("provision", "stand_in").exits(1).says("bootstrap failed");
        }
    }
}

fn refuses_bad_settings(dir: &Path) {
    let settings = json!({ "control_plane": 2, "wokers": 1, "subnet": "10.0.0.0/24", "cpus": "2", "box_url": { "vbox": "a.box" } });
    let outcome = Project::new(dir, &settings).vagrant("validate", "stand_in").exits(1);
    let outcome = outcome.says("`control_plane` must be odd").says("unknown setting `wokers`");
    let outcome = outcome.says("`box_url` must be a URL");
    outcome.says("`subnet` must be").says("`cpus` must be a whole number");
}

fn read_yaml(path: &Path) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

/// A copy of `vagrant/`, beside Vagrant's home and stand-ins for the binaries that it runs.
struct Project(PathBuf);

impl Project {
    fn new(dir: &Path, changes: &Value) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("vagrant");
        for name in ["vagrant", "home", "bin"] {
            fs::create_dir_all(dir.join(name)).unwrap();
        }
        let files = [source.join("Vagrantfile"), source.join("lib"), dir.join("vagrant")];
        Outcome::of(Command::new("cp").arg("-r").args(files)).exits(0);
        let mut settings = read_yaml(&source.join("settings.yaml"));
        json_patch::merge(&mut settings, changes);
        fs::write(dir.join("vagrant/settings.yaml"), settings.to_string()).unwrap();
        fs::write(dir.join("home/Vagrantfile"), include_str!("stand-in-provider.rb")).unwrap();

        let project = Self(dir.into());
        project.stand_in("VBoxManage", "echo 7.0.0");
        project.stand_in("bootstrap", r#"echo "bootstrap: $*""#);
        project
    }

    fn stand_in(&self, name: &str, script: &str) {
        let path = self.0.join("bin").join(name);
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn vagrant(&self, verb: &str, provider: &str) -> Outcome {
        let path = format!("{}:{}", self.0.join("bin").display(), env::var("PATH").unwrap());
        Outcome::of(
            Command::new("vagrant")
                .arg(verb)
                .current_dir(self.0.join("vagrant"))
                .env_clear()
                .env("PATH", path)
                .env("HOME", &self.0)
                .env("VAGRANT_HOME", self.0.join("home"))
                .env("VAGRANT_CHECKPOINT_DISABLE", "1")
                .env("VAGRANT_DEFAULT_PROVIDER", provider)
                // libvirt's own mock, which lives in the calling process.
                .env("LIBVIRT_DEFAULT_URI", "test:///default"),
        )
    }
}
