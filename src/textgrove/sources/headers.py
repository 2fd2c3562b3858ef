"""What a column's header says about its contents."""

import re
import unicodedata
from functools import lru_cache


def _any(words: str) -> str:
    """A pattern for any of the words, in which "_" stands for a space."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


# What one row may be. "Ticket id" is the row's own id; "customer id" is another thing's.
_ROW = _any(
    "doc document issue ticket case incident review response respondent comment message post tweet article "
    "record row item feedback complaint answer submission paper bug request entry question email mail news "
    "story survey note text conversation work_item"
)
_TITLE = _any(
    "title summary subject headline heading ti short_description titel betreff zusammenfassung überschrift "
    "titre objet sujet título titulo asunto assunto titolo oggetto onderwerp tytuł заголовок тема "
    "标题 標題 タイトル 件名 제목"
)
_BODY = _any(
    "texts? body description abstract contents? message reviews? ab full_text fulltext selftext tweet "
    "narrative details document article sentence utterance transcript post complaint beschreibung inhalt "
    "nachricht texte contenu résumé texto descripción descripcion contenido mensaje resumen descrição "
    "conteúdo testo descrizione tekst omschrijving beschrijving opis treść текст описание сообщение "
    "内容 內容 正文 文本 描述 本文 テキスト 내용 본문"
)
_ANSWER = _any(
    "comments? feedback answers? responses? notes? remarks? verbatim question query suggestions? "
    "kommentare? antwort anmerkungen commentaires? avis réponse comentarios? comentários? respuesta "
    "commento opmerkingen комментарий отзыв 评论 コメント 댓글"
)
_DATE = _any(
    "date time datetime timestamp datum fecha дата 日期 时间 日付 日時 날짜 zeitstempel horodateur at"
)
_MADE = _any(
    "created creation create opened submitted submission published publication posted sent received "
    "recorded reported erstellt créé creado"
)

_KINDS = {
    "title": rf"(?:{_ROW} ?)?{_TITLE}",
    "body": rf"(?:(?:{_ROW}|{_ANSWER}|raw|full|long|plain|main|customer|user|consumer complaint) ?)?{_BODY}",
    "answer": rf"(?:(?:{_ROW}|customer|user|open|other|additional) )?{_ANSWER}",
    "id": rf"id|uuid|guid|eid|ut(?: unique wos id)?|pmid|nr|id str|{_ROW} ?(?:id|key|number|no|nr)|编号|番号",
    "maybe id": r"key|number|no|nummer|#|ref|reference|identifier|uid|lfd nr|numéro|número|номер",
    "created": rf"(?:date )?{_MADE}(?: ?(?:{_DATE}|on|am|le|utc))*",
    "date": rf"(?:{_ROW} ?)?{_DATE}(?: time| utc)?",
    "year": r"(?:publication |pub )?year|py|jahr|année|año|ano|anno|jaar|год|年份",
    "other date": r".*\b(?:birth|birthday|born|dob|geburtsdatum|due|expiry|expires|deadline|version)\b.*",
    "not text": (
        r"(?:\w+ ){0,2}(?:ids?|urls?|links?|doi|e ?mail|address(?:es)?|adresse|street|phone|authors?|name|"
        r"username|affiliations?|assignee|reporter|creator|references|path|agent)|"
        r"from|to|cc|labels?|(?:source|job) title|(?:sub)?topic(?: textgrove)?|authors with affiliations"
    ),
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}


def folded(header: str) -> str:
    """A header without regard to letter case, spacing or the way its accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", header).casefold().split())


@lru_cache(maxsize=4096)
def _words(header: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|^#$", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))))


def kind_of(header: str) -> str | None:
    """A key of `_KINDS`, "question" for what reads like a survey's question, or None."""
    if header.rstrip().endswith(("?", "？")) or len(header) > 60:
        return "question"
    words = _words(header)
    kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(words)), None)
    return kind or ("question" if words.count(" ") >= 3 or re.match(r"q ?\d", words) else None)


def is_known(header: str) -> bool:
    """Whether a cell is the usual name of a text, id or date column."""
    return kind_of(header) in ("title", "body", "answer", "id", "created", "date", "year")
