//! The StorageClasses of local-volume-provisioner.

use serde_json::{Map, Value, json};

use crate::spec::reader::Settings;
use crate::spec::variables as var;

/// By name, with the keys that the provisioner's configuration has.
pub fn classes(settings: Settings) -> Value {
    let only = || {
        let class = json!({
            "host_dir": settings.text(&var::local_volume_provisioner_base_dir),
            "mount_dir": settings.text(&var::local_volume_provisioner_mount_dir),
            "volume_mode": "Filesystem",
            "fs_type": "ext4",
        });
        Map::from_iter([(settings.text(&var::local_volume_provisioner_storage_class), class)])
    };
    let classes = settings.get(&var::local_volume_provisioner_storage_classes).unwrap_or_else(only);
    let convert = |(name, class): (String, Value)| {
        let fields = super::documents::fields(class).into_iter();
        (name, Value::from_iter(fields.map(|(key, value)| (camel_case(&key), value))))
    };
    classes.into_iter().map(convert).collect()
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |text, word| text + &word[..1].to_uppercase() + &word[1..])
}
