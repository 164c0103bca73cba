"""Bring every quoted number up to date, and the README's tables as files."""

from tools.quoted import headlines
from tools.quoted.pages import PAGES, refreshed

headlines.FOLDER.mkdir(exist_ok=True)
for path, text in headlines.files().items():
    path.write_text(text, encoding="utf-8")
for page in PAGES:
    text = page.read_text(encoding="utf-8")
    if (new := refreshed(text)) != text:
        page.write_text(new, encoding="utf-8")
        print(f"Updated {page.name}. Read the sentences around its numbers.")
