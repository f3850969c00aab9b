//! The steps, for a service that takes one set in a request and answers with what it has stored.

use async_trait::async_trait;
use nameplate_core::provider::{Change, Edit, Error, Fence, Outcome, Purpose};
use nameplate_intent::Fqdn;

use super::{Service, Step, Work};
use crate::{
    batch::Outcomes,
    listing::Listing,
    reader::{Listable, Reader},
};

/// The most changes that rest on one look at the zone. Each takes a few requests, and the look ages meanwhile.
const CHANGES_FOR_A_LOOK: usize = 50;

/// Why a set was not stored.
pub(crate) enum Stop {
    /// Someone else has made, changed or removed it.
    Overtaken,
    /// The service will not take it, for this reason.
    Refused(String),
}

/// Such a service. It refuses to make a set that exists, so no second marker can come unseen.
#[async_trait]
pub(crate) trait SetStore: Listable {
    /// The service, for people.
    const NAME: &'static str;

    /// See [`Service::vet`].
    fn vet(&self, edit: &Edit) -> Result<(), String>;

    /// Gives the edit's set its new values, and puts what the service has stored into the listing.
    async fn store(
        &self,
        edit: &Edit,
        listing: &mut Listing<Self::Handle>,
        fence: &Fence,
    ) -> Result<Option<Stop>, Error>;
}

struct Writer<'a, S: SetStore> {
    reader: &'a Reader<S>,
    fence: &'a Fence,
    listing: Listing<S::Handle>,
}

pub(crate) async fn write_set_by_set<S: SetStore>(
    reader: &Reader<S>,
    changes: &[Change],
    fence: &Fence,
) -> Vec<Outcome> {
    let mut outcomes = Outcomes::new(changes.len());
    let write = async {
        for positions in super::in_turn(changes, &outcomes).chunks(CHANGES_FOR_A_LOOK) {
            let listing = reader.look_for(positions.iter().map(|&at| &changes[at]).collect()).await?;
            let mut writer = Writer { reader, fence, listing };
            super::admit(&writer, changes, positions, &mut outcomes);
            super::write(&mut writer, changes, positions, &mut outcomes).await?;
        }
        Ok(())
    };
    let result = write.await;
    reader.follow(changes, outcomes.finish(result))
}

#[async_trait]
impl<S: SetStore> Service for Writer<'_, S> {
    type Handle = S::Handle;
    /// With many markers made first, a zone's quota could fill before any name had its records.
    const GROUP: usize = 1;

    fn zone(&self) -> &Fqdn {
        &self.reader.zone
    }

    fn listing(&self) -> &Listing<S::Handle> {
        &self.listing
    }

    fn vet(&self, edit: &Edit) -> Result<(), String> {
        self.reader.service.vet(edit)
    }

    async fn send(&mut self, work: &mut Work, step: Step) -> Result<bool, Error> {
        let (service, changes) = (&self.reader.service, work.at(step));
        for &at in &changes {
            let edits: Vec<_> = work.of(&[at], step).cloned().collect();
            for edit in edits {
                match service.store(&edit, &mut self.listing, self.fence).await? {
                    None => continue,
                    Some(Stop::Refused(why)) => work.refuse(at, why),
                    Some(Stop::Overtaken) => {
                        self.listing.remove(&edit.name, edit.kind);
                        service
                            .list(Some(&edit.name), &mut self.listing, &|it| *it == edit.name, Purpose::Verify)
                            .await?;
                        work.overtake(at);
                    }
                }
                break;
            }
        }
        Ok(!changes.is_empty())
    }

    /// Each answer has brought the listing up to date.
    async fn read_back(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn unlisted(&self, edit: &Edit) -> String {
        format!("{} took the {} records of {}, but stored others", S::NAME, edit.kind, edit.name)
    }
}
