//! A file that is given to `nameplate check`, from its bytes to both forms of the report.

#![no_main]

#[path = "../../src/command"]
#[expect(dead_code, reason = "no file and no cluster is read")]
mod command {
    pub mod check {
        pub mod manifest;
        pub mod place;
        pub mod report;
        pub mod scalar;
        pub mod subdomains;
        pub mod text;
        pub mod unjudged;
        pub mod yaml;
    }
}
#[path = "../../src/config.rs"]
#[expect(dead_code, reason = "no file is read")]
mod config;
#[path = "../../src/text.rs"]
mod text;

use std::sync::LazyLock;

use nameplate_intent::{Config, subdomain_service::Absence};

use self::command::check::{self, report::Report, subdomains::Subdomains};

static CONFIG: LazyLock<Config> = LazyLock::new(nameplate_fuzz::config);

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&CONFIG); }, |bytes: &[u8]| {
    let Ok(text) = text::decode(bytes) else { return };
    let (mut report, mut subdomains) = (Report::default(), Subdomains::default());
    check::manifest::check(&CONFIG, "default", "input.yaml", &text, &mut report, &mut subdomains);
    subdomains.judge(Absence::Mistake, &mut report);
    let lines = text.split('\n').count();
    for place in report.items.iter().filter_map(|item| item.place.as_ref()) {
        assert!((1..=lines).contains(&place.line), "line {} of {lines}", place.line);
    }
    serde_json::to_string(&report.to_json()).unwrap();
    let printed = check::text::render(&report, false);
    assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "not safe to print: {printed:?}");
});
