"""The error that stands for a user's mistake."""


class TextgroveError(ValueError):
    """Something that the user can put right. The message says what is wrong and what to do."""
