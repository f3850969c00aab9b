//! Lists, put into words.

/// Up to five items, and how many more there are.
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    up_to(5, items, separator)
}

pub fn up_to<T: ToString>(most: usize, items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(separator);
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_list_says_how_many_it_leaves_out() {
        assert_eq!(
            [5, 6, 9].map(|last| super::some_of(1..=last, " ")),
            ["1 2 3 4 5", "1 2 3 4 5 and 1 more", "1 2 3 4 5 and 4 more"]
        );
    }
}
