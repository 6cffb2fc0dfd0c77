use std::collections::BTreeMap;
use std::path::Path;

use super::plans::{rollout, small};
use crate::actions::SavedPlan;
use crate::base::digest::Digest;
use crate::cli::review::Review;
use crate::plan::Scope;

#[test]
fn a_saved_plan_accepts_only_the_same_inventory_and_plan() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("plan.json");
    let (plan, digest) = (small(), Digest::of("inventory"));
    let scope = Scope { nodes: Some(["cp1".to_owned()].into()), tags: None };
    let saved =
        SavedPlan::new(&plan, digest, &["Cargo.toml".into(), "a,b".into()], &scope).unwrap();
    saved.write_with(&Review::new(&plan, &BTreeMap::new()), &path).unwrap();

    let read = SavedPlan::read(&path).unwrap();
    assert_eq!(read, saved);
    saved.write(&path).unwrap();
    assert_eq!(SavedPlan::read(&path).unwrap(), saved, "without a review");
    assert!(read.inventory()[0].is_absolute() && read.inventory()[1] == Path::new("a,b"));
    assert_eq!((read.check_inventory(digest), read.check_plan(&plan)), (Ok(()), Ok(())));
    let edited = read.check_inventory(Digest::of("edited")).unwrap_err();
    assert!(edited.message.starts_with("the inventory has changed"));
    assert!(read.check_plan(&rollout()).unwrap_err().message.starts_with("the nodes have changed"));
}

#[test]
fn a_plan_of_version_1_opens() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/fixtures/saved-plan-v1.json");
    let saved = SavedPlan::read(&path).unwrap();
    assert_eq!(saved.inventory(), [Path::new("/srv/cluster/inventory.yaml")]);
    assert_eq!(saved.scope().nodes, Some(["cp1".to_owned()].into()));
    assert_eq!(saved.scope().tags, Some(["control-plane".to_owned()].into()));
    assert_eq!(saved.check_inventory(Digest::of("inventory")), Ok(()));
}
