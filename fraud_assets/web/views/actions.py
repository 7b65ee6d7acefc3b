"""What each form on a case's page adds to the case. Nothing is overwritten, so two people can save at once."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import parse_qsl

from django import forms
from django.conf import settings
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.core.validators import MinValueValidator
from django.db import transaction
from django.http import Http404, HttpResponse, HttpResponseRedirect

from fraud_assets.cases import events
from fraud_assets.cases.case import Case, load_cases
from fraud_assets.cases.db.history import cases_of, events_of
from fraud_assets.cases.db.models import Attachment, Event
from fraud_assets.cases.db.saving import Author, judged_tables, save
from fraud_assets.cases.events import Change, Standing
from fraud_assets.cases.shown import Shown
from fraud_assets.core.errors import UserError
from fraud_assets.web.access import SUPERVISOR, Visit, colleagues
from fraud_assets.web.lists import CaseList
from fraud_assets.web.pages import cleaned, whole_number
from fraud_assets.web.views.case import load_case, salt

_OUTCOMES = [(name, name) for name in events.LABELS]
_ENDINGS = (events.WITHDRAWAL, events.RECEIPT)
_KEEP = "*"  # as the assignee of many cases: each keeps its own. No name can be this.


class _Fields(forms.Form):
    """Of all the forms. Each action requires those that it needs."""

    outcome = forms.ChoiceField(choices=_OUTCOMES)
    note = forms.CharField(max_length=events.LONGEST_NOTE)
    assignee = forms.CharField(max_length=events.LONGEST_NAME)
    # A browser takes a year typed as 31 for 0031, which no workbook can hold.
    due = forms.DateField(
        input_formats=["%Y-%m-%d"],
        validators=[MinValueValidator(date(1900, 3, 1), "Give all four digits of the year.")],
    )
    loss_found = forms.DecimalField(min_value=0, max_value=events.LARGEST_LOSS, decimal_places=2)
    loss_recovered = forms.DecimalField(min_value=0, max_value=events.LARGEST_LOSS, decimal_places=2)
    referral = forms.CharField(max_length=events.LONGEST_NAME)
    number = forms.IntegerField()
    file = forms.FileField(max_length=255)


def _typed(visit: Visit, required: Sequence[str]) -> dict[str, Any]:
    form = _Fields(visit.request.POST, visit.request.FILES)
    for name, field in form.fields.items():
        field.required = name in required
    typed = cleaned(form)
    losses = {
        name: f"{typed[name]:.2f}" for name in (events.LOSS_FOUND, events.LOSS_RECOVERED) if typed[name] is not None
    }
    texts = {name: "" if typed[name] is None else str(typed[name]) for name in events.FIELDS}
    return typed | texts | losses | {"note": events.plain_text(typed["note"])}


@dataclass(frozen=True)
class _Save:
    visit: Visit
    case: Case
    shown: Shown
    typed: dict[str, Any]
    before: Standing  # as its author saw it
    now: Standing

    def is_own(self, event: Event) -> bool:
        return event.channel == events.WORKBENCH and event.author == self.visit.username

    def may_take_back(self, event: Event) -> bool:
        return self.visit.is_at_least(SUPERVISOR) or (self.is_own(event) and event.number not in self.now.endorsed)


def _decide(save: _Save) -> list[Change]:
    """It replaces the author's own outcome, and any on rows that have changed since. A colleague's stays beside it."""
    evidence = save.case.evidence
    is_current = not evidence.differs_from(save.shown.evidence)
    lapsed = [each for each in save.before.opinions if is_current and evidence.differs_from(each.evidence)]
    own = [each for each in save.now.opinions if save.is_own(each) and save.may_take_back(each)]
    ended = {each.number for each in (*own, *lapsed, *save.before.requests)}
    return [Change(events.OUTCOME, save.typed["outcome"], save.typed["note"], sorted(ended)), *_set_fields(save)]


def _set_fields(save: _Save) -> list[Change]:
    """Only those that the author changed, so a colleague's change to another field stays."""
    changed = [
        name
        for name in events.FIELDS
        if name in save.visit.request.POST and save.typed[name] not in (save.before.fields[name], save.now.fields[name])
    ]
    if events.ASSIGNEE in changed and not _may_assign(save.visit, save.now, save.typed[events.ASSIGNEE]):
        raise UserError("Only a supervisor can give a case to someone else, or take it from them.")
    if events.DUE in changed:
        save.visit.require(SUPERVISOR)
    return [Change(name, save.typed[name]) for name in changed]


def _may_assign(visit: Visit, standing: Standing, assignee: str) -> bool:
    if assignee and assignee not in colleagues(visit.domain):
        raise UserError("That person has no role in this domain.")
    return visit.is_at_least(SUPERVISOR) or {standing.fields[events.ASSIGNEE], assignee} <= {"", visit.username}


def _withdraw(save: _Save) -> list[Change]:
    ended = [each for each in save.now.opinions if each.number == save.typed["number"]]
    if not all(map(save.may_take_back, ended)):
        raise PermissionDenied
    return [Change(events.WITHDRAWAL, text=save.typed["note"], replaces=[each.number]) for each in ended]


