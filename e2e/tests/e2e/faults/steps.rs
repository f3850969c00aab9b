//! Every fault, by name. A step causes its fault, shows that it struck, and ends it.

mod api;
mod dns;
mod double;
mod leader;
mod ledger;
mod release;

use super::world::World;

pub struct Step {
    pub name: &'static str,
    pub run: fn(&World),
    /// Whether `make test` runs it. The others take long, or have a test of their own there.
    pub is_short: bool,
    /// Whether it replaces any of Nameplate's processes.
    pub replaces: bool,
    /// Whether its own checks need a zone in which nothing else goes on, so that no lasting fault may join it.
    pub is_alone: bool,
}

pub const STEPS: [Step; 30] = [
    step("rolling-restart", release::rolling_restart).replacing(),
    step("upgrade-and-rollback", release::upgrade_and_rollback).replacing(),
    step("force-replace", release::force_replace).replacing(),
    step("certificate-rotation", release::certificate_rotation).replacing(),
    step("secret-deleted", release::secret_deleted),
    step("webhooks-start-at-once", release::webhooks_start_at_once).replacing(),
    step("leader-killed-before-record", leader::killed_between_ledger_and_record).replacing().short().alone(),
    step("leader-frozen", leader::frozen).short().alone(),
    step("leader-cut-off", leader::cut_off),
    step("leader-returns-outdated", leader::returns_outdated).replacing().short(),
    step("namespace-deleted", leader::changes_while_a_namespace_goes).replacing().short().alone(),
    step("api-server-restarted", api::restarted),
    step("watch-silent", api::silent_watch),
    step("watch-too-old", api::watch_too_old),
    step("permission-taken", api::permission_taken).short(),
    step("object-undecodable", api::undecodable_object),
    step("address-lost", api::address_lost),
    step("dns-down", dns::down).short(),
    step("dns-slow", dns::slow),
    step("dns-reply-lost", dns::reply_lost).short(),
    step("dns-restored", dns::restored).short().alone(),
    step("dns-edited", dns::edited_by_hand).short(),
    step("ledger-damaged", ledger::deleted_and_damaged_under_a_leader).short(),
    step("ledger-unknown-version", ledger::unknown_version).short(),
    step("ledger-unwritable", ledger::unwritable),
    step("ledger-lost", ledger::lost_between_leaders).replacing(),
    step("ledger-huge", ledger::huge).replacing().alone(),
    step("leader-killed-while-dns-down", double::leader_killed_while_dns_is_down).replacing(),
    step("leader-killed-while-ledger-unwritable", double::leader_killed_while_the_ledger_is_unwritable).replacing(),
    step("api-server-restarted-while-dns-down", double::api_server_restarted_while_dns_is_down),
];

const fn step(name: &'static str, run: fn(&World)) -> Step {
    Step { name, run, is_short: false, replaces: false, is_alone: false }
}

impl Step {
    const fn short(self) -> Self {
        Self { is_short: true, ..self }
    }

    const fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }

    const fn replacing(self) -> Self {
        Self { replaces: true, ..self }
    }
}
