//! Secrets with no shape of their own, which the text before them gives away.

use std::ops::Range;

use super::names::{NameClass, classify_name, is_name_byte, is_upper_case};
use super::values::{
    is_boolean, is_chosen_password, is_default_password, is_encoded_login, is_generated, is_reference,
    is_strong_password,
};
use super::{count_while, limit_lookahead, looks_random};

/// A value, and whether it reads like a secret.
pub(super) type Value = Option<(Range<usize>, bool)>;

/// Whether the command around an anchor of [`Form::Command`](super::shapes::Form::Command) is worth splitting into words.
pub(super) fn may_precede_password(text: &[u8], anchor: Range<usize>) -> bool {
    if anchor.len() > 3 {
        return true;
    }
    // Single-letter options are common, so the value must look like a password.
    let (text, start) = (limit_lookahead(text, anchor.end), anchor.end + count_spaces(text, anchor.end));
    let value = &text[start..start + count_while(text, start, |byte| byte > b' ')];
    value.split(|byte| b"\\\"':%".contains(byte)).take(4).any(|part| is_chosen_password(part) && !part.contains(&b'/'))
}

pub(super) fn named(text: &[u8], anchor: Range<usize>) -> Value {
    let end = anchor.end + text[anchor.end..].iter().take(24).take_while(|byte| is_name_byte(**byte)).count();
    let after_name = end + quote_at(text, end);
    let after_name = after_name + usize::from(after_name > end && text.get(after_name) == Some(&b']'));
    let sign = value_key(text, after_name).unwrap_or(after_name + count_spaces(text, after_name));
    let sign_length = match &text[sign..] {
        // `"--token", "x"` in a list of arguments, perhaps over two lines.
        [b',', rest @ ..] if after_name > end => {
            1 + rest.iter().take(64).take_while(|it| it.is_ascii_whitespace()).count()
        }
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b':', b'=', ..] | [b'=', b'>', ..] => 2,
        [b':', b' ', rest @ ..] => ["str = ", "string = ", "&str = ", "String = "]
            .iter()
            .find(|typed| rest.starts_with(typed.as_bytes()))
            .map_or(1, |typed| typed.len() + 1),
        [b'=' | b':', ..] => 1,
        [b'>', ..] if sign == end => 1,
        _ if sign > end && after_name == end => 0,
        _ => return None,
    };
    let start = anchor.start - text[..anchor.start].iter().rev().take(48).take_while(|it| is_name_byte(**it)).count();
    let name = &text[start..end];
    // In a connection string, `Pwd` is no working directory.
    let is_field = name.eq_ignore_ascii_case(b"pwd") && text[..start].ends_with(b";") && text[end..].starts_with(b"=");
    let weight = match classify_name(name) {
        _ if is_field => NameClass::Password,
        // Test runners print `PASS: name`, and `pwd` is also a directory.
        NameClass::Password if name.len() <= 4 && !(b"=>".contains(&text[sign]) && sign == end) => NameClass::Ambiguous,
        class => class,
    };
    let in_list = text.get(sign) == Some(&b',');
    let is_option = name.windows(2).any(|pair| pair == b"--") || (name[0] == b'-' && text[..start].ends_with(b" "));
    if weight < NameClass::Ambiguous || (in_list && !is_option) {
        return None;
    }
    let at = sign + sign_length + count_spaces(text, sign + sign_length);
    let mut span = value_at(limit_lookahead(text, at), at)?;
    let mut value_start = at;
    let is_element = text[sign] == b'>';
    if is_element && !text[span.end..].starts_with(b"</") {
        return None;
    }
    let is_quoted = span.start > at || is_element;
    let scheme = count_while(limit_lookahead(text, span.start), span.start, |byte| byte.is_ascii_alphabetic());
    let has_scheme = ["basic", "bearer", "token", "bot", "apikey"]
        .iter()
        .any(|it| text[span.start..span.start + scheme].eq_ignore_ascii_case(it.as_bytes()))
        && text.get(span.start + scheme) == Some(&b' ');
    if has_scheme {
        if text[span.start..span.start + scheme].eq_ignore_ascii_case(b"bearer") {
            return None;
        }
        value_start = span.start + scheme + 1;
        span = value_at(limit_lookahead(text, value_start), value_start)?;
    }
    let value = &text[span.clone()];
    let is_login = is_encoded_login(value);
    let generated = is_login || is_generated(value);
    let is_certain = match &text[sign..sign + sign_length] {
        // SQL, as in `ALTER ROLE app WITH PASSWORD 'x'`.
        b"" if is_quoted && (name == b"PASSWORD" || name == b"password" && text[..start].ends_with(b"with ")) => true,
        // `--password x`, but not prose about a password.
        sign if sign.is_empty() || in_list => is_option && !value.starts_with(b"-"),
        // `token:refresh` names a script, and `token: expired` is a message.
        b":" if !is_quoted && !has_scheme => {
            at > sign + 1 && (weight == NameClass::Password || value.iter().any(u8::is_ascii_digit))
        }
        _ => true,
    };
    if !generated && (!is_certain || is_boolean(value) || weight == NameClass::Ambiguous) {
        return None;
    }
    let is_code = !is_quoted && (text.get(span.end) == Some(&b'(') || value.contains(&b'.') && !generated);
    let chosen = weight == NameClass::Password
        && is_certain
        && is_chosen_password(value)
        && (is_quoted || at == end + 1 || looks_random(value));
    // `DB_PASSWORD=hunter` is a shell's assignment, where even a plain word is the password.
    let is_assigned = weight == NameClass::Password && text[end] == b'=' && is_upper_case(name) && name.len() > 4;
    let chosen = chosen || (is_assigned && value.len() >= 6 && !is_default_password(value));
    // With only a space between, as in `.netrc`, the name must be more than a word of prose.
    let is_bound = sign_length > 0 || is_certain || weight == NameClass::Password || name.contains(&b'_');
    span = value_at(text, value_start).unwrap_or(span);
    // OpenSSL and Java tools name the source of a password first.
    if text[span.clone()].starts_with(b"pass:") && span.len() > 5 {
        span.start += 5;
    }
    // A header lists its cookies, and any of them can be the login.
    if name.eq_ignore_ascii_case(b"cookie") && !is_quoted && text[span.end..].starts_with(b";") {
        span.end += count_while(text, span.end, |byte| byte >= b' ' && !b"\"'`\\)".contains(&byte));
    }
    Some((span, (generated || chosen) && !is_code && (weight > NameClass::Ambiguous || is_login) && is_bound))
}

