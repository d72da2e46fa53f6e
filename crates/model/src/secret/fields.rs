//! Finds credentials inside one word: assignments, form and query fields, connection strings, logins and URL paths.

use std::ops::Range;

use super::lexer::Word;
use super::names::{NameClass, classify_name, is_name_byte, is_upper_case};
use super::shapes::{COMMAND_LINE_PASSWORD, NAMED_SECRET, Shape, URL_PASSWORD, URL_TOKEN};
use super::values::{
    MAX_JUDGED_LENGTH, assess_value, is_chosen_password, is_default_password, is_digest, is_generated,
    is_mixed_case_token, is_opaque, is_password_like, is_strong_password, is_uuid, may_be_password,
};

/// A value to mask, as a range of its word.
pub(super) struct Candidate {
    pub shape: &'static Shape,
    pub range: Range<usize>,
    pub is_credible: bool,
}

/// What a space means inside a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum WordKind {
    /// A command line, in which a space ends a value.
    Script,
    /// One argument such as `NAME=value`, in which a space is part of the value.
    Argument,
    /// Either, so that the longer value is masked and the shorter one listed.
    Unknown,
}

/// `value` without the `:*` that ends a prefix rule, or the line break that submits it to a prompt.
pub(super) fn trim_rule_suffix(value: &[u8]) -> &[u8] {
    value.strip_suffix(b":*").unwrap_or(value).trim_ascii_end()
}

/// Judges `range` of `text` as the value of a name of this `class`.
pub(super) fn assess_range(text: &[u8], range: Range<usize>, class: NameClass, is_literal: bool) -> Option<Candidate> {
    let mut range = range.start..range.start + trim_rule_suffix(&text[range]).len();
    // The default in `${NAME:-default}` is a literal.
    if let [b'$', b'{', expansion @ .., b'}'] = &text[range.clone()] {
        let name_length = expansion.windows(2).position(|pair| pair == b":-" || pair == b":=")?;
        range = range.start + name_length + 4..range.end - 1;
    }
    let value = &text[range.clone()];
    let is_credible = assess_value(class, value, is_literal)? && !is_default_password(value);
    Some(Candidate { shape: NAMED_SECRET, range, is_credible })
}

/// Like [`assess_range`], for a value that can start with an authentication scheme, a user or a further name.
pub(super) fn assess_named_value(
    name: &[u8],
    mut class: NameClass,
    text: &[u8],
    mut range: Range<usize>,
    is_literal: bool,
) -> Option<Candidate> {
    let value = trim_rule_suffix(&text[range.clone()]);
    let first_word = value.iter().take(24).position(|byte| *byte == b' ').map(|length| &value[..length]);
    if let Some(scheme) = first_word.filter(|word| is_scheme(name, word)) {
        range.start += scheme.len() + 1;
    } else if let Some(password) = get_login_password(value).filter(|_| class >= NameClass::Weak) {
        let user_length = value.len() - password.len() - 1;
        let is_source = matches!(&value[..user_length], b"env" | b"file" | b"fd");
        let is_user = user_length < 32 && !is_chosen_password(&value[..user_length]);
        if is_source {
            return None;
        } else if is_user && (class < NameClass::Password || value.starts_with(b"pass:")) {
            range.start += user_length + 1;
            class = if class > NameClass::Weak && is_literal { NameClass::Password } else { class };
        }
    }
    assess_range(text, range, class, is_literal)
}

/// Whether `word` is an authentication scheme at the start of the value of the header `name`.
pub(super) fn is_scheme(name: &[u8], word: &[u8]) -> bool {
    let is_any = |schemes: &[&str]| schemes.iter().any(|scheme| word.eq_ignore_ascii_case(scheme.as_bytes()));
    is_any(&["basic", "bearer", "token", "bot", "apikey"])
        || name.eq_ignore_ascii_case(b"authorization")
            && word.len() < 20
            && word.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'-')
}

/// Whether `text` has the form `name=value`, unlike Base64 that ends in padding.
pub(super) fn is_assignment(text: &[u8]) -> bool {
    let name_length = text.iter().take_while(|byte| is_name_byte(**byte) || **byte == b'.').count();
    matches!(text[name_length..], [b'=', next, ..] if next != b'=') && !is_strong_password(&text[..name_length])
}

/// The password, if `text` has the form `user:password` or `user%password`.
pub(super) fn get_login_password(text: &[u8]) -> Option<&[u8]> {
    let user_length = text.iter().take_while(|byte| is_name_byte(**byte) || b".@\\+".contains(byte)).count();
    match &text[user_length..] {
        [b':', b'/' | b':' | b'\\', ..] => None,
        [b':', password @ ..] => Some(password),
        [b'%', password @ ..] if user_length > 1 && !is_chosen_password(&text[..user_length]) => {
            (!text[..user_length].iter().any(u8::is_ascii_uppercase)).then_some(password)
        }
        _ => None,
    }
}

