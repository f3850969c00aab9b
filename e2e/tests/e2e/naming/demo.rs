//! `make demo` runs to its end and shows what it says.

use super::*;

#[test]
fn shows_a_refusal_a_name_the_map_and_answers() {
    let cluster = Cluster::shared();
    let (default, _turn) = default_namespace(&cluster);
    let shown = cluster.beside(repository("e2e/bin/demo")).run().ok();
    let address = default.await_ready("db");
    default.delete("deployment/web");

    let count = |text: &str| shown.matches(text).count();
    assert_eq!(count(r#""DB_0""#), 1, "{shown}");
    assert_eq!(count("\n   db-0.db.default.svc.cluster.local\n"), 1, "{shown}");
    assert_eq!(count(&map_text([(&*address, "db-0")])), 1, "{shown}");
    assert_eq!(count(&format!("\n   {address}\n")), 2, "{shown}");
    assert_eq!(count(" 80 web-"), 3, "{shown}");
}
