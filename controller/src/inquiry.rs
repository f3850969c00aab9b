//! What the leader tells `nameplate names` and `nameplate history`, on the admin port.
//!
//! Any pod can reach that port, so each answer takes a [ticket](nameplate_k8s::ticket) for its namespace. One for the
//! release's namespace opens all.

mod tickets;

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::get,
};
use nameplate_core::names::{self, Row};
use nameplate_intent::{Fqdn, Label};
use nameplate_k8s::ticket;
use serde::Serialize;
use tokio::sync::Mutex;

use self::tickets::Tickets;
use crate::state::Shared;

/// In a path, this stands for every namespace.
const ALL: &str = "-";
/// How many objects are listed under one hold of the lock, which keeps changes waiting.
const AT_ONCE: usize = 200;

type Answer = Result<Response, (StatusCode, &'static str)>;

struct Inquiries {
    state: Shared,
    release: String,
    tickets: Tickets,
    /// Held while names are listed, so that only one list takes memory and time.
    turn: Mutex<()>,
}

pub fn router(state: Shared, client: kube::Client) -> Router {
    let release = client.default_namespace().into();
    Router::new()
        .route("/v1/ticket/{namespace}", get(issue))
        .route("/v1/names/{namespace}", get(list))
        .route("/v1/history/{namespace}/{name}", get(history))
        .with_state(Arc::new(Inquiries { state, release, tickets: Tickets::new(client), turn: Mutex::default() }))
}

fn json(value: &impl Serialize) -> Response {
    ([(CONTENT_TYPE, "application/json")], serde_json::to_vec(value).unwrap_or_default()).into_response()
}

async fn issue(State(inquiries): State<Arc<Inquiries>>, Path(namespace): Path<String>) -> Answer {
    inquiries.lead()?;
    Label::parse(&namespace).map_err(|_| (StatusCode::BAD_REQUEST, "that is no namespace's name"))?;
    Ok(json(&inquiries.tickets.event_for(&namespace).await))
}

async fn list(State(inquiries): State<Arc<Inquiries>>, Path(namespace): Path<String>, headers: HeaderMap) -> Answer {
    let namespace = inquiries.admit(&namespace, &headers)?;
    let (_turn, started) = (inquiries.turn.lock().await, Instant::now());
    let (listed, mut rows): (_, Vec<Row>) = {
        let state = inquiries.state.lock();
        (state.index().listed(namespace), state.departures(namespace))
    };
    for chunk in listed.chunks(AT_ONCE) {
        {
            let state = inquiries.state.lock();
            rows.extend(chunk.iter().flat_map(|listed| state.index().rows(listed)));
        }
        tokio::task::yield_now().await;
    }
    let answer = json(&names::merge(rows));
    // However often it is asked, listing takes at most half of one core.
    tokio::time::sleep(started.elapsed()).await;
    Ok(answer)
}

async fn history(
    State(inquiries): State<Arc<Inquiries>>,
    Path((namespace, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Answer {
    let namespace = inquiries.admit(&namespace, &headers)?;
    let name = Fqdn::parse(&name).map_err(|_| (StatusCode::BAD_REQUEST, "that is no DNS name"))?;
    let _turn = inquiries.turn.lock().await;
    let state = inquiries.state.lock();
    let is_headless = state.index().config().zones.iter().any(|zone| zone.reserves(&name));
    Ok(json(&state.history.of(&name, is_headless, namespace)))
}

impl Inquiries {
    /// A Service leads to any replica, so a caller asks again until it meets the leader.
    fn lead(&self) -> Result<(), (StatusCode, &'static str)> {
        let is_leading = self.state.lock().index().is_leading();
        is_leading.then_some(()).ok_or((StatusCode::MISDIRECTED_REQUEST, "this replica does not lead"))
    }

    /// The namespace that is asked about, if the request's ticket opens it. `None` is all of them.
    fn admit<'a>(&self, asked: &'a str, headers: &HeaderMap) -> Result<Option<&'a str>, (StatusCode, &'static str)> {
        self.lead()?;
        let opened = headers.get(ticket::HEADER).and_then(|ticket| self.tickets.namespace_of(ticket.to_str().ok()?));
        match opened {
            Some(opened) if opened == self.release || opened == asked => Ok(Some(asked).filter(|asked| *asked != ALL)),
            Some(_) => Err((StatusCode::FORBIDDEN, "the ticket is for another namespace")),
            None => Err((StatusCode::PRECONDITION_REQUIRED, "this takes a current ticket")),
        }
    }
}
