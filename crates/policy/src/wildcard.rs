//! Wildcard matching without recursion: the work is at most the pattern's length times the text's.

/// Whether `text` fits `pattern`, where an element that `is_star` spans any run of items and any other spans one.
pub(crate) fn fits<P, T>(
    pattern: &[P],
    mut text: impl Iterator<Item = T> + Clone,
    is_star: impl Fn(&P) -> bool,
    accepts: impl Fn(&P, T) -> bool,
) -> bool {
    let mut rest = pattern;
    // Only the latest star ever needs to take more: what an earlier one could take, it can too.
    let mut latest_star = None;
    loop {
        match rest.split_first() {
            Some((first, [])) if is_star(first) => return true,
            Some((first, after)) if is_star(first) => {
                rest = after;
                latest_star = Some((after, text.clone()));
                continue;
            }
            Some((first, after)) => match text.next() {
                Some(item) => {
                    if accepts(first, item) {
                        rest = after;
                        continue;
                    }
                }
                None => return false,
            },
            None if text.next().is_none() => return true,
            None => {}
        }
        let Some((after, resume)) = &mut latest_star else { return false };
        resume.next();
        (rest, text) = (after, resume.clone());
    }
}

/// Whether `text` fits `pattern`, in which `*` spans any characters.
pub fn matches(pattern: &str, text: &str) -> bool {
    fits(pattern.as_bytes(), text.bytes(), |&byte| byte == b'*', |&wanted, byte| wanted == byte)
}

/// Like [`matches`], where `?` also stands for one character.
pub(crate) fn matches_with_marks(pattern: &str, text: &str) -> bool {
    if !pattern.contains('?') {
        return matches(pattern, text);
    }
    let pattern: Vec<_> = pattern.chars().collect();
    fits(&pattern, text.chars(), |&it| it == '*', |&wanted, letter| wanted == '?' || wanted == letter)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::matches;

    proptest! {
        #[test]
        fn a_wildcard_means_what_its_regex_means(pattern in "[ab*]{0,7}", text in "[ab]{0,8}") {
            let regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(matches(&pattern, &text), regex.is_match(&text));
        }
    }
}
