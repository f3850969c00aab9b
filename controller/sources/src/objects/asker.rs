//! What all objects that can ask for names have in common.

use std::{any::Any, fmt::Debug};

use crate::{
    asked::Asked,
    meta::{Condition, Meta},
};

/// An object that can ask for names.
pub trait Asker: Any + Debug + Send + Sync {
    /// Its identity and age.
    fn meta(&self) -> &Meta;

    /// What the rules made of it. A Node has no annotations that they read.
    fn asked(&self) -> Option<&Asked>;

    /// The condition of ours that it carries.
    fn condition(&self) -> Option<&Condition> {
        None
    }

    /// Its generation, if its status is to say that this has been published and does not say so yet.
    fn unobserved_generation(&self) -> Option<i64> {
        None
    }
}
