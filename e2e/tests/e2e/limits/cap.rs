//! A memory cap on one process: a cgroup below the seal's own, without swap.

use std::{fs, path::Path};

use nameplate_e2e::{Process, Value, repository};

/// Caps `process` at the amount that `pointer` leads to in the chart's values. Past it, the kernel kills the process.
pub fn apply(process: &Process, pointer: &str) {
    let values = fs::read_to_string(repository("charts/nameplate/values.yaml")).unwrap();
    let values: Value = serde_saphyr::from_str(&values).unwrap();
    let amount = values.pointer(pointer).and_then(Value::as_str).and_then(|amount| amount.strip_suffix("Mi"));
    let cap = amount.unwrap_or_else(|| panic!("the chart has no Mi at {pointer}")).parse::<u64>().unwrap() << 20;
    // What the process already holds stays charged to the group that it leaves.
    let rest = (cap - process.usage().kibibytes("RssAnon") * 1024).to_string();

    let (parent, limit, swap) = if Path::new("/sys/fs/cgroup/cgroup.controllers").exists() {
        ("/sys/fs/cgroup", "memory.max", "memory.swap.max")
    } else {
        ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.swappiness")
    };
    let group = Path::new(parent).join(format!("capped-{}", process.id()));
    fs::create_dir(&group).unwrap();
    fs::write(group.join(limit), rest).unwrap();
    if group.join(swap).exists() {
        fs::write(group.join(swap), "0").unwrap();
    }
    fs::write(group.join("cgroup.procs"), process.id().to_string()).unwrap();
}

/// Asserts that the process has outlived the test, and prints the most memory that it held.
#[track_caller]
pub fn assert_alive(process: &mut Process) {
    assert_eq!(process.status(), None, "the process has ended; signal 9 is the memory cap");
    let peak = process.usage().kibibytes("VmHWM").saturating_sub(process.usage().kibibytes("RssFile"));
    println!("{}: {} MiB at most", std::thread::current().name().unwrap_or_default(), peak >> 10);
}
