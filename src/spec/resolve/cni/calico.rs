//! Calico's encapsulation modes and BGP peerings.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnetwork::IpNetwork;
use semver::Version;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{NetworkMode, NodeMarks};
use crate::spec::hosts::{Host, REFLECTORS};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

/// Node labels, named as in kubespray so that adopted clusters keep their BGP peerings.
const REFLECTOR: &str = "i-am-a-route-reflector";
const REFLECTOR_OF: &str = "calico-rr-id";
const GROUP: &str = "calico-group-id";

pub fn mode(settings: Settings) -> (NetworkMode, &'static Variable) {
    let is_on = |variable| settings.text(variable) != "Never";
    match (is_on(&var::calico_ipip_mode), is_on(&var::calico_vxlan_mode)) {
        (true, _) => (NetworkMode::Ipip, &var::calico_ipip_mode),
        (false, true) => (NetworkMode::Vxlan, &var::calico_vxlan_mode),
        (false, false) => (NetworkMode::Bgp, &var::calico_vxlan_mode),
    }
}

pub fn check(settings: Settings) {
    let (mode, variable) = mode(settings);
    if mode == NetworkMode::Ipip && settings.text(&var::calico_vxlan_mode) != "Never" {
        let hint = "an IPPool has one encapsulation: set `calico_vxlan_mode: Never`";
        settings.refuse(variable, "and `calico_vxlan_mode` are both enabled", hint);
    }
    if settings.text(&var::calico_network_backend) == "vxlan" {
        let hint = "set `calico_network_backend: bird`";
        if mode != NetworkMode::Vxlan {
            settings.refuse(variable, "needs BGP to distribute routes", hint);
        } else if has_peers(settings) {
            let problem = "is vxlan, which does not support BGP peers or route reflectors";
            settings.refuse(&var::calico_network_backend, problem, hint);
        }
    }
    check_features(settings);
    let ranges =
        [&var::calico_pool_cidr_ipv6, &var::kube_pods_subnet_ipv6].map(|it| settings.get(it));
    if let [Some::<IpNetwork>(pool), Some(pods)] = ranges
        && (!pods.contains(pool.ip()) || pool.prefix() < pods.prefix())
    {
        let problem = format!("is {pool}, which is not within the pod CIDR {pods}");
        settings.refuse(&var::calico_pool_cidr_ipv6, problem, "remove it");
    }
    let ranges = [&var::calico_pool_cidr, &var::kube_pods_subnet].map(|it| settings.get(it));
    if let [Some::<IpNetwork>(pool), Some(pods)] = ranges {
        if !pods.contains(pool.ip()) || pool.prefix() < pods.prefix() {
            let problem = format!("is {pool}, which is not within the pod CIDR {pods}");
            settings.refuse(&var::calico_pool_cidr, problem, "remove it");
        } else if settings.get(&var::calico_pool_blocksize).is_some_and(|it: u8| it < pool.prefix())
        {
            let problem = format!("makes a block larger than the pool {pool}");
            settings.refuse(&var::calico_pool_blocksize, problem, "increase it");
        }
    }
    if uses_reflectors(settings) && !has_reflectors(settings) {
        let problem = format!("is enabled, but the group `{REFLECTORS}` has no hosts");
        settings.refuse(&var::peer_with_calico_rr, problem, "add hosts, or remove it");
    }
    if settings.is_on(&var::peer_with_router) && !uses_reflectors(settings) {
        check_routers(settings, mode);
    }
}

fn check_features(settings: Settings) {
    let lists = [
        &var::calico_advertise_service_external_ips,
        &var::calico_advertise_service_loadbalancer_ips,
    ];
    let lists = lists.into_iter().filter(|it| !settings.value::<Vec<String>>(it).is_empty());
    let cluster_ips = Some(&var::calico_advertise_cluster_ips).filter(|it| settings.is_on(it));
    if settings.text(&var::calico_network_backend) == "vxlan" {
        for variable in lists.chain(cluster_ips) {
            let hint = "set `calico_network_backend: bird`";
            settings.warn(variable, "advertises nothing, because no BGP daemon runs", hint);
        }
    }
    if settings.is_on(&var::calico_ipam_host_local)
        && settings.is_on(&var::calico_ipam_strictaffinity)
    {
        let problem = "has no effect with `calico_ipam_host_local`";
        settings.warn(&var::calico_ipam_strictaffinity, problem, "remove it");
    }
    if settings.value::<u32>(&var::calico_ipam_maxblocksperhost) > 0
        && !settings.is_on(&var::calico_ipam_strictaffinity)
    {
        let hint = "set `calico_ipam_strictaffinity: true`";
        settings.warn(&var::calico_ipam_maxblocksperhost, "needs strict affinity", hint);
    }
    let version = settings.get::<Version>(&var::calico_version);
    if settings.text(&var::calico_nftable_mode) == "Enabled" {
        let variable = &var::calico_nftable_mode;
        if let Some(version) = version.filter(|it| *it < Version::new(3, 29, 0)) {
            settings.refuse(
                variable,
                format!("needs calico 3.29, not {version}"),
                "raise `calico_version`",
            );
        } else if super::has_kube_proxy(settings)
            && settings.text(&var::kube_proxy_mode) != "nftables"
        {
            let problem =
                "is Enabled, which calico supports only beside kube-proxy's nftables mode";
            settings.warn(variable, problem, "set `kube_proxy_mode: nftables`");
        }
    }
}

