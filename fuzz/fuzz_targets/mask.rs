//! No secret survives masking, whatever stands around it, and masked text passes the last scan of a report.
//!
//! An input is a choice of secret, the text before it and the text after it.
#![no_main]

use leastwise_fuzz::parts;
use leastwise_model::{Leak, Masked, hide_home, without_secrets};

/// Too short to be masked for its look alone.
const VALUE: &str = "Zq7Lm2Xw9Rt4Kp8Vb3Nc6Hd1";
/// What shows the value, in place of `%`, to be a secret.
const FORMS: [&str; 8] = [
    "ghp_%",
    "sk-ant-%",
    "API_TOKEN=%",
    "\"password\": \"%\"",
    "Authorization: Bearer %",
    "postgres://app:%@db/x",
    "--api-key %",
    "curl -u app:%",
];

libfuzzer_sys::fuzz_target!(init: hide_home("/home/dev"), |input: &[u8]| {
    let Some((form, rest)) = input.split_first() else { return };
    let [before, after] = parts(rest).map(String::from_utf8_lossy);
    // The fuzzer learns the value from comparisons, and may write it where nothing gives it away.
    if [&before, &after].iter().any(|it| it.matches(|letter| VALUE.contains(letter)).collect::<String>().contains(&VALUE[..8])) {
        return;
    }
    let text = format!("{before} {} {after}", FORMS[usize::from(*form) % FORMS.len()].replace('%', VALUE));
    assert!(!without_secrets(&text, "x").contains(VALUE), "{text:?}");
    for masked in Masked::lines(&text).into_iter().chain([Masked::new(&text)]) {
        assert!(!masked.as_str().contains(VALUE), "{masked:?}");
        assert!(!masked.as_str().contains(char::is_control), "{masked:?}");
        assert_eq!(Leak::find(masked.as_str()), None, "{text:?} {masked:?}");
    }
    assert!(matches!(Leak::find(Masked::declared(&text).as_str()), None | Some(Leak::Email)), "{text:?}");
});
