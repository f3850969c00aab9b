//! The how-tos in docs/, whose commands run here as they are written.
//!
//! `prod-us` is the cluster with a kubelet, where Helm installs the release. `prod-eu` is a second API server, with the
//! controller beside it. The tests play the part of the load balancers.

use std::{env, fs, path::PathBuf};

use nameplate_e2e::{Cluster, Command, Value, json, repository, scratch};

use super::*;
use crate::publishing::examples::{example, store_key};

const EU: &str = "192.0.2.1";
const US: &str = "198.51.100.1";
const EXAMPLE_SERVER: &str = "ns1.example.com:53";

/// A reader, at a shell in a copy of the repository whose examples name our server.
struct Reader {
    blocks: std::vec::IntoIter<String>,
    folder: PathBuf,
}

impl Reader {
    /// The first of the `contexts` is the current one.
    fn new(page: &str, server: &NameServer, contexts: &[(&str, &Kube)]) -> Self {
        let (folder, page) = (scratch("reader"), fs::read_to_string(repository(format!("docs/{page}"))).unwrap());
        Command::new("cp").arg("-r").arg(repository("examples")).arg(repository("charts")).arg(&folder).run().ok();
        for file in fs::read_dir(folder.join("examples/peers")).unwrap().map(|entry| entry.unwrap().path()) {
            fs::write(&file, ours(&fs::read_to_string(&file).unwrap(), server)).unwrap();
        }
        let mut merged = json!({"apiVersion": "v1", "kind": "Config", "current-context": contexts[0].0});
        for list in ["clusters", "users", "contexts"] {
            let entry = |(name, kube): &(&str, &Kube)| {
                let mut own: Value = serde_json::from_str(&fs::read_to_string(kube.kubeconfig()).unwrap()).unwrap();
                own["contexts"][0]["context"] = json!({"cluster": name, "user": name});
                own[list][0]["name"] = (*name).into();
                own[list][0].take()
            };
            merged[list] = contexts.iter().map(entry).collect();
        }
        fs::write(folder.join("kubeconfig"), merged.to_string()).unwrap();
        let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap().into());
        Self { blocks: blocks.collect::<Vec<_>>().into_iter(), folder }
    }

    /// Runs the page's next block of commands, which must have `word` in it, and gives what they print.
    #[track_caller]
    fn run(&mut self, word: &str) -> String {
        let block = self.blocks.next().expect("the page has no more commands");
        assert!(block.contains(word), "{word:?} in {block}");
        let binary = PathBuf::from(env::var_os("NAMEPLATE_BIN").unwrap());
        let path = format!("{}:{}", binary.parent().unwrap().display(), env::var("PATH").unwrap());
        let shell = Command::new("bash").env("PATH", path).env("KUBECONFIG", self.folder.join("kubeconfig"));
        let output = shell.args(["-ec", &format!("cd {}\n{block}", self.folder.display())]).run();
        // `plan` reads the whole cluster, and ends with 1 for what other tests have left there unpublished.
        match output.stdout.split_once("\nNot published\n") {
            Some((plan, problems)) if output.code == Some(1) && !problems.contains(" shop/") => plan.into(),
            _ => output.ok(),
        }
    }

    #[track_caller]
    fn finish(mut self, cluster: &Cluster) {
        assert_eq!(self.blocks.next(), None, "these commands were not run");
        cluster.kubectl("delete namespace shop").ok();
    }
}

fn ours(values: &str, server: &NameServer) -> String {
    values.replace(EXAMPLE_SERVER, &server.proxy().address().to_string())
}

/// Installs these example values, and makes the namespace `shop`.
fn install(cluster: &Cluster, values: &str) -> (NameServer, Kube) {
    let server = NameServer::bind(&[ZONE]).for_pods().start();
    store_key(cluster, "tsig", &server);
    cluster.install(&ours(&example(values), &server)).ok();
    cluster.await_admission();
    (server, cluster.create_namespace("shop"))
}

