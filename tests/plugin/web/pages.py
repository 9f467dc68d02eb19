"""Reads the pages as text."""

import html
import re


def csrf_token(visitor):
    return re.search('name="csrf_token" value="(.+?)"', visitor.get("/login").text)[1]


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<.+?>", " ", markup)).split())


def audit_lines(visitor, **search):
    (response := visitor.get("/audit", **search)).raise_for_status()
    return [plain(row) for row in re.findall(r"<tr><td.*?</tr>", response.text, re.DOTALL)]
