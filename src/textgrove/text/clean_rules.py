"""What is no prose, as regular expressions in the syntax of Rust's regex crate.

A search takes linear time. Replacing every match does too, so long as no failed attempt reads far past
the next match: a pattern that seeks a distant closing mark has a rule to itself. Word boundaries are ASCII,
as Unicode ones would put non-ASCII text on the slow engine.
"""

from enum import IntFlag, auto
from typing import NamedTuple


class Kind(IntFlag):
    """What is set aside. The names are those that users read."""

    NOTHING = 0
    MARKUP = auto()
    LINKS_AND_ADDRESSES = auto()
    CODE = auto()
    TRACES_AND_LOGS = auto()
    MENTIONS = auto()
    QUOTED_REPLIES = auto()
    MAIL_HEADERS = auto()
    GREETINGS_AND_SIGNATURES = auto()
    PUBLISHER_NOTES = auto()
    RECURRING_LINES = auto()
    SENDER_NAMES = auto()
    NON_ANSWERS = auto()


class Rule(NamedTuple):
    """Replace `pattern` by `by`, except in texts that match `unless`."""

    pattern: str
    by: str = ""
    unless: str | None = None


class Step(NamedTuple):
    """Rules for the texts that match `when`, which is quick to search for."""

    kind: Kind
    when: str
    rules: list[Rule]


def _any(words: str) -> str:
    """A pattern for any of these words, in which a tilde is a space."""
    return "(?:" + "|".join(words.split()).replace("~", " ") + ")"


_B = r"(?-u:\b)"
_GAP = r"[ \t]*"
_LINE = rf"(?m:^){_GAP}"
_END = rf"{_GAP}(?m:$)"
_WORD = "[0-9A-Za-z_]"
_NAME = r"[A-ZÀ-ÞĀ-žА-Я][A-Za-zÀ-žА-я.'’-]*"

SPACING = Step(
    Kind.NOTHING,
    r"[\r\xa0\x00-\x02]",
    [Rule(r"\r\n?", "\n"), Rule(r"[\xa0\x00-\x02]", " ")],
)
TIDYING = Step(
    Kind.NOTHING,
    r"  |[ \t\n]\n",
    [Rule(r"[ \t]+\n", "\n"), Rule(r"\n\n\n+", "\n\n"), Rule("  +", " ")],
)

# Markup

_BLOCK = _any("p div h[1-6] ul ol dl table blockquote section article header footer pre hr body html center")
_BREAK = _any("br li tr dt dd title")
_INLINE = _any("a b i u s em strong span font code tt small big sub sup inf mark strike del ins abbr cite")
_OTHER = _any(
    "td th thead tbody tfoot img meta link head nav main figure figcaption details summary nobr o:p"
)
_TAG = f"(?:{_BLOCK}|{_BREAK}|{_INLINE}|{_OTHER}|script|style)"
_REST = r"(?:\s+[a-z:-]+\s*=[^<>]*)?\s*/?>"
# A lone tag, as in "how to centre a <div>", is being talked about.
_IS_HTML = rf"(?i-u:</{_TAG}>|<br ?/>|<br>[[:graph:]]|[[:graph:]]<br>|<(?:a href|img src)=)"
HTML = Step(
    Kind.MARKUP,
    _IS_HTML,
    [
        Rule(r"(?is)<style[ >].*?</style>", " "),
        Rule(r"(?is)<script[ >].*?</script>", " "),
        Rule(rf"(?i)</?{_BLOCK}{_REST}", "\n\n"),
        Rule(rf"(?i)<{_BREAK}{_REST}\n?", "\n"),
        Rule(rf"(?i)</?{_INLINE}{_REST}"),
        Rule(rf"(?i)</?(?:{_OTHER}|{_BREAK}){_REST}|<[!?](?:doctype|xml)[^<>]*>", " "),
    ],
)
# Feeds lose the ampersand: "Britain #39;s".
BROKEN_ENTITIES = Step(
    Kind.MARKUP,
    "(?: #[0-9]{2,4}| quot| amp|&amp;#?[0-9A-Za-z]+);",
    [
        Rule("&amp;(#?[0-9A-Za-z]+;)", "&${1}"),
        Rule(" (#(?:3[469]|1[45][0-9]|82[0-9]{2})|quot|amp);", "&${1};"),
    ],
)
ENTITY = "&(?:#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6}|[A-Za-z][A-Za-z0-9]{1,9});"

