//! The controller's pods: which one leads, what it says, and signals to it.

use std::fs;

use nameplate_e2e::{Command, Metrics, RELEASE_NAMESPACE, Replica, eventually, eventually_some, http};

use super::world::World;

/// One container of the controller.
#[derive(Clone, Debug)]
pub struct Member {
    pub replica: Replica,
    container: String,
}

/// Thaws the container when it is dropped.
pub struct Frozen<'a>(&'a Member);

impl World {
    /// The replica that holds the Lease and says that it leads.
    #[track_caller]
    pub fn leader(&self) -> Member {
        self.leader_but(None)
    }

    /// The leader, once that is another than `old`.
    #[track_caller]
    pub fn successor(&self, old: &Member) -> Member {
        self.leader_but(Some(&old.replica.name))
    }

    #[track_caller]
    fn leader_but(&self, old: Option<&str>) -> Member {
        let release = self.cluster.release();
        eventually_some("a leader", || {
            let lease = release.try_get("lease/nameplate-controller")?;
            let name = lease["spec"]["holderIdentity"].as_str()?.split_once('_')?.0;
            let pod = release.try_get(&format!("pod/{name}")).filter(|_| Some(name) != old)?;
            let container = pod["status"]["containerStatuses"][0]["containerID"].as_str()?.split_once("://")?.1;
            let replica = Replica { name: name.into(), ip: pod["status"]["podIP"].as_str()?.parse().ok()? };
            let leads = http::get(replica.admin(), "/metrics").ok()?.body.contains("\nnameplate_leader 1");
            (leads && pod["metadata"]["deletionTimestamp"].is_null())
                .then(|| Member { replica, container: container.into() })
        })
    }

    /// Kills a replica, which frees no lease. Its pod goes too, or the kubelet would wait longer after each death.
    pub fn kill(&self, member: &Member) {
        member.signal("SIGKILL").run().ok();
        self.cluster.release().delete(&format!("pod/{}", member.replica.name));
    }

    /// Stops a replica as a drain would.
    pub fn evict(&self, member: &Member) {
        self.cluster.release().kubectl(["delete", "pod", &member.replica.name, "--wait=false"]).ok();
    }

    /// Runs `fault` while no controller is running.
    pub fn without_controllers(&self, fault: impl FnOnce()) {
        self.cluster.scale("controller", 0);
        fault();
        self.cluster.scale("controller", 2);
    }
}

impl Member {
    #[track_caller]
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> u64 {
        Metrics::scrape(self.replica.admin()).sum(name, labels)
    }

    /// How many lines of the log have all of `words`.
    pub fn lines(&self, words: &[&str]) -> usize {
        let (pod, container) = (&self.replica.name, &self.container);
        let path = format!("/var/log/containers/{pod}_{RELEASE_NAMESPACE}_controller-{container}.log");
        let log = fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"));
        log.lines().filter(|line| words.iter().all(|word| line.contains(word))).count()
    }

    /// Runs `fault`, and then waits for a new line with all of `words` in the log.
    #[track_caller]
    pub fn notices<T>(&self, words: &[&str], fault: impl FnOnce() -> T) -> T {
        let before = self.lines(words);
        let outcome = fault();
        eventually(&format!("{} to log {words:?}", self.replica.name), || self.lines(words), |lines| *lines > before);
        outcome
    }

    pub fn freeze(&self) -> Frozen<'_> {
        self.signal("SIGSTOP").run().ok();
        Frozen(self)
    }

    /// The seal's own containerd sends it, so it can reach nothing but this container.
    fn signal(&self, signal: &str) -> Command {
        Command::new("ctr").args(["--namespace", "k8s.io", "tasks", "kill", "--signal", signal, &self.container])
    }
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        self.0.signal("SIGCONT").run().success();
    }
}
