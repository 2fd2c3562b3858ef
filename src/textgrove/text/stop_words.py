"""Words that say nothing about a text's subject."""

# Published English lists are either too short or hold subject words such as "computer", "system" and "bill".
# These are the function words and the light verbs.
_ENGLISH = """
    a about above after again against all am an and any are aren't as at be because been before being below
    between both but by can't cannot could couldn't did didn't do does doesn't doing don't down during each
    few for from further had hadn't has hasn't have haven't having he he'd he'll he's her here here's hers
    herself him himself his how how's i i'd i'll i'm i've if in into is isn't it it's its itself let's me more
    most mustn't my myself no nor not of off on once only or other ought our ours ourselves out over own same
    shan't she she'd she'll she's should shouldn't so some such than that that's the their theirs them
    themselves then there there's these they they'd they'll they're they've this those through to too under
    until up very was wasn't we we'd we'll we're we've were weren't what what's when when's where where's
    which while who who's whom why why's with won't would wouldn't you you'd you'll you're you've your yours
    yourself yourselves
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
    if language == "en":
        words = _ENGLISH.split()
        return words + sorted({word.replace("'", "") for word in words} - _NOT_CONTRACTIONS)
    from stopwordsiso import stopwords

    return sorted(word for word in stopwords(language) if not word.isdigit())