_URL = r"(?:(?:https?|ftp)://|mailto:)"
WIKI = [
    Step(Kind.MARKUP, "<!--", [Rule(r"(?s)<!--[\s\[].*?-->", " ")]),
    Step(
        Kind.MARKUP,
        r"[{`]",
        [
            Rule(r"\{(?:code|noformat|quote|panel|color)(?::[^{}\n]*)?\}|```+[a-z+#]*(?m:$)|```+", " "),
            Rule(r"\{[*_+-]\}|\{\{\{\}|\{\}\}\}"),
            Rule(r"\{\{([^{}\n]+)\}\}", "${1}"),
            Rule(r"`([^`\n ]+)`", "${1}"),
        ],
    ),
    Step(
        Kind.MARKUP,
        r"\]\(|\|http|\[\^|\.(?:png|PNG|jpe?g|JPG|gif)[|!]",
        [
            Rule(r"!\[[^\[\]\n]*\]\([^()\n]*\)|![^!\s][^!\n|]*\.(?i:png|jpe?g|gif)(?:\|[^!\n]*)?!", " "),
            Rule(rf"\[([^\[\]\n]*)\]\((?:{_URL}|[#/]|\.\.?/)[^()\n]*\)", "${1}"),
            Rule(rf"\[([^\[\]\n|]*)\|{_URL}[^\[\]\n]*\]", "${1}"),
            Rule(r"\[\^[^\[\]\n]+\.[a-z]+\]"),
        ],
    ),
    Step(
        Kind.MARKUP,
        r"## |(?:\A|\n)(?:h[1-6]\.|bq\.|#) |\*\*|\[[ xX]\] ",
        [
            Rule(r"(?m)^(?:h[1-6]\.|bq\.|#{2,6}) +|\A# +|^ *[-*] \[[ xX]\] "),
            Rule(r"(^|[\s(])\*\*([A-Za-zÀ-ž][^*\n]*[^*\s])\*\*", "${1}${2}"),
        ],
    ),
]

LINKS = [
    Step(
        Kind.LINKS_AND_ADDRESSES,
        r"://|www\.|mailto:|\[cid:",
        [
            Rule(
                rf"[<\[]?(?:{_URL}|{_B}www\.[0-9A-Za-z-]+\."
                rf"|{_B}cid:)[!#-;=?-\\^-~À-ž]*[0-9A-Za-z/=_#-][>\]]?",
                " ",
            )
        ],
    ),
    Step(
        Kind.LINKS_AND_ADDRESSES,
        "@",
        [Rule(r"<?[0-9A-Za-z_.%+!$=-]+@(?:[0-9A-Za-z_-]+\.)+[A-Za-z]{2,}>?", " ")],
    ),
]
_ANNOTATION = _any("""
    Override Autowired Test Deprecated Transactional Inject Bean Component Entity Value Nullable NotNull
    Service Controller RequestMapping Configuration Input Output property staticmethod classmethod dataclass
    media import font-face keyframes param return interface synthesize selector
""")
_ABOUT_CODE = "(?i:annotat|decorator)|Hibernate|Spring|JPA|JUnit|Java|Objective-C|CSS"
MENTIONS = Step(
    Kind.MENTIONS,
    r"@|\[~",
    [
        Rule(r"\[~[^\[\]\s]+\]|<@[!&]?[0-9A-Z]+>"),
        # An annotation or a package, such as @angular/core, is no person.
        Rule(rf"(^|[\s(,.])@({_ANNOTATION}{_B}|[A-Za-z]+[/(])", "${1}${2}"),
        Rule(rf"(?m)(^|[\s(,.])@[A-Za-z_][0-9A-Za-zÀ-ž_]+(?:[.-]{_WORD}+)*:?", "${1}", unless=_ABOUT_CODE),
    ],
)

# Code

