use k8s_openapi::api::core::v1::Secret;

use super::*;
use crate::LifetimeError;

const NAME: &str = "nameplate-webhook.nameplate-system.svc";
const START: Timestamp = 1_700_000_000;
const DAY: u32 = 86_400;

fn usual() -> Lifetimes {
    Lifetimes::from_seconds(7 * DAY, 365 * DAY).unwrap()
}

fn fresh() -> Plan {
    plan(&Data::new(), &[], NAME, usual(), START).unwrap()
}

#[test]
fn the_first_format_stays_readable() {
    // Made at START with the usual lifetimes. Its keys guard nothing. Never regenerate it.
    let secret: Secret = serde_json::from_str(include_str!("../../fixtures/secret-v1.json")).unwrap();
    let stored = secret.data.unwrap();
    assert_eq!(plan(&stored, &[], NAME, usual(), START + 60).unwrap().data, stored);

    let later = START + i64::from(5 * DAY);
    let renewed = plan(&stored, &[], NAME, usual(), later).unwrap();
    assert_ne!(renewed.data["tls.crt"], stored["tls.crt"]);
    let authorities: Vec<_> = Certificate::all_in(&stored["ca.crt"].0).collect();
    assert!(renewed.serving.certificate.is_trusted(&authorities, NAME, later));
}

#[test]
fn whatever_is_served_stays_trusted_through_rotations() {
    for (serving, authority) in [(6, 6), (6, 7), (9, 20), (12, 30), (10, 100)] {
        let lifetimes = Lifetimes::from_seconds(serving, authority).unwrap();
        let mut current = plan(&Data::new(), &[], NAME, lifetimes, START).unwrap();
        let mut issued = vec![current.serving.certificate.clone()];
        let mut rotations = 0;
        for now in START..START + 150 {
            let next = plan(&current.data, &current.authorities, NAME, lifetimes, now).unwrap();
            assert_eq!(next.data != current.data, now >= current.review_at, "it changes just when it said");
            assert!(next.authorities.len() <= 3);
            rotations += usize::from(next.authorities[0] != current.authorities[0]);
            if next.serving.certificate != current.serving.certificate {
                assert!(current.serving.certificate.not_after - now >= 2, "no time is left to change over");
                issued.push(next.serving.certificate.clone());
            }
            issued.retain(|certificate| now <= certificate.not_after);
            assert!(issued.iter().all(|certificate| certificate.is_trusted(&next.authorities, NAME, now)));
            current = next;
        }
        assert!(rotations >= 2);
    }
}

#[test]
fn damage_to_any_key_is_repaired_and_the_served_certificate_stays_trusted() {
    let (before, other) = (fresh(), fresh());
    for key in ["version", "ca.crt", "ca.key", "tls.crt", "tls.key"] {
        let garbage = (key != "version").then(|| ByteString(b"-----BEGIN CERTIFICATE-----\n\xFF".to_vec()));
        for damage in [None, garbage, Some(other.data[key].clone())] {
            let mut stored = before.data.clone();
            stored.remove(key);
            stored.extend(damage.map(|value| (key.to_owned(), value)));
            let after = plan(&stored, &before.authorities, NAME, usual(), START + 1).unwrap();
            for pair in [&before.serving, &after.serving] {
                assert!(pair.certificate.is_trusted(&after.authorities, NAME, START + 1), "{key}");
            }
            assert_eq!(plan(&after.data, &[], NAME, usual(), START + 2).unwrap().data, after.data, "{key}");
        }
    }
}

#[test]
fn a_new_secret_keeps_the_trusted_authorities_for_one_lifetime() {
    let lost = fresh();
    let new = plan(&Data::new(), &lost.authorities, NAME, usual(), START).unwrap();
    assert!(lost.serving.certificate.is_trusted(&new.authorities, NAME, START));
    let later = plan(&new.data, &new.authorities, NAME, usual(), START + i64::from(7 * DAY) + 1).unwrap();
    assert_eq!(later.authorities, new.authorities[..1]);
}

#[test]
fn new_settings_take_effect_at_once() {
    let before = fresh();
    let renamed = plan(&before.data, &[], "other.default.svc", usual(), START).unwrap();
    assert!(renamed.serving.certificate.is_trusted(&before.authorities, "other.default.svc", START));
    let shorter = plan(&before.data, &[], NAME, Lifetimes::from_seconds(10, 30).unwrap(), START).unwrap();
    assert_eq!((shorter.serving.certificate.not_after, shorter.authorities[0].not_after), (START + 10, START + 30));
}

#[test]
fn an_unknown_version_is_served_and_never_rewritten() {
    let mut stored = fresh().data;
    stored.insert("version".into(), ByteString(b"2".to_vec()));
    stored.remove("ca.key");
    assert_eq!(plan(&stored, &[], NAME, usual(), START + i64::from(6 * DAY)).unwrap().data, stored);
    let error = plan(&stored, &[], NAME, usual(), START + i64::from(8 * DAY)).err().unwrap();
    assert!(error.to_string().contains(r#"unknown version "2""#), "{error}");
}

#[test]
fn lifetimes_must_leave_room_to_renew() {
    assert_eq!(Lifetimes::from_seconds(5, 60).unwrap_err(), LifetimeError::TooShort);
    assert_eq!(Lifetimes::from_seconds(60, 59).unwrap_err(), LifetimeError::OutlivesAuthority);
}

#[test]
fn a_long_lived_authority_leaves_even_when_its_successors_follow_closely() {
    let (first, brief) = (fresh(), Lifetimes::from_seconds(18, 24).unwrap());
    let mut data = first.data;
    for now in START..START + 40 {
        let next = plan(&data, &[], NAME, brief, now).unwrap();
        assert_eq!(next.authorities.contains(&first.authorities[0]), now <= START + 18);
        data = next.data;
    }
}
