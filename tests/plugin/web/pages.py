"""Runs the pages without a node, and reads them as text."""

import html
import re
from types import SimpleNamespace

from plugin.web.parts import Parts


def parts_without_workers(settings, folder, store, why_not_accepting=None):
    """Return a node's parts for pages that run in the test's process, on a real job store."""
    guard = SimpleNamespace(loss=lambda: None)
    idle = SimpleNamespace(problems=list, progress=dict, guard=guard, why_not_accepting=why_not_accepting)
    return Parts(settings, folder, store, idle, None, None, idle)


def csrf_token(visitor):
    return re.search('name="csrf_token" value="(.+?)"', visitor.get("/login").text)[1]


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<.+?>", " ", markup)).split())


def audit_lines(visitor, **search):
    (response := visitor.get("/audit", **search)).raise_for_status()
    return [plain(row) for row in re.findall(r"<tr><td.*?</tr>", response.text, re.DOTALL)]
