//! Reading `/metrics`.

use std::net::SocketAddr;

use crate::http;

/// One scrape.
#[derive(Debug)]
pub struct Metrics {
    /// The page as it was served.
    pub text: String,
}

impl Metrics {
    /// Scrapes an admin port.
    #[track_caller]
    pub fn scrape(admin: SocketAddr) -> Self {
        let response = http::get(admin, "/metrics").unwrap_or_else(|error| panic!("cannot scrape {admin}: {error}"));
        assert_eq!(response.status, 200, "{response:?}");
        Self { text: response.body }
    }

    /// The values of the samples called `name` (suffix and all) that have every one of `labels`.
    pub fn values(&self, name: &str, labels: &[(&str, &str)]) -> Vec<f64> {
        let samples = self.text.lines().filter_map(|line| line.strip_prefix(name)?.rsplit_once(' '));
        samples
            .filter(|(set, _)| set.is_empty() || set.starts_with('{'))
            .filter(|(set, _)| {
                let set = set.replacen('{', ",", 1);
                labels.iter().all(|(label, value)| set.contains(&format!(",{label}=\"{value}\"")))
            })
            .map(|(_, value)| value.parse().unwrap_or_else(|_| panic!("{name} has the value {value:?}")))
            .collect()
    }

    /// The sum of [`values`](Self::values), for counts: 0 when there is no such sample.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "counts are small whole numbers")]
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> u64 {
        self.values(name, labels).iter().sum::<f64>().round() as u64
    }
}
