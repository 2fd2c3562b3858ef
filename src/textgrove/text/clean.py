"""Set aside what is no prose, for analysis only."""

import polars as pl


def prose(texts: pl.Series) -> pl.Series:
    """Each text without its code blocks, quoted lines and links. Paragraph breaks are kept."""
    noise = r"(?s:```.*?```|\{code[^}\n]*\}.*?\{code\})|(?m:^> .*$)|https?://\S+"
    texts = texts.fill_null("")
    cleaned = texts.str.replace_all(noise, " ").str.strip_chars()
    return cleaned.zip_with(cleaned != "", texts)
