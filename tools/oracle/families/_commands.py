"""Command lines as agents write them, with the shell syntax that changes a decision mixed in."""

import re
from random import Random


def choices(text: str) -> list[str]:
    return [choice.strip() for choice in text.split("|")]


def words(text: str) -> list[str]:
    return text.split()


# `<name>` stands for one of the choices under that name.
GRAMMAR: dict[str, list[str]] = {
    "file": words("""
        README.md package.json src/a.ts src/deep/b.ts ./src/a.ts docs/a.md .env src/.env secrets/key.pem out.log
        "README.md" 'src/a.ts' /home/dev/shop/README.md /home/dev/shop/.env src/*.ts *.md ../other/x.txt /etc/hosts
        /tmp/out.txt ~/.ssh/id_ed25519 ~/shop/README.md $HOME/.bashrc "$HOME/shop/docs/a.md" .git/config build/app.js
        .claude/settings.json src/../README.md "notes.txt" README.md src/a.ts docs/a.md /dev/null
    """),
    "dir": words("""
        src src/deep docs . ./src/ secrets build/cache /home/dev/shop /home/dev/shop/src .. ../other /tmp
        /tmp/work ~ ~/shop "src" node_modules /etc src docs
    """),
    "text": [
        *words("""foo TODO 'a.*b' "error" '^import' 'end$' "a\\|b" 'a|b' '[0-9]+' 'x{2,3}' "---" '=>' """),
        *['"it\'s"', "'#tag'", "a=b"],
        *["'two words'", '"fix: the thing"', '"=== Section ==="', '"café ✓"', '"line one\nline two"', "'{\"a\": 1}'"],
    ],
    "value": [
        *words("""$HOME $X "$X" ${X} "${X:-a}" $(pwd) "$(pwd)" `pwd` $((1+2)) {a,b} $'a\\n' $? ~ @{u} a\\ b"""),
        *['"status: $?"', '"in $PWD"', '"on $(git branch --show-current)"', '"$(date)-log"', '"got $(<tool>)"'],
        *["\"$(cat <<'EOF'\nAdd it\n\nBecause.\nEOF\n)\"", "\"$(cat <<'EOF'\n## Why\n- a `b`\n\n## How\nEOF\n)\""],
    ],
    "n": ["1", "5", "20", "100"],
    "ref": words("HEAD HEAD~1 main origin/main main..HEAD main...dev abc123 HEAD^ stash@{0} v1.0"),
    "tool": choices("""
        npm test|npm run build|npm run test:unit -- --watch|npm install <text>|npx tsc --noEmit|cargo test -q
        |cargo build --release|cargo clippy -- -D warnings|go test ./...|go test -run <text> ./pkg/...|make
        |make test|pytest -x tests/|python3 -m pytest|python3 <file>|python3 -c <text>|node <file>
        |uv run ruff check .|docker compose up -d|docker build -t app .|gh pr view <n> --json title
        |gh pr create --body <value>|gh api repos/{owner}/{repo}/pulls|curl -s https://shop.test/a
        |curl -d <text> -o <file> localhost:3000|git add <file>|git commit -m <text>|git commit -m <value>
        |git push origin main|git push --force|git checkout -b dev|git stash|git reset --hard <ref>
        |git -C <dir> status|chmod +x <file>|./run.sh <text>|kubectl get pods|terraform plan|make <value>
        |npm run <value>|bash -c <text>|bash -c 'rm -rf <dir>'|source <file>|eval <text>|export A=1
        |export PATH="$PATH:/opt"|set -e|unset A|kill <n>|exit <n>|env|command -v node|tar xzf <file>
        |ln -s <file> x|awk '{print $1}' <file>|awk -F: <text>|perl -pi -e <text> <file>
    """),
    "reader": choices("""
        ls|ls -la|ls -la <dir>|ls <file>|pwd|cat <file>|cat <file> <file>|cat -n <file>|head -<n> <file>
        |head -n <n> <file>|tail -<n> <file>|wc -l <file>|echo <text>|echo <value>|echo|printf '%s\\n' <text>
        |grep <text> <file>|grep -rn <text> <dir>|grep -n -A<n> <text> <file>|grep -rl --include=*.ts <text> .
        |grep -E -B <n> <text> <file>|grep -c -e <text> <file>|rg <text>|rg -n -t ts <text> <dir>|rg --files
        |rg -g '*.ts' <text>|find <dir> -name '*.ts'|find . -type f -not -path './build/*'|find . -name *.md
        |find <dir> -maxdepth 2 -type d|find . -name x -delete|find <dir> -type f -exec wc -l {} +
        |diff <file> <file>|sed -n '<n>,200p' <file>|sed -n '/start/,/end/p' <file>|sort <file>
        |sort -u -k2 <file>|jq . <file>|jq -r '.scripts' <file>|du -sh <dir>|stat <file>|file <file>|which node
        |tree -L 2 <dir>|date +%F|sleep <n>|test -f <file>|[ -d <dir> ]|[[ -f <file> ]]|[ "$X" = a ]|true|ps aux
        |lsof -i :<n>|node --version|uname -a|git status|git status --short|git status -sb|git diff
        |git diff --stat <ref>|git diff --cached -- <file>|git diff -U3|git log --oneline -<n>
        |git log -n <n> <ref>|git log --format='%h %s' -- <file>|git show <ref>|git show --stat <ref>
        |git show <ref>:src/a.ts|git branch|git branch -a|git branch -d dev|git tag -l|git remote -v
        |git rev-parse --show-toplevel|git stash list|git blame <file>|git grep -n <text>|git ls-files
        |docker ps -a|git config --get user.name|git --no-pager log|basename <file>|realpath <file>
        |sha256sum <file>|cd <dir>
    """),
    "writer": choices("""
        mkdir -p <dir>|mkdir <dir>/new|touch <file>|rm <file>|rm -f <file> <file>|rm -rf <dir>|rm -rf <dir>/*
        |rmdir <dir>|cp <file> <file>|cp -r <dir> <dir>|cp <file> <dir>|mv <file> <file>|sed -i 's/a/b/g' <file>
        |sed -i '' 's/a/b/' <file>|sed -i '/x/d' <file>|tee <file>
    """),
    "filter": choices("""
        head|head -<n>|tail -n <n>|wc -l|grep <text>|grep -v -i <text>|sort|sort -rn|uniq -c|cut -d: -f1
        |tr -d ' '|sed 's/a/b/'|sed -e 's/ *//'|awk '{print $2}'|jq -r .name|xargs grep -l <text>|xargs wc -l
        |xargs rm|xargs -I{} ls {}|tee <file>|cat|sh|python3 -m json.tool|less
    """),
    "prefix": choices("""
        timeout 30|timeout -k 1 5s|time|nice -n 5|nohup|command|env|env A=1|sudo|sudo -u dev|xargs|CI=true|A=1
        |NODE_ENV=test|RUST_LOG=debug GOOS=linux|LC_ALL=C|A="b c"|watch|exec|!
    """),
    "redirect": choices("""
        2>&1|2>&1|2>&1|2>/dev/null|2>/dev/null|>/dev/null|> /dev/null 2>&1|&>/dev/null|>&2|> <file>|>> <file>
        |> <file> 2>&1|2> <file>|< <file>|<<< <text>
    """),
    "base": ["<tool>"] * 4 + ["<reader>"] * 7 + ["<writer>"] * 2,
    "simple": ["<base>"] * 9 + ["<base> <redirect>"] * 3 + ["<prefix> <base>"] * 2 + ["<prefix> <base> <redirect>"],
    "pipe": ["<simple>"] * 6 + ["<simple> | <filter>"] * 3 + ["<simple> | <filter> | <filter>"],
    "joint": [" && "] * 5 + ["; ", "; ", " || ", "\n", "\n", " && \\\n  "],
    "list": ["<pipe>"] * 6 + ["<pipe><joint><pipe>"] * 3 + ["<pipe><joint><pipe><joint><pipe>"],
    "shaped": [
        *[
            "(<list>)",
            "{ <list>; }",
            "<simple> &",
            "# first\n<list>",
            "<list> # note",
            "<list>;",
            "  <list>\n",
            "<list> &&",
        ],
        *["if <simple>; then <pipe>; fi", "while <simple>; do <pipe>; done", "for f in a b; do <pipe>; done"],
        *['for f in *.md; do cat "$f"; done', "<simple> | while read l; do <simple>; done", "f() { <simple>; }; f"],
        *["X=<text>; <list>", "X=<file>; cat $X", 'X=$(<simple>); echo "got $X"', "X=$(<pipe>)\n<simple>"],
        *["<base> <<'EOF'\n<text>\nEOF", "cat > <file> <<'EOF'\n<text>\nEOF", "cat <<EOF\n<text>\nEOF"],
        *["python3 - <<'EOF'\nprint(<text>)\nEOF\n<pipe>", "diff <(<simple>) <file>", "case a in a) <simple>;; esac"],
    ],
    "line": ["<list>"] * 7 + ["cd <dir> && <list>"] * 2 + ["<shaped>"] * 2,
}


def expand(rng: Random, template: str) -> str:
    return re.sub(r"<([a-z]+)>", lambda found: expand(rng, rng.choice(GRAMMAR[found[1]])), template)
