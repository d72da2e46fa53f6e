//! What the name of a variable, option, header or field implies about its value.

/// How strongly a name implies a credential, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NameClass {
    /// It names something that is no credential: `TOKEN_FILE`, `--host`, `commit`.
    Public,
    /// It implies nothing.
    Neutral,
    /// It occasionally names a credential: `session`, `salt`, `login`.
    Weak,
    /// It often does: `key`, `auth`.
    Ambiguous,
    /// It names a generated credential: `token`, `API_KEY`.
    Secret,
    /// It names a credential that a person chooses, so that any string can be one.
    Password,
}

const MAX_NAME_LENGTH: usize = 80;

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Whether `name` is in the style of an environment variable.
pub(super) fn is_upper_case(name: &[u8]) -> bool {
    let count = |test: fn(&u8) -> bool| name.iter().filter(|byte| test(byte)).count();
    count(u8::is_ascii_uppercase) > 2 * count(u8::is_ascii_lowercase)
}

/// Classifies `name` by its last significant word: `API_TOKEN_CI` holds a token, `TOKEN_FILE` and `tokenizer` do not.
pub(super) fn classify_name(name: &[u8]) -> NameClass {
    let name = &name[name.len().saturating_sub(MAX_NAME_LENGTH)..];
    let mut buffer = [0; MAX_NAME_LENGTH];
    let lower_case = &mut buffer[..name.len()];
    lower_case.copy_from_slice(name);
    lower_case.make_ascii_lowercase();
    let mut words = split_words_backwards(name).map(|range| &lower_case[range]).peekable();
    let (mut has_unknown_suffix, mut class_so_far) = (false, NameClass::Neutral);
    while let Some(word) = words.next() {
        match classify_word(word, words.peek().copied().unwrap_or_default(), name) {
            NameClass::Public if class_so_far == NameClass::Neutral && !has_unknown_suffix => return NameClass::Public,
            NameClass::Public => break,
            NameClass::Neutral => has_unknown_suffix |= !is_qualifier(word),
            // `KEY_PREFIX` and `auth_provider` describe a credential more often than they hold one.
            NameClass::Weak | NameClass::Ambiguous if has_unknown_suffix => class_so_far = NameClass::Weak,
            NameClass::Weak => class_so_far = NameClass::Weak,
            _ if has_unknown_suffix && !is_upper_case(name) => return NameClass::Ambiguous,
            class => return class,
        }
    }
    class_so_far
}

/// The letter runs of `name` from last to first, also split where camel case starts a word.
fn split_words_backwards(name: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut start = name.len();
    std::iter::from_fn(move || {
        let end = name[..start].iter().rposition(u8::is_ascii_alphabetic)? + 1;
        start = end - 1;
        while start > 0 && name[start - 1].is_ascii_alphabetic() {
            let ends_acronym = start + 1 < end && name[start + 1].is_ascii_lowercase();
            if name[start].is_ascii_uppercase() && (name[start - 1].is_ascii_lowercase() || ends_acronym) {
                break;
            }
            start -= 1;
        }
        Some(start..end)
    })
}

