//! The three calls of Route 53's API that we make, with paging, retries, and errors that name their cure.

use std::{fmt, ops::ControlFlow, sync::Arc, time::Duration};

use aws_sdk_route53::{
    config::{ConfigBag, Intercept, RuntimeComponents, interceptors::BeforeTransmitInterceptorContextRef},
    error::{BoxError, ProvideErrorMetadata, SdkError},
    types::{Change, ChangeBatch, HostedZone, ResourceRecordSet},
};
use aws_smithy_xml::decode::{Document, try_data};
use nameplate_core::{
    backoff::Backoff,
    provider::{Error, ErrorKind, Fence, Meter, Purpose},
};
use nameplate_intent::Fqdn;

use super::{account::Account, sets};
use crate::text::{causes, excerpt};

/// The most sets in one page of a listing.
pub(super) const PAGE: usize = 300;
/// Enough for a zone of three million sets. A listing that goes on beyond that is going round in circles.
const MAX_PAGES: usize = 10_000;
/// The waits between tries add up to about 5 seconds. After that the caller's own back-off takes over.
const THROTTLED_TRIES: u32 = 7;
const FAILED_TRIES: u32 = 2;
const RETRY: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));
/// The one code for "slow down" that is about a zone, and not about the account.
const ZONE_IS_BUSY: &str = "PriorRequestNotComplete";

#[derive(Clone)]
pub(super) struct Api {
    account: Arc<Account>,
    meter: Meter,
}

/// Why a batch was turned down, where that may be the fault of one of its changes.
pub(super) enum Rejection {
    /// Route 53's own words, which name the sets at fault.
    Invalid(Vec<String>),
    /// IAM forbids it. A policy may allow only some names.
    Forbidden(Error),
}

impl Api {
    pub fn new(account: Arc<Account>, meter: Meter) -> Self {
        Self { account, meter }
    }

    pub fn region(&self) -> &str {
        self.account.client.config().region().map_or("", AsRef::as_ref)
    }

    pub async fn hosted_zones(&self, purpose: Purpose) -> Result<Arc<[HostedZone]>, Error> {
        self.account.hosted_zones(Box::pin(self.list_hosted_zones(purpose))).await
    }

