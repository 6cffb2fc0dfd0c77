//! Random inventories, listed by us and by Ansible. `INVENTORY_SEEDS=500` tries more of them.

use std::fmt::Write;

use crate::oracle::compare;
use crate::support::{Dice, Folder};

/// A group's children come from further on in this list, so that there is no cycle.
const GROUPS: [&str; 8] = ["all", "zone", "k8s-cluster", "B", "etcd", "a_1", "web", "kube_node"];
const HOSTS: [&str; 10] = [
    "n1",
    "n2",
    "n3",
    "n[1:4]",
    "n[08:10]",
    "n2:2222",
    "Db.example.org",
    "192.0.2.7",
    "x[a:c]",
    "web",
];
/// Few, so that definitions collide.
const NAMES: [&str; 5] = ["p", "q", "r", "ansible_port", "ansible_group_priority"];
const PIECES: [&str; 24] = [
    "0", "1", "30", "7", "9", "00", ".", ".", "_", "-", "+", "e", "E+", "0x", "0o", "0b", "f", ":",
    "True", "None", "yes", "Off", "~", ",",
];

struct Generator {
    dice: Dice,
    dir: Folder,
    serial: usize,
}

impl Generator {
    /// Each value is unique, so that the winner shows.
    fn vars(&mut self) -> Vec<(&'static str, usize)> {
        let chosen: Vec<_> = NAMES.into_iter().filter(|_| self.dice.one_in(3)).collect();
        let values = chosen.into_iter().map(|name| {
            self.serial += 1;
            (name, if name == "ansible_group_priority" { self.dice.below(3) } else { self.serial })
        });
        values.collect()
    }

    fn flow_vars(&mut self) -> String {
        let pairs: Vec<_> =
            self.vars().iter().map(|(name, value)| format!("\"{name}\": {value}")).collect();
        format!("{{{}}}", pairs.join(", "))
    }

    /// Something that is nearly a number, a boolean or a list.
    fn scalar(&mut self) -> String {
        let text: String = (0..=self.dice.below(4)).map(|_| self.dice.pick(&PIECES)).collect();
        // For `1e700` Ansible prints `Infinity`, which is not JSON.
        if text.parse().is_ok_and(f64::is_infinite) { "1e30".to_owned() } else { text }
    }

    fn child_of(&mut self, group: usize) -> Option<usize> {
        let later = GROUPS.len() - group - 1;
        (later > 0).then(|| group + 1 + self.dice.below(later))
    }

    fn ini(&mut self) -> String {
        let mut sections = Vec::new();
        for (group, name) in GROUPS.iter().enumerate() {
            let mut hosts = format!("[{name}]\n");
            for _ in 0..self.dice.below(3) {
                let vars: String =
                    self.vars().iter().map(|(name, value)| format!(" {name}={value}")).collect();
                writeln!(hosts, "{}{vars}", self.dice.pick(&HOSTS)).unwrap();
            }
            let vars: String =
                self.vars().iter().map(|(name, value)| format!("{name} = {value}\n")).collect();
            let children: String = (0..self.dice.below(3))
                .filter_map(|_| self.child_of(group))
                .map(|child| format!("{}\n", GROUPS[child]))
                .collect();
            // Ansible loses track of a group whose first mention is its variables and whose next is as a child.
            for section in
                [format!("{hosts}[{name}:vars]\n{vars}"), format!("[{name}:children]\n{children}")]
            {
                sections.insert(self.dice.below(sections.len() + 1), section);
            }
        }
        let scalars: String = (0..150)
            .map(|index| format!(" i{index}={}", self.scalar().replace("..", ".")))
            .collect();
        format!("scalars{scalars}\n{}", sections.concat())
    }

    fn yaml_group(&mut self, group: usize) -> String {
        let hosts: Vec<_> = (0..self.dice.below(3))
            .map(|_| format!("\"{}\": {}", self.dice.pick(&HOSTS), self.flow_vars()))
            .collect();
        let children: Vec<_> =
            (0..self.dice.below(3)).filter_map(|_| self.child_of(group)).collect();
        let children: Vec<_> = children.into_iter().map(|child| self.yaml_group(child)).collect();
        let mut sections = [
            format!("\"hosts\": {{{}}}", hosts.join(", ")),
            format!("\"children\": {{{}}}", children.join(", ")),
            format!("\"vars\": {}", self.flow_vars()),
        ];
        sections.rotate_left(self.dice.below(3));
        format!("\"{}\": {{{}}}", GROUPS[group], sections.join(", "))
    }

    fn var_files(&mut self, base: &str) {
        let owners = GROUPS.map(|group| format!("group_vars/{group}")).into_iter();
        for owner in
            owners.chain(["n1", "n2", "xa", "192.0.2.7"].map(|host| format!("host_vars/{host}")))
        {
            for ending in [
                ".yml",
                ".yaml",
                ".json",
                "/a.yml",
                "/B",
                "/a/z.json",
                "/a.d/x.yml",
                "/.h.yml",
                "/z.txt",
                "/z~",
            ] {
                if self.dice.one_in(7) {
                    let content = self.flow_vars();
                    self.dir.write(&format!("{base}/{owner}{ending}"), content);
                }
            }
        }
        let scalars: Vec<_> = (0..150).map(|_| self.scalar()).collect();
        let is_valid = |text: &&String| {
            !text.ends_with(':')
                && !text.starts_with(',')
                && *text != "-"
                && !text.contains("x_")
                && !text.contains("b_")
        };
        let lines: String = scalars
            .iter()
            .filter(is_valid)
            .enumerate()
            .map(|(index, text)| format!("y{index}: {text}\n"))
            .collect();
        self.dir.write(&format!("{base}/host_vars/scalars"), lines);
    }

    /// Writes one source and returns its name.
    fn source(&mut self, base: &str) -> String {
        self.var_files(base);
        let name = self.dice.pick(&["hosts.ini", "hosts", "ini.yml", "hosts.yaml", "hosts.json"]);
        let content = match name {
            "hosts.yaml" => format!("{}\n{}\n", self.yaml_group(0), self.yaml_group(2)),
            "hosts.json" => format!("{{{}, {}}}", self.yaml_group(1), self.yaml_group(0)),
            _ => self.ini(),
        };
        self.dir.write(&format!("{base}/{name}"), content);
        // Ansible 2.18 skips `*.ini` in a directory.
        if name != "hosts.ini" && self.dice.one_in(3) {
            base.to_owned()
        } else {
            format!("{base}/{name}")
        }
    }
}

#[test]
fn generated_inventories_are_listed_alike() {
    for seed in 0..std::env::var("INVENTORY_SEEDS").map_or(20, |count| count.parse().unwrap()) {
        let mut generator = Generator { dice: Dice(seed), dir: Folder::with(&[]), serial: 10 };
        let names: Vec<_> = (0..=generator.dice.below(3))
            .map(|index| generator.source(&format!("s{index}")))
            .collect();
        let sources = generator.dir.sources(&names.iter().map(String::as_str).collect::<Vec<_>>());
        if !compare(&sources, &format!("seed {seed}")) {
            return;
        }
    }
}
