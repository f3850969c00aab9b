//! Whether a pod waits for nothing but our readiness gate.
//!
//! The gate opens only once the pod is published, so such a pod must be published before it is ready.

use serde::Deserialize;

use crate::{
    meta::CONDITION,
    wire::{self, Condition},
};

/// The kubelet's reason for `Ready=False`, when the containers are ready and a gate is not.
const GATES_NOT_READY: &str = "ReadinessGatesNotReady";

/// An entry of `spec.readinessGates`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadinessGate {
    pub condition_type: String,
}

/// What our gate has to do with a pod's readiness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Nothing: the pod does not have it, or is unready for another cause too.
    Aside,
    /// The pod waits for the gate to open, or for its kubelet to see that it has.
    Waiting,
    /// The pod has passed it and is ready, though its EndpointSlice may not say so yet.
    Passed,
}

impl Gate {
    pub fn of(gates: &[ReadinessGate], conditions: &[Condition]) -> Self {
        let is_ours = |gate: &ReadinessGate| gate.condition_type == CONDITION;
        if !gates.iter().any(is_ours)
            || !wire::holds(conditions, "ContainersReady")
            || !gates.iter().all(|gate| is_ours(gate) || wire::holds(conditions, &gate.condition_type))
        {
            return Self::Aside;
        }
        let find = |kind| conditions.iter().find(|condition| condition.r#type == kind);
        let opened = find(CONDITION).filter(|ours| ours.status == "True");
        match find("Ready") {
            Some(ready) if ready.status == "True" => Self::Passed,
            // When a node dies, the control plane turns only `Ready` false, and gives no reason. So that differs from a
            // kubelet that has yet to see the open gate only by its time. These times are all in UTC, and sort as text.
            Some(ready) if ready.reason.is_empty() => match opened {
                Some(opened) if ready.last_transition_time >= opened.last_transition_time => Self::Aside,
                _ => Self::Waiting,
            },
            Some(ready) if ready.reason != GATES_NOT_READY && opened.is_some() => Self::Aside,
            _ => Self::Waiting,
        }
    }
}