    async fn list_hosted_zones(&self, purpose: Purpose) -> Result<Vec<HostedZone>, Error> {
        let (mut zones, mut marker) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let request = self.account.client.list_hosted_zones().set_marker(marker);
            let page = self.retry(purpose, None, |gate| request.clone().customize().interceptor(gate).send()).await;
            let page = page
                .map_err(|error| explain(&self.account, &error, "ListHostedZones", "every resource, or set zoneId"))?;
            zones.extend(page.hosted_zones);
            marker = page.next_marker;
            if !page.is_truncated {
                return Ok(zones);
            } else if marker.is_none() {
                break;
            }
        }
        Err(endless())
    }

    pub async fn first_name(&self, id: &str, purpose: Purpose) -> Result<String, Error> {
        let request = self.account.client.list_resource_record_sets().hosted_zone_id(id).max_items(1);
        let page = self.retry(purpose, None, |gate| request.clone().customize().interceptor(gate).send()).await;
        let page = page.map_err(|error| explain(&self.account, &error, "ListResourceRecordSets", &resource(id)))?;
        page.resource_record_sets.into_iter().next().map(|set| set.name).ok_or_else(endless)
    }

    /// Passes `take` the sets of the zone, or of `only` one name, until it has had enough. Gives the number of pages.
    pub async fn record_sets(
        &self,
        id: &str,
        only: Option<&Fqdn>,
        purpose: Purpose,
        take: &mut (dyn FnMut(Fqdn, ResourceRecordSet) -> ControlFlow<()> + Send),
    ) -> Result<usize, Error> {
        let wanted = |name: &Fqdn| only.is_none_or(|only| only == name);
        let mut request = (self.account.client.list_resource_record_sets().hosted_zone_id(id))
            .set_start_record_name(only.map(sets::print_name))
            .set_max_items(only.map(|_| 10));
        for pages in 1..=MAX_PAGES {
            let page = self.retry(purpose, None, |gate| request.clone().customize().interceptor(gate).send()).await;
            let page = page.map_err(|error| explain(&self.account, &error, "ListResourceRecordSets", &resource(id)))?;
            // Every zone has an SOA record, so this is no listing, and must not be taken for an empty zone.
            if only.is_none() && pages == 1 && page.resource_record_sets.is_empty() {
                break;
            }
            for set in page.resource_record_sets {
                if let Some(name) = sets::parse_name(&set.name).filter(wanted)
                    && take(name, set).is_break()
                {
                    return Ok(pages);
                }
            }
            let next = page.next_record_name.as_deref().and_then(sets::parse_name);
            if !page.is_truncated || (only.is_some() && next.as_ref() != only) {
                return Ok(pages);
            }
            let following = (request.clone().set_start_record_name(page.next_record_name))
                .set_start_record_type(page.next_record_type)
                .set_start_record_identifier(page.next_record_identifier);
            if following.as_input() == request.as_input() || following.get_start_record_name().is_none() {
                break;
            }
            request = following;
        }
        Err(endless())
    }

    /// Makes all of the changes or none.
    pub async fn change(
        &self,
        id: &str,
        changes: Vec<Change>,
        purpose: Purpose,
        fence: Option<&Fence>,
    ) -> Result<Option<Rejection>, Error> {
        let batch = ChangeBatch::builder().set_changes(Some(changes)).build().ok();
        let request = self.account.client.change_resource_record_sets().hosted_zone_id(id).set_change_batch(batch);
        let sent = self.retry(purpose, fence, |gate| request.clone().customize().interceptor(gate).send()).await;
        let Err(error) = sent else { return Ok(None) };
        fence.map_or(Ok(()), Fence::check)?;
        let explained = explain(&self.account, &error, "ChangeResourceRecordSets", &resource(id));
        match (complaints(&error), error.code()) {
            (Some(messages), _) => Ok(Some(Rejection::Invalid(messages))),
            (_, Some(code @ ("InvalidChangeBatch" | "InvalidInput" | "NoSuchHealthCheck"))) => {
                Ok(Some(Rejection::Invalid(vec![error.message().unwrap_or(code).into()])))
            }
            (_, Some("AccessDenied" | "AccessDeniedException")) => Ok(Some(Rejection::Forbidden(explained))),
            _ => Err(explained),
        }
    }

    /// Trying a change again is safe even if it was made: its deletions then match nothing.
    async fn retry<T, E: ProvideErrorMetadata, F: Future<Output = Result<T, SdkError<E>>>>(
        &self,
        purpose: Purpose,
        fence: Option<&Fence>,
        send: impl Fn(Gate) -> F,
    ) -> Result<T, SdkError<E>> {
        let (mut tries, mut backoff) = (0, RETRY);
        loop {
            let request = Box::pin(send(Gate { meter: self.meter.clone(), purpose, fence: fence.cloned() }));
            let is_over_rate = |result: &Result<T, SdkError<E>>| {
                result.as_ref().is_err_and(|error| is_throttled(error) && error.code() != Some(ZONE_IS_BUSY))
            };
            let error = match self.account.rate.send(purpose, request, is_over_rate).await {
                Ok(output) => return Ok(output),
                Err(error) => error,
            };
            let allowed = match &error {
                _ if is_throttled(&error) => THROTTLED_TRIES,
                SdkError::ServiceError(service) if service.raw().status().is_server_error() => FAILED_TRIES,
                // Above all a kept connection that the other side has just closed.
                SdkError::DispatchFailure(failure) if !failure.is_timeout() => FAILED_TRIES,
                _ => 1,
            };
            tries += 1;
            if tries >= allowed {
                return Err(error);
            }
            tokio::time::sleep(backoff.next_wait()).await;
        }
    }
}

