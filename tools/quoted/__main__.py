"""Bring every quoted number up to date."""

from tools.quoted.pages import PAGES, refreshed

for page in PAGES:
    text = page.read_text(encoding="utf-8")
    if (new := refreshed(text)) != text:
        page.write_text(new, encoding="utf-8")
        print(f"Updated {page.name}. Read the sentences around its numbers.")
