"""Users log in and out here, and each request is checked against their role."""

import logging
import re
import string
import time
from urllib.parse import quote

from flask import (
    Blueprint,
    abort,
    current_app,
    g,
    make_response,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue

from plugin.config.accounts import Role
from plugin.peers.directory import Account, Directory, DirectoryError, UnreliableDirectoryError
from plugin.store.schema import UserRow
from plugin.store.users import user_name
from plugin.web.audit_trail import note
from plugin.web.parts import node
from plugin.web.reading.pictures import viewer
from plugin.web.sessions import Visit

_logger = logging.getLogger(__name__)

routes = Blueprint("login", __name__)

# These are blueprints. The others are for admins.
_FOR_VIEWERS = "login", "worklist", "slide", "second_read", "lab", "site", "signed", "status"
_LONGEST_NAME = 256
_GROUPS_LIFE_S = 300


def require_user() -> None:
    """Set `g.user` for the request, or refuse it: to the login if logged out, or with 403 by role."""
    if request.endpoint == "login.log_in":
        return
    if not (user := _logged_in()):
        if request.endpoint == "login.log_out":
            abort(redirect(url_for("login.log_in")))
        if request.method not in ("GET", "HEAD"):
            abort(401, "You are logged out, and nothing was changed. Log in, and repeat it.")
        query = quote(request.query_string, string.punctuation)
        abort(redirect(url_for("login.log_in", next=quote(request.path) + (query and f"?{query}"))))
    g.user, g.is_admin = user, user.role == Role.ADMIN
    if "X-Refresh" not in request.headers:  # a page that is left open does not keep anyone logged in
        g.visit.active_at = time.monotonic()
    if request.blueprint not in _FOR_VIEWERS and not g.is_admin:
        abort(403, "Only an administrator can do this. Ask one, or log in as one.")


def form(problem: str | None = None, status: int = 200) -> tuple[str, int]:
    """Return the login page, with a problem to show if there is one."""
    is_unset = not node().settings.ldap and not node().store.users.all()
    page = render_template("login.html", problem=problem, is_unset=is_unset, has_directory=bool(_directory()))
    return page, status


@routes.route("/login", methods=["GET", "POST"])
def log_in() -> ResponseReturnValue:
    """Show the login page and, on POST, check the password and begin a login.

    A local user is checked by the node, and every other name by the directory.
    """
    if request.method != "POST":
        page = make_response(form())
        page.call_on_close(viewer)  # while the password is typed, so that the first slide need not wait
        return page
    parts, address = node(), request.remote_addr or ""
    typed, password = request.form["name"][:_LONGEST_NAME], request.form["password"]
    name, directory = user_name(typed), _directory()
    if minutes := parts.throttle.wait_minutes(name, address):
        return form(f"Too many attempts. Try again in {minutes} min.", 429)
    if not directory or _is_local(name):
        user = parts.store.users.check(name, password)
    else:
        try:
            account = directory.log_in(typed, password)
        except DirectoryError as error:
            _logger.error("The directory cannot be asked: %s", error)
            parts.throttle.take_back(name, address)
            advice = "Try again later, or use a local account. The node's log says why."
            return form(f"The hospital's directory cannot be asked. {advice}", 503)
        if account and (refusal := _why_refused(account)):
            parts.throttle.forgive(name, address)
            parts.sessions.end_of_directory_user(user_name(account.name))
            note("was refused with the directory's account", account.dn, user="(no user)")
            return form(refusal, 403)
        user = _admitted(account) if account else None
    if not user:
        # An unknown name may be a password in the wrong field.
        note("failed to log in", user=name if parts.store.users.get(name) else "(unknown name)")
        advice = "" if directory else " An administrator can set a new password."
        return form(f"The name or the password is wrong.{advice}", 401)
    parts.throttle.forgive(name, address)
    parts.sessions.end(session.get("token", ""))
    session.clear()
    session["token"] = parts.sessions.begin(Visit(user.name, user.password_hash))
    note("logged in through the directory" if user.directory_dn else "logged in", user=user.name)
    wanted = quote(request.args.get("next", ""), string.punctuation)
    return redirect(request.script_root + (wanted if re.match(r"/(?![/\\])", wanted) else "/"))


@routes.post("/logout")
def log_out() -> ResponseReturnValue:
    """End this login."""
    note("logged out")
    node().sessions.end(session["token"])
    session.clear()
    return redirect(url_for("login.log_in"))


def _directory() -> Directory | None:
    """Return the hospital's directory, or None if the settings name none."""
    directory: Directory | None = current_app.extensions.get("directory")
    return directory


def _logged_in() -> UserRow | None:
    """Return the user of this request's login, or None if it has ended.

    Every five minutes the directory is asked whether a hospital account may stay, and in which role.
    """
    visit = g.visit = node().sessions.find(session.get("token", ""))
    user = node().store.users.get(visit.name) if visit else None
    if not visit or not user or user.password_hash != visit.password_hash:
        return None
    directory = _directory()
    if not directory or not user.directory_dn or time.monotonic() - visit.confirmed_at < _GROUPS_LIFE_S:
        return user
    visit.confirmed_at = time.monotonic()
    try:
        account = directory.look_up(user.name)
    except UnreliableDirectoryError as error:
        _logger.error("The directory cannot be relied on: %s", error)
        account = None
    except DirectoryError as error:  # those who are at work can go on
        _logger.error("The directory cannot be asked: %s", error)
        return user
    if account and user_name(account.name) == user.name and not _why_refused(account):
        return _admitted(account)
    node().sessions.end_of_directory_user(user.name)
    note("was logged out, since the directory no longer admits them", user=user.name)
    return None


def _is_local(name: str) -> bool:
    """Tell whether a local user has this name."""
    user = node().store.users.get(name)
    return bool(user and not user.directory_dn)


def _why_refused(account: Account) -> str | None:
    """Return why a hospital account may not use the node, in words for its owner, or None if it may."""
    if account.is_locked:
        return "Your hospital account is locked or has expired. Ask the hospital's IT department."
    if not account.role:
        return "Your hospital account is in none of the groups that may use this node. Ask an administrator."
    if _is_local(account.name):
        return (
            f"The node has a local user named {user_name(account.name)}, so the hospital account of that "
            "name cannot log in. Use the local password, or have an administrator remove the local user."
        )
    return None


def _admitted(account: Account) -> UserRow | None:
    """Store a hospital account as a user with its present role, and return that user."""
    assert account.role
    return node().store.users.put_from_directory(account.name, account.dn, account.role, account.is_blind)