/// Peering with routers disables the node-to-node mesh, so a node without a peer gets no routes.
fn check_routers(settings: Settings, mode: NetworkMode) {
    let (mut alone, mut any) = (None, false);
    for host in settings.reader.hosts.iter().filter(|host| host.roles.kubernetes()) {
        // `peers` may depend on facts that are not gathered yet.
        let Some(routers) = settings.reader.host(host).get::<Vec<Router>>(&var::peers) else {
            return;
        };
        if routers.iter().any(Router::is_global) {
            return;
        }
        any |= !routers.is_empty();
        alone = alone.or(routers.is_empty().then_some(host));
    }
    // VXLAN does not need BGP for its routes, so it is enough that some nodes have a peer.
    if let Some(host) = alone.filter(|_| !any || mode != NetworkMode::Vxlan) {
        settings.refuse(
            &var::peer_with_router,
            format!("disables the node-to-node mesh, but {} has no BGP peer", host.name),
            "list its routers in `peers`, or remove it",
        );
    }
}

fn has_reflectors(settings: Settings) -> bool {
    settings.reader.inventory.group(REFLECTORS).is_some_and(|hosts| !hosts.is_empty())
}

fn uses_reflectors(settings: Settings) -> bool {
    settings.get(&var::peer_with_calico_rr).unwrap_or_else(|| has_reflectors(settings))
}

/// Whether routers or route reflectors replace the node-to-node mesh.
pub fn has_peers(settings: Settings) -> bool {
    settings.is_on(&var::peer_with_router) || uses_reflectors(settings)
}

pub fn marks(settings: Settings, host: &Host) -> NodeMarks {
    let mut marks = NodeMarks::default();
    let label = |key: &str, variable| settings.get(variable).map(|value| (key.into(), value));
    if host.roles.route_reflector {
        marks.labels.insert(REFLECTOR.into(), "true".into());
        marks.labels.extend(label(REFLECTOR_OF, &var::calico_rr_id));
        marks
            .annotations
            .extend(label("projectcalico.org/RouteReflectorClusterID", &var::cluster_id));
    } else if uses_reflectors(settings) {
        marks.labels.extend(label(GROUP, &var::calico_group_id));
    }
    if settings.is_on(&var::peer_with_router)
        && let Some(number) = settings.get::<u32>(&var::local_as)
    {
        marks.annotations.insert("projectcalico.org/ASNumber".into(), number.to_string());
    }
    marks
}

#[derive(Deserialize)]
struct Router {
    router_id: IpAddr,
    r#as: u32,
    name: Option<String>,
    scope: Option<String>,
    sourceaddress: Option<String>,
    filters: Option<Vec<String>>,
    numallowedlocalasnumbers: Option<u32>,
}

/// The `spec` of each BGPPeer, by name.
pub fn peerings(settings: Settings) -> BTreeMap<String, Value> {
    let mut peerings = BTreeMap::new();
    let between =
        |nodes: &str, peers: &str| json!({ "nodeSelector": nodes, "peerSelector": peers });
    for host in settings.reader.hosts.iter().filter(|host| host.roles.kubernetes()) {
        let settings = settings.reader.host(host);
        if settings.is_on(&var::peer_with_router) {
            peerings.extend(
                settings.value::<Vec<Router>>(&var::peers).into_iter().map(|it| it.peering(host)),
            );
        }
        if host.roles.route_reflector && uses_reflectors(settings) {
            let any = format!("has({REFLECTOR})");
            peerings.insert("rr-mesh".into(), between(&any, &any));
            peerings.extend([match settings.get::<String>(&var::calico_rr_id) {
                Some(id) => (
                    format!("{id}-to-node"),
                    between(&format!("{GROUP} == '{id}'"), &format!("{REFLECTOR_OF} == '{id}'")),
                ),
                None => ("peer-to-rrs".into(), between(&format!("!{any}"), &any)),
            }]);
        }
    }
    peerings
}

impl Router {
    fn is_global(&self) -> bool {
        self.scope.as_deref() == Some("global")
    }

    fn peering(self, host: &Host) -> (String, Value) {
        let node = (!self.is_global()).then_some(host.node.as_str());
        let own = self.name.unwrap_or_else(|| self.router_id.to_string().replace(':', "-"));
        let spec = json!({
            "peerIP": self.router_id,
            "asNumber": self.r#as,
            "node": node,
            "sourceAddress": self.sourceaddress,
            "filters": self.filters,
            "numAllowedLocalASNumbers": self.numallowedlocalasnumbers,
        });
        (format!("{}-{own}", node.unwrap_or("global")).to_lowercase(), spec)
    }
}
