"""Logging in and out, and who may do what."""

import re
import time

from flask import Blueprint, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from plugin.config.roles import Role
from plugin.store.users import user_name
from plugin.web.audit_trail import note
from plugin.web.parts import node
from plugin.web.sessions import Visit

routes = Blueprint("login", __name__)

_FOR_VIEWERS = "login", "worklist", "slide", "site", "status"  # blueprints; the others are for admins


def require_user() -> None:
    if request.endpoint == "login.log_in":
        return
    visit = node().sessions.find(session.get("token", ""))
    user = node().store.users.get(visit.name) if visit else None
    if not visit or not user or user.password_hash != visit.password_hash:
        if request.method != "GET":
            abort(401, "You are logged out, and nothing was changed. Log in, and repeat it.")
        abort(redirect(url_for("login.log_in", next=request.full_path.rstrip("?"))))
    g.user, g.visit, g.is_admin = user, visit, user.role == Role.ADMIN
    if "X-Refresh" not in request.headers:  # a page that is left open does not keep anyone logged in
        visit.active_at = time.monotonic()
    if request.blueprint not in _FOR_VIEWERS and not g.is_admin:
        abort(403, "Only an administrator can do this. Ask one, or log in as one.")


@routes.route("/login", methods=["GET", "POST"])
def log_in() -> ResponseReturnValue:
    parts, problem, status = node(), None, 200
    if request.method == "POST":
        name, address = user_name(request.form["name"])[:100], request.remote_addr or ""
        if minutes := parts.throttle.wait_minutes(name, address):
            problem, status = f"Too many attempts. Try again in {minutes} min.", 429
        elif user := parts.store.users.check(name, request.form["password"]):
            parts.throttle.forgive(name, address)
            parts.sessions.end(session.get("token", ""))
            session.clear()
            session["token"] = parts.sessions.begin(Visit(user.name, user.password_hash))
            note("logged in", user=user.name)
            wanted = request.args.get("next", "")
            is_ours = re.fullmatch(r"/(?![/\\])[!-~]*", wanted)
            return redirect(request.script_root + (wanted if is_ours else "/"))
        else:
            # An unknown name may be a password in the wrong field.
            note("failed to log in", user=name if parts.store.users.get(name) else "(unknown name)")
            problem, status = (
                "The name or the password is wrong. An administrator can set a new password.",
                401,
            )
    return render_template("login.html", problem=problem, has_users=bool(parts.store.users.all())), status


@routes.post("/logout")
def log_out() -> ResponseReturnValue:
    note("logged out")
    node().sessions.end(session["token"])
    session.clear()
    return redirect(url_for("login.log_in"))
