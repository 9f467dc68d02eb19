"""The web application."""

import time
from contextlib import suppress
from ipaddress import ip_address

from flask import Flask, Response, abort, render_template, request
from werkzeug.exceptions import ClientDisconnected
from werkzeug.middleware.proxy_fix import ProxyFix

from models.findings import RESEARCH_USE_ONLY, grade_doubt
from plugin.peers.multipart import CHUNK_BYTES
from plugin.web import monitoring, stow
from plugin.web.parts import Parts

_SLIDES_PER_PAGE = 100
_LAST_PAGE = 10**9


def create_app(parts: Parts) -> Flask:
    app, settings = Flask(__name__), parts.settings
    app.extensions["node"] = parts
    # Otherwise a page from elsewhere could reach this one under a name of its own.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost", *settings.web_names]
    if settings.web_proxy:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=1, x_proto=1, x_host=1, x_prefix=1)  # type: ignore[method-assign]
    app.add_template_filter(grade_doubt)
    for module in (monitoring, stow):
        app.register_blueprint(module.routes)

    @app.get("/")
    def slides() -> str:
        if not settings.web_proxy and not ip_address(request.remote_addr or "").is_loopback:
            abort(403, "This page has no login, so it is shown only on the node itself or through a proxy.")
        page = min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)
        rows, total = parts.store.jobs.newest_slides(_SLIDES_PER_PAGE, (page - 1) * _SLIDES_PER_PAGE)
        return render_template(
            "slides.html",
            slides=rows,
            page=page,
            has_older=page * _SLIDES_PER_PAGE < total,
            settings=settings,
            problems=parts.health.problems(),
            model=parts.dispatcher.bundle.manifest.identity,
            notice=RESEARCH_USE_ONLY,
        )

    @app.template_filter()
    def local_time(seconds: float) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))

    @app.teardown_request
    def drain(_error: BaseException | None) -> None:
        """Cheroot would read the body of a refused request into memory all at once."""
        with suppress(ClientDisconnected, OSError, ValueError):
            while request.stream.read(CHUNK_BYTES):
                pass

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; frame-ancestors 'none'"
        response.headers["Cache-Control"] = "no-store"
        return response

    return app
