"""Bring the quoted numbers, the README's tables as files, and the reports' verdicts up to date."""

from tools.quoted import claims, headlines
from tools.quoted.pages import PAGES, refreshed
from ulcbm_lib.run.report import VERDICTS

VERDICTS.write_text(claims.for_reports(), encoding="utf-8")
headlines.FOLDER.mkdir(exist_ok=True)
for path, text in headlines.files().items():
    path.write_text(text, encoding="utf-8")
for page in PAGES:
    text = page.read_text(encoding="utf-8")
    if (new := refreshed(text)) != text:
        page.write_text(new, encoding="utf-8")
        print(f"Updated {page.name}. Read the sentences around its numbers.")
