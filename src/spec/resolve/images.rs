//! The images of the cluster's own pods, and those to pre-pull.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::versions::Versions;
use crate::k8s::image::normalise;
use crate::model::{ImageSource, Images};
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

pub fn read(settings: Settings, versions: &Versions, stacked_etcd: bool) -> Images {
    let pause_tag =
        settings.get(&var::pod_infra_image_tag).or_else(|| settings.get(&var::pod_infra_version));
    let pause_tag: String = pause_tag.unwrap_or(versions.pause.into());
    let coredns_tag =
        settings.get(&var::coredns_image_tag).unwrap_or(format!("v{}", versions.coredns));
    let coredns = settings.get(&var::coredns_image_repo);
    Images {
        repository: settings.text(&var::kubeadm_image_repo),
        pause: format!("{}:{pause_tag}", settings.text(&var::pod_infra_image_repo)),
        kube_proxy: format!("{}:v{}", settings.text(&var::kube_proxy_image_repo), versions.kube),
        etcd: etcd(settings, versions, stacked_etcd),
        coredns: ImageSource {
            repository: parent(settings, &var::coredns_image_repo, coredns, "coredns"),
            tag: coredns_tag,
        },
    }
}

fn etcd(settings: Settings, versions: &Versions, stacked: bool) -> ImageSource {
    let tag: String = settings.get(&var::etcd_image_tag).unwrap_or(format!("v{}", versions.etcd));
    let repository = match settings.get(&var::etcd_image_repo).filter(|_| stacked) {
        Some(image) => parent(settings, &var::etcd_image_repo, Some(image), "etcd"),
        None if tag.starts_with('v') => format!("{}/coreos", settings.text(&var::quay_image_repo)),
        None => settings.text(&var::kube_image_repo),
    };
    ImageSource { repository, tag }
}

/// Strips the image name: kubeadm takes an `imageRepository` and appends the name itself.
fn parent(
    settings: Settings,
    variable: &'static Variable,
    image: Option<String>,
    name: &str,
) -> String {
    match image.as_deref().map(|image| image.rsplit_once('/')) {
        Some(Some((parent, last))) if last == name => return parent.into(),
        Some(_) => settings.refuse(
            variable,
            format!("must end in `/{name}`"),
            "kubeadm requires that image name",
        ),
        None => {}
    }
    String::new()
}

/// `extra_images`, and the images among kubespray's `downloads` that are meant for this host.
pub fn extra(settings: Settings, host: &Host) -> Vec<String> {
    let mut images: Vec<String> = settings.value(&var::extra_images);
    for (name, entry) in settings.value::<Map<String, Value>>(&var::downloads) {
        let text = |key| match &entry[key] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let is_on = |key| var::boolean(&text(key)) == Some(true);
        let has_host = |group: &str| {
            settings.reader.inventory.group(group).is_some_and(|it| it.contains(&&*host.name))
        };
        let groups = entry["groups"].as_array();
        let is_for_host = groups.is_none_or(|it| it.iter().filter_map(Value::as_str).any(has_host));
        if !is_on("enabled") || !is_for_host {
            continue;
        }
        let image = match text("sha256").as_str() {
            "" => format!("{}:{}", text("repo"), text("tag")),
            digest => format!("{}@sha256:{digest}", text("repo")),
        };
        if !is_on("container") {
            settings.warn(
                &var::downloads,
                format!("has the file {name:?}, which is ignored"),
                "remove it",
            );
        } else if var::IMAGE.matches(&image) && !entry["tag"].is_f64() {
            images.push(image);
        } else {
            let hint = "give it `repo`, and `tag` (in quotes) or `sha256`";
            settings.refuse(&var::downloads, format!("has {name:?}, which is not an image"), hint);
        }
    }
    let names: BTreeSet<_> = images.iter().map(|image| normalise(image)).collect();
    names.into_iter().collect()
}
