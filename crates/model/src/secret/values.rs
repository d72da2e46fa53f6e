//! What a value looks like: a reference, a path, a generated token or a chosen password.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::names::NameClass;

/// Values are judged by this many leading bytes, which bounds the cost of each.
pub(super) const MAX_JUDGED_LENGTH: usize = 128;

/// Judges a `value` whose name has this `class`. Returns `None` if it need not be masked, else whether it is credible.
///
/// `is_literal` is false where the value may be an expression of a programming language or a word of prose.
pub(super) fn assess_value(class: NameClass, value: &[u8], is_literal: bool) -> Option<bool> {
    if class == NameClass::Public || is_reference(value) || is_boolean(value) {
        return None;
    }
    let value = &value[..value.len().min(MAX_JUDGED_LENGTH)];
    let is_generated_alone = is_strong_password(value) || is_opaque(value);
    let is_distinctive = is_generated_alone || is_password_like(value);
    let is_possible = || is_distinctive || (is_chosen_password(value) || is_generated(value)) && !is_location(value);
    // Sessions and logins also have identifiers, which are UUIDs or start with a type such as `ses_`.
    let is_identifier = || is_uuid(value) || value.iter().take(10).any(|byte| *byte == b'_');
    match class {
        NameClass::Public | NameClass::Neutral => is_distinctive.then_some(false),
        NameClass::Weak => is_possible().then(|| is_literal && is_generated_alone && !is_identifier()),
        NameClass::Ambiguous => is_possible().then_some(is_literal && is_distinctive),
        NameClass::Secret if !is_literal => Some(is_generated_alone),
        NameClass::Password if !is_literal => Some(is_distinctive),
        NameClass::Secret => Some(is_distinctive || is_possible() && (is_generated(value) || !has_separator(value))),
        NameClass::Password => Some(is_possible() || is_passphrase(value)),
    }
}

/// A cheap test that every password-like or generated value passes.
pub(super) fn may_be_password(value: &[u8]) -> bool {
    value.len() >= 8 && (value.iter().any(u8::is_ascii_digit) || value.len() >= 16 && looks_random(value))
}

pub(super) fn is_uuid(value: &[u8]) -> bool {
    value.len() == 36 && value[8] == b'-' && value.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
}

/// Whether `value` is four or more equal groups of upper-case letters and digits.
fn is_product_key(value: &[u8]) -> bool {
    let group_length = value.iter().take_while(|byte| **byte != b'-').count();
    let is_group = |group: &[u8]| {
        group.len() == group_length && group.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
    };
    (4..=value.len() / 4).contains(&group_length)
        && value.split(|byte| *byte == b'-').all(is_group)
        && looks_random(value)
}

/// Whether `value` has the form of a SHA-1 or SHA-256 digest.
pub(super) fn is_digest(value: &[u8]) -> bool {
    matches!(value.len(), 40 | 64) && value.iter().all(u8::is_ascii_hexdigit)
}

fn has_separator(value: &[u8]) -> bool {
    value.iter().any(|byte| b"-_.,:=".contains(byte))
}

/// Whether `value` is empty, a variable, a wildcard, a template parameter or a mask.
pub(super) fn is_reference(value: &[u8]) -> bool {
    match value {
        [b'$', b'{' | b'(', ..] | [b'%', .., b'%'] | [b'%' | b'$', _] | [b'`', ..] => true,
        [b'$', rest @ ..] => {
            let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
            // `$Xk29mq` is more likely a password that starts with `$`.
            let name = &rest[..length];
            let is_conventional = !name.iter().any(u8::is_ascii_lowercase) || !name.iter().any(u8::is_ascii_digit);
            rest.is_empty() || length > 0 && !name[0].is_ascii_digit() && (is_conventional || name.contains(&b'_'))
        }
        [b'<' | b'{' | b'[', rest @ ..] => {
            rest.ends_with(&[value[0] + 2]) || rest.starts_with(b"secret>") || !is_strong_password(rest)
        }
        _ => value.iter().all(|byte| b"*:.".contains(byte)),
    }
}

pub(super) fn is_boolean(value: &[u8]) -> bool {
    value.len() <= 5
        && ["true", "false", "null", "none", "0", "1"].iter().any(|it| value.eq_ignore_ascii_case(it.as_bytes()))
}

