use super::*;

const BODY: &str = "q7Zr2LmX9vKd4TbW8nYc3HsJ6pFg1RaE5uNo";
const HEX: &str = "3f9a0c7e51b8d2046ae93c1f7b05d8e2";

fn found(text: &str) -> Vec<(&'static str, &str, Grade)> {
    find(text.as_bytes()).map(|it| (it.shape.kind, &text[it.span], it.grade)).collect()
}

#[test]
fn a_token_is_known_by_its_prefix_wherever_it_stands() {
    for (prefix, kind) in [("ghp_", "github-token"), ("sk_live_", "stripe-key"), ("hf_", "hugging-face-token")] {
        let token = format!("{prefix}{BODY}");
        for text in [token.clone(), format!("TOKEN={token} x"), format!(r#"{{"a":"b\n{token}\n"}}"#)] {
            assert_eq!(found(&text), [(kind, token.as_str(), Grade::Credible)], "{text}");
        }
    }
}

#[test]
fn a_value_is_known_by_what_stands_before_it() {
    for (text, kind, value) in [
        ("psql postgres://app:h8Kq2mZp@db.internal/x", "url-password", "h8Kq2mZp"),
        (r#"sql.Open("mysql", "app:h8K@2mZp@tcp(db:3306)/x")"#, "url-password", "h8K@2mZp"),
        ("migrate mysql://app:h8Kq2mZp@tcp(db)/x", "url-password", "h8Kq2mZp"),
        ("sqlplus -s ann/h8Kq2mZp@//db:1521/x @a.sql", "command-line-password", "h8Kq2mZp"),
        ("sqlplus 'sys/h8Kq2mZp as sysdba'", "command-line-password", "h8Kq2mZp"),
        (r#"sqlplus ann/"h8Kq2mZp"@db"#, "command-line-password", "h8Kq2mZp"),
        ("mysql -u root -ph8Kq2mZp shop", "command-line-password", "h8Kq2mZp"),
        ("curl -u ann:h8Kq2mZp https://a.org", "command-line-password", "h8Kq2mZp"),
        ("DB_PASSWORD='h8Kq 2mZp' make", "named-secret", "h8Kq 2mZp"),
        (r#"{\"apiKey\": \"q7Zr2LmX9vKd4TbW8n\"}"#, "named-secret", "q7Zr2LmX9vKd4TbW8n"),
        ("[\"--api-key\",\n  \"q7Zr2LmX9vKd4TbW8n\"]", "named-secret", "q7Zr2LmX9vKd4TbW8n"),
        ("-H 'Authorization: Bearer q7Zr2LmX9vKd4TbW8n'", "bearer-token", "q7Zr2LmX9vKd4TbW8n"),
    ] {
        let secrets: Vec<_> = found(text).into_iter().map(|(kind, value, _)| (kind, value)).collect();
        assert_eq!(secrets, [(kind, value)], "{text}");
    }
}

#[test]
fn a_generated_value_is_credible_in_each_syntax() {
    for text in [
        "<password>@</password>",
        r#"os.environ["API_KEY"] = "@""#,
        r#"api_key: str = "@""#,
        "- name: API_KEY\n  value: @",
        r"- name: API_KEY\n  value: @",
        r#"{"name": "API_KEY", "value": "@"}"#,
        "machine a.org login ann password @",
        "aws configure set aws_secret_access_key @",
        "client-key-data: @",
        "echo @ | sudo -S ls",
        "echo '@' | docker login -u ann --password-stdin",
        "gh secret set DEPLOY --body @",
        "sb_secret_@",
        "AGE-SECRET-KEY-1@@",
    ] {
        let text = text.replace('@', BODY);
        let secrets = found(&text);
        assert!(matches!(secrets[..], [(_, value, Grade::Credible)] if value.ends_with(BODY)), "{text}: {secrets:?}");
    }
    assert_eq!(found(&format!("https://{BODY}@github.com/a")), [("url-password", BODY, Grade::Credible)]);
    assert_eq!(found("password: h8Kq2mZp4Tw"), [("named-secret", "h8Kq2mZp4Tw", Grade::Credible)]);
}

#[test]
fn a_secret_without_a_prefix_is_found_whole() {
    let (bot, client) = (format!("7301942856:AA{}", &BODY[..33]), format!("x.T8Q~{}", &BODY[..34]));
    let signature = format!("{BODY}%2Bk%3D");
    for (text, value, kind) in [
        ("curl https://api.telegram.org/bot@/getMe", bot.as_str(), "telegram-bot-token"),
        ("az ad sp show @", &client, "azure-client-secret"),
        ("https://a.blob.core.windows.net/b?sv=2024-11-04&sig=@&sp=r", &signature, "url-signature"),
        (r"b?sp=r\u0026sig=@", &signature, "url-signature"),
        (r#"{"auths": {"a.org": {"auth": "@"}}}"#, "YW5uOmh1bnRlcg==", "named-secret"),
        ("Authorization: Basic @", "YW5uOmh1bnRlcg==", "named-secret"),
        ("Server=db;Uid=ann;Pwd=@;", "h8Kq2mZp", "named-secret"),
        ("ALTER ROLE app WITH PASSWORD '@'", "h8Kq2mZp", "named-secret"),
        ("keytool -list -storepass @", "h8Kq2mZp", "named-secret"),
        ("openssl rsa -passin pass:@", "h8Kq2mZp", "named-secret"),
        ("CREATE USER app IDENTIFIED BY '@'", "h8Kq2mZp", "command-line-password"),
        ("curl -H 'Cookie: @' x", "theme=2; id=h8Kq2mZp", "named-secret"),
        ("curl -b 'id=@' x", "h8Kq2mZp", "command-line-password"),
        ("kubectl create secret generic a --from-literal=db=@", "h8Kq2mZp", "command-line-password"),
        ("unzip -P @ a.zip", "h8Kq2mZp", "command-line-password"),
        ("sqlcmd -U sa -P @", "h8Kq2mZp", "command-line-password"),
        ("ldapsearch -x -w @", "h8Kq2mZp", "command-line-password"),
        ("redis-cli -a @ ping", "h8Kq2mZp", "command-line-password"),
        ("htpasswd -b .htpasswd ann @", "h8Kq2mZp", "command-line-password"),
        ("htpasswd -nbB -C 10 ann '@' > users", "h8Kq 2mZp", "command-line-password"),
        ("smbclient //a/b -U ann%@ -c ls", "h8Kq2mZp", "command-line-password"),
        ("smbclient --user='ann%@' //a/b", "h8Kq2mZp", "command-line-password"),
        ("vercel deploy --prod -t @", &BODY[..24], "command-line-password"),
        ("vault login -no-print @", &format!("s.{}", &BODY[..24]), "command-line-password"),
        ("mail(@)", &format!("key-{HEX}"), "mailgun-key"),
        ("mail(@)", &format!("{HEX}-us21"), "mailchimp-key"),
        ("mail(@)", &format!("re_{}_{}", &BODY[..8], &BODY[8..32]), "resend-key"),
        ("https://mcp.firecrawl.dev/@/sse", &format!("fc-{HEX}"), "firecrawl-key"),
    ] {
        let text = text.replace('@', value);
        assert!(matches!(found(&text)[..], [it] if (it.0, it.1) == (kind, value)), "{text}: {:?}", found(&text));
    }
    assert_eq!(found(r#""auth": "YW5uOmh1bnRlcg==""#)[0].2, Grade::Credible);
}

#[test]
fn a_secret_between_an_anchor_and_its_value_is_found_too() {
    let text = format!("htpasswd --api-key {BODY} -b ann h8Kq2mZp");
    assert_eq!(found(&text).into_iter().map(|(_, value, _)| value).collect::<Vec<_>>(), [BODY, "h8Kq2mZp"]);
}

#[test]
fn documentation_keys_are_placeholders() {
    for text in [concat!("AKIA", "IOSFODNN7EXAMPLE"), &format!("ghp_{}", "x".repeat(36))] {
        assert_eq!(found(text)[0].2, Grade::Placeholder, "{text}");
    }
}

#[test]
fn ordinary_text_holds_no_secret() {
    for text in [
        "Edit(src/tokenizer.rs)",
        "Bash(gh auth token:*)",
        "TOKEN=$GITHUB_TOKEN make",
        "Bash(export API_KEY=*)",
        "docker run -u 1000:1000 -p 80:80 x",
        "git checkout task-1234-make-the-long-branch-name-work",
        "https://a.org:8080/x@y",
        "echo done | tee log",
        "gh pr create --body text",
        "login <token> <password>",
        "ether 00:1B:44:11:AA:B7 sig=SIGTERM",
        "grep -P pattern -w word",
        r#"Sprintf("%s:%s@tcp(%s)/%s") root@tcp(db:3306)"#,
        "sqlplus / as sysdba; sqlplus /nolog; sqlplus ann/$PW@db; sqlplus @sql/a.sql",
        "htpasswd -c .htpasswd ann && ls; htpasswd -b users ann $PW",
        "psql -U ann; smbclient -U ann //a/b; docker build -t a; vercel ls -t $TOKEN",
        "re_compiled_internationalizationname",
        "vault login -method=oidc role=developers",
        &format!("cache-key-{HEX}\nkey-{HEX}00\n{HEX}-user\n0{HEX}-us1\nrfc-{HEX}"),
        "max_tokens=4096 sort --key=2",
        "npm_config_registry_for_the_whole_workspace_here",
    ] {
        assert_eq!(found(text), [], "{text}");
    }
}

/// A password that only its context reveals: it has no digit and no upper-case letter.
fn create_plain_password() -> String {
    ["otter", "cobalt", "walnut"].join("-")
}

fn get_credible_values(text: &str) -> Vec<String> {
    let secrets = find(text.as_bytes()).filter(|it| it.grade == Grade::Credible);
    secrets.map(|it| String::from_utf8_lossy(it.get_value(text.as_bytes())).into_owned()).collect()
}

#[test]
fn a_command_yields_the_same_value_in_each_rule_syntax() {
    let password = create_plain_password();
    for template in [
        "mysql -u root -p% shop",
        "curl -su admin:% https://ci.corp.io",
        "sshpass -p % ssh -p 2222 host",
        "docker login -u bob -p %",
        "DB_PW=% node app.js",
        "tool --db-pass % run",
        "unknown-tool -u bob -p %",
        "rabbitmqctl add_user bob %",
        "openssl rsa -passin pass:%",
    ] {
        let command = template.replace('%', &password);
        let words: Vec<_> = command.split(' ').collect();
        for text in [
            format!("Bash({command}:*)"),
            format!("prefix_rule(pattern={words:?})"),
            format!("commandPrefix = {command:?}"),
            format!("commandRegex = {:?}", command.replace('-', r"\-").replace(' ', r"\s+")),
            format!("commandRegex = {:?}", command.replace('-', r"\-").replace(' ', r"\ ")),
            format!("bash: {command} *"),
            format!("ssh host {:?}", format!("sh -c '{command}'")),
            format!("{{\"command\": {:?},\n\"args\": {:#?}}}", words[0], &words[1..]),
            format!("command = {:?}\nargs = {:?}", words[0], &words[1..]),
        ] {
            assert_eq!(get_credible_values(&text), [password.as_str()], "{text}");
        }
    }
}

#[test]
fn standard_input_of_a_program_that_reads_a_credential_is_secret() {
    let password = create_plain_password();
    for template in [
        "sudo -S apt update <<< @",
        "printf '%s\\n' @ | helm registry login a --password-stdin",
        "sudo -S ls <<EOF\n@\nEOF\nls",
    ] {
        assert_eq!(get_credible_values(&template.replace('@', &password)), [password.as_str()], "{template}");
    }
}

#[test]
fn a_password_with_spaces_in_one_argument_is_found_whole() {
    let password = create_plain_password().replace('-', " ");
    for template in [
        r#"{"command": "export", "args": ["APP_PASSWORD=@"]}"#,
        r#"{"args":["run","-e","SMTP_PASSWORD=@","mail"],"command":"docker"}"#,
        r#"["env", "A=1", "DB_PASS=@", "node"]"#,
        r#"args = ["--password=@", "run"]"#,
        r#"["--password=@", "run"]"#,
        "docker run --env 'DB_PASS=@' mail",
    ] {
        assert_eq!(get_credible_values(&template.replace('@', &password)), [password.as_str()], "{template}");
    }
}

#[test]
fn a_space_in_a_script_ends_the_value() {
    for template in [r#"["sh", "-c", "DB_PASS=@ make all"]"#, "ssh host 'DB_PASS=@ make all'"] {
        assert_eq!(get_credible_values(&template.replace('@', "h8Kq2mZp")), ["h8Kq2mZp"], "{template}");
    }
}

#[test]
fn a_prefix_rule_suffix_does_not_hide_the_last_word() {
    let password = create_plain_password();
    for template in [
        "Bash(aws ssm put-parameter --value @ --type SecureString:*)",
        "Bash(echo @ | tool --password-stdin:*)",
        "Bash(echo @ | vncpasswd:*)",
    ] {
        assert_eq!(get_credible_values(&template.replace('@', &password)), [password.as_str()], "{template}");
    }
}

#[test]
fn an_escaped_hyphen_in_a_quoted_regex_is_decoded() {
    assert_eq!(get_credible_values(r"tool\s+--secret\s+'Otter\-Maple\-5037'"), ["Otter-Maple-5037"]);
}

#[test]
fn a_credential_is_listed_by_its_position() {
    let password = "Maple4821wind";
    for (template, value) in [
        ("sed -i 's/^DB_PASS=.*/DB_PASS=%/' .env", password),
        ("msmtp --passwordeval='echo %' ann", password),
        ("restic --password-command 'echo %' snapshots", password),
        ("sc.exe config web obj= ann password= %", password),
        ("tf workspaces /login:ann,%", password),
        (r#"php -r 'new PDO("mysql:host=db", "root", "%");'"#, password),
        ("psql postgres://app:%@localhost/shop", password),
        ("scanner init %", BODY),
        ("bundle config gems.corp.io ci:%", BODY),
        ("curl http://10.0.0.9/api/%/lights", BODY),
    ] {
        assert_eq!(get_credible_values(&template.replace('%', value)), [value], "{template}");
    }
}

#[test]
fn each_alternative_of_a_codex_pattern_is_found() {
    let password = create_plain_password();
    let rule = format!(r#"prefix_rule(pattern=["sshpass", "-p", ["{password}", "{password}s"], "ssh"])"#);
    assert_eq!(get_credible_values(&rule), [password.clone(), password + "s"]);
}

#[test]
fn identifiers_and_hashes_are_not_listed_for_rotation() {
    for template in [
        "git show @00000000",
        "go test -run TestLogin2024x ./auth",
        "deploy auth-service @3f9a0c7e",
        "gpg --recv-key @",
        "opencode --session ses_@",
        "kubectl get secret default-token-x7k2p",
        "docker run --name mongo -p 27017:27017 -u 1000 mongo",
        "feature-flags enable @",
        "curl https://a.org/api/@/status",
        "sed 's/^DB_PASS=.*/DB_PASS=***/' .env",
        "psql postgres://app:devpass1@localhost/shop",
        r#"connect("Maple4821wind", "ann")"#,
        "tmux new -s Release-2024",
        "echo the login of Maple4821wind is slow",
    ] {
        assert_eq!(get_credible_values(&template.replace('@', HEX)), [""; 0], "{template}");
    }
}

#[test]
fn repeated_anchors_take_linear_time() {
    for unit in ["key=", "key:", "eyJ-", "sig=", "://a:", "mysql -p ", "a=Ab12cd34;", "token=\"$"] {
        let measure = |length: usize| {
            let text = unit.repeat(length / unit.len());
            let time_search = |_| {
                let start = std::time::Instant::now();
                find(text.as_bytes()).count();
                start.elapsed()
            };
            (0..3).map(time_search).min().unwrap()
        };
        // Quadratic time would be 256 times as long. The margin is for a busy machine.
        assert!(measure(16_000) < 100 * measure(1000) + std::time::Duration::from_millis(200), "{unit}");
    }
}

#[test]
fn spans_are_ordered_and_in_bounds_for_any_mix_of_syntax() {
    #[rustfmt::skip]
    const FRAGMENTS: &[&str] = &[
        " ", " ", "\n", "\"", "'", "\\", "\\s", "\\ ", "\\u0041", "[", "]", ",", ":", "=", "@", "%", "$", "${", ":-", "}",
        "{", "(", "|", "<", "<<", ">", ";", "&", "/", "://", "-p", "-u", "--pass", "mysql", "curl", "sqlplus", "echo",
        "s/", "echo ", "-e", "<secret>", "sudo -S", "token", "Basic", "login", "set", "é", "⏎", ":*", "h8Kq2mZp", BODY,
    ];
    let mut state = 1_u64;
    for _ in 0..20_000 {
        let mut get_fragment = |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            FRAGMENTS[(state >> 33) as usize % FRAGMENTS.len()]
        };
        let text: String = (0..10).map(&mut get_fragment).collect();
        let mut previous_end = 0;
        for Secret { span, .. } in find(text.as_bytes()) {
            assert!(previous_end <= span.start && span.start < span.end && span.end <= text.len(), "{text:?}");
            previous_end = span.end;
        }
    }
}
