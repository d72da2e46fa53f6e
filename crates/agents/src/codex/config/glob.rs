//! Rewrites the braces and character classes of a deny glob as several plain globs.

/// The most globs that one may expand to.
const MAX_EXPANSION_COUNT: usize = 256;

pub(super) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', ']'])
}

/// The globs with only `*`, `**` and `?` that match what `glob` does.
///
/// A negated class, or a group past the limit, stays literal, so the result never denies more than Codex does.
pub(super) fn expand_glob(glob: &str) -> Vec<String> {
    let (mut expansions, mut rest) = (vec![String::new()], glob);
    while let Some(start) = rest.find(['{', '[']) {
        let is_class = rest[start..].starts_with('[');
        let Some(length) = rest[start..].find(if is_class { ']' } else { '}' }) else { break };
        let body = &rest[start + 1..start + length];
        let choices = if is_class { expand_class(body) } else { body.split(',').map(str::to_owned).collect() };
        if choices.is_empty() || choices.len() * expansions.len() > MAX_EXPANSION_COUNT {
            break;
        }
        let literal = &rest[..start];
        expansions =
            expansions.iter().flat_map(|head| choices.iter().map(move |it| format!("{head}{literal}{it}"))).collect();
        rest = &rest[start + length + 1..];
    }
    expansions.into_iter().map(|head| head + rest).collect()
}

fn expand_class(body: &str) -> Vec<String> {
    if body.starts_with(['!', '^']) || body.contains(['*', '?']) {
        return Vec::new();
    }
    let characters: Vec<_> = body.chars().collect();
    let (mut choices, mut rest) = (Vec::new(), &characters[..]);
    while let [first, tail @ ..] = rest {
        let (last, tail) = if let ['-', last, tail @ ..] = tail { (last, tail) } else { (first, tail) };
        choices.extend((*first..=*last).take(MAX_EXPANSION_COUNT + 1).map(String::from));
        rest = tail;
    }
    choices
}

/// The globs that match what `glob` does within `max_depth` levels below its last literal directory.
pub(super) fn limit_glob_depth(glob: &str, max_depth: usize) -> Vec<String> {
    let root_length = glob[..glob.find(['*', '?']).unwrap_or(glob.len())].rfind('/').unwrap_or(0);
    let mut expansions = vec![(glob[..root_length].to_owned(), 0)];
    for segment in glob[root_length..].split('/').skip(1) {
        let (segment, counts) = if segment == "**" { ("*", 0..=max_depth) } else { (segment, 1..=1) };
        let extended = expansions.iter().flat_map(|(head, depth)| {
            let counts = counts.clone().take_while(move |count| depth + count <= max_depth);
            counts.map(move |count| (format!("{head}{}", format!("/{segment}").repeat(count)), depth + count))
        });
        expansions = extended.take(MAX_EXPANSION_COUNT).collect();
    }
    expansions.into_iter().map(|(glob, _)| glob).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_the_depth_below_the_literal_prefix() {
        assert_eq!(limit_glob_depth("/a/**/*.pem", 2), ["/a/*.pem", "/a/*/*.pem"]);
        assert_eq!(limit_glob_depth("/a/*/*/b", 2), [""; 0]);
    }

    #[test]
    fn expands_braces_and_classes_and_keeps_the_rest_literal() {
        assert_eq!(expand_glob("/a/*.{pem,key}"), ["/a/*.pem", "/a/*.key"]);
        assert_eq!(expand_glob("/[a-c_]x"), ["/ax", "/bx", "/cx", "/_x"]);
        for glob in ["/[!a]", "/[a", "/[]", "/[ -\u{10ffff}]"] {
            assert_eq!(expand_glob(glob), [glob]);
        }
    }
}
