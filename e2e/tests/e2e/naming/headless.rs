//! The built-in server answers for headless Services as CoreDNS does.

use std::{collections::BTreeSet, net::SocketAddr};

use fastrand::Rng;

use super::*;

const SERVICES: usize = 24;
const HOSTS: [&str; 4] = ["a", "b", "web-0", "7"];
const PORTS: [(&str, &str, u16); 3] = [("http", "TCP", 80), ("dns", "UDP", 53), ("metrics", "TCP", 9090)];

/// Services with hand-written slices, which reach cases that one node's pods cannot, and all that may be asked of them.
#[derive(Default)]
struct Sample {
    objects: Vec<Object>,
    /// Names below the namespace.
    questions: BTreeSet<(String, RecordType)>,
}

impl Sample {
    /// Replaces the objects. The questions about the former ones stay, to show that their names go.
    fn draw(&mut self, rng: &mut Rng) {
        self.objects.clear();
        for number in 0..SERVICES {
            self.service(rng, number);
        }
    }

    fn service(&mut self, rng: &mut Rng, number: usize) {
        let service = format!("s{number}");
        let ports: Vec<_> = match rng.usize(..5) {
            0 => vec![],
            1 => vec![json!({"name": "", "protocol": "TCP", "port": 8080})],
            _ => PORTS[..rng.usize(1..=PORTS.len())]
                .iter()
                .map(|(name, protocol, port)| json!({"name": name, "protocol": protocol, "port": port}))
                .collect(),
        };
        let spec = json!({"clusterIP": "None", "ipFamilyPolicy": "RequireDualStack", "ports": ports});
        self.objects.push(Object::new("Service", &service).set("/spec", spec));

        // The first member has a name, because a Service without any is left to cluster DNS.
        let members: Vec<_> = (0..rng.usize(1..8))
            .map(|index| ((index == 0 || rng.bool()).then(|| HOSTS[rng.usize(..HOSTS.len())]), rng.usize(..4) > 0))
            .collect();
        let families = rng.choice([[true, false], [false, true], [true, true]]).unwrap();
        for (family, used) in ["IPv4", "IPv6"].into_iter().zip(families) {
            let mut slices = [vec![], vec![]];
            for (index, (hostname, ready)) in members.iter().enumerate().filter(|_| used) {
                let address = match family {
                    "IPv4" => format!("10.9.{number}.{}", index + 1),
                    _ => format!("2001:db8:{:x}::{:x}", number + 1, index + 9),
                };
                self.ask_addresses(&format!("{}.{service}", address.replace(['.', ':'], "-")));
                let endpoint = json!({"addresses": [address], "hostname": hostname, "conditions": {"ready": ready}});
                slices[rng.usize(..2)].push(endpoint);
            }
            for (index, endpoints) in slices.into_iter().enumerate() {
                let slice = Object::new("EndpointSlice", &format!("{service}-{}-{index}", family.to_lowercase()));
                let slice = slice.label("kubernetes.io/service-name", &service).set("/addressType", family);
                self.objects.push(slice.set("/endpoints", endpoints).set("/ports", ports.clone()));
            }
        }

        self.ask_addresses(&service);
        for host in HOSTS {
            self.ask_addresses(&format!("{host}.{service}"));
        }
        for port in ["_http._tcp", "_dns._udp", "_dns._tcp", "_metrics._tcp"] {
            self.questions.insert((format!("{port}.{service}"), RecordType::SRV));
        }
    }

    fn ask_addresses(&mut self, name: &str) {
        self.questions.extend([RecordType::A, RecordType::AAAA].map(|kind| (name.to_owned(), kind)));
    }
}

/// Waits until every replica gives CoreDNS's answer to each question, and returns how many of those had records.
fn compare(cluster: &Cluster, questions: &BTreeSet<(String, RecordType)>) -> BTreeMap<RecordType, usize> {
    let replicas = cluster.replicas("controller");
    assert_eq!(replicas.len(), 2);
    let mut answered = BTreeMap::new();
    for (name, kind) in questions {
        let name = fqdn(cluster, name);
        let ask = |query: fn(SocketAddr, &str, RecordType) -> dns::Answer, server| {
            let answer = query(server, &name, *kind);
            (answer.code, answer.values, answer.ttl, answer.authoritative)
        };
        let read = || {
            let ours =
                replicas.iter().flat_map(|replica| [dns::query, dns::query_tcp].map(|by| ask(by, replica.dns())));
            (ask(dns::query, CLUSTER_DNS), ours.collect::<Vec<_>>())
        };
        let what = format!("CoreDNS and the replicas to agree on {name} {kind}");
        let (theirs, _) = eventually(&what, read, |(theirs, ours)| ours.iter().all(|ours| ours == theirs));
        *answered.entry(*kind).or_default() += usize::from(!theirs.1.is_empty());
    }
    answered
}

#[test]
fn a_seeded_set_of_services_gets_the_answers_of_coredns() {
    let cluster = Cluster::shared();
    cluster.apply(Object::headless("last").unset("/spec/selector")).ok();
    let mut sample = Sample::default();
    for seed in [1, 2, 3] {
        sample.draw(&mut Rng::with_seed(seed));
        cluster.put(&sample.objects);
        // Two servers that have both seen nothing would agree. Watches keep their order, so this shows they saw it all.
        let address = format!("192.0.2.{seed}");
        cluster.put([endpoints("last", &[&address], &map_text([(&*address, "host")]))]);
        await_everywhere(&cluster, "host.last", &[&address]);

        for (kind, count) in compare(&cluster, &sample.questions) {
            assert!(count >= 10, "seed {seed} gives only {count} answers of type {kind}");
        }
    }
}

#[test]
fn running_pods_get_the_answers_of_coredns() {
    let cluster = Cluster::shared();
    let set =
        Object::workload("StatefulSet", "db").set("/spec/replicas", 2).set("/spec/podManagementPolicy", "Parallel");
    let unnamed = Object::pod("unnamed").label("app", "db");
    cluster.put([Object::headless("db"), set, unnamed, named_pod("named", "backup", "db")]);
    let pods = await_pods(&cluster, "db", 4, |_| true);
    let addresses: Vec<_> = pods.iter().map(|pod| text(&pod["status"]["podIP"])).collect();
    await_everywhere(&cluster, "db", &addresses);

    let mut sample = Sample::default();
    for host in ["db-0", "db-1", "backup", "named", "unnamed", &cluster.await_ready("unnamed").replace('.', "-")] {
        sample.ask_addresses(&format!("{host}.db"));
    }
    sample.questions.insert(("_http._tcp.db".into(), RecordType::SRV));
    let expected = [(RecordType::A, 4), (RecordType::AAAA, 0), (RecordType::SRV, 1)];
    assert_eq!(compare(&cluster, &sample.questions), expected.into());
    dns::await_values(cluster.dns(), &fqdn(&cluster, "db"), RecordType::A, &addresses);
}