CODE = Step(
    Kind.CODE,
    r"```|~~~|\{code|\{noformat|<pre[ >]",
    [
        Rule(r"(?s)\{code(?::[^{}\n]*)?\}.*?\{code\}", "\n\n"),
        Rule(r"(?s)\{noformat(?::[^{}\n]*)?\}.*?\{noformat\}", "\n\n"),
        Rule(r"(?s)```+[^`].*?```+", "\n\n"),
        Rule(r"(?ms)^~~~[a-z]*\n.*?\n~~~$", "\n\n"),
        Rule(r"(?s)<pre[ >].*?</pre>", "\n\n"),
    ],
)
_FRAME = (
    r"(?:at (?:[0-9A-Za-z_$<>`/@+\[\],-]+\.)+[0-9A-Za-z_$<>`\[\],|]+\([^()\n]*\)"
    r"(?: in .*:line [0-9]+| ~?\[.*\])?"
    r"|at (?:[^\n()]+ \([^()\n]+:[0-9]+:[0-9]+\)|[^\s()]*[./][^\s()]*:[0-9]+:[0-9]+)"
    r"|\.\.\. [0-9]+ (?:more|common frames omitted)|--- End of .* ---)"
)
_THROWN = (
    r"(?:Caused by: |Exception in thread .* |Uncaught "
    r"|Unhandled exception. )?[0-9A-Za-z_.$]*(?:Exception|Error|Throwable)(?::.*)?"
)
_LEVEL = _any("TRACE DEBUG INFO NOTICE WARN WARNING ERROR SEVERE FATAL CRITICAL")
_TIME = "[0-9]{2}:[0-9]{2}:[0-9]{2}"
_STAMP = (
    rf"\[?(?:[0-9]{{2,4}}[-/.][0-9]{{2}}[-/.][0-9]{{2,4}}[ T]|[A-Z][a-z]{{2}} +[0-9]+,? "
    rf"(?:[0-9]{{4}} )?)?{_TIME}"
)
TRACES = [
    Step(
        Kind.TRACES_AND_LOGS,
        r'Traceback \(most|", line [0-9]',
        [
            Rule(
                rf'(?m)(?:Traceback \(most recent call last\):\n+)?(?:^{_GAP}File ".*", line [0-9].*\n?'
                r"(?:^    .*\n?)*)+"
                rf"(?:^{_THROWN}$)?|^During handling of the above exception.*|^The above exception was the.*"
            )
        ],
    ),
    Step(
        Kind.TRACES_AND_LOGS,
        r"at [^\s(]+\(|:[0-9]+:[0-9]+(?:\)|\n|\z)",
        [
            # A first line is a title, even if it names the exception.
            Rule(rf"(?:\n{_GAP}{_THROWN})?(?:\n\s*{_FRAME}{_END})+"),
            Rule(
                r"\sat [0-9A-Za-z_$<>./]+ ?\((?:[0-9A-Za-z_$]+\.[a-z]+:[0-9]+|Native Method|Unknown Source)\)"
            ),
        ],
    ),
    Step(
        Kind.TRACES_AND_LOGS,
        rf"{_LEVEL}|:[0-9]{{2}}\.[0-9]{{3}}Z\]|\]: ",
        [
            Rule(
                rf"{_LINE}(?:{_STAMP}(?:.*{_B}{_LEVEL}{_B}|\.[0-9]+Z\]| [^ \n]+ [^ \n]+\[[0-9]+\]: )"
                rf"|\[?{_LEVEL}[\]:]? +{_STAMP}).*\n?"
            ),
            Rule(rf"\n{_GAP}\[{_LEVEL}\].*(?:\n+{_GAP}\[{_LEVEL}\].*)+"),
        ],
    ),
]

# Mail