/// The range of the replacement, if `text` is a substitution such as `s/pattern/replacement/g`.
pub(super) fn locate_replacement(text: &[u8]) -> Option<Range<usize>> {
    let [b's', delimiter @ (b'/' | b'|' | b'#' | b'~'), ..] = text else { return None };
    let mut ends = memchr::memchr_iter(*delimiter, text).skip(1).filter(|index| text[index - 1] != b'\\');
    Some(ends.next()? + 1..ends.next()?)
}

/// The password in `user/password@database`.
pub(super) fn find_oracle_password(text: &[u8]) -> Option<Candidate> {
    let user_length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_#$=".contains(byte)).count();
    let rest = text[user_length..].strip_prefix(b"/").filter(|_| user_length > 0)?;
    let length = memchr::memrchr(b'@', rest).or_else(|| memchr::memchr(b' ', rest)).unwrap_or(rest.len());
    let candidate = assess_range(text, user_length + 1..user_length + 1 + length, NameClass::Password, true)?;
    Some(Candidate { shape: COMMAND_LINE_PASSWORD, ..candidate })
}

/// Reports the credentials inside `word`.
pub(super) fn find_fields(word: &Word<'_>, kind: WordKind, report: &mut impl FnMut(Candidate)) {
    let text = &*word.text;
    if text.len() < 4 || memchr::memchr3(b'=', b':', b'@', text).is_none() {
        return;
    }
    let has_space = text.iter().any(|byte| *byte <= b' ');
    if has_space && kind == WordKind::Script {
        return;
    }
    find_assignments(word, kind, has_space, report);
    if !has_space {
        match memchr::memmem::find(text, b"://") {
            Some(index) => find_url_tokens(text, index + 3, report),
            None => find_host_login(text).into_iter().for_each(report),
        }
    }
}

fn find_assignments(word: &Word<'_>, kind: WordKind, has_space: bool, report: &mut impl FnMut(Candidate)) {
    let text = &*word.text;
    let mut index = 0;
    while let Some(distance) = text.get(index..).and_then(|rest| memchr::memchr2(b'=', b':', rest)) {
        let (field_start, operator) = (index, index + distance);
        index = operator + 1;
        let is_name_part = |byte: &&u8| is_name_byte(**byte) || b".[]".contains(byte);
        let name_start = operator - text[field_start..operator].iter().rev().take_while(is_name_part).count();
        let (name, delimiter) = (&text[name_start..operator], text[..name_start].last().copied());
        let is_field = matches!(delimiter, Some(b'&' | b'?' | b';'));
        let is_colon = text[operator] == b':';
        let is_comparison =
            matches!(text.get(index), None | Some(b'=' | b':' | b' ')) || text[index..].starts_with(b"//");
        // The words of a quoted string are searched one by one later.
        if name.is_empty() || is_comparison || has_space && name_start > 0 && (!is_field || is_colon) {
            continue;
        }
        let class = match name {
            b"PWD" if is_field => NameClass::Password,
            // In `Key=DbPassword,Value=x` the previous field holds the name.
            _ if name.ends_with(b"Value") && delimiter == Some(b',') => {
                classify_name(&text[..name_start]).max(NameClass::Neutral)
            }
            _ => classify_name(name),
        };
        if class == NameClass::Public || class == NameClass::Neutral && is_colon {
            continue;
        }
        // A value of a neutral name that holds a further assignment is judged by the inner name.
        let rest = &text[index..];
        if class < NameClass::Secret && is_assignment(&rest[..rest.len().min(MAX_JUDGED_LENGTH)]) {
            continue;
        }
        // A weak name is no reason to read far, unless the value starts like a credential.
        let head = &rest[..rest.len().min(MAX_JUDGED_LENGTH)];
        if class < NameClass::Secret && !may_be_password(head) {
            continue;
        }
        let judged_end =
            if class < NameClass::Secret { text.len().min(index + 8 * MAX_JUDGED_LENGTH) } else { text.len() };
        let range = index..find_value_end(&text[..judged_end], index, is_field);
        let value = &text[range.clone()];
        let is_option = word.is_option() && name_start <= 1;
        if is_colon && !is_option && !is_chosen_password(value) && !is_generated(value) {
            // `token:refresh` is the name of a script.
            index = if class < NameClass::Secret { index } else { range.end };
            continue;
        }
        if class == NameClass::Neutral && is_field && is_uuid(value) {
            continue;
        }
        // In source code a literal has quotes of its own, as in `key="row42a"`, and a bare value is an expression.
        let has_inner_quotes = word.is_decoded() && !word.is_quoted;
        let is_argument = if class < NameClass::Secret { !has_inner_quotes } else { word.is_quoted };
        let is_literal = is_option
            || is_field
            || if is_colon { name.contains(&b'-') } else { is_upper_case(name) || name.contains(&b'.') || is_argument };
        let is_expression = word.is_function && !value.ends_with(b"$") && !is_strong_password(value);
        let candidate = assess_named_value(name, class, text, range.clone(), is_literal && !is_expression);
        if candidate.is_some() || class >= NameClass::Secret {
            index = range.end;
        }
        if let Some(candidate) = candidate {
            // In `ssh host "TOKEN=x make"` the value ends at the space.
            let may_end_early = kind != WordKind::Argument && word.is_quoted && value.contains(&b' ');
            report(Candidate { is_credible: candidate.is_credible && !may_end_early, ..candidate });
        }
    }
}

