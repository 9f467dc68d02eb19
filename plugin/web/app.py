"""The web application is put together here, with the guards that hold for every route."""

import secrets

from flask import Flask, Response, render_template, request
from flask_wtf import CSRFProtect
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, NotFound, SecurityError
from werkzeug.middleware.proxy_fix import ProxyFix

from plugin.web import monitoring, stow, wording
from plugin.web.api import endpoints
from plugin.web.bodies import let_sender_finish, limit_body
from plugin.web.pages import (
    actions,
    administration,
    lab_list,
    login,
    second_read,
    signed,
    site,
    slide,
    status,
    upload,
    worklist,
)
from plugin.web.parts import Parts
from plugin.web.reading.blind import guard_blind_reading
from plugin.web.sessions import SecureWhereItCanBe

_FOR_MACHINES = monitoring, stow, endpoints
_PAGES = login, worklist, slide, actions, upload, site, status, administration, second_read, lab_list, signed
_LARGEST_FORM_BYTES = 2**16
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; worker-src blob:; "
        "style-src 'self' 'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='; "  # OpenSeadragon's one rule
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(parts: Parts) -> Flask:
    """Return the Flask application that serves a running node's pages, API, STOW-RS and monitoring."""
    app, settings = Flask(__name__), parts.settings
    app.extensions["node"] = parts
    if settings.ldap:
        from plugin.peers.ldap import LdapDirectory  # noqa: PLC0415 - 7 MB, which a listener without a directory is spared

        app.extensions["directory"] = LdapDirectory(settings.ldap, settings.tls)
    app.session_interface = SecureWhereItCanBe()
    app.config.update(
        # Otherwise a page from elsewhere could reach this one under a name of its own.
        TRUSTED_HOSTS=["127.0.0.1", "localhost", *settings.web_names],
        SECRET_KEY=secrets.token_bytes(32),
        SESSION_COOKIE_NAME=f"gleason-{settings.web_port}",  # browsers share cookies among a host's ports
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_TIME_LIMIT=None,
    )
    if settings.web_proxy:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=1, x_proto=1, x_host=1, x_prefix=1)  # type: ignore[method-assign]
    for module in (*_FOR_MACHINES, *_PAGES):
        app.register_blueprint(module.routes)
    wording.register(app)
    csrf = CSRFProtect(app)

    def is_for_machines() -> bool:
        """Tell whether the request is for a route that needs no login."""
        return request.endpoint == "static" or request.blueprint in (
            module.routes.name for module in _FOR_MACHINES
        )

    @app.before_request
    def guard() -> None:
        """Require a small body, a login, a CSRF token and sight, so that a new page is closed by default."""
        if request.routing_exception or is_for_machines():
            return
        if request.endpoint != "upload.take":
            limit_body(_LARGEST_FORM_BYTES)
        login.require_user()
        csrf.protect()
        guard_blind_reading()

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> HTTPException | Response | tuple[str, int]:
        """Show an error as a page that says what to do. Programs get it as it is."""
        if is_for_machines() or isinstance(error, SecurityError) or request.path.startswith("/dicom-web"):
            return error
        if isinstance(error, CSRFError) and request.endpoint == "login.log_in":
            return login.form("This page had been open for too long. Please log in again.")
        advice = error.description
        if isinstance(error, CSRFError):
            advice = "The form is out of date, and nothing was changed. Load its page again, and repeat it."
        elif advice == NotFound.description:
            advice = "There is no such page. If it was a slide's, the slide may have been deleted."
        elif error.code == 500:
            advice = "The node met a fault. Try again, and if it stays, show an administrator the node's log."
        if request.endpoint == "upload.take":
            return Response(advice, error.code, mimetype="text/plain")
        return render_template(
            "error.html", code=error.code, title=error.name, advice=advice
        ), error.code or 500

    @app.after_request
    def finish_slides(response: Response) -> Response:
        """Let the sender of a refused slide finish sending, so that it reads the answer."""
        if request.endpoint in ("upload.take", "stow.store"):
            let_sender_finish(response)
        return response

    @app.after_request
    def keep_private(response: Response) -> Response:
        """Add the headers that keep pages out of caches and frames, and scripts out of pages."""
        response.headers.update(_HEADERS)
        if request.endpoint == "static":
            response.headers["Cache-Control"] = "no-cache"
        return response

    return app