_FROM = _any("From Von De Da Van Från Fra Od От 发件人 差出人")
_SENT = _any(
    "Sent Date Gesendet Datum Envoyé Enviado Enviado~el Fecha Inviato Data Verzonden 发送时间 送信日時"
)
_SUBJECT = _any("Subject Betreff Objet Asunto Oggetto Onderwerp Assunto Ämne Тема 主题 件名")
_FIELD = _any(rf"""
    {_FROM} {_SENT.replace(" ", "~")} To Cc CC Bcc An À A Para Aan 收件人 宛先 Importance Attachments Sender
    Organization Organisation Lines Distribution Newsgroups References Received Expires Originator Keywords
    Summary Path Supersedes Approved Disclaimer Article-I\.D\. [A-Z][A-Za-z]*(?:-[A-Za-z]+)+
""")
_COLON = r" ?[:：]"
_HEADER = rf"{_FIELD}{_COLON}.*(?:\n[ \t]+[^\s].*)*(?:\n|\z)"
_FORWARDED = (
    r"(?i)\A(?:\[[^\]\n]*\] *)?(?:Subject: *)?(?:fwd?|wg|tr|rv) ?:|forwarded message|\nSubject: fwd?:"
)
_ORIGINAL = _any(
    "Original~Message Ursprüngliche~Nachricht Message~d'origine Mensaje~original Messaggio~originale"
)
_WROTE = _any("wrote writes schrieb a~écrit escribió ha~scritto schreef escreveu skrev napisał 写道")
_ON = _any("On Am Le El Il Op Em Den 在")
_DATED = rf"{_ON} [^\n]*(?:[0-9]:[0-9]{{2}}|@)[^\n]*\n?[^\n]*{_WROTE}[^\n:]*{_COLON}{_END}"
_MAYBE_QUOTED = rf"{_GAP}(?:[|:] ?)?>.*"
# Not ">50% slower", ">= 3" or ">_<".
_QUOTED = rf"{_GAP}(?:(?:[|:] ?>|>>).*|> *(?:[^\s0-9=$€£._<:].*)?)(?m:$)"
QUOTES = [
    Step(
        Kind.QUOTED_REPLIES,
        rf"\n\*?{_FROM}{_COLON}|-- ?{_ORIGINAL}",
        [
            Rule(
                rf"\n(?:{_GAP}--+ ?{_ORIGINAL} ?--|(?:_+\n+|\n)\*?{_FROM}{_COLON}.*\n"
                rf"(?:.+\n)?\*?{_SENT}{_COLON}.*\n"
                rf"(?:.+\n){{0,4}}\*?{_SUBJECT}{_COLON})(?s:.*)",
                unless=_FORWARDED,
            )
        ],
    ),
    Step(
        Kind.QUOTED_REPLIES,
        rf"{_WROTE}[^\n:]*{_COLON}{_GAP}(?:\n|\z)",
        [
            Rule(rf"\n(?:[:}}](?: |(?m:$))|{_GAP}[:}}|#%]?[A-Z]{{0,3}}>)", "\n> "),
            Rule(rf"\n{_DATED}(?s:.*)", unless=rf"\n{_GAP}>|{_FORWARDED}"),
            Rule(rf"{_LINE}{_DATED}"),
            Rule(rf"{_LINE}(?:In (?:article )?<.*\n?.*|.*@.*){_WROTE}:{_END}"),
            Rule(rf"\n.*{_WROTE}[^\n:]*{_COLON}\s*\n{_GAP}>", "\n>"),
        ],
    ),
    Step(Kind.QUOTED_REPLIES, ">", [Rule(rf"(?m:^)(?:{_MAYBE_QUOTED}\n)*{_QUOTED}(?:\n{_MAYBE_QUOTED})*")]),
    Step(Kind.QUOTED_REPLIES, "\n:", [Rule(r"(?:\n:(?: .*)?(?m:$)){2,}")]),
]
_REPLY = r"(?:(?i:re|fwd?)|AW|Aw|WG|SV|Sv|TR|RV|Antw|Odp|回复|答复|转发)(?:\[[0-9]+\])? ?[:：]"
_LIST_TAG = r"\[(?:(?i:[a-z0-9.-]+[-_](?:list|l|users?|dev|devel|discuss|announce|help|talk)|external|ext))\]"
HEADERS = [
    Step(
        Kind.MAIL_HEADERS,
        rf"(?:\A|\n){_FROM}{_COLON}",
        [
            Rule(rf"(?im)^{_GAP}(?:--+ ?(?:Forwarded message|{_ORIGINAL}) ?--+|Begin forwarded message:)"),
            Rule(rf"(?m:^)(?:{_HEADER})+{_SUBJECT}{_COLON} *", "\x01"),
            Rule(rf"(?m:^){_SUBJECT}{_COLON} *(.*\n)(?:{_HEADER})+", "\x01${1}"),
            Rule(rf"\x01(.*\n)(?:{_HEADER})+", "${1}"),
            Rule(rf"\x01|(?m:^){_FROM}{_COLON}.*@.*\n(?:{_HEADER})+"),
        ],
    ),
    Step(
        Kind.MAIL_HEADERS,
        rf"\A *(?:{_REPLY}|\[)",
        # A list puts its tag before "Re:". Otherwise "[urgent]" is part of the subject.
        [Rule(rf"\A *(?:(?:\[[^\[\]\s]+\] *)?(?:{_REPLY} *)+(?:{_LIST_TAG} *)?|{_LIST_TAG} *)+")],
    ),
]