/// Where the colon is, if the key `value` follows at `at`: a list of variables gives the name and the value apart.
fn value_key(text: &[u8], at: usize) -> Option<usize> {
    let gap = text[at..].iter().take(40).take_while(|byte| b" \r\n,\"\\nr".contains(byte)).count();
    let end = text[at + gap..].starts_with(b"value").then_some(at + gap + 5)?;
    Some(end + quote_at(text, end)).filter(|colon| text.get(*colon) == Some(&b':'))
}

pub(super) fn bearer(text: &[u8], at: usize) -> Value {
    let span = value_at(text, at)?;
    let value = &text[span.clone()];
    let after_header = text[at.saturating_sub(14)..at].contains(&b':');
    let is_word = value.len() < 16 && value.iter().all(|byte| !byte.is_ascii_digit());
    (after_header || !is_word).then(|| (span, is_generated(value)))
}

/// What makes a signed address work for whoever has it.
pub(super) fn signature(text: &[u8], anchor: Range<usize>) -> Value {
    let is_signature_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"%+/=_-~".contains(&byte);
    let length = count_while(limit_lookahead(text, anchor.end), anchor.end, is_signature_byte);
    // Azure's can last for years. The others end within a week, so there is nothing to rotate.
    let lasts = text[anchor.start] == b's';
    (length >= 20 && looks_random(&text[anchor.end..anchor.end + length]))
        .then(|| (anchor.end..anchor.end + count_while(text, anchor.end, is_signature_byte), lasts))
}