/// Runs at the last moment before a request leaves, since fetching credentials can take seconds.
struct Gate {
    meter: Meter,
    purpose: Purpose,
    fence: Option<Fence>,
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Intercept for Gate {
    fn name(&self) -> &'static str {
        "Gate"
    }

    fn read_before_transmit(
        &self,
        _: &BeforeTransmitInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        self.fence.as_ref().map_or(Ok(()), Fence::check)?;
        (self.meter)(self.purpose);
        Ok(())
    }
}

pub(super) fn bare_id(id: &str) -> &str {
    id.trim_start_matches("/hostedzone/")
}

fn resource(id: &str) -> String {
    format!("the hosted zone {id}")
}

fn endless() -> Error {
    ErrorKind::Unreachable.because("Route 53 sent a listing that is empty or has no end; check AWS_ENDPOINT_URL")
}

/// The messages of an error whose root element is `InvalidChangeBatch`, a shape that the SDK does not read.
fn complaints<E>(error: &SdkError<E>) -> Option<Vec<String>> {
    let mut document = Document::try_from(error.raw_response()?.body().bytes()?).ok()?;
    let mut root = document.root_element().ok().filter(|root| root.start_el().matches("InvalidChangeBatch"))?;
    let mut messages = Vec::new();
    while let Some(mut list) = root.next_tag() {
        while let Some(mut message) = list.next_tag() {
            messages.extend(try_data(&mut message).map(String::from));
        }
    }
    Some(messages)
}

fn is_throttled<E: ProvideErrorMetadata>(error: &SdkError<E>) -> bool {
    matches!(error.code(), Some("Throttling" | "ThrottlingException" | ZONE_IS_BUSY | "RequestLimitExceeded"))
        || error.raw_response().is_some_and(|response| response.status().as_u16() == 429)
}

fn explain<E: ProvideErrorMetadata + std::error::Error + 'static>(
    account: &Account,
    error: &SdkError<E>,
    action: &str,
    resource: &str,
) -> Error {
    // Only the first line: after it, a complaint about a signature repeats the session token.
    let (code, said) = (excerpt(error.code().unwrap_or_default()), excerpt(error.message().unwrap_or_default()));
    match code.as_str() {
        _ if is_throttled(error) => ErrorKind::Throttled.because(format!(
            "Route 53 keeps asking us to slow down ({code}); its limits are shared by the whole AWS account, so look for \
             other busy clients"
        )),
        "AccessDenied" | "AccessDeniedException" => {
            ErrorKind::Denied.because(format!("IAM denies route53:{action} ({said}); allow it on {resource}"))
        }
        "NoSuchHostedZone" => ErrorKind::WrongZone
            .because(format!("this AWS account does not have {resource}; check zoneId, and whose credentials are used")),
        _ if error.raw_response().is_some_and(|response| matches!(response.status().as_u16(), 401 | 403)) => {
            ErrorKind::Denied
                .because(format!("AWS rejects the credentials ({code}: {said}); renew them, and check this machine's clock"))
        }
        "" if let Some(response) = error.raw_response() => ErrorKind::Unreachable.because(format!(
            "the answer to {action} (HTTP {}) is not Route 53's; check AWS_ENDPOINT_URL, and any proxy on the way",
            response.status()
        )),
        "" => {
            let causes = causes(error);
            if account.is_role() && causes.to_lowercase().contains("credential") {
                ErrorKind::Denied.because(format!(
                    "the role of roleArn cannot be assumed ({causes}); let the controller's own AWS credentials call \
                     sts:AssumeRole on it, have its trust policy name them, and check externalId"
                ))
            } else if causes.to_lowercase().contains("credential") {
                ErrorKind::Denied.because(format!(
                    "no AWS credentials could be loaded ({causes}); give the controller's service account a role with \
                     IRSA or Pod Identity, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                ))
            } else {
                ErrorKind::Unreachable
                    .because(format!("no answer from Route 53 ({causes}); check that the controller can reach it over HTTPS"))
            }
        }
        _ => ErrorKind::Unreachable.because(format!("Route 53 fails {action} with {code}: {said}")),
    }
}
