//! The hosts of URLs.

/// The host as written, without login and port, and what follows those. The scheme may be missing.
pub fn split(url: &str) -> (&str, &str) {
    let rest = url.trim().split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, path) = rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    let port = host.rfind(':').filter(|_| !host.ends_with(']'));
    (&host[..port.unwrap_or(host.len())], path)
}

/// The host alone.
pub fn host(url: &str) -> &str {
    split(url).0
}

/// Whether `host` is `domain`, or below it.
pub fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_login_nor_port_is_taken_for_the_host() {
        for url in ["https://ann:pw@a.org:8080/x@y", "a.org", "http://a.org?to=b.org", r"http://a.org\@b.org"] {
            assert_eq!(host(url), "a.org", "{url}");
        }
        assert_eq!(["http://[::1]/", "http://[::1]:80"].map(host), ["[::1]"; 2]);
    }
}