fn give_address(kube: &Kube, service: &str, address: &str) {
    let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}}).to_string();
    kube.kubectl(["patch", "service", service, "--subresource=status", "--type=merge", "--patch", &status]).ok();
}

/// Starts `prod-eu`, and waits until it has published the name.
fn start_eu(plane: &Plane, server: &NameServer) -> Controller {
    let mut values: Value = serde_saphyr::from_str(&ours(&example("peers/prod-eu"), server)).unwrap();
    values["config"]["zones"][1]["rfc2136"]["keyFile"] = json!(server.key_file());
    let (controller, shop) = (Controller::run(plane, &values["config"].to_string()), plane.create_namespace("shop"));
    shop.apply(example("peers/shop")).ok();
    give_address(&shop, "shop", EU);
    await_reason(&shop, "service/shop", "Published");
    controller
}

fn marker(server: &NameServer) -> String {
    server.dump(ZONE).into_iter().find(|line| line.contains("._nameplate.")).unwrap()
}

#[test]
fn blue_and_green() {
    let cluster = Cluster::empty();
    let (server, shop) = install(&cluster, "blue-green/values");
    let mut reader = Reader::new("blue-green.md", &server, &[("prod", &cluster)]);
    reader.run("apply");
    give_address(&shop, "blue", EU);
    Client::watch(&server, &[EU], |client| {
        give_address(&shop, "green", US);
        assert!(reader.run("explain").contains("2. Service shop/green (priority -1) stands by"));
        client.expect(&[US], || _ = reader.run("priority=1"));
        client.expect(&[EU], || _ = reader.run("priority=-1"));
        client.expect(&[US], || _ = reader.run("--replicas=0"));
    });
    reader.finish(&cluster);
}

#[test]
fn moving_to_a_new_cluster() {
    let cluster = Cluster::empty();
    let ((server, shop), old) = (install(&cluster, "peers/prod-us"), Plane::new());
    let _old_controller = start_eu(&old, &server);
    let mut reader = Reader::new("new-cluster.md", &server, &[("prod-us", &cluster), ("prod-eu", &old)]);
    Client::watch(&server, &[EU], |client| {
        reader.run("priority=-1");
        let controllers = || cluster.release().select("pod", "app.kubernetes.io/component=controller").len();
        eventually_eq("the controller's pods, without the old ones,", controllers, 2);
        reader.run("apply");
        give_address(&shop, "shop", US);
        assert!(reader.run("Standby").contains("1. namespace shop in prod-eu"));
        client.expect(&[US], || _ = reader.run("priority=1"));
        reader.run("delete");
        eventually_eq("the new owner", || marker(&server).contains("owner=prod-us"), true);
        reader.run("alone.yaml");
        eventually_eq("the plain marker", || marker(&server).contains("nameplate=1,owner=prod-us"), true);
    });
    reader.finish(&cluster);
}

#[test]
fn failing_over() {
    let cluster = Cluster::empty();
    let ((server, shop), mut lost) = (install(&cluster, "peers/prod-us"), Plane::new());
    let mut lost_controller = start_eu(&lost, &server);
    let mut reader = Reader::new("failover.md", &server, &[("prod-us", &cluster)]);
    shop.apply(example("peers/shop")).ok();
    give_address(&shop, "shop", US);
    Client::watch(&server, &[EU, US], |client| {
        lost_controller.process().kill();
        lost.stop_api_server();
        client.expect(&[US], || _ = reader.run("priority=1"));
        assert!(reader.run("explain").contains("2. namespace shop in prod-eu"));
        client.expect(&[EU, US], || _ = reader.run("priority=0"));
        client.expect(&[US], || _ = reader.run("alone.yaml"));
        assert!(!marker(&server).contains("peer=prod-eu"));
    });
    reader.finish(&cluster);
}
