"""Finding a password, which has no form of its own, by the label before it.

Code and prose follow such a label far more often than a secret does. So the less a value looks
like a password, the more plainly it must be given as one.

Most texts have no label, so no pattern is compiled before `re` first uses it.
"""

import re

# By language: English; Germanic; Romance; the rest of Europe; Cyrillic and Greek; Asia.
LABEL = (
    r"(?i)pass[ _-]?(?:word|phrase|code)|passwd|pwd|pswd|(?:\b|_)pw\b|identified by|"
    r"passwort|kennwort|wachtwoord|lösenord(?:et)?|passord(?:et)?|adgangskode|kodeord|"
    r"mot de passe|\bmdp\b|contrase[ñn]a|contrasenya|\bclave\b|\bsenha|palavra-passe|\bparol[aă]|"
    r"has[łl][oa]\b|\bheslo|\bgeslo|lozinka|jelsz[óa]\w*|salasana\w*|[şs]ifre\w*|"
    r"парол[ьяеа]м?|κωδικ[όο]ς?|"
    r"비밀\s?번호|비번|암호|패스워드|mật khẩu|kata (?:sandi|laluan)|"
    r"كلمة (?:ال)?(?:مرور|سر)|رمز عبور|گذرواژه|پاس ?ورڈ|סיסמ[הא]|"
    r"पासवर्ड|পাসওয়ার্ড|கடவுச்சொல்|పాస్‌?వర్డ్|nenosiri"
)
# Too common a word to count unless a value is assigned to it.
SHORT_LABEL = r"(?i)(?:\b|_)pass\b"
UNSPACED_LABEL = "密[码碼]|口令|パスワード|รหัสผ่าน"
# The labels of a password that is only digits.
NUMBER_LABEL = (
    r"(?i)(?:\b|_)(?:(?-i:PIN)|(?:my|card|bank|sim|atm|phone) pin|pin[ _-]?(?:code|number)|"
    r"cv[vc]2?|security code)\b|geheimzahl|code secret|пин[ -]?код|暗証番号"
)

_LONGEST = 128
_IS = (
    r"is|was|are|will be|to(?! (?:my|the|our|your) )|as|'s|"
    r"ist|lautet|war|est|es|era|é|è|este|är|er|on|je|jest|adalah|là|"
    r"это|είναι|هي|هو|היא|הוא|है"
)
_IS_UNSPACED = "是|为|為|改成|は|が|는|은|คือ"
_DRESS = r"""[ \t*_]*"""
_GIVEN = rf"""(?:\\?["'`\]])?{_DRESS}(?:=>|:=|[:=：>]|[-–—] ){_DRESS}(?:\r?\n\s*)?"""
_SAID = rf"""(?: ?(?:{_IS})(?: now)?(?::\s*| +)|\s*(?:{_IS_UNSPACED})[:：]?\s*)"""
# A script without spaces ends a value, and so does its punctuation.
_BARE = r"""(?P<bare>[^\s"'`\\«»“”‘’\u0e00-\u0e7f\u2e80-\ud7af\uff00-\uffef]+)"""
# Without this, no form can match. It spares a text that is full of labels the slow ones.
_SOME_VALUE = r"[!-\u0dff\u0e80-\u2e7f\ud7b0-\ufeff\ufff0-\U0010ffff「]"
_QUOTED = r"""\\?["'`“‘«„「](?P<quoted>[^"'`”’»“」\n\\]+)\\?["'`”’»“」]"""
_VALUE = rf"""(?:\*\*)?(?:{_QUOTED}|["'`]?{_BARE})"""
_ITS_OWNER = r"""(?: (?:[^\s.,;:!?=()]+ ){0,5}?[^\s.,;:!?=()]+?)"""
_ASSIGNED = _GIVEN + _VALUE
_STATED = rf"(?P<owner>{_ITS_OWNER})??(?:(?:(?= )|(?<![a-z])){_SAID}|[:：](?!//)\s*){_VALUE}"
_BESIDE = rf"(?: saya)? (?![:=]){_VALUE}"
_ENDS_A_CLAUSE = r"[ \t]*(?:[.!,;)]?(?:[\r\n]|\Z)|[.!,] |and |but |if )|[。，]"

