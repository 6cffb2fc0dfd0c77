//! What may import what. `docs/architecture.md` describes the layers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::LazyLock;

use petgraph::Graph;
use petgraph::algo::tarjan_scc;
use regex::Regex;

/// Each may import only from those before it.
const LAYERS: [&str; 14] = [
    "base",
    "k8s",
    "inventory",
    "model",
    "spec",
    "desired",
    "state",
    "plan",
    "remote",
    "artifacts",
    "observe",
    "execute",
    "actions",
    "cli",
];

/// Files of one directory that import each other, with the reason why no moved type ends that.
const ALLOWED_CYCLES: &[&str] = &[
    // Mutual recursion: the engine renders a variable in a scope, whose template looks names up
    // through the views, which ask the engine to render those.
    "inventory/jinja/engine inventory/jinja/scope inventory/jinja/views",
];

/// The code of a file, without comments and unit tests.
struct Source {
    file: String,
    module: Vec<String>,
    code: String,
}

static SOURCES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
    let files = glob::glob(&format!("{root}*/**/*.rs")).unwrap().map(Result::unwrap);
    let files = files.map(|path| path.strip_prefix(root).unwrap().display().to_string());
    let ignored = regex(r"(?m)^\s*//.*|^pub use crate::compat::.*|^mod tests \{(?s:.*)");
    let read = |file: String| {
        let text = fs::read_to_string(format!("{root}{file}")).unwrap();
        let module = file.trim_end_matches(".rs").trim_end_matches("/mod").split('/');
        let module = module.map(String::from).collect();
        Source { module, code: ignored.replace_all(&text, "").into(), file }
    };
    files.filter(|file| !file.contains("tests")).map(read).collect()
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

impl Source {
    /// Every path in the code, with `a::{b, c}` spelled out.
    fn paths(&self) -> Vec<Vec<String>> {
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| regex(r"\b(\w+(?:::\w+)*)::(?:\{([^;]*)\};|(\w+|\*))"));
        let mut paths = Vec::new();
        for found in PATH.captures_iter(&self.code) {
            let leaves = found.get(2).or(found.get(3)).unwrap().as_str().split(',');
            for leaf in leaves.filter_map(|leaf| leaf.split_whitespace().next()) {
                let segments = found[1].split("::").chain(leaf.split("::"));
                paths.push(segments.map(String::from).collect());
            }
        }
        paths
    }

    /// The paths that lead into this crate, from its root.
    fn imports(&self) -> Vec<Vec<String>> {
        let absolute = |path: Vec<String>| match path.iter().take_while(|it| *it == "super").count()
        {
            0 => (path[0] == "crate").then(|| path[1..].to_vec()),
            up => Some([&self.module[..self.module.len() - up], &path[up..]].concat()),
        };
        self.paths().into_iter().filter_map(absolute).collect()
    }

    fn public_items(&self) -> impl Iterator<Item = &str> {
        static ITEM: LazyLock<Regex> = LazyLock::new(|| {
            regex(r"(?m)^pub\S* (?:async )?(?:struct|enum|fn|const|type|trait|static) (\w+)")
        });
        ITEM.captures_iter(&self.code).map(|found| found.get(1).unwrap().as_str())
    }
}

/// The file that defines an item. That may be below the module which the path names.
fn definition(path: &[String]) -> Option<&'static Source> {
    let named = SOURCES.iter().filter(|source| path.starts_with(&source.module));
    let named = named.max_by_key(|source| source.module.len())?;
    let Some(item) = path.get(named.module.len()) else { return Some(named) };
    let below = SOURCES.iter().filter(|source| source.module.starts_with(&named.module));
    let defining = below.filter(|source| source.public_items().any(|name| name == item));
    defining.min_by_key(|source| source.module.len()).or(Some(named))
}

#[test]
fn src_holds_the_layers_and_nothing_else() {
    let entries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap();
    let found = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let expected = LAYERS.into_iter().chain(["compat.rs", "lib.rs", "main.rs"]).map(String::from);
    assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(expected));
}

/// This also keeps out the old top-level paths, which are in no layer.
#[test]
fn a_layer_imports_only_from_those_before_it() {
    let rank = |layer: &str| LAYERS.iter().position(|it| *it == layer).unwrap_or(usize::MAX);
    let mut faults = Vec::new();
    for source in SOURCES.iter() {
        for path in source.imports().iter().filter(|it| rank(&it[0]) > rank(&source.module[0])) {
            faults.push(format!("{} imports {}", source.file, path.join("::")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_planner_reaches_no_network_process_or_file() {
    let mut reached = BTreeSet::from(["plan".to_owned()]);
    for layer in LAYERS.into_iter().rev() {
        if reached.contains(layer) {
            let sources = SOURCES.iter().filter(|source| source.module[0] == layer);
            reached.extend(sources.flat_map(Source::imports).map(|path| path[0].clone()));
        }
    }
    assert!(reached.contains("base"), "no import was understood");
    let io = regex(
        r"\b(tokio|russh|reqwest|tempfile|glob|fs|process|env)::|File::(open|create)|Tcp|Udp|(SystemTime|Instant)::now",
    );
    let sources = SOURCES.iter().filter(|source| reached.contains(&source.module[0]));
    let faults = sources.filter_map(|it| Some((&it.file, io.find(&it.code)?.as_str())));
    assert_eq!(Vec::from_iter(faults), []);
}

/// A subdirectory counts as one file. A `mod.rs` may both use its files and be used by them.
#[test]
fn the_files_of_a_directory_do_not_import_each_other_in_a_cycle() {
    let (mut graph, mut nodes) = (Graph::<String, ()>::new(), BTreeMap::new());
    for source in SOURCES.iter() {
        for target in source.imports().iter().filter_map(|path| definition(path)) {
            let (from, to) = (&source.module, &target.module);
            let Some(fork) = from.iter().zip(to).position(|(a, b)| a != b) else { continue };
            let [from, to] = [from, to].map(|module| {
                let name = module[..=fork].join("/");
                *nodes.entry(name.clone()).or_insert_with(|| graph.add_node(name))
            });
            graph.add_edge(from, to, ());
        }
    }
    let cycles = tarjan_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1).map(|cycle| {
        let names = BTreeSet::from_iter(cycle.into_iter().map(|node| graph[node].as_str()));
        Vec::from_iter(names).join(" ")
    });
    let allowed = ALLOWED_CYCLES.iter().map(ToString::to_string);
    assert_eq!(BTreeSet::from_iter(cycles), BTreeSet::from_iter(allowed));
}
