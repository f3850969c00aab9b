//! Packet loss between one pod and the API server, by nftables rules in the seal's network namespace.

use std::env;

use nameplate_e2e::Command;

use super::replica::Member;

const TABLE: &str = "ip nameplate-faults";
/// The cluster IP of the Service `kubernetes`.
const API_SERVER: &str = "10.96.0.1";

/// Drops packets both ways, with no reset, until it is dropped.
pub struct Partition {
    between: String,
}

impl Partition {
    /// Cuts the replica off from the API server. It still reaches DNS, and the kubelet still reaches it.
    pub fn cut_off(member: &Member) -> Self {
        assert!(env::var_os("NAMEPLATE_SEAL").is_some(), "outside the seal, these rules would be the machine's");
        let between = format!("ct original ip saddr {} ct original ip daddr {API_SERVER}", member.replica.ip);
        let partition = Self { between };
        partition.install("drop");
        partition
    }

    /// Lets new connections through, while those that are open stay silent.
    pub fn allow_new_connections(&self) {
        let mark = fastrand::u16(1..);
        self.install(&format!("ct state new ct mark set {mark}; {} ct mark != {mark} drop", self.between));
    }

    /// Replaces the rules in one transaction.
    fn install(&self, rule: &str) {
        let chain = |hook| format!("chain {hook} {{ type filter hook {hook} priority 0; {} {rule}; }}", self.between);
        let script = format!(
            "add table {TABLE}\ndelete table {TABLE}\ntable {TABLE} {{\n{}\n{}\n}}\n",
            chain("input"),
            chain("output")
        );
        Command::new("nft").args("-f -").stdin(script).run().ok();
    }
}

impl Drop for Partition {
    fn drop(&mut self) {
        Command::new("nft").args(format!("delete table {TABLE}")).run().success();
    }
}