/// Classifies the lower-case `word` of `name`, which follows the word `previous`.
#[rustfmt::skip]
fn classify_word(word: &[u8], previous: &[u8], name: &[u8]) -> NameClass {
    let ends_with_any = |word: &[u8], suffixes: &[&str]| suffixes.iter().any(|it| word.ends_with(it.as_bytes()));
    match word {
        _ if matches!(previous, b"no" | b"ask" | b"skip" | b"with" | b"use" | b"show" | b"prompt") => NameClass::Neutral,
        b"id" if previous == b"secret" && name.contains(&b'_') => NameClass::Ambiguous,
        b"id" if previous == b"session" => NameClass::Neutral,
        b"file" | b"path" | b"dir" | b"directory" | b"url" | b"uri" | b"endpoint" | b"host" | b"hostname" | b"port"
        | b"name" | b"names" | b"username" | b"user" | b"email" | b"id" | b"ids" | b"arn" | b"ref" | b"type" | b"kind"
        | b"length" | b"len" | b"size" | b"count" | b"limit" | b"max" | b"min" | b"budget" | b"usage" | b"ttl"
        | b"timeout" | b"expiry" | b"expires" | b"expiration" | b"lifetime" | b"ms" | b"seconds" | b"days" | b"stdin"
        | b"fd" | b"env" | b"var" | b"command" | b"cmd" | b"helper" | b"provider" | b"method" | b"mode" | b"policy"
        | b"format" | b"algorithm" | b"enabled" | b"disabled" | b"required" | b"prefix" | b"pattern" | b"regex" | b"re"
        | b"field" | b"label" | b"scope" | b"scopes" | b"issuer" | b"audience" | b"region" | b"version" | b"sha"
        | b"commit" | b"digest" | b"checksum" | b"fingerprint" | b"branch" | b"tag" | b"model" | b"project" | b"sock"
        | b"database" | b"namespace" | b"tenant" | b"subscription" | b"resume" | b"filter" | b"message" | b"title"
        | b"output" | b"error" | b"askpass" | b"tokens" => NameClass::Public,
        b"bypass" | b"compass" | b"oldpwd" | b"monkey" | b"hotkey" => NameClass::Neutral,
        b"pwd" if name == b"PWD" => NameClass::Ambiguous,
        // `netdom` appends a letter for the domain or the object that the password belongs to.
        b"passwordd" | b"passwordo" => NameClass::Password,
        b"pw" | b"pswd" | b"psw" | b"passin" | b"passout" | b"psk" | b"mnemonic" | b"passcode" => NameClass::Password,
        b"phrase" if matches!(previous, b"pass" | b"seed" | b"recovery" | b"secret") => NameClass::Password,
        b"pin" | b"community" if !previous.is_empty() || name.starts_with(b"-") => NameClass::Password,
        _ if ends_with_any(word, &["password", "passwd", "passphrase", "pass", "pwd"]) => NameClass::Password,
        [_, _, .., b'p', b'w'] => NameClass::Password,
        b"token" if matches!(previous, b"page" | b"next" | b"continuation" | b"eos" | b"bos" | b"pad") => NameClass::Public,
        b"pagetoken" | b"nexttoken" | b"pubkey" => NameClass::Public,
        b"pat" | b"auth" if !previous.is_empty() => NameClass::Secret,
        b"authorization" | b"bearer" | b"jwt" | b"otp" | b"totp" => NameClass::Secret,
        _ if ends_with_any(word, &["secret", "token", "credential", "credentials", "cookie"]) => NameClass::Secret,
        [owner @ .., b'k', b'e', b'y'] => {
            let owner = if owner.is_empty() { previous } else { owner };
            if ends_with_any(owner, PUBLIC_KEY_OWNERS) {
                NameClass::Public
            } else if ends_with_any(owner, SECRET_KEY_OWNERS) || name.ends_with(b"_KEY") || name.ends_with(b"key-data") {
                NameClass::Secret
            } else {
                NameClass::Ambiguous
            }
        }
        b"pat" | b"cred" | b"creds" | b"keys" | b"secrets" | b"passwords" | b"cookies" | b"sas" | b"hmac" | b"pin"
        | b"license" | b"licence" | b"encrypt" | b"pepper" | b"community" | b"appid" | b"sk" => NameClass::Ambiguous,
        _ if word.ends_with(b"auth") => NameClass::Ambiguous,
        b"session" | b"sessionid" | b"jsessionid" | b"phpsessid" | b"sid" | b"salt" | b"seed" | b"signature" | b"sig"
        | b"login" | b"code" | b"webhook" | b"dsn" | b"unlock" | b"join" | b"ticket" => NameClass::Weak,
        _ => NameClass::Neutral,
    }
}

#[rustfmt::skip]
const PUBLIC_KEY_OWNERS: &[&str] = &[
    "public", "publishable", "anon", "cache", "primary", "foreign", "sort", "partition", "idempotency", "project", "issue",
    "host", "ssh", "recv", "object", "row", "tag",
];

#[rustfmt::skip]
const SECRET_KEY_OWNERS: &[&str] = &[
    "api", "access", "secret", "priv", "private", "signing", "encryption", "master", "account", "license", "auth", "app",
    "application", "admin", "deploy", "shared", "subscription", "service", "stream", "unseal", "functions",
];

/// Whether `word` only tells one credential from another, as in `API_KEY_PROD`.
#[rustfmt::skip]
fn is_qualifier(word: &[u8]) -> bool {
    matches!(word, [_] | b"prod" | b"production" | b"dev" | b"staging" | b"live" | b"ci" | b"old" | b"new" | b"value"
        | b"base" | b"hex" | b"data" | b"string" | b"str" | b"text" | b"plain" | b"raw" | b"hash" | b"header")
}