pub(super) fn url_password(text: &[u8], at: usize) -> Value {
    let length = count_while(text, at, |byte| byte > b' ' && !b"/\"'\\<>`".contains(&byte));
    let authority = &text[at..at + length];
    let Some(host) = memchr::memrchr(b'@', authority) else { return find_password_with_slash(text, at, authority) };
    let Some(colon) = memchr::memchr(b':', &authority[..host]) else {
        // Elsewhere such a name is often a public key, as in an address for crash reports.
        let is_login = authority[host + 1..].starts_with(b"git");
        return is_generated(&authority[..host]).then_some((at..at + host, is_login));
    };
    password(text, at..at + host, at + colon, at + host + 1)
}

/// A password with an unescaped `/` ends the `authority`, which starts at `start`, before its `@`.
fn find_password_with_slash(text: &[u8], start: usize, authority: &[u8]) -> Value {
    let colon = start + memchr::memchr(b':', authority).filter(|_| !authority.starts_with(b"["))?;
    let length = count_while(limit_lookahead(text, colon), colon, |byte| byte > b' ' && !b"\"'\\<>`".contains(&byte));
    let end = colon + memchr::memrchr(b'@', &text[colon..colon + length])?;
    let port = &authority[colon - start + 1..];
    let is_port = is_reference(port) || port.len() <= 5 && port.iter().all(u8::is_ascii_digit);
    let is_login = !is_port || text[colon + 1..end].split(|byte| *byte == b'/').any(is_strong_password);
    is_login.then(|| password(text, start..end, colon, end + 1))?
}

/// Go's drivers for MySQL take an address without a scheme.
pub(super) fn data_source(text: &[u8], anchor: Range<usize>) -> Value {
    let in_login = |byte: &&u8| **byte > b' ' && !b"\"'\\`".contains(byte);
    let start = anchor.start - text[..anchor.start].iter().rev().take(128).take_while(in_login).count();
    let colon = start + memchr::memchr(b':', &text[start..anchor.start])?;
    password(text, start..anchor.start, colon, anchor.end).filter(|(span, _)| !text[span.clone()].starts_with(b"//"))
}

/// The part of `login` after its `colon`, for the host that starts at `host`.
fn password(text: &[u8], login: Range<usize>, colon: usize, host: usize) -> Value {
    let (user, password) = (&text[login.start..colon], &text[colon + 1..login.end]);
    let is_local = text[host..].starts_with(b"localhost") || text[host..].starts_with(b"127.0.0.1");
    let is_example = text[host..].starts_with(b"example.");
    let plausible = password.len() >= 6
        && password != user
        && !is_default_password(password)
        && (!is_local && !is_example || is_generated(password) || is_local && is_strong_password(password));
    (!is_reference(password)).then_some((colon + 1..login.end, plausible))
}

fn count_spaces(text: &[u8], at: usize) -> usize {
    text[at..].iter().take(8).take_while(|byte| **byte == b' ').count()
}

/// The length of the quote at `at`, with the backslashes that JSON puts before it.
fn quote_at(text: &[u8], at: usize) -> usize {
    let escapes = text[at..].iter().take(3).take_while(|byte| **byte == b'\\').count();
    if matches!(text.get(at + escapes), Some(b'"' | b'\'')) { escapes + 1 } else { 0 }
}

/// The quoted or bare value at `at`, unless it only refers to one.
fn value_at(text: &[u8], at: usize) -> Option<Range<usize>> {
    let quote = quote_at(text.get(..).filter(|text| at < text.len())?, at);
    let start = at + quote;
    let mut end = start + count_while(text, start, |byte| byte > b' ' && !ends_bare_value(byte));
    if quote > 0 {
        let closing = text[start - 1];
        let inside = count_while(text, start, |byte| byte >= b' ' && byte != closing);
        if text.get(start + inside) == Some(&closing) && text.get(start) != Some(&b' ') {
            end = (start + inside).saturating_sub(quote - 1).max(start);
        }
    }
    // What ends a rule is not part of the value in it.
    if text[start..end].ends_with(b":*") {
        end -= 2;
    }
    (!is_reference(&text[start..end])).then_some(start..end)
}

fn ends_bare_value(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`' | b'\\' | b';' | b'&' | b'|' | b',' | b'(' | b')' | b'<' | b'>')
}
