"""A hook for MkDocs, where it reads the manual otherwise than a repository's viewer does."""

import re


def on_page_markdown(markdown: str, **_: object) -> str:
    # A link to a file of the repository has no page on the site.
    markdown = re.sub(r"\[([^]]+)\]\(\.\./[^)]*\)", r"\1", markdown)
    # In a table's code, a vertical bar needs no escape here, and would show the backslash.
    return re.sub(r"`[^`\n]+`", lambda code: code[0].replace(r"\|", "|"), markdown)
