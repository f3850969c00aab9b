//! Sends batches. A DELETE must match its set exactly and a CREATE fails if there is one, so the pair is a
//! compare-and-swap.

use std::collections::HashSet;

use aws_sdk_route53::{
    error::BuildError,
    types::{Change as Step, ChangeAction},
};
use nameplate_core::{
    provider::{Access, Change, Edit, Error, ErrorKind, Fence, Outcome, Purpose},
    record::{RecordSet, Type, Value},
};
use nameplate_intent::Fqdn;

use super::{Route53, api::Rejection, sets};
use crate::{
    batch::{Batches, Outcomes},
    change::{canary, delegated, possible_cuts, vet},
    text::excerpt,
};

/// The values, and their characters, in one request.
const LIMITS: [usize; 2] = [1000, 32_000];
const MAX_SET: usize = 400;

impl Route53 {
    pub(super) async fn change(
        &mut self,
        changes: &[Change],
        fence: &Fence,
        outcomes: &mut Outcomes,
    ) -> Result<(), Error> {
        let id = self.id(Purpose::Write).await?;
        self.refresh_cuts(changes).await?;
        let mut steps = Vec::with_capacity(changes.len());
        for (at, change) in changes.iter().enumerate() {
            let prepared = self.prepare(change);
            match &prepared {
                Ok(steps) if steps.is_empty() => outcomes.settle(at, Outcome::Done),
                Ok(_) => {}
                Err(why) => outcomes.settle(at, Outcome::Refused(why.clone())),
            }
            steps.push(prepared.unwrap_or_default());
        }
        let mut batches = Batches::pack(outcomes.open().into_iter().map(|at| (at, cost(&steps[at]))), LIMITS);
        let mut granted = false;
        while let Some(mut batch) = batches.pop() {
            let request = batch.iter().flat_map(|&at| steps[at].clone()).collect();
            match self.api.change(&id, request, Purpose::Write, Some(fence)).await? {
                None => {
                    for at in batch {
                        self.made(&changes[at]);
                        outcomes.settle(at, Outcome::Done);
                    }
                }
                Some(Rejection::Forbidden(error)) => {
                    if !granted && self.access(&id, Purpose::Write, Some(fence)).await? != Access::Allowed {
                        return Err(error);
                    }
                    granted = true;
                    if let Some(at) = batches.bisect(batch) {
                        let why = format!("the IAM policy leaves out {}: {error}", changes[at].name);
                        outcomes.settle(at, Outcome::Refused(why));
                    }
                }
                Some(Rejection::Invalid(messages)) => {
                    let (stale, size) = (mismatched(&messages), batch.len());
                    let is_stale = |at: &mut usize| changes[*at].edits_in(&self.zone).any(|e| stale.contains(&e.name));
                    batch.extract_if(.., is_stale).for_each(|at| outcomes.settle(at, Outcome::Stale));
                    if batch.len() < size {
                        batches.retry(batch);
                    } else if let Some(at) = batches.bisect(batch) {
                        let outcome = self.blame(&changes[at], &messages).await?;
                        outcomes.settle(at, outcome);
                    }
                }
            }
        }
        Ok(())
    }

    /// Route 53 takes a name under a delegation, and never answers for it. Listings show the delegations; one that
    /// would stop a change is read again, in case it has gone.
    async fn refresh_cuts(&mut self, changes: &[Change]) -> Result<(), Error> {
        let new = || changes.iter().filter(|change| change.records.iter().any(Edit::creates));
        if self.size.is_none() && new().next().is_some() {
            return self.list(Purpose::Read).await.map(drop);
        }
        for cut in new().filter_map(|change| self.cut_above(&change.name)).collect::<HashSet<_>>() {
            self.read_one(&cut, Purpose::Read).await?;
        }
        Ok(())
    }

    fn cut_above(&self, name: &Fqdn) -> Option<Fqdn> {
        possible_cuts(name, &self.zone).find(|name| self.cuts.contains(name))
    }

