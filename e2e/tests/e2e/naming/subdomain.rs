//! The check `subdomain-service` at admission, and what a workload is told when it was not heeded.

use super::*;

#[test]
fn a_typing_mistake_is_told_at_apply_and_then_once_on_the_deployment() {
    let cluster = Cluster::shared();
    let web =
        |subdomain| per_replica("Deployment", "web").annotate_template(SUBDOMAIN, subdomain).set("/spec/replicas", 2);
    assert_eq!(cluster.dry_run(web("web")).stderr, "", "the Service may be applied next");
    cluster.put([Object::headless("web"), Object::headless("api"), Object::headless("shop").unset("/spec/clusterIP")]);
    for (subdomain, words) in [("api", "selects app: \"api\", which the pod lacks"), ("shop", "is not headless")] {
        let output = cluster.dry_run(web(subdomain));
        assert!(
            output.success() && output.stderr.contains(words) && output.stderr.contains("try \"web\""),
            "{output:?}"
        );
    }

    let output = cluster.apply(web("wbe"));
    assert!(
        output.success() && output.stderr.ends_with("[subdomain-service]\n") && output.stderr.contains("try \"web\""),
        "{output:?}"
    );
    for pod in await_pods(&cluster, "web", 2, |_| true) {
        cluster.await_event(&format!("pod/{}", text(&pod["metadata"]["name"])), "NoService");
    }
    let events = await_warning(&cluster, "deployment/web", "NoService", "a headless Service named wbe");
    assert_eq!(events.iter().map(|event| event.count).collect::<Vec<_>>(), [1]);

    assert_eq!(cluster.apply(web("web")).stderr, "");
    assert_eq!(cluster.await_event("deployment/web", "Published").message, "no pod has a problem left");
}
