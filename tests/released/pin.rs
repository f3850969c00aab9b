//! Macros that compile only while an item has a certain shape. Nothing that they expand to is ever run.

use std::{
    fmt::Debug,
    hash::Hash,
    panic::{RefUnwindSafe, UnwindSafe},
};

/// A type that tasks can share.
pub trait Shareable: Send + Sync + Unpin + 'static {}
impl<T: Send + Sync + Unpin + 'static> Shareable for T {}

/// An error that `?` can turn into a `Box<dyn Error + Send + Sync>`.
pub trait Failure: std::error::Error + Shareable {}
impl<T: std::error::Error + Shareable> Failure for T {}

/// Plain data that can be copied, printed and compared.
pub trait Data: Clone + Debug + Eq + Shareable + UnwindSafe + RefUnwindSafe {}
impl<T: Clone + Debug + Eq + Shareable + UnwindSafe + RefUnwindSafe> Data for T {}

/// Data that can be the key of either kind of map.
pub trait MapKey: Data + Ord + Hash {}
impl<T: Data + Ord + Hash> MapKey for T {}

/// Stands for some value of a type.
pub fn any<T>() -> T {
    unreachable!("a pin is only compiled")
}

/// Takes only an iterator of `T`.
pub fn yields<T>(_: impl Iterator<Item = T>) {}

/// Takes only a future of `T` that can be spawned.
pub fn resolves_to<T>(_: impl Future<Output = T> + Send) {}

/// Takes only a future of `T`, which need not be `Send`.
pub fn resolves_locally_to<T>(_: impl Future<Output = T>) {}

/// `implements!(A, B: Clone + Debug)` pins traits.
macro_rules! implements {
    ($($type:ty),+ : $($bounds:tt)+) => {
        const _: fn() = || {
            fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

/// Pins the types of constants, and the signatures of functions as function pointers.
macro_rules! items {
    ($($item:path: $type:ty;)+) => {
        $(const _: $type = $item;)+
    };
}

/// Pins async functions, whose futures must be `Send`.
macro_rules! async_functions {
    ($($function:path: fn($($argument:ty),*) -> $output:ty;)+) => {
        $(const _: fn() = || $crate::pin::resolves_to::<$output>($function($($crate::pin::any::<$argument>()),*));)+
    };
}

/// Pins structs that a program can build with a literal, so that a new field is a break too.
macro_rules! literals {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })+) => {
        $(const _: fn() -> $name = || $name { $($field: $crate::pin::any::<$type>()),* };)+
    };
}

/// Pins the public fields of structs that are not exhaustive, or that also have private ones.
macro_rules! fields {
    ($($name:ident { $($field:ident: $type:ty),+ $(,)? })+) => {
        $($(const _: fn($name) -> $type = |value| value.$field;)+)+
    };
}

/// Pins variants with all their fields, by building each. An enum may gain further variants.
macro_rules! variants {
    ($($name:ident {
        $($variant:ident $(($($item:ty),+))? $({ $($field:ident: $type:ty),+ })?),+ $(,)?
    })+) => {
        $($(const _: fn() = || {
            let _: $name = $name::$variant
                $(($($crate::pin::any::<$item>()),+))?
                $({ $($field: $crate::pin::any::<$type>()),+ })?;
        };)+)+
    };
}