/// Whether `value` is a path, a file name, a host name or a URL.
pub(super) fn is_location(value: &[u8]) -> bool {
    let extension = memchr::memrchr(b'.', value).map(|index| &value[index + 1..]);
    let has_extension = extension.is_some_and(|extension| {
        let extension = extension.split(|byte| *byte == b':').next().unwrap_or_default();
        matches!(extension, [b'a'..=b'z', rest @ ..] if rest.len() < 8 && rest.iter().all(u8::is_ascii_lowercase))
            || matches!(extension, b"p12" | b"ps1" | b"mp3" | b"mp4" | b"7z" | b"sqlite3")
    });
    let is_path =
        matches!(value, [b'/' | b'\\', ..] | [b'.' | b'~', b'/' | b'\\' | b'.', ..] | [_, b':', b'/' | b'\\', ..]);
    has_extension || is_path && !is_base64(value) || value.windows(3).any(|window| window == b"://")
}

/// Whether `value` changes between digits, upper case and lower case as often as generated text does.
pub(crate) fn looks_random(value: &[u8]) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let is_change = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && class(&pair[0]) != class(&pair[1])
            && !(pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase())
    };
    let change_count = value.windows(2).filter(is_change).count();
    change_count * if value.iter().any(u8::is_ascii_digit) { 6 } else { 4 } >= value.len()
}

/// Whether `value` has the length, alphabet and randomness of a generated token.
pub(super) fn is_generated(value: &[u8]) -> bool {
    value.len() >= 16
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.~!@#%^*:".contains(byte))
        && value.iter().any(u8::is_ascii_alphabetic)
        && looks_random(value)
}

fn is_base64(value: &[u8]) -> bool {
    let upper_case_count = value.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    value.len() >= 20
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(byte))
        && upper_case_count * 5 >= value.len()
        && value.iter().any(u8::is_ascii_lowercase)
        && looks_random(value)
}

/// Whether `value` is generated as a whole, unlike a name that merely includes a hash or a date.
pub(super) fn is_opaque(value: &[u8]) -> bool {
    let has_random_run = || {
        let mut runs = value.split(|byte| !byte.is_ascii_alphanumeric());
        runs.any(|run| run.len() >= 16 && run.len() * 2 >= value.len() && is_generated(run))
    };
    value.len() >= 16
        && (is_uuid(value)
            || is_product_key(value)
            || is_base64(value)
            || !value.contains(&b'/') && is_generated(value) && has_random_run())
        && !is_location(value)
}

/// Whether `value` is generated from both letter cases, unlike a hash or a UUID.
pub(super) fn is_mixed_case_token(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase) && is_opaque(value)
}

/// Whether `value` is `user:password` in Base64, as Docker and HTTP store a login.
pub(super) fn is_encoded_login(value: &[u8]) -> bool {
    let is_login = |login: Vec<u8>| login.iter().all(u8::is_ascii_graphic) && login[1..].contains(&b':');
    value.len() >= 8 && BASE64_STANDARD.decode(value).is_ok_and(is_login)
}

/// Whether `value` meets the usual minimum for a password: eight characters, with a letter and a digit.
pub(super) fn is_chosen_password(value: &[u8]) -> bool {
    value.len() >= 8
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_alphabetic)
        && (value.iter().all(|byte| *byte > b' ' && !b"{}[]\\/".contains(byte))
            || value.split(|byte| b"{}[]\\/".contains(byte)).any(is_strong_password))
}

/// Whether `value` is a password without the usual letter and digit: several words, mixed case, a symbol or a PIN.
fn is_passphrase(value: &[u8]) -> bool {
    let word_count = value.split(|byte| b" -_.".contains(byte)).filter(|word| word.len() > 2).count();
    let has_mixed_case = value.iter().skip(1).any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase);
    let is_pin = value.len() >= 6 && value.iter().all(u8::is_ascii_digit);
    let is_complex = word_count >= 3 || has_mixed_case || value.iter().any(|byte| b"0123456789!@#%&".contains(byte));
    is_pin || value.len() >= 8 && is_complex && !is_location(value) && !value.iter().any(|it| b"$(/=".contains(it))
}

/// Whether `value` is one word with a lower-case letter and a digit, and is no option, path or expression.
fn is_password_candidate(value: &[u8]) -> bool {
    (8..=MAX_JUDGED_LENGTH).contains(&value.len())
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_lowercase)
        && value[0] != b'-'
        && !value.iter().any(|byte| *byte <= b' ' || b"/\\(){}[]<>|\"'`,:;".contains(byte))
        && !is_location(value)
}

