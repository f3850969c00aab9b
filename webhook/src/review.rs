//! An AdmissionReview on the wire: the few fields that we read, and the answer.

use std::{
    collections::BTreeSet,
    fmt::{Display, Write as _},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use nameplate_intent::{Finding, Kind, Object, config::Level};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use crate::verdict::Verdict;

const API_VERSION: &str = "admission.k8s.io/v1";
/// The API server's own limit on nesting.
const MAX_DEPTH: usize = 10_000;
/// The most JSON values in a review, which bounds the memory that parsing can take. It is several times what two
/// objects of etcd's largest size have.
const MAX_VALUES: usize = 500_000;
/// The most characters in an error's message. A parser's message can quote the input, which may be megabytes long.
const MAX_MESSAGE: usize = 300;
/// The bytes allocated for an answer at first: enough for one with a pod's patch, so that the buffer seldom grows.
const USUAL_ANSWER: usize = 768;

/// What a review asks.
pub struct Review {
    uid: String,
    pub kind: Option<Kind>,
    pub namespace: String,
    /// None if it is no write of an object that the rules know; an error if the object cannot be read.
    pub write: Option<Result<Write, String>>,
}

/// An object's creation or update.
pub struct Write {
    pub object: Object,
    pub old: Option<Object>,
}

/// A review whose kind's name is a `K`, and whose objects are each an `O`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct Envelope<K: Default, O> {
    api_version: String,
    request: Request<K, O>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct Request<K: Default, O> {
    uid: String,
    kind: Option<GroupKind<K>>,
    sub_resource: Option<String>,
    namespace: Option<String>,
    operation: Option<String>,
    object: Option<O>,
    old_object: Option<O>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupKind<K: Default> {
    group: String,
    kind: K,
}

#[derive(Default, Deserialize)]
struct Asked {
    request: Asker,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Asker {
    user_info: UserInfo,
    name: String,
    dry_run: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UserInfo {
    username: String,
}

/// The name of a kind that is a pod's, or empty. Any other fails to parse.
#[derive(Default)]
struct PodKind(&'static str);

/// An object that is parsed as a pod in the same pass as the review around it.
struct Pod(Object);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Serialize)]
struct Status {
    code: u16,
    message: String,
}

impl Review {
    /// Reads a review. It fails only if there is no `uid` to answer to.
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        check_shape(body)?;
        let text = str::from_utf8(body).map_err(brief)?;
        // Most reviews are of pods, and one pass reads those. Another kind ends that pass within the first bytes.
        match serde_json::from_str::<Envelope<PodKind, Pod>>(text) {
            Ok(envelope) => envelope.open(|_, pod| Ok(pod.0)),
            Err(_) => (serde_json::from_str::<Envelope<String, &RawValue>>(text).map_err(brief)?)
                .open(|kind, json| Object::parse(kind, json.get())),
        }
    }

    /// Logs a denial, if `verdict` is one. Who has asked is read from `body` only then, since most writes pass.
    pub fn log_denial(&self, verdict: &Verdict, body: &[u8]) {
        let denied = verdict.findings.iter().filter(|finding| finding.level == Level::Deny);
        let checks: BTreeSet<_> = denied.map(|finding| finding.check.as_str()).collect();
        if checks.is_empty() && verdict.error.is_none() {
            return;
        }
        let Asker { user_info, name, dry_run } = serde_json::from_slice::<Asked>(body).unwrap_or_default().request;
        let object = self.write.as_ref().and_then(|write| write.as_ref().ok()).map(|write| write.object.name());
        let name = object.filter(|name| !name.is_empty()).unwrap_or(&name);
        let object = format_args!("{} {}/{name}", self.kind.map_or("object", Kind::as_str), self.namespace);
        let checks = if checks.is_empty() { "unreadable".into() } else { Vec::from_iter(checks).join(",") };
        tracing::info!(user = brief(user_info.username), object = brief(object), checks, dry_run, "denied");
    }

    /// The body of the response.
    pub fn answer(&self, verdict: &Verdict) -> Vec<u8> {
        let at = |level| verdict.findings.iter().filter(move |finding| finding.level == level);
        let status = match (&verdict.error, &at(Level::Deny).collect::<Vec<_>>()[..]) {
            (Some(error), _) => Some(Status { code: 400, message: error.clone() }),
            (None, []) => None,
            (None, denials) => Some(Status { code: 403, message: denial(denials) }),
        };
        let patch = (!verdict.edits.is_empty()).then(|| to_json(&verdict.edits));
        let response = Response {
            uid: &self.uid,
            allowed: status.is_none(),
            status,
            warnings: at(Level::Warn).map(Finding::to_string).chain(verdict.warning.clone()).collect(),
            patch_type: patch.as_ref().map(|_| "JSONPatch"),
            patch: patch.map(|patch| STANDARD.encode(patch)),
        };
        to_json(&Answer { api_version: API_VERSION, kind: "AdmissionReview", response })
    }
}

impl<K: AsRef<str> + Default, O> Envelope<K, O> {
    fn open(self, read: fn(Kind, O) -> serde_json::Result<Object>) -> Result<Review, String> {
        let Self { api_version, mut request } = self;
        if api_version != API_VERSION {
            return Err(brief(format_args!("its apiVersion is {api_version:?}")));
        }
        let kind = request.kind.as_ref().and_then(|kind| Kind::find(&kind.group, kind.kind.as_ref()));
        let write = request.write(kind, read).transpose();
        Ok(Review { uid: request.uid, kind, namespace: request.namespace.unwrap_or_default(), write })
    }
}

impl<K: Default, O> Request<K, O> {
    fn write(
        &mut self,
        kind: Option<Kind>,
        read: fn(Kind, O) -> serde_json::Result<Object>,
    ) -> Result<Option<Write>, String> {
        let (Some(operation), Some(_)) = (self.operation.as_deref(), &self.kind) else {
            return Err("the review names no operation or no kind".into());
        };
        let is_whole = self.sub_resource.as_deref().is_none_or(str::is_empty);
        let Some(kind) = kind.filter(|_| is_whole && matches!(operation, "CREATE" | "UPDATE")) else { return Ok(None) };
        let read = |object: Option<O>, which: &str| {
            let object = read(kind, object.ok_or_else(|| format!("the review has no {which}"))?)
                .map_err(|error| brief(format_args!("cannot read the {which} as a {kind}: {error}")))?;
            Ok::<_, String>(object.or_namespace(self.namespace.as_deref().unwrap_or_default()))
        };
        let object = read(self.object.take(), "object")?;
        let old = (operation == "UPDATE").then(|| read(self.old_object.take(), "oldObject")).transpose()?;
        Ok(Some(Write { object, old }))
    }
}

impl AsRef<str> for PodKind {
    fn as_ref(&self) -> &str {
        self.0
    }
}

impl<'de> Deserialize<'de> for PodKind {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let name = <&str>::deserialize(from)?;
        let known = [Kind::Pod.as_str(), ""].into_iter().find(|known| *known == name);
        known.map(Self).ok_or_else(|| de::Error::custom("not a pod"))
    }
}

impl<'de> Deserialize<'de> for Pod {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Object::read(Kind::Pod, from).map(Self)
    }
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(USUAL_ANSWER);
    // Text and lists of text always serialise.
    let _ = serde_json::to_writer(&mut json, value);
    json
}

fn denial(findings: &[&Finding]) -> String {
    match findings {
        [finding] => finding.to_string(),
        _ => findings.iter().fold(format!("{} findings:", findings.len()), |mut message, finding| {
            let _ = write!(message, "\n- {finding}");
            message
        }),
    }
}

fn brief(message: impl Display) -> String {
    format!("{:.MAX_MESSAGE$}", message.to_string())
}

/// Refuses JSON that nests too deeply or has too many values. An ordinary review is too short to do either.
fn check_shape(body: &[u8]) -> Result<(), String> {
    if body.len() < 2 * MAX_DEPTH {
        return Ok(());
    }
    let (mut depth, mut values, mut in_string) = (0_usize, 0, false);
    let mut bytes = body.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            (b',', false) => values += 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} levels deep"));
        }
        if values > MAX_VALUES {
            return Err(format!("it has more than {MAX_VALUES} values"));
        }
    }
    Ok(())
}
