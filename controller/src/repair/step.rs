//! What to do next for one workload, from its pods and its last eviction.

use nameplate_sources::Replica;

use super::journal::Eviction;

/// The seconds after which an eviction is forgotten, if its workload has no other pod that it would hold up.
const FORGOTTEN: i64 = 3600;
/// The seconds within which an owner is expected to make a replacement.
const REPLACED: i64 = 20;

#[derive(Debug)]
pub enum Step<'a> {
    Evict(&'a Replica),
    Wait,
    /// This replacement is unstamped again. Nothing more is evicted for as long as it is there.
    Stop(&'a Replica),
    /// The evicted pod has gone and has no replacement, which is right only if the workload has been scaled down.
    Unreplaced,
    /// The last eviction is over.
    Forget,
}

/// `now` is in Unix seconds.
pub fn next<'a>(pods: &'a [Replica], last: Option<&Eviction>, now: i64) -> Step<'a> {
    let repairable = || pods.iter().filter(|pod| pod.is_repairable);
    // A workload that is short of a pod for any other cause does not lose another. Unstamped pods do not count, because a
    // readiness gate keeps them unready until they are replaced.
    let is_whole = pods.iter().all(|pod| !pod.is_terminating && (pod.is_ready || pod.is_unstamped));
    let Some(last) = last else {
        let first = repairable().min_by_key(|pod| (pod.is_ready, &pod.key));
        return first.filter(|_| is_whole).map_or(Step::Wait, Step::Evict);
    };
    match pods.iter().find(|pod| *pod.uid == last.pod) {
        // It was written down, and then refused or never sent.
        Some(pod) if pod.is_repairable && is_whole => return Step::Evict(pod),
        Some(pod) if pod.is_repairable || pod.is_terminating => return Step::Wait,
        Some(_) => return Step::Forget,
        None => {}
    }
    let replacements = || pods.iter().filter(|pod| pod.created >= last.at && !pod.is_terminating);
    match replacements().filter(|pod| pod.is_unstamped).min_by_key(|pod| &pod.key) {
        Some(pod) => Step::Stop(pod),
        None if replacements().any(|pod| pod.is_ready) => Step::Forget,
        None if replacements().next().is_none() && now.saturating_sub(last.at) > REPLACED => Step::Unreplaced,
        None if repairable().next().is_none() && now.saturating_sub(last.at) > FORGOTTEN => Step::Forget,
        None => Step::Wait,
    }
}

#[cfg(test)]
mod tests {
    use nameplate_core::id::Key;

    use super::*;

    /// Each pod is its name and then letters: `u`nstamped, `r`eady, `t`erminating, and `n`ewer than the eviction of `a`.
    fn step(pods: &str, has_evicted: bool, now: i64) -> String {
        let pod = |text: &str| {
            let (name, facts) = text.split_once(':').unwrap();
            let is_unstamped = facts.contains('u') && !facts.contains('t');
            Replica {
                key: Key::new("ns", name),
                uid: name.into(),
                created: if facts.contains('n') { 100 } else { 99 },
                is_ready: facts.contains('r'),
                is_terminating: facts.contains('t'),
                is_unstamped,
                is_repairable: is_unstamped,
            }
        };
        let pods: Vec<_> = pods.split_whitespace().map(pod).collect();
        let last = Eviction { namespace: "ns".into(), owner: "o".into(), top: "o".into(), pod: "a".into(), at: 100 };
        match next(&pods, has_evicted.then_some(&last), now) {
            Step::Evict(pod) => format!("evict {}", pod.uid),
            Step::Stop(pod) => format!("stop at {}", pod.uid),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn the_first_pod_goes_only_from_a_workload_that_is_otherwise_whole() {
        for (pods, expected) in [
            ("b:ur a:ur c:r", "evict a"),
            ("a:ur b:u", "evict b"),
            ("a:ur b:", "Wait"),
            ("a:ur b:rt", "Wait"),
            ("a:r", "Wait"),
        ] {
            assert_eq!(step(pods, false, 101), expected, "{pods}");
        }
    }

    #[test]
    fn no_other_pod_goes_until_the_replacement_is_stamped_and_ready() {
        for (pods, expected) in [
            ("a:ur b:u", "evict a"),
            ("a:urt b:ur c:rn", "Wait"),
            ("b:ur c:n", "Wait"),
            ("b:ur c:rn", "Forget"),
            ("b:ur c:urn", "stop at c"),
            ("b:ur c:urn d:rn", "stop at c"),
        ] {
            for now in [101, 100_000] {
                assert_eq!(step(pods, true, now), expected, "{pods}");
            }
        }
        for (pods, later) in
            [("c:n", "Forget"), ("", "Unreplaced"), ("b:ur", "Unreplaced"), ("b:ur c:urnt", "Unreplaced")]
        {
            assert_eq!([101, 100_000].map(|now| step(pods, true, now)), ["Wait", later], "{pods}");
        }
    }
}