_HELLO = _any("""
    Hi Hello Hey Dear Greetings Good~(?:[Mm]orning|[Aa]fternoon|[Ee]vening) Hallo Liebe[rs]?
    Guten~(?:Tag|Morgen) Sehr~geehrter? Bonjour Salut Cher Chère Hola Estimad[oa]s? Ciao Gentile Buongiorno
    Beste Hoi Olá Hej
""")
_EVERYONE = _any("all everyone there team folks guys support zusammen Damen~und~Herren Sir~or~Madam à~tous")
_BYE = _any("""
    (?:(?:with~)?(?:best|kind|kindest|warm|many)~|thanks~(?:and|&)~)?(?:regards|wishes|thanks) thank~you
    cheers thanks~(?:in~advance|again|a~lot) best all~the~best (?:yours~)?sincerely
    yours(?:~truly|~faithfully)? thx thanx
    (?:mit~)?(?:freundlichen?|besten?|viele|liebe)~gr(?:ü|ue)(?:ß|ss)en? gruß mfg danke cordialement merci
    saludos un~saludo atentamente gracias cordiali~saluti grazie met~vriendelijke~groet(?:en)?
    atenciosamente
""")
_SIGN_OFF = rf"\n{_GAP}(?i:{_BYE})"
_SIGNED = rf"{_SIGN_OFF}(?:[,.!]*{_GAP}\n\s*|, +)(?:-+ ?)?{_NAME}(?: {_NAME}){{0,2}}{_END}"
# A line of a signature is short, and neither a sentence nor a postscript.
_CARD = r"(?:[^P\s]|P[^.Ss\n])(?:[^\n]{0,70}(?:[^.?!:\s]|(?:Inc|Ltd|Co|Corp)\.))?"
SIGNATURES = [
    Step(
        Kind.GREETINGS_AND_SIGNATURES,
        r"Sent from |Get Outlook|Von meinem |Envoyé de |Enviado desde ",
        [
            Rule(
                rf"{_LINE}(?:Sent from (?:my|Mail for|Yahoo|Outlook)|Get Outlook for"
                r"|Von meinem [^ \n]+ gesendet"
                rf"|Envoyé de mon|Enviado desde mi)(?: [^ \n,]+){{0,3}}{_END}"
            )
        ],
    ),
    Step(
        Kind.GREETINGS_AND_SIGNATURES,
        r"intended (?:recipient|solely|only)|(?:received|receive) this (?:e-?mail|message) in error",
        [
            Rule(
                rf"\n{_GAP}(?:CONFIDENTIAL|DISCLAIMER|Confidentiality|Disclaimer|The information "
                r"(?:contained|in this)"
                r"|This (?:e-?mail|message|communication),? (?:and any|\(?including|(?:is|may \w+|contains) "
                r"(?:confidential|privileged|intended))).*(?:\n.+)*"
            )
        ],
    ),
    Step(
        Kind.GREETINGS_AND_SIGNATURES,
        r"\n--|__\n.* mailing list",
        [
            Rule(r"\n_{20,}\n.* mailing list.*(?:\n.+)*"),
            Rule(rf"\n-- ?{_NAME}(?: {_NAME}){{0,2}}\s*\z"),
            Rule(r"\n-- (?:\n+.+){1,20}\s*\z"),
            Rule(r"\n--(?:\n+.{1,80}){1,8}\s*\z", unless=r"\n--\n(?s:.*)\n--\n"),
        ],
    ),
    Step(
        Kind.GREETINGS_AND_SIGNATURES,
        rf"{_SIGN_OFF}(?:[,.!]|{_END})",
        [
            Rule(rf"{_SIGNED}(?:\n\s*{_CARD}{_END}){{0,6}}\s*\z"),
            Rule(rf"{_SIGNED}|{_SIGN_OFF}[,.!]*\s*\z"),
        ],
    ),
    Step(
        Kind.GREETINGS_AND_SIGNATURES,
        rf"\A(?:.*\n)?\s*{_HELLO}{_B}",
        [
            Rule(
                rf"\A(.*\n)??\s*{_HELLO}(?:(?: {_EVERYONE})?[,.!:]*{_END}| {_EVERYONE},|"
                rf"(?: {_NAME}){{1,3}},{_END})"
                rf"|\A(.*\n)??\s*(?:Hi|Hello|Dear|Hallo|Bonjour|Hola)(?: (?:M[rs]+|Dr)\.?)?(?: {_NAME})?,",
                "${1}${2}",
                unless="Hello,? (?i:world|kitty)",
            )
        ],
    ),
]