    fn prepare(&self, change: &Change) -> Result<Vec<Step>, String> {
        let name = &change.name;
        vet(change, &self.zone, true)?;
        if let Some(cut) = self.cut_above(name).filter(|_| change.records.iter().any(Edit::creates)) {
            return Err(delegated(name, &cut));
        }
        let sizes = change.records.iter().filter_map(|edit| Some((edit.kind, edit.after.as_ref()?.values.len())));
        if let Some((kind, size)) = sizes.max_by_key(|(_, size)| *size).filter(|(_, size)| *size > MAX_SET) {
            return Err(format!("{name} has {size} {kind} records, and Route 53 takes {MAX_SET} in a set"));
        }
        // A marker that stays is swapped for itself, which fails if the name has changed hands.
        let edits = change.edits_in(&self.zone).filter(|edit| edit.alters() || edit.kind == Type::Txt);
        let steps = self.steps(edits).map_err(|error| error.to_string())?;
        let [values, characters] = cost(&steps);
        if values > LIMITS[0] || characters > LIMITS[1] {
            return Err(format!(
                "the old and new records of {name} come to {values} values of {characters} characters, and Route 53 takes \
                 {} values of {} characters in one change",
                LIMITS[0], LIMITS[1]
            ));
        }
        Ok(steps)
    }

    fn steps<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> Result<Vec<Step>, BuildError> {
        let mut steps = Vec::new();
        for edit in edits {
            for (action, set) in [(ChangeAction::Delete, &edit.before), (ChangeAction::Create, &edit.after)] {
                if let Some(set) = set {
                    let set = self.spellings.print(&edit.name, edit.kind, set)?;
                    steps.push(Step::builder().action(action).resource_record_set(set).build()?);
                }
            }
        }
        steps.sort_by_key(|step| step.action == ChangeAction::Create);
        Ok(steps)
    }

    fn made(&mut self, change: &Change) {
        for edit in change.edits_in(&self.zone).filter(|edit| edit.alters()) {
            self.spellings.replaced(&edit.name, edit.kind);
            self.size = self.size.map(|size| size + usize::from(edit.creates()));
        }
    }

    /// The wording of Route 53's messages is no contract, so the zone itself says whether a change was stale.
    async fn blame(&mut self, change: &Change, messages: &[String]) -> Result<Outcome, Error> {
        let edits: Vec<_> = change.edits_in(&self.zone).cloned().collect();
        for edits in edits.chunk_by(|one, other| one.name == other.name) {
            let stored = self.read_one(&edits[0].name, Purpose::Verify).await?;
            if edits.iter().any(|edit| stored.get(&edit.kind) != edit.before.as_ref()) {
                return Ok(Outcome::Stale);
            }
        }
        Ok(Outcome::Refused(format!("Route 53 refuses {}: {}", change.name, excerpt(&messages.join("; ")))))
    }

    /// Deletes a set that is not there, which gets past IAM or does not, and changes nothing.
    pub(super) async fn access(&self, id: &str, purpose: Purpose, fence: Option<&Fence>) -> Result<Access, Error> {
        let absent = RecordSet { ttl: 0, values: [Value::Txt("never written".into())].into() };
        let edit = Edit { before: Some(absent), after: None, ..canary(&self.marker_domain)? };
        let steps = self.steps([&edit]).map_err(|error| ErrorKind::Unreachable.because(error.to_string()))?;
        Ok(match self.api.change(id, steps, purpose, fence).await? {
            Some(Rejection::Forbidden(error)) => Access::Denied(error.message),
            Some(Rejection::Invalid(_)) | None => Access::Allowed,
        })
    }
}

/// An alias counts as a value.
fn cost(steps: &[Step]) -> [usize; 2] {
    steps.iter().filter_map(Step::resource_record_set).fold([0, 0], |[values, characters], set| {
        let length: usize = set.resource_records().iter().map(|record| record.value.len()).sum();
        [values + set.resource_records().len().max(1), characters + length]
    })
}

/// The names in messages such as `Tried to create resource record set [name='a.example.com.', type='A'] but it already
/// exists`. Knowing them saves the search.
fn mismatched(messages: &[String]) -> HashSet<Fqdn> {
    let complaints = messages.iter().flat_map(|message| message.split("Tried to ").skip(1));
    complaints
        .filter(|text| ["already exists", "was not found", "do not match"].iter().any(|cause| text.contains(cause)))
        .filter_map(|text| sets::parse_name(text.split_once("[name='")?.1.split_once('\'')?.0))
        .collect()
}