_PLACEHOLDER = (
    r"^(?:\$[A-Z_][A-Z\d_]*|\$[a-z_]+|[$#]?\{.*|\$\(.*|%\w+%|%\(.*|<.*|\[[^\]]*\]?|\([^)]*\)?)$|"
    r"(?i:^(.)\1*$|\.\.\.|…|xxxx|^(?:your|my|the|new|old|db|1)?[_ -]?pass(?:word)?$|[_ -]here$|"
    r"^(?:your|enter)[_ -]?[a-z_ -]+$)"
)
_CODE = (
    # A call or an index; an attribute; a path or a link; a password's hash; a hash's name.
    r"^[A-Za-z_][\w.]*[(\[](?:.*[)\]])?$|^[a-z_][\w.]*[(\[][^)\]]*$|^[a-z_]\w*(?:\.\w+){2,}$|"
    r"^[a-z_]\w*\.[a-z_]\w*$|^[~.]?/[\w.-]+/|://|\$\w{8,}\$|^[A-Z]+(?:_[A-Z]+\d?)+$|"
    r"(?i:^(?:sha-?\d+|md5|base64|[bs]crypt\d?|argon2\w*|pbkdf2|utf-?8|aes-?\d+|2fa|oauth2)$)|"
    # As in "a 6-digit code", and a variable that is named for what it holds.
    r"^\d+[-+][a-z]+$|^(?!pass)[a-z_]*_(?:pass|pwd)[a-z_]*\d?$"
)
# What is said of a password, and the types that code gives one.
_PREDICATE = (
    r"(?i).*(?:ed|ing|ly|ive|ble|less|ous|ant|ent|ory|ary|pass|password)|.*-.*|"
    r"(?:in)?(?:correct|valid|secure)|wrong|empty|blank|missing|weak(?:er)?|strong(?:er)?|short|"
    r"long(?:er)?|simple|complex|unique|random|secret|private|public|hidden|unknown|forgotten|"
    r"optional|essential|crucial|critical|enough|better|broken|stolen|reset|unset|string|"
    r"boolean|varchar|false|right|ready|there|below|above|again|known|given|shown|safer?|"
    r"falsch|ungültig|erforderlich|obligatoire|incorrect[aeo]|requis|неверный|неправильный"
)


def password_after(text: str) -> tuple[int, int]:
    """Where the password lies in the text that follows its label."""
    for form in (_ASSIGNED, _STATED, _BESIDE) if re.search(_SOME_VALUE, text) else ():
        if match := re.match(form, text):
            start, end = _span(match)
            if _is_password(
                text[start:end], match, ends=bool(re.match(_ENDS_A_CLAUSE, text[end:]))
            ):
                return start, end
    return 0, 0


def password_right_after(text: str) -> tuple[int, int]:
    """Where no space need stand between the two."""
    start, end = password_after(f" {text}")
    return (start - 1, end - 1) if end else password_after(text)


def password_assigned(text: str) -> tuple[int, int]:
    start, end = password_after(text) if re.match(_ASSIGNED, text) else (0, 0)
    return (start, end) if re.search(r"\d", text[start:end]) else (0, 0)


def number_after(text: str) -> tuple[int, int]:
    for form in (_ASSIGNED, _STATED, _BESIDE) if re.search(r"\d{3}", text) else ():
        if (match := re.match(form, text)) and re.fullmatch(r"\d{3,8}", text[slice(*_span(match))]):
            return _span(match)
    return 0, 0


def is_password(value: str, *_: str) -> bool:
    """For a place that holds nothing else, such as a command's flag."""
    return not (re.search(_PLACEHOLDER, value) or re.search(_CODE, value))


def _span(match: re.Match[str]) -> tuple[int, int]:
    if match["quoted"]:
        return match.span("quoted")
    value = match["bare"]
    # Only after a bare = does punctuation end one, as in a URL or a connection string.
    if match.string[: match.start("bare")] == "=":
        value = re.split("[,;&]", value)[0]
    value = value.partition("</")[0].rstrip(".,;:?").removesuffix("**")
    while value.endswith((")", "}")) and not re.search(r"[({]", value):
        value = value[:-1]
    return match.start("bare"), match.start("bare") + len(value)


def _is_password(value: str, match: re.Match[str], *, ends: bool) -> bool:
    if not 4 <= len(value) <= _LONGEST or not is_password(value):
        return False
    form = match.re.pattern
    has_digits, has_letters = any(map(str.isdigit, value)), any(map(str.isalpha, value))
    is_odd = has_digits or re.search(r"\w[!@#$%^&*+]+\w|[a-z][A-Z]{2}.*[a-z][A-Z]{2}", value)
    if len(value) >= 6 and has_letters and is_odd and " " not in value:
        return True
    if form == _BESIDE:
        return bool(match["quoted"]) and " " not in value and not re.fullmatch(_PREDICATE, value)
    lead = match.string[: match.start("quoted" if match["quoted"] else "bare")]
    if match["quoted"]:
        # A form's label or message is quoted too: `password: "Must be longer"`.
        return not (re.fullmatch(_PREDICATE, value) or re.match(r"[A-Z][a-z]* ", value))
    if value.isdigit():
        return ends or not value.isascii() or bool(re.search(_IS_UNSPACED, lead))
    # A plain word counts where it ends an English sentence, or stands alone after a colon.
    is_plain = form == _ASSIGNED and ":" in lead and match.string[match.end() - 1] not in ",;"
    is_told = form == _STATED and lead.endswith(" is ")
    word = value.rstrip("!")
    is_word = len(word) >= 5 and word.isalpha() and not re.fullmatch(_PREDICATE, word)
    return ends and is_word and (is_plain or is_told)