LEADING_TAG = r"\A\[[^\[\]\s]{1,40}\]"

# Abstracts

_YEAR = "(?:19|20)[0-9]{2}"
_ABBREVIATED = r"(?:[A-Z]|Ltd|Inc|Co|al|Corp|Pvt|Pte)\."
_HOLDER = rf"(?:{_B}{_ABBREVIATED}|[^.\n©])*"
_YEARS = rf"{_YEAR}(?:[-–]{_YEAR})?[,.]?"
_CLAIM = (
    rf"(?:(?:(?:Crown )?Copyright:? )?(?:© ?(?:{_YEARS} ?)?|\([Cc]\) {_YEARS} )|Copyright {_YEARS} )"
    r"(?:by |the )?(?:[A-ZÀ-Þ]|$)"
)
_RIGHTS = r"(?: *(?:Published by|Licensee|All [Rr]ights [Rr]eserved|This is an open access article)"
PUBLISHERS = Step(
    Kind.PUBLISHER_NOTES,
    rf"©|\([Cc]\) {_YEAR}|Copyright |ights [Rr]eserved|\[No ",
    [
        Rule(r"(?i)\[No (?:abstract|title) available\]"),
        # Only at the start of a sentence: "the © 2019 in the footer is old" is prose.
        Rule(
            rf"(?m)(^|[.!?][\"')\]]? ){_GAP}{_CLAIM}"
            rf"{_HOLDER}(?:\.|$){_RIGHTS}{_HOLDER}(?:\.|$))*",
            "${1}",
        ),
        Rule(r"(?m)(^|[.!?] )All [Rr]ights [Rr]eserved(?:\.|$)", "${1}"),
    ],
)

# Matched against the whole text, in lower case, once all but its letters and digits are gone.
NON_ANSWERS = """
    na nan nil null none nothing nothingelse nothingtoadd nothingreally nocomment nocomments noanswer noidea
    noopinion notapplicable notavailable notsure dontknow idontknow idk nothanks
    ka keine keineangabe keineangaben keineahnung keinkommentar nichts nix weißnicht weissnicht entfällt
    ras rien aucun aucune rienàsignaler sanscommentaire pasdecommentaire jenesaispas nsp néant
    nada ninguno ninguna sincomentarios nosé nsnc noaplica nenhum nenhuma semcomentários nãosei
    niente nulla nessuno nessuna nessuncommento nonso nvt geen niets geenidee geenmening geencommentaar
    inget ingenting vetinte brak niewiem yok нет ничего незнаю безкомментариев
    无 無 没有 沒有 暂无 不知道 なし 特になし 特にありません 없음 없습니다 ไม่มี لايوجد
""".split()  # noqa: SIM905
