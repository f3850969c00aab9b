//! The rules and shared types of Nameplate.
