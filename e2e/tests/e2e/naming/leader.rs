//! Leader election between the chart's two controllers.

use super::*;

fn holder(cluster: &Cluster) -> Option<Replica> {
    let lease = cluster.release().try_get("lease/nameplate-controller")?;
    let identity = lease["spec"]["holderIdentity"].as_str()?;
    cluster.replicas("controller").into_iter().find(|replica| identity.starts_with(&replica.name))
}

#[test]
fn the_lease_moves_when_the_leader_is_deleted() {
    let cluster = Cluster::exclusive();
    cluster.put([Object::headless("db"), named_pod("a", "db-0", "db")]);
    let a = cluster.await_ready("a");
    await_map(&cluster, "db", &[(&a, "db-0")]);
    await_builtin(&cluster, "db-0.db", &[&a]);

    let leader = eventually_some("a leader", || holder(&cluster));
    let follower = cluster.replicas("controller").into_iter().find(|replica| *replica != leader).unwrap();
    cluster.release().kubectl(["delete", "pod", &leader.name, "--wait=false"]).ok();
    let read = || {
        assert_eq!(dns::query(follower.dns(), &fqdn(&cluster, "db-0.db"), RecordType::A).values, [&*a]);
        holder(&cluster)
    };
    eventually("another leader", read, |holder| holder.as_ref().is_some_and(|holder| *holder != leader));

    eventually_eq("the former leader's pod", || cluster.release().try_get(&format!("pod/{}", leader.name)), None);
    cluster.apply(named_pod("b", "db-1", "db")).ok();
    let b = cluster.await_ready("b");
    await_map(&cluster, "db", &[(&a, "db-0"), (&b, "db-1")]);
    await_builtin(&cluster, "db-1.db", &[&b]);
}
