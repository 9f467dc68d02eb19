"""The list of slides, and the health check."""

import time

from flask import Flask, Response, render_template, request

from models.bundle import ModelIdentity
from models.findings import RESEARCH_USE_ONLY, grade_doubt
from plugin.settings import Settings
from plugin.store.jobs import JobStore

_SLIDES_PER_PAGE = 100
_LAST_PAGE = 10**9


def create_app(settings: Settings, store: JobStore, model: ModelIdentity) -> Flask:
    app = Flask(__name__)
    # Otherwise a page from elsewhere could reach this one under a name of its own.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    app.add_template_filter(grade_doubt)

    @app.get("/")
    def slides() -> str:
        page = min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)
        rows, total = store.newest_slides(_SLIDES_PER_PAGE, (page - 1) * _SLIDES_PER_PAGE)
        return render_template(
            "slides.html",
            slides=rows,
            page=page,
            has_older=page * _SLIDES_PER_PAGE < total,
            settings=settings,
            model=model,
            notice=RESEARCH_USE_ONLY,
        )

    @app.get("/healthz")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.template_filter()
    def local_time(seconds: float) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; frame-ancestors 'none'"
        response.headers["Cache-Control"] = "no-store"
        return response

    return app