def _settle(save: _Save) -> list[Change]:
    save.visit.require(SUPERVISOR)
    if save.typed["outcome"] not in [each.value for each in save.now.opinions]:
        raise UserError("Nobody holds that outcome any longer. Load the page again.")
    ended = [each.number for each in save.before.opinions if each.value != save.typed["outcome"]]
    return [Change(events.SETTLEMENT, save.typed["outcome"], save.typed["note"], ended)]


def _sign_off(save: _Save) -> list[Change]:
    save.visit.require(SUPERVISOR)
    before, now = save.before, save.now
    if before.opinions != now.opinions or before.fields[events.LOSS_FOUND] != now.fields[events.LOSS_FOUND]:
        raise UserError("The outcome has changed since you opened this page. Load it again before you sign.")
    if now.status(save.case.evidence.differs_from(now.judged)) not in events.LABELS:
        raise UserError("Only a confirmed or cleared case can be signed off.")
    if now.is_author(save.visit.username):
        raise UserError("Someone other than the author of the outcome must sign it off.")
    return [Change(events.SIGN_OFF, text=save.typed["note"])]


def _attach(save: _Save) -> list[Change]:
    upload = save.typed["file"]
    if upload.size > settings.LARGEST_UPLOAD:
        raise UserError(f"The file is larger than the limit of {settings.LARGEST_UPLOAD // 2**20} MB.")
    sha256 = hashlib.sha256(content := upload.read()).hexdigest()
    Attachment.objects.bulk_create([Attachment(sha256, content)], ignore_conflicts=True)
    return [Change(events.ATTACHMENT, sha256, upload.name)]


def _receive(save: _Save) -> list[Change]:
    ended = [each for each in save.now.requests if each.number == save.typed["number"]]
    return [Change(events.RECEIPT, text=each.text, replaces=[each.number]) for each in ended]


_ACTIONS: dict[str, tuple[Callable[[_Save], list[Change]], tuple[str, ...]]] = {
    "decide": (_decide, ("outcome",)),
    "set": (_set_fields, ()),
    "withdraw": (_withdraw, ("number",)),
    "settle": (_settle, ("outcome", "note")),
    "sign_off": (_sign_off, ()),
    "attach": (_attach, ("file",)),
    "receive": (_receive, ("number",)),
    "request": (lambda save: [Change(events.REQUEST, save.typed["due"], save.typed["note"])], ("note", "due")),
    "comment": (lambda save: [Change(events.COMMENT, text=save.typed["note"])], ("note",)),
    "open": (lambda save: [Change(events.OPENING, text=save.typed["note"])], ("note",)),
}


def save_form(visit: Visit) -> HttpResponse:
    case, posted = load_case(visit), visit.request.POST
    if (name := posted.get("action")) not in _ACTIONS:
        raise Http404
    try:
        shown = Shown(**signing.loads(posted.get("shown", ""), salt=salt(visit, case)))
    except signing.BadSignature:
        raise UserError("Not saved: this form is not of this case. Load the page again.") from None
    action, required = _ACTIONS[name]
    typed, said = _typed(visit, required), "saved"

    def plan(history: Sequence[Event]) -> list[Change]:
        nonlocal said
        since = history[shown.revision :]
        step = _Save(visit, case, shown, typed, Standing.after(history[: shown.revision]), Standing.after(history))
        if not all(map(step.is_own, since)):
            said = "meanwhile"
        # A form that is sent twice counts once. Two withdrawals or receipts look alike, but end different things.
        own = list(filter(step.is_own, since))
        last_save = [event for event in own if event.at == own[-1].at and event.kind not in _ENDINGS]
        return [change for change in action(step) if not any(map(change.repeats, last_save))]

    tables = judged_tables(visit.results, [case.key])[case.key] if name in ("decide", "request") else None
    save(visit.results, case, Author(visit.username, events.WORKBENCH), shown, plan, tables)
    came_from = visit.request.GET.get("list")
    return HttpResponseRedirect(visit.url("case", id=case.entity_id, period=case.period, list=came_from, said=said))


def assign(visit: Visit) -> HttpResponse:
    posted, typed = visit.request.POST, _typed(visit, ())
    rows = list(cases_of(visit.domain).filter(pk__in=list(map(whole_number, posted.getlist("case")))).order_by("pk"))
    if not rows:
        raise UserError("Tick the cases first.")
    if typed[events.DUE]:
        visit.require(SUPERVISOR)
    assignee, said = typed[events.ASSIGNEE], "assigned"

    def plan(history: Sequence[Event]) -> list[Change]:
        nonlocal said
        standing, wanted = Standing.after(history), {events.DUE: typed[events.DUE]} if typed[events.DUE] else {}
        if assignee != _KEEP and _may_assign(visit, standing, assignee):
            wanted = {events.ASSIGNEE: assignee} | wanted
        elif assignee != _KEEP:
            said = "some"
        return [Change(name, value) for name, value in wanted.items() if value != standing.fields[name]]

    cases = load_cases(visit.results, {row.key: row.lane for row in rows}, events_of(rows))
    with transaction.atomic():
        for case in cases.values():
            save(visit.results, case, Author(visit.username, events.WORKBENCH), Shown.of(case), plan)
    listed = CaseList.of(visit, dict(parse_qsl(visit.request.GET.get("list", ""))))
    return HttpResponseRedirect(visit.url(**listed.asked, said=said))
