"""A case whose slides are all deleted has a page for as long as its retraction is held up."""

import re

from conformance.pacs import Pacs
from plugin.config.accounts import Role
from plugin.web.app import create_app
from tests.plugin.lab import TOKEN, started_lab
from tests.plugin.web.pages import parts_without_workers


def test_a_refused_retraction_can_be_seen_and_sent_again(tmp_path):
    with Pacs() as pacs, started_lab(tmp_path, pacs=pacs.address) as lab:
        lab.store.users.put("ada", Role.ADMIN, TOKEN)
        client = create_app(parts_without_workers(lab.settings, lab.folder, lab.store)).test_client()

        def post(path, page, **fields):
            token = re.search('name="csrf_token" value="(.+?)"', client.get(page).text)[1]
            return client.post(path, data=fields | {"csrf_token": token})

        post("/login", "/login", name="ada", password=TOKEN)
        slide = lab.slide("S-1-A1")
        lab.deliver()
        lab.delete(slide)
        assert client.get("/cases/1").status_code == 404
        pacs.answer = lambda dataset: 0xA700
        lab.deliver()
        assert "Resend the summary" in client.get("/cases/1").text
        assert post("/cases/1/resend", "/cases/1").location == "/"
        pacs.answer = lambda dataset: 0
        lab.deliver()
        assert client.get("/cases/1").status_code == 404
