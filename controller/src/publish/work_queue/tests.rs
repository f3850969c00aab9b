use nameplate_core::testing::key;

use super::*;

const NOW: Millis = 1_000_000;

/// Tracks so many keys of a namespace, each set up by `edit`.
fn keys(queue: &mut WorkQueue, namespace: &str, count: usize, edit: impl Fn(&mut Tracked)) -> Vec<SetKey> {
    let keys: Vec<_> = (0..count).map(|at| key(&format!("h{at}.{namespace}.test"))).collect();
    for key in &keys {
        queue.track(key).namespace = namespace.into();
        edit(queue.track(key));
    }
    keys
}

fn change(queue: &mut WorkQueue, keys: &[SetKey]) {
    for key in keys {
        queue.changed(key, Instant::now());
    }
}

#[test]
fn a_lone_change_is_in_the_next_batch_which_busy_keys_keep_short() {
    type Edit = fn(&mut Tracked);
    let cases: [(Edit, usize); 2] = [(|_| (), 500), (|tracked| tracked.written = NOW - 250, 33)];
    for (edit, size) in cases {
        let mut queue = WorkQueue::default();
        let (noisy, quiet) = (keys(&mut queue, "noisy", 1000, edit), keys(&mut queue, "quiet", 1, |_| ()));
        change(&mut queue, &noisy);
        change(&mut queue, &quiet);
        let (_, batch) = queue.batch(NOW);
        assert_eq!((batch.len(), &batch[1]), (size, &quiet[0]));
    }
}

#[test]
fn large_and_refused_keys_go_after_a_lone_change_in_small_batches_of_their_own() {
    type Edit = fn(&mut Tracked);
    let cases: [(Edit, usize); 2] =
        [(|tracked| tracked.values = 120, 4), (|tracked| tracked.refused = Some(Box::new(KEY_RETRY)), 2)];
    for (edit, size) in cases {
        let mut queue = WorkQueue::default();
        let (noisy, quiet) = (keys(&mut queue, "noisy", 1000, edit), keys(&mut queue, "quiet", 1, |_| ()));
        change(&mut queue, &noisy);
        change(&mut queue, &quiet);
        assert_eq!(queue.batch(NOW), (Lane::Changes, quiet));
        assert_eq!(queue.batch(NOW), (Lane::SlowChanges, noisy[..size].to_vec()));
    }
}

#[test]
fn new_large_names_rest_between_batches_only_while_others_change() {
    let mut queue = WorkQueue::default();
    let noisy = keys(&mut queue, "noisy", 1000, |tracked| tracked.values = 120);
    let quiet = keys(&mut queue, "quiet", 1, |_| ());
    change(&mut queue, &noisy);
    let enter = |queue: &mut WorkQueue, now| {
        assert_eq!(queue.batch(now).0, Lane::SlowChanges);
        queue.entered(Lane::SlowChanges, now);
        queue.next().filter(|at| *at > now)
    };
    assert_eq!(enter(&mut queue, NOW), None);
    change(&mut queue, &quiet);
    assert_eq!(queue.batch(NOW).1, quiet);
    assert_eq!(enter(&mut queue, NOW), Some(NOW + REST));
    assert_eq!(queue.batch(NOW + REST - 1).1, []);
    assert_eq!(enter(&mut queue, NOW + CONTENDED_FOR), None);
}

#[test]
fn a_namespace_has_little_room_until_it_has_a_batch_with_no_refusal() {
    let mut queue = WorkQueue::default();
    let noisy = keys(&mut queue, "noisy", 1000, |_| ());
    change(&mut queue, &noisy[1..]);
    queue.refuse(&noisy[0], NOW);
    assert_eq!([queue.batch(NOW).1.len(), queue.batch(NOW).1.len()], [2, 500]);
}

#[test]
fn changes_go_before_resyncs_and_retries_and_starve_neither() {
    let mut queue = WorkQueue::default();
    let changing = keys(&mut queue, "a", 1, |_| ());
    for key in &keys(&mut queue, "b", 1000, |_| ()) {
        queue.resynced(key, None);
    }
    for key in &keys(&mut queue, "c", 1000, |_| ()) {
        _ = queue.refuse(key, 0);
    }
    let batches: Vec<_> = (0..7)
        .map(|_| {
            change(&mut queue, &changing);
            let (lane, batch) = queue.batch(NOW);
            (lane, batch.len())
        })
        .collect();
    let lone = (Lane::Changes, 1);
    assert_eq!(batches, [lone, lone, lone, lone, (Lane::Resync, 64), (Lane::Retries, 1), lone]);
}
