//! A sealed test cluster, and the tests that run in it.
