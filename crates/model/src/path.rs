//! Paths as text, in one form whichever system recorded them: absolute, with `/`, and `C:\a` as `/c/a`.
//!
//! `std::path` follows the system leastwise runs on, which need not be the one that wrote a log.

/// Whether `path` starts with a drive letter, as in `C:\a` or `c:/a`.
pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':'] | [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}

/// `path` in our form, with `.` and `..` resolved by spelling alone. A relative one starts at `base`.
pub fn resolve(base: &str, path: &str) -> String {
    if has_drive(path) {
        return resolve("/", &format!("/{}{}", path[..1].to_ascii_lowercase(), path[2..].replace('\\', "/")));
    }
    let mut resolved = String::with_capacity(base.len() + path.len() + 1);
    if !path.starts_with('/') {
        resolved.push_str(base.trim_end_matches('/'));
    }
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
            name => resolved.extend(["/", name]),
        }
    }
    if resolved.is_empty() { "/".to_owned() } else { resolved }
}

/// Like [`resolve`], where a leading `~` also stands for `home`.
pub fn resolve_with_home(base: &str, home: &str, path: &str) -> String {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => resolve(home, rest.trim_start_matches('/')),
        _ => resolve(base, path),
    }
}

/// What is left of `path` below `directory`: empty for the directory itself, `None` outside it.
pub fn below<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The directory that holds `path`; `None` for the root.
pub fn parent(path: &str) -> Option<&str> {
    match split_last(path)? {
        (_, "") => None,
        ("", _) => Some("/"),
        (parent, _) => Some(parent),
    }
}

/// `path` and each directory above it, nearest first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// The last segment of `path`.
pub fn name(path: &str) -> &str {
    split_last(path).map_or(path, |(_, name)| name)
}

/// Names are too short for the search in `rsplit_once` to pay.
fn split_last(path: &str) -> Option<(&str, &str)> {
    path.bytes().rposition(|byte| byte == b'/').map(|slash| (&path[..slash], &path[slash + 1..]))
}

/// The home that holds `directory`, if it is laid out as systems usually do.
pub fn usual_home(directory: &str) -> Option<&str> {
    ancestors(directory).find(|above| match above.split('/').collect::<Vec<_>>()[1..] {
        ["root"] | ["home" | "Users", _] | ["var", "home", _] => true,
        [drive, "Users", _] => drive.len() == 1,
        _ => false,
    })
}

/// Whether `directory`, perhaps ending in wildcards, is a home directory or lies above one.
pub fn holds_a_home(directory: &str) -> bool {
    let directory = directory.trim_end_matches('*').replace("${HOME}", "~").replace("$HOME", "~");
    let resolved = resolve_with_home("/a/b/c/d/e/f/g", "/home/user", &directory);
    resolved == "/"
        || usual_home(&resolved) == Some(&resolved)
        || usual_home(&format!("{resolved}/user")).is_some_and(|home| home.len() > resolved.len())
        || (resolved.len() == 2 && !directory.starts_with('.'))
}

/// Whether `path` is below a folder for temporary files, or starts with a variable that is named for one.
pub fn is_temporary(path: &str) -> bool {
    let Some(variable) = path.strip_prefix("${").or(path.strip_prefix('$')) else {
        let path = path.strip_prefix("/private").unwrap_or(path);
        return ["/tmp/", "/var/tmp/", "/var/folders/"].iter().any(|it| path.starts_with(it));
    };
    let starts = |names: &[&str]| names.iter().any(|it| variable.starts_with(it));
    starts(&["TMP", "TEMP", "RUNNER_TEMP"]) && !starts(&["TMPL", "TEMPL", "TEMPO"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_of_every_system_take_one_form() {
        assert_eq!(resolve("/a/b", "../c/./d//"), "/a/c/d");
        assert_eq!(resolve("/a", "../../.."), "/");
        assert_eq!(resolve("/a", r"C:\Users\dev\..\x"), "/c/Users/x");
        assert_eq!(resolve_with_home("/a", "/home/dev", "~/x"), "/home/dev/x");
        assert_eq!(resolve_with_home("/a", "/home/dev", "~x"), "/a/~x");
    }

    #[test]
    fn a_directory_holds_whole_segments_only() {
        assert_eq!(below("/a/b", "/a/b/c"), Some("c"));
        assert_eq!(below("/a/b", "/a/b"), Some(""));
        assert_eq!(below("/a/b", "/a/bc"), None);
        assert_eq!(below("/", "/a"), Some("a"));
        assert_eq!(ancestors("/a/b").collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
    }

    #[test]
    fn a_folder_of_templates_is_not_temporary() {
        assert_eq!(["/private/tmp/a", "$TMP_DIR/a", "${TEMP}/a"].map(is_temporary), [true; 3]);
        assert_eq!(["/tmpl/a", "$TEMPLATE_DIR/a", "${TMPL}/a"].map(is_temporary), [false; 3]);
    }
}
