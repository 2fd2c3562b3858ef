"""Words that say nothing about a text's subject."""

import stopwords

# The package's English list is short. These are the other function words and the light verbs; longer
# published lists also hold subject words such as "computer", "system" and "bill".
_ENGLISH = """
    across actually ago ain't almost alone along already also although always among amongst another anybody
    anyhow anyone anything anyway anywhere around away became become becomes becoming behind beside besides
    beyond came can come comes coming could've despite done either else elsewhere enough especially etc even
    ever every everybody everyone everything everywhere except gave get gets getting give given gives giving
    go goes going gone gonna got gotten hence however indeed instead it'd it'll just keep keeps kept least
    less let lets made make makes making many may maybe meanwhile might moreover mostly much must neither
    never nevertheless nobody none nothing now nowhere often one ones onto others otherwise per perhaps please
    put puts putting quite rather really said say saying says seem seemed seeming seems several shall
    should've since somebody somehow someone something sometime sometimes somewhat somewhere still take taken
    takes taking that'll thereby therefore though throughout thus together took toward towards unless upon us
    via well went whatever whenever whereas whereby wherever whether whichever whoever whose will within
    without would've yet
"""
_NOT_CONTRACTIONS = {"hell", "id", "ill", "shed", "shell", "wed"}


def stop_list(language: str) -> list[str]:
    """The stop words of a language, given its ISO 639-1 code; none if it has no list."""
    words = stopwords.safe_get_stopwords(language)
    if language == "en":
        words = [*words, *_ENGLISH.split()]
        words += sorted({word.replace("'", "") for word in words} - _NOT_CONTRACTIONS)
    return [word for word in words if word]
