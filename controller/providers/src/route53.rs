//! Amazon Route 53, through the AWS SDK.

mod alias;
mod api;
mod personal;
mod sets;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_config::ConfigLoader;
use aws_sdk_route53::types::{ResourceRecordSet, RrType};
use nameplate_core::{
    provider::{Change, Error, ErrorKind, Fence, Meter, Outcome, Probe, Provider, Purpose, Snapshot},
    record::Records,
};
use nameplate_intent::{
    Fqdn,
    config::{self, Zone},
};

use self::{
    alias::Aliases,
    api::{Api, PAGE},
    sets::Spellings,
};
pub(super) use self::{api::from_environment, personal::without_instance_role};
use crate::{batch::Outcomes, change::within, settings::Settings, text::excerpt};

pub(super) struct Route53 {
    zone: Fqdn,
    marker_domain: Fqdn,
    configured_id: Option<String>,
    /// The hosted zone, once it has been seen to have the right name.
    id: Option<String>,
    api: Api,
    aliases: Aliases,
    spellings: Spellings,
    /// The names that the zone delegates.
    cuts: BTreeSet<Fqdn>,
    /// About how many sets a listing would go through, or nothing before the first one.
    size: Option<usize>,
}

impl Settings for config::Route53 {
    fn describe(&self) -> String {
        "Route 53".into()
    }

    fn is_for_want_of_access(&self, error: &Error) -> bool {
        // A person's own credentials are often those of another account.
        matches!(error.kind, ErrorKind::Denied | ErrorKind::WrongZone)
    }
}

impl Route53 {
    pub async fn new(zone: &Zone, settings: &config::Route53, meter: Meter, aws: ConfigLoader) -> Self {
        let api = Api::new(aws, meter).await;
        Self {
            zone: zone.name.clone(),
            marker_domain: zone.marker_domain().clone(),
            configured_id: settings.zone_id.as_ref().map(|id| api::bare_id(id).into()),
            id: None,
            aliases: Aliases::new(&zone.families, api.region()),
            api,
            spellings: Spellings::default(),
            cuts: BTreeSet::new(),
            size: None,
        }
    }

    /// The hosted zone's ID. This needs no right that kOps' and external-dns's usual IAM policies lack.
    async fn id(&mut self, purpose: Purpose) -> Result<String, Error> {
        if let Some(id) = &self.id {
            return Ok(id.clone());
        }
        let id = match &self.configured_id {
            Some(id) => self.check_name(id, purpose).await?,
            None => self.find(purpose).await?,
        };
        Ok(self.id.insert(id).clone())
    }

    /// A listing starts at the apex.
    async fn check_name(&self, id: &str, purpose: Purpose) -> Result<String, Error> {
        let apex = self.api.first_name(id, purpose).await?;
        if sets::parse_name(&apex).as_ref() == Some(&self.zone) {
            return Ok(id.into());
        }
        let apex = excerpt(apex.trim_end_matches('.'));
        let message = format!("the hosted zone {id} is {apex}, not {}; correct zoneId or `name`", self.zone);
        Err(ErrorKind::WrongZone.because(message))
    }

    async fn find(&self, purpose: Purpose) -> Result<String, Error> {
        let zone = &self.zone;
        let mut found = self.api.hosted_zones(purpose).await?;
        found.retain(|hosted| sets::parse_name(&hosted.name).as_ref() == Some(zone));
        let message = match &found[..] {
            [only] => return Ok(api::bare_id(&only.id).into()),
            [] => format!(
                "this AWS account has no hosted zone named {zone}; check `name`, and whose credentials are used"
            ),
            several => {
                let described = several.iter().map(|hosted| {
                    let private = hosted.config.as_ref().is_some_and(|config| config.private_zone);
                    format!("{} ({})", api::bare_id(&hosted.id), if private { "private" } else { "public" })
                });
                let ids = described.collect::<Vec<_>>().join(", ");
                format!("{} hosted zones are named {zone}: {ids}; set zoneId to the one that you mean", several.len())
            }
        };
        Err(ErrorKind::WrongZone.because(message))
    }

    /// A zone that is gone may come back under another ID.
    fn noting<T>(&mut self, result: Result<T, Error>) -> Result<T, Error> {
        if result.as_ref().is_err_and(|error| error.kind == ErrorKind::WrongZone) {
            (self.id, self.size) = (None, None);
        }
        result
    }

    async fn list(&mut self, purpose: Purpose) -> Result<BTreeMap<Fqdn, Records>, Error> {
        let id = self.id(purpose).await?;
        let (mut names, mut spellings, mut cuts) =
            (BTreeMap::<Fqdn, Records>::new(), Spellings::default(), BTreeSet::new());
        let mut take = |name: Fqdn, set: ResourceRecordSet| {
            if set.r#type == RrType::Ns {
                cuts.insert(name);
            } else {
                spellings.store(names.entry(name.clone()).or_default(), &name, set);
            }
        };
        let pages = self.api.record_sets(&id, None, purpose, &mut take).await;
        self.size = Some(self.noting(pages)? * PAGE);
        (self.spellings, self.cuts) = (spellings, cuts);
        names.retain(|_, records| !records.is_empty());
        Ok(names)
    }

    async fn read_one(&mut self, name: &Fqdn, purpose: Purpose) -> Result<Records, Error> {
        let id = self.id(purpose).await?;
        let mut sets = Vec::new();
        let pages = self.api.record_sets(&id, Some(name), purpose, &mut |_, set| sets.push(set)).await;
        self.noting(pages)?;
        self.cuts.remove(name);
        self.cuts.extend(sets.iter().any(|set| set.r#type == RrType::Ns).then(|| name.clone()));
        self.spellings.forget(name);
        let mut records = Records::new();
        for set in sets {
            self.spellings.store(&mut records, name, set);
        }
        Ok(records)
    }
}

#[async_trait]
impl Provider for Route53 {
    async fn snapshot(&mut self, _serial: Option<u32>, purpose: Purpose) -> Result<Snapshot, Error> {
        self.list(purpose).await.map(Snapshot::Listed)
    }

    async fn read(&mut self, names: &[Fqdn], purpose: Purpose) -> Result<Vec<Result<Records, String>>, Error> {
        // An account's limit counts requests, and a page of a listing is one as a name is.
        let listing_is_cheaper = names.len() > self.size.unwrap_or(0).div_ceil(PAGE);
        let listing = if listing_is_cheaper { Some(self.list(purpose).await?) } else { None };
        let mut found = Vec::with_capacity(names.len());
        for name in names {
            found.push(match (within(name, &self.zone), &listing) {
                (Err(why), _) => Err(why),
                (Ok(()), Some(listing)) => Ok(listing.get(name).cloned().unwrap_or_default()),
                (Ok(()), None) => Ok(self.read_one(name, purpose).await?),
            });
        }
        Ok(found)
    }

    async fn write(&mut self, changes: &[Change], fence: &Fence) -> Vec<Outcome> {
        let mut outcomes = Outcomes::new(changes.len());
        let result = self.change(changes, fence, &mut outcomes).await;
        outcomes.finish(self.noting(result))
    }

    fn adapt(&self, _name: &Fqdn, wanted: Records, stored: &Records) -> Records {
        self.aliases.adapt(wanted, stored)
    }

    async fn probe(&mut self) -> Result<Probe, Error> {
        let id = self.id(Purpose::Read).await?;
        self.check_name(&id, Purpose::Read).await?;
        let writes = self.access(&id, Purpose::Read, None).await?;
        Ok(Probe { service: format!("the Route 53 hosted zone {id}"), lists: true, writes })
    }
}