/// A value runs to the end of its word, unless a delimiter and a further `name=` follow.
fn find_value_end(text: &[u8], start: usize, is_field: bool) -> usize {
    let starts_field = |index: &usize| {
        let rest = &text[index + 1..text.len().min(index + 40)];
        let name_length = rest.iter().take_while(|byte| is_name_byte(**byte) || b". []".contains(byte)).count();
        rest.get(name_length) == Some(&b'=') && name_length > 0 || is_field && rest.is_empty()
    };
    memchr::memchr3_iter(b'&', b';', b',', &text[start..]).map(|it| start + it).find(starts_field).unwrap_or(text.len())
}

/// The password in `user:password@host` or `user/password@host`, without a URL scheme.
fn find_host_login(text: &[u8]) -> Option<Candidate> {
    let end = memchr::memrchr(b'@', text)?;
    let host = &text[end + 1..];
    if host.starts_with(b"sha256:") || !host.first().is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'/') {
        return None;
    }
    let protocols = [&b":thin:"[..], b":pserver:"].into_iter();
    let user_start =
        protocols.filter_map(|it| Some(memchr::memmem::find(&text[..end], it)? + it.len())).max().unwrap_or(0);
    let login = &text[user_start..end];
    let separator = memchr::memchr(b':', login).or_else(|| memchr::memchr(b'/', login))?;
    if !login[..separator].iter().all(|byte| is_name_byte(*byte) || b"./\\=@".contains(byte)) {
        return None;
    }
    let range = user_start + separator + 1..end;
    // `npm:package@1.2` and `owner/action2@v1` are no logins.
    let is_version =
        matches!(host, [b'0'..=b'9', ..] | [b'v', b'0'..=b'9', ..]) && host.split(|it| *it == b'.').count() < 4;
    let password = &text[range.clone()];
    let is_possible = is_strong_password(password)
        || !is_version && is_password_like(password)
        || login[separator] == b':' && !is_version && !password.contains(&b'/');
    let class = if is_chosen_password(password) { NameClass::Password } else { NameClass::Secret };
    let candidate = assess_range(text, range, class, is_strong_password(password) || is_password_like(password))
        .filter(|_| is_possible)?;
    let shape = if login[separator] == b':' { URL_PASSWORD } else { COMMAND_LINE_PASSWORD };
    (!host.starts_with(b"latest")).then_some(Candidate { shape, ..candidate })
}

/// Reports the generated path segments of the URL whose host starts at `host_start`: webhooks and hosted MCP servers
/// authenticate by their URL.
fn find_url_tokens(text: &[u8], host_start: usize, report: &mut impl FnMut(Candidate)) {
    let path_end = memchr::memchr2(b'?', b'#', &text[host_start..]).map_or(text.len(), |length| host_start + length);
    let is_custom_scheme =
        ![&b"http"[..], b"file"].iter().any(|it| memchr::memmem::find(&text[..host_start], it).is_some());
    let is_local = text[host_start..].starts_with(b"localhost") || text[host_start..].starts_with(b"127.");
    let (mut start, mut is_capability_url) = (host_start, text.starts_with(b"rtmp"));
    for segment in trim_rule_suffix(&text[host_start..path_end]).split(|byte| *byte == b'/') {
        let is_identifier = is_digest(segment) && !is_capability_url || is_local && is_uuid(segment);
        if start > host_start
            && !is_identifier
            && !segment.contains(&b':')
            && (is_opaque(segment) || is_custom_scheme && is_password_like(segment))
        {
            // The identifier of a resource follows a collection name, and not `api` itself.
            let is_api_key = text[..start].ends_with(b"/api/") && is_mixed_case_token(segment);
            let is_credible = is_capability_url || is_api_key;
            report(Candidate { shape: URL_TOKEN, range: start..start + segment.len(), is_credible });
        }
        #[rustfmt::skip]
        let is_keyword = |word: &[u8]| {
            matches!(word, b"hook" | b"hooks" | b"webhook" | b"webhooks" | b"mcp" | b"ping" | b"rpc" | b"key" | b"token"
                | b"trigger" | b"heartbeat" | b"push" | b"t" | b"infura" | b"alchemy" | b"quiknode")
        };
        is_capability_url |= segment.split(|byte| b".-_".contains(byte)).any(is_keyword);
        start += segment.len() + 1;
    }
}
