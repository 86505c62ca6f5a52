"""Keep a repository's secrets out of its snapshots, and so out of prompts and reports."""

import re
from pathlib import Path

HIDDEN = "[secret]"
_FILE = re.compile(
    r"\.env.*|.*\.env|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto|vault-token)"
    r"|\.my\.cnf|\.dev\.vars|\..*_history|id_(?:rsa|dsa|ecdsa|ed25519).*|kubeconfig|auth\.json|tokens?\.(?:json|txt)"
    r"|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc|ovpn|tfvars(?:\.json)?|tfstate(?:\.backup)?)"
    r"|(?:.*[._-])?(?:secrets?|credentials?|passwords?|service[_-]?account)"
    r"(?:(?:[._-].*)?\.(?:json|ya?ml|toml|ini|cfg|conf|txt|csv|xml|properties|enc))?",
    re.IGNORECASE,
)
FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure", ".secrets"})
# Where a value needs no quotes. A file with no suffix, such as a Dockerfile, is among them.
_OF_SETTINGS = frozenset(
    ["", *".yaml .yml .ini .cfg .conf .cnf .properties .toml .sh .bash .zsh .bat .service .example .md .txt".split()]
)
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=.{0,300}?[A-Za-z0-9+/]{20})"
    r"(?:.{0,20000}?-----END [A-Z0-9 ]{0,50}-----|(?:.{0,300}?[A-Za-z0-9+/=]{20,})+)",
    re.DOTALL,
)
_RANDOM = r"(?=[\w+/=-]{0,80}\d)(?![a-z]+(?:[_-][a-z]+|[_-]?\d{1,4})+\b)[\w+/=-]{16,}"
_VALUES = [
    re.compile(pattern)
    for pattern in (
        r"(?<![\w-])(?P<value>(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|(?:gh[pousr]|hf|npm|gsk|whsec)_[A-Za-z0-9+/=]{30,}"
        r"|(?:github_pat_|glpat-|pypi-AgE|[sr]k_(?:live|test)_|ya29\.|AGE-SECRET-KEY-)[\w-]{20,}"
        r"|(?:sk|tvly|xox[abeprs]|xapp)-(?=[\w-]{0,80}\d)[\w-]{20,}|SG\.[\w-]{20,}\.[\w-]{20,}"
        r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)",
        r"://[^\s/:@\"']{0,200}:(?![$<{%])(?P<value>[^\s/\"']{1,300})@(?=[\w\[${])",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<value>[\w/-]{20,})",
        r"\b(?:Bearer|Basic) (?=[\w.+/=-]{0,80}[\d=])(?P<value>[\w.+/=-]{16,})",
        r"(?i:;\s?(?:password|pwd|accountkey))=(?![$<{%])(?P<value>[^\s;\"']+)",
        rf"(?:(?i:[_?&]key)|[a-z]Key)[\"']?[ \t]{{0,40}}[=:][ \t]{{0,40}}[\"']?(?P<value>{_RANDOM})",
        rf"://(?P<value>{_RANDOM})@",
        r"\b(?:PASSWORD|IDENTIFIED BY) '(?![$<{%])(?P<value>[^'\n]{3,200})'",
        r"\bENV \w{0,40}(?:PASSWORD|SECRET|TOKEN|_KEY) (?![$<{%])(?P<value>\S+)",
        r"(?: -u| --user)[ =][\"']?[\w.@-]{1,80}:(?![$<{%])(?P<value>[^\s\"']*[A-Za-z][^\s\"']*)",
        r"(?i:auth) ?=? ?\( ?[\"'][^\"'\n]{0,80}[\"'], ?[\"'](?P<value>[^\"'\n]{3,200})",
    )
]
_NAME = (
    r"(?P<name>(?i:pass(?:word|wd|phrase)|secret|token|credentials?"
    r"|(?:api|access|private|signing|encryption|auth|licen[cs]e|master|app)[_-]?key|(?<=_)pass|(?<![a-z])pwd))"
    r"(?![a-z])(?P<rest>[\w.-]{0,40})"
)
_ASSIGNED = r"[\"'\]]{0,2}(?:: ?[\w\[\]|&. ]{1,30}?(?==)| string)?[ \t]{0,40}(?::=|=>|={1,3}|:)[ \t]{0,40}"
_QUOTED = re.compile(
    rf"{_NAME}(?:{_ASSIGNED}(?:\(?\n[ \t]{{0,40}}(?=[^\n]{{1,500}}[\"'],?\n))?|(?P<listed>[\"'], ?|\())"
    r"(?:\w{1,20}\()??[bru@]?(?P<quote>\"\"\"|[\"'`])(?P<value>(?:\\.|(?!(?P=quote))[^\\\n]){1,5000})(?P=quote)"
)
_BARE = re.compile(rf"{_NAME}{_ASSIGNED}(?P<value>[^\s\"'`=?-][^\s\"'`]*)")
_TAGGED = re.compile(rf"{_NAME}(?:>|\"?\s{{1,40}}(?:- )?value(?:=\"|: \"?))(?P<value>[^\s<\"]+)(?=</|\"|\n)")
_ABOUT_ONE = re.compile(
    r"(?i)url|uri|name|type|kind|file|path|dir|env|header|field|label|ttl|count|len|limit|expir|prefix|pattern|ref|^s$|izer"
)
_PLACEHOLDER = re.compile(
    r"(?i)\$[{(A-Z_]|\{.*\}|\{\{|%[(s]|<.*>|\[secret\]|(?:true|false|null|none|str|string|[|>]-?)\W*$"
)


def is_secret_file(path: Path) -> bool:
    return bool(_FILE.fullmatch(path.name))


def needs_no_quotes(path: Path) -> bool:
    return path.suffix.lower() in _OF_SETTINGS


def _hide(found: re.Match[str]) -> str:
    return found.string[found.start() : found.start("value")] + HIDDEN + found.string[found.end("value") : found.end()]


def _is_secret(found: re.Match[str], *, literal: bool) -> bool:
    """Any literal under the name of a password. A token may be a parser's, so it must look like a secret as well."""
    value = found["value"]
    if _ABOUT_ONE.search(found["rest"]) or _PLACEHOLDER.match(value):
        return False
    mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    looks_random = (
        len(value) >= 8 and not re.search(" |://", value) and bool(mixed or re.fullmatch("[A-Za-z]{20,}", value))
    )
    if not literal:
        return looks_random and bool(mixed) and not re.search(r"[.(\[]|^[a-z_]+\d?\W*$", value)
    by_name = found["name"].lower() != "token" and not found.groupdict().get("listed")
    return looks_random or (by_name and len(value) > 2)


def without_secrets(text: str, *, unquoted: bool) -> str:
    """Every line keeps its number. `unquoted` is for files in which a bare word is a literal."""
    text = _KEY_BLOCK.sub(lambda key: HIDDEN + "\n" * key[0].count("\n"), text)
    for pattern in _VALUES:
        text = pattern.sub(_hide, text)
    for pattern in (_QUOTED, _TAGGED):
        text = pattern.sub(lambda found: _hide(found) if _is_secret(found, literal=True) else found[0], text)
    return _BARE.sub(lambda found: _hide(found) if _is_secret(found, literal=unquoted) else found[0], text)
