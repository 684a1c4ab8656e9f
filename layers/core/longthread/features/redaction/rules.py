"""What each built-in kind of redaction looks for, as RE2 patterns with a check in Python.

A rule goes by a known prefix, a checksum or a label. None goes by how random a text looks, which
would also take hashes, ids and signatures.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from longthread.features.redaction import passwords


class Rule(NamedTuple):
    """One way of recognising what a kind of redaction masks."""

    # If it has a group named `masked`, the rest is only context.
    pattern: str
    # Given what would be masked, and some of the text before and after it.
    confirms: Callable[[str, str, str], bool] = lambda *_: True
    # If the pattern finds only a label: where its value lies in the text after it, or (0, 0).
    value_after: Callable[[str], tuple[int, int]] | None = None


_KEYS_BY_PREFIX = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
    r"ABSK[A-Za-z0-9+/]{100,}=*|bedrock-api-key-[A-Za-z0-9+/]{28,}=*",
    r"AIza[\w-]{35,}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{24,}",  # Google
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}|gl(?:pat|ptt|rt|dt|oas)-[\w-]{20,}",
    r"xox[abeoprs]-[\w-]{10,}|xapp-\d-[\w-]{10,}",  # Slack
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/]{24,}=*",  # Stripe
    r"(?:hf|gsk|r8|npm|ntn|sbp|lin_api)_[A-Za-z0-9]{30,}|(?:xai|pplx|tvly)-[A-Za-z0-9]{30,}",
    r"(?:pcsk|lsv2_[ps][tk]|sb_secret|glsa|sntry[su])_[\w-]{30,}|pypi-AgE[\w-]{50,}",
    r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}|do[opr]_v1_[0-9a-f]{64}|dapi[0-9a-f]{32}",
    r"SG\.[\w-]{16,}\.[\w-]{30,}|SK[0-9a-f]{32}\b|sq0(?:atp|csp)-[\w-]{22,}",
    r"ATATT3[\w=-]{100,}|hv[sb]\.[\w-]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{58}|PMAK-[0-9a-f-]{59}",
    r"\d{8,10}:AA[\w-]{33}",  # Telegram
    r"lt_[0-9a-f]{64}",  # Longthread
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",  # A JSON Web Token
)
# One that was cut off ends with its last line of base64.
_PRIVATE_KEY = (
    r"-----BEGIN[ A-Z0-9]* PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-[^-])*-----END[ A-Z0-9]*-----|(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})+)"
)
_IS = r"""\\?["'`*]{0,2}(?:[ \t]*(?:=>?|:=?)[ \t*]*|[ \t]+is:?[ \t]+)\\?["'`]?"""
_KEY_LABEL = (
    r"secret|token|(?:api|access|secret|private|account|auth|license)[ _-]?key|"
    r"schlüssel|jeton|cl[eé] (?:d')?api|clave (?:de )?api|токен|ключ|"
    r"密[钥鑰]|令牌|トークン|apiキー|토큰"
)
_PASSWORD_FLAGS = (
    r"--pass(?:word|phrase)[ =]|\bsshpass -p ?|\b(?:mysql|mariadb)\w* (?:[^\n|;&]* )?-p|"
    r"\blogin -[^\n|;&]* -p |\bredis-cli (?:[^\n|;&]* )?-a |"
    r"""\bcurl (?:[^\n|;&]* )?(?:-u|--user) ["']?[\w.@-]+:"""
)
_PLACEHOLDER = (
    r"(?i)^[$%<{\[(]|[<{(\[].*[>})\]]|^(.)\1*$|\.\.\.|…|xxxx|^pass(word)?$|^(your|my)[_-]|"
    r"^your[a-z]+$|[_-]here$"
)
# A call, an attribute, a variable, a path, or a password's hash.
_CODE = r"^[\w.]+[(\[{]|^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$|^[A-Z]+(_[A-Z0-9]+)+$|^/|://|\$\w{8,}\$"
_NOT_A_CREDENTIAL = (
    r"(?i)(page|next|continuation|pagination|cursor|sync|idempotency|client|request|csrf|"
    r"public|publishable|cache|sort|primary|partition|object)[ _-]?(token|key)( is)?\W*$"
)

# By network: the opening digits, and the lengths that it issues.
_CARD = (
    r"4\d{12}(\d{3}){0,2}|(5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}(\d\d)?|(35|6\d)\d{14,17}"
)
# One number in ten passes Luhn's check by chance, so a label that says what it is wins.
_OTHER_NUMBER = (
    r"(?i)((\b|_)(order|invoice|tracking|ticket|ref(erence)?|serial|imei|isbn|ean|sku|id|part|"
    r"transaction|booking|parcel|shipment|timestamp)|(?-i:Id))[ _-]?(number|no|num|id|code)?"
    r"( is| was)?\W{0,4}$|(?-i:\b[A-Z]{2}\d\d( [A-Z0-9]{4})* $)"
)
_JOINED_BEFORE, _JOINED_AFTER = r"(\w[-/]|\d\.)$", r"-\w|\.\d"


def _is_generated(value: str, *_: str) -> bool:
    """As against hyphenated words, such as sk-learn-compatible-models."""
    return bool(re.search(r"\d.*[A-Z]|[A-Z].*\d|[A-Za-z0-9]{16}", value))


def _is_random(value: str) -> bool:
    is_path = "/" in value[:12]
    return not is_path and all(re.search(kind, value) for kind in (r"\d", "[a-z]", "[A-Z]"))


def _is_given(value: str, *_: str) -> bool:
    return not re.search(_PLACEHOLDER, value)


def _is_credential(value: str, before: str, _: str) -> bool:
    """Code and prose follow these labels far more often than a secret does."""
    is_mixed = re.search(r"\d", value) or re.search(r"[a-z][A-Z]{2}.*[a-z][A-Z]{2}", value)
    return bool(is_mixed and _is_given(value)) and not (
        re.search(_CODE, value) or re.search(_NOT_A_CREDENTIAL, before)
    )


def _stands_alone(_: str, before: str, after: str) -> bool:
    is_joined = re.search(_JOINED_BEFORE, before) or re.match(_JOINED_AFTER, after)
    return not is_joined and (
        "card" in before[-20:].lower() or not re.search(_OTHER_NUMBER, before)
    )


def _is_card(value: str, before: str, after: str) -> bool:
    digits = "".join(str(int(digit)) for digit in re.findall(r"\d", value))
    doubled = (sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(digits[::-1]))
    is_valid = re.fullmatch(_CARD, digits) and sum(doubled) % 10 == 0
    return bool(is_valid) and _stands_alone(value, before, after)


def _is_email(value: str, before: str, _: str) -> bool:
    is_login = re.search(r"://\S*$", before) and not before.endswith("=")
    is_file = re.search(r"@\dx\.|^git@", value)
    return not (is_login or is_file)


def _is_phone(value: str, before: str, after: str) -> bool:
    is_in_a_row = re.fullmatch(r"[\d ]+", value) and (
        re.search(r"\d $", before) or re.match(r" \d{3}", after)
    )
    return 7 <= sum(map(str.isdigit, value)) <= 15 and (
        not is_in_a_row and _stands_alone(value, before, after)
    )


_GAP = r"[ .\x{a0}-]"
# Full-width, Arabic, Persian, Devanagari, Bengali and Thai.
_OTHER_DIGIT = "[０-９٠-٩۰-۹०-९০-৯๐-๙]"
RULES: dict[str, tuple[Rule, ...]] = {
    "secrets": (
        Rule(rf"\b_*(?P<masked>{'|'.join(_KEYS_BY_PREFIX)})"),
        Rule(r"\b_*(?P<masked>sk-[\w-]{20,})", _is_generated),
        Rule(_PRIVATE_KEY),
        Rule(r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<masked>[\w/-]{30,})"),
        Rule(r"""://[^\s:/?#"']*:(?P<masked>[^\s/"']+)@[\w\[]""", _is_given),
        Rule(
            rf"(?i)(?:\bbearer|authorization{_IS}(?:basic|token)) +(?P<masked>[\w.~+/-]{{16,}}=*)",
            lambda value, *_: _is_given(value) and _is_generated(value),
        ),
        Rule(
            rf"(?i)(?:{_KEY_LABEL})(?:{_IS}| +[\w.-]+ [\w.-]+ is | |[：是为は] ?)"
            r"(?P<masked>[\w.~+/-]{15,}[\w=+/-]=*\(?)",
            _is_credential,
        ),
        Rule(
            rf"(?i)(?:_|\b)key{_IS}(?P<masked>[A-Za-z0-9+/]{{24,}}=*)",
            lambda value, before, _: _is_random(value) and not re.search(_NOT_A_CREDENTIAL, before),
        ),
        Rule(passwords.LABEL, value_after=passwords.password_after),
        Rule(passwords.UNSPACED_LABEL, value_after=passwords.password_right_after),
        Rule(passwords.SHORT_LABEL, value_after=passwords.password_assigned),
        Rule(passwords.NUMBER_LABEL, value_after=passwords.number_after),
        Rule(
            rf"""(?:{_PASSWORD_FLAGS})["']?(?P<masked>[^\s"'\\-][^\s"'\\]{{2,}})""",
            passwords.is_password,
        ),
        Rule(
            r"(?i)(?P<masked>[!-~]*\d[!-~]*) is (?:my|our|the)(?: \w+)? password",
            lambda value, *_: len(value) >= 6 and passwords.is_password(value),
        ),
    ),
    "cards": (
        Rule(rf"\b\d{{13,19}}\b|\b\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}\b", _is_card),
        Rule(rf"\b\d{{4}}(?:{_GAP}\d{{4}}){{3}}\b", _is_card),
        Rule(rf"\b\d{{4}}(?:{_GAP}\d{{4}}){{3}}{_GAP}\d{{3}}\b", _is_card),
        Rule(rf"{_OTHER_DIGIT}(?:[ \x{{3000}}－-]?{_OTHER_DIGIT}){{12,18}}", _is_card),
    ),
    "emails": (
        Rule(r"[\w\p{Latin}][\w\p{Latin}.%+'-]*@(?:[\w\p{Latin}-]+\.)+[A-Za-z]{2,}\b", _is_email),
    ),
    "phones": (
        Rule(r"\B\+[1-9]\d{0,2}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){7,12}\b", _is_phone),
        # North America, and then the countries that dial a zero first.
        Rule(r"(?:\b1[ .-])?(?:\([2-9]\d\d\) ?|\b[2-9]\d\d[ .-])\d{3}[ .-]\d{4}\b", _is_phone),
        Rule(
            r"(?:\(0[1-9]\d{0,3}\)|\b0[1-9]\d{1,3})[ -]\d{3,4}[ -]?\d{3,4}\b|"
            r"\b0[1-9](?:[ .]\d\d){4}\b",
            _is_phone,
        ),
        Rule(
            r"(?i)\b(?:(?:tele|cell)?phone|tel|mobile|cell|fax|whatsapp|(?:call|text) me (?:at|on))"
            r"(?:[ _]?(?:number|no))?(?: is)?\W{1,4}?(?P<masked>\(?\d[\d ()-]{5,18}\d)\b",
            _is_phone,
        ),
    ),
}