/// Whether `value` could be a chosen password: words and a number. Some names look the same, as `Release-2024` does.
pub(super) fn is_password_like(value: &[u8]) -> bool {
    // Only a quoted password can hold a shell operator. `Name(x)` is a rule or a call.
    let is_operator = |byte: &u8| b"(;|*".contains(byte);
    if let Some(index) = value.iter().position(is_operator) {
        let (head, tail) = (&value[..index], &value[index + 1..]);
        return head.len() > 2
            && head.iter().all(u8::is_ascii_alphanumeric)
            && !(value[index] == b'(' && tail.ends_with(b")"))
            && !tail.iter().any(is_operator)
            && is_strong_password(&[head, tail.strip_suffix(b")").unwrap_or(tail)].concat());
    }
    if !is_password_candidate(value) || value.iter().any(|byte| b".=*".contains(byte)) {
        return false;
    }
    let is_bit_width = |number: &[u8]| matches!(number, b"16" | b"32" | b"64" | b"86" | b"128" | b"256" | b"512");
    let numbers = value.split(|byte| !byte.is_ascii_digit());
    let has_number = numbers.into_iter().any(|number| number.len() > 1 && !is_bit_width(number));
    if value.iter().any(u8::is_ascii_uppercase) {
        return has_number || value.len() >= 10 && value.iter().all(u8::is_ascii_alphanumeric) && looks_random(value);
    }
    let word_count = value.split(u8::is_ascii_digit).filter(|word| word.len() > 3).count();
    has_number
        && word_count > 1
        && value.iter().all(u8::is_ascii_alphanumeric)
        && !value.iter().all(u8::is_ascii_hexdigit)
}

/// Whether `value` is a word with a digit and `!`, which password policies ask for and no name has.
pub(super) fn has_password_symbol(value: &[u8]) -> bool {
    is_password_candidate(value)
        && value[0].is_ascii_alphanumeric()
        && !value.iter().any(|byte| b"=.".contains(byte))
        && value.contains(&b'!')
}

/// Whether `value` mixes character classes as a password does, and an identifier, version or file name does not.
pub(super) fn is_strong_password(value: &[u8]) -> bool {
    let contains = |test: fn(&u8) -> bool| value.iter().any(test);
    if !is_password_candidate(value) {
        return false;
    }
    if has_password_symbol(value) {
        return true;
    }
    // Identifiers such as `Base64Encoder` have short numbers, each at the end of a word.
    let is_irregular = |part: &[u8]| {
        part.len() >= 8
            && part.iter().any(u8::is_ascii_uppercase)
            && part.iter().any(u8::is_ascii_lowercase)
            && (part.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_lowercase())
                || part.windows(3).any(|run| run.iter().all(u8::is_ascii_digit))
                || part.iter().any(|byte| b"@#$%&^".contains(byte))
                || part.iter().filter(|byte| byte.is_ascii_digit()).count() > 2 && looks_random(part))
    };
    value.split(|byte| b"-_.=".contains(byte)).any(is_irregular)
        || contains(u8::is_ascii_uppercase) && !contains(|byte| b"=.".contains(byte)) && is_dense(value)
}

/// Whether `value` changes character class at three of five bytes or more.
fn is_dense(value: &[u8]) -> bool {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    value.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count() * 5 >= value.len() * 3
}

/// Whether `password` is the default of a database image.
pub(super) fn is_default_password(password: &[u8]) -> bool {
    ["postgres", "mysql", "admin", "root"].iter().any(|it| password.starts_with(it.as_bytes()) && password.len() <= 8)
}

#[rustfmt::skip]
const FILLER: &[&str] = &[
    "example", "sample", "dummy", "fake", "changeme", "change_me", "change-me", "changeit", "placeholder", "redacted",
    "your", "replace", "insert", "mock", "test", "secret", "password", "passwd", "token", "invalid", "foobar", "deadbeef",
    "xxxx", "...", "***",
];

/// Whether `value` holds filler, as documentation keys and test fixtures do.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    // The longer a random value is, the likelier it holds a short word by chance.
    let value = &value[..value.len().min(120)];
    let text = String::from_utf8_lossy(value);
    let lower = text.to_ascii_lowercase();
    let spelled = |word: &&str| {
        lower.match_indices(*word).any(|(at, _)| {
            let tail = &text.as_bytes()[at + 1..at + word.len()];
            word.len() > 5 || !tail.iter().any(u8::is_ascii_uppercase) || !tail.iter().any(u8::is_ascii_lowercase)
        })
    };
    let steps_by = |step: u8| {
        value.windows(6).any(|run| {
            run[0].is_ascii_alphanumeric() && run.windows(2).all(|pair| pair[1] == pair[0].wrapping_add(step))
        })
    };
    // Key files hold runs of `A`, which is how Base64 writes zeros.
    let repeats = !value.starts_with(b"-----") && steps_by(0);
    FILLER.iter().any(spelled) || repeats || steps_by(1)
}
