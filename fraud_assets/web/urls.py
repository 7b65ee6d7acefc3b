"""Every address, with the role that it needs and its name in the audit trail. All need a sign-in but the public."""

from django.contrib.auth.decorators import login_not_required
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from fraud_assets.web import oidc, pages
from fraud_assets.web.access import ADMINISTRATOR, REVIEWER, SUPERVISOR, in_domain
from fraud_assets.web.views import actions, case, management, parties, people, queue, sign_in, trail

_PUBLIC = {
    "static/<name>": pages.static,
    "sign-in": sign_in.sign_in,
    "welcome/<token>": sign_in.welcome,
    "password/<int:person>/<token>": sign_in.set_password,
    "oidc": oidc.start,
    "oidc/callback": oidc.finish,
}
_OF_THE_OFFICE = {
    "": queue.overview,
    "sign-out": require_POST(sign_in.sign_out),
    "password": sign_in.change_password,
    "people": people.accounts,
    "trail": trail.of_accounts,
}
_TO_READ = {
    "": (queue.listing, REVIEWER, "viewed the queue"),
    "next": (queue.next_case, REVIEWER, "asked for the next case"),
    "export": (queue.export, REVIEWER, "exported a list"),
    "case": (case.show, REVIEWER, "viewed a case"),
    "case/rows": (case.all_rows, REVIEWER, "viewed a case's rows"),
    "case/judged": (case.judged, REVIEWER, "viewed a case as it was judged"),
    "case/attachment": (case.attachment, REVIEWER, "downloaded an attachment"),
    "case/letter": (case.letter, REVIEWER, "exported a request letter"),
    "case/report": (case.report, REVIEWER, "exported a report"),
    "party": (parties.show, REVIEWER, "viewed linked cases"),
    "parties": (parties.leading, REVIEWER, "viewed the leads"),
    "management": (management.show, SUPERVISOR, "viewed management"),
    "team": (people.team, ADMINISTRATOR, "viewed the team"),
    "trail": (trail.of_domain, ADMINISTRATOR, "viewed the audit trail"),
}
_TO_CHANGE = {
    "case/save": (actions.save_form, REVIEWER, "asked to save a case"),
    "assign": (actions.assign, REVIEWER, "asked to assign cases"),
    "approve": (management.approve, SUPERVISOR, "asked to approve a model"),
    "team/grant": (people.grant, ADMINISTRATOR, "asked to change a role"),
}

urlpatterns = [
    *(path(address, login_not_required(view)) for address, view in _PUBLIC.items()),
    *(path(address, view) for address, view in _OF_THE_OFFICE.items()),
    *(path(f"d/<domain>/{address}", require_safe(in_domain(*entry))) for address, entry in _TO_READ.items()),
    *(path(f"d/<domain>/{address}", require_POST(in_domain(*entry))) for address, entry in _TO_CHANGE.items()),
]
handler403, handler404, handler500 = pages.forbidden, pages.not_found, pages.failed
