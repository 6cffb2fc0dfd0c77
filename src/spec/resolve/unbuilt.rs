//! Settings that are not built.

use crate::diagnostic::Diagnostic;
use crate::spec::reader::Reader;
use crate::spec::variables as var;

pub fn check(reader: &Reader) {
    let settings = reader.cluster();
    if let Some(other) =
        settings.get::<String>(&var::container_manager).filter(|name| name != "containerd")
    {
        let problem = format!("is {other:?}, which is not supported");
        settings.refuse(&var::container_manager, problem, "write `container_manager: containerd`");
    }
    for host in reader.hosts.iter().filter(|host| host.roles.kubernetes()) {
        let set = reader.variables.get(&host.name, "enable_nodelocaldns").ok().flatten();
        if set.as_ref().is_none_or(|set| set.value != false) {
            let error = Diagnostic::error("NodeLocal DNSCache is not built yet");
            reader.unbuilt(
                error.at(set.and_then(|set| set.origin)).hint("write `enable_nodelocaldns: false`"),
            );
        }
    }
}
