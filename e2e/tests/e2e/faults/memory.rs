//! The memory of each of Nameplate's processes over a soak.

use std::{
    collections::BTreeMap,
    fs,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

const EVERY: Duration = Duration::from_secs(2);
/// Two webhooks and two controllers.
const PROCESSES: usize = 4;
/// What an allocator may keep from a busy moment, beside a tenth of what the process had.
const SLACK_KB: u64 = 1024;

/// Anonymous resident memory in kB, by process id and command.
type Samples = BTreeMap<(u32, String), Vec<(Instant, u64)>>;

pub struct Sampler {
    stop: Sender<()>,
    thread: JoinHandle<Samples>,
    started: Instant,
}

impl Sampler {
    pub fn start() -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut samples = Samples::new();
            loop {
                let is_last = stopped.recv_timeout(EVERY) != Err(RecvTimeoutError::Timeout);
                for (process, kilobytes) in processes() {
                    samples.entry(process).or_default().push((Instant::now(), kilobytes));
                }
                if is_last {
                    return samples;
                }
            }
        });
        Self { stop, thread, started: Instant::now() }
    }

    /// Prints every process's memory. Fails unless the same four have run from `since` until now, and none has grown.
    pub fn assert_flat(self, since: Instant) {
        let ended = Instant::now();
        drop(self.stop);
        let (mut lasting, mut grown) = (0, Vec::new());
        println!("memory in kB (RssAnon), by the minute:");
        for ((id, command), samples) in self.thread.join().unwrap() {
            let minute = |at: Instant| (at - self.started).as_secs() / 60;
            let minutes = samples.chunk_by(|a, b| minute(a.0) == minute(b.0));
            let line = minutes.map(|all| format!("{}:{}", minute(all[0].0), median(all))).collect::<Vec<_>>().join(" ");
            println!("  {command} {id}: {line}");

            let first = samples.partition_point(|(at, _)| *at < since);
            if samples[0].0 <= since + 2 * EVERY && samples[samples.len() - 1].0 >= ended {
                let (early, late) = thirds(&samples[first..]);
                println!("    the second half began at {early} and ended at {late}");
                lasting += 1;
                grown.extend(has_grown(early, late).then(|| format!("{command} {id} from {early} kB to {late} kB")));
            }
        }
        assert_eq!(lasting, PROCESSES, "a process ended under faults that should end none");
        assert!(grown.is_empty(), "memory grew: {grown:?}");
    }
}

/// The seal has its own `/proc`, which shows the processes of its pods and no others.
fn processes() -> Vec<((u32, String), u64)> {
    let read = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let line = fs::read_to_string(entry.path().join("cmdline")).ok()?;
        let [program, command, ..] = line.split('\0').collect::<Vec<_>>()[..] else { return None };
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let kilobytes = status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()?;
        (program.ends_with("nameplate") && ["controller", "webhook"].contains(&command))
            .then(|| ((id, command.to_owned()), kilobytes))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect()
}

/// The medians of the first and the last third.
fn thirds(samples: &[(Instant, u64)]) -> (u64, u64) {
    let third = samples.len().div_ceil(3);
    (median(&samples[..third]), median(&samples[samples.len() - third..]))
}

fn median(samples: &[(Instant, u64)]) -> u64 {
    let mut values = samples.iter().map(|(_, kilobytes)| *kilobytes).collect::<Vec<_>>();
    values.sort_unstable();
    values[values.len() / 2]
}

fn has_grown(early: u64, late: u64) -> bool {
    late > early + early / 10 + SLACK_KB
}

#[test]
fn a_steady_leak_is_growth_and_a_spike_is_not() {
    let grows = |kilobytes: fn(u64) -> u64| {
        let (early, late) = thirds(&(0..450).map(|at| (Instant::now(), kilobytes(at))).collect::<Vec<_>>());
        has_grown(early, late)
    };
    assert!(grows(|at| 5000 + at * 10));
    assert!(!grows(|at| if at > 430 { 50_000 } else { 5000 + at % 300 }));
}
