//! Where the credentials of Azure and Google come from.

use std::{collections::BTreeMap, path::Path};

use nameplate_core::provider::Error;

use crate::http::{Pool, read_roots};

/// Environment variables, and whether a cloud's instance metadata may be asked for credentials.
#[derive(Clone, Default, Hash)]
pub struct Environment {
    /// In place of the process's own.
    variables: Option<BTreeMap<String, String>>,
    pub(crate) has_metadata: bool,
}

impl Environment {
    /// These variables and no others, and never instance metadata.
    pub fn of(variables: impl IntoIterator<Item = (impl Into<String>, String)>) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self { variables: Some(variables), has_metadata: false }
    }

    /// This process's own. Only if it `has_metadata` may a cloud's instance metadata be asked for credentials.
    pub fn of_process(has_metadata: bool) -> Self {
        Self { variables: None, has_metadata }
    }

    /// A variable that is empty is not set.
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let value = self.variables.as_ref().map_or_else(|| std::env::var(name).ok(), |own| own.get(name).cloned());
        value.filter(|value| !value.is_empty())
    }

    /// Tells apart the accounts of one process.
    pub(crate) fn key(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(), self)
    }

    pub(crate) async fn pool(&self) -> Result<Pool, Error> {
        const ROOTS: &str = "SSL_CERT_FILE";
        match self.get(ROOTS) {
            Some(path) => Pool::remote(read_roots(Path::new(&path), ROOTS).await?),
            None => Pool::remote(Vec::new()),
        }
    }
}
