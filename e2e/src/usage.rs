//! The processor time and the memory of a running process, as `/proc` gives them.

use std::{fs, time::Duration};

/// A meter on the process with this id.
#[derive(Clone, Copy, Debug)]
pub struct Usage(pub u32);

impl Usage {
    /// How long its living threads have run, in user and kernel mode. The scheduler counts nanoseconds, not ticks.
    pub fn cpu(self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0)).unwrap().flatten();
        // A thread may end between the listing and the read.
        let counts = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
        Duration::from_nanos(counts.map(|count| count.split(' ').next().unwrap().parse::<u64>().unwrap()).sum())
    }

    /// A field of its `status`, such as `VmHWM`, the peak of its resident memory.
    pub fn kibibytes(self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }
}
