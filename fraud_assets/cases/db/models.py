"""The tables of the case database. Events, snapshots, attachments and the audit trail can only be added to."""

import json
import zlib
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone

from fraud_assets.cases.events import FILE, LONGEST_NAME, OPEN, Key

NO_PERIOD = 0  # in place of null, which a unique constraint would not compare
LAST = 2**31 - 1  # the position of a case without a rank


class Office(models.Model):
    """One row."""

    id = models.CharField(primary_key=True, max_length=32)
    secret = models.TextField()  # signs sessions and links


class Person(AbstractBaseUser):
    username = models.CharField(max_length=LONGEST_NAME, unique=True)
    email = models.EmailField(blank=True)
    subject = models.TextField(blank=True)  # at the OpenID Connect provider, from the first sign-in there
    is_active = models.BooleanField(default=True)

    objects = BaseUserManager()

    USERNAME_FIELD = "username"


class Grant(models.Model):
    person = models.ForeignKey(Person, models.PROTECT, related_name="grants")
    domain = models.TextField()  # empty for all
    role = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("person", "domain"), name="one_role_a_domain"),)


class Case(models.Model):
    """All but its key and lane follows from its events and the published results, and is kept for quick lists."""

    domain = models.TextField()
    entity_id = models.TextField()
    period = models.IntegerField(default=NO_PERIOD)
    lane = models.TextField()  # fixed by its first event
    opened_at = models.DateTimeField(default=timezone.now)

    revision = models.IntegerField(default=0)  # the number of its last event
    changed_at = models.DateTimeField(null=True)
    status = models.TextField(default=OPEN)
    is_open = models.BooleanField(default=True)
    outcome = models.TextField(default="")
    decision = models.ForeignKey("Event", models.PROTECT, null=True, related_name="+", db_index=False)
    judged = models.TextField(default="")
    decided_at = models.DateTimeField(null=True)
    days_taken = models.IntegerField(null=True)
    first_signals = models.TextField(default="")  # that brought it to review, one a line
    assignee = models.TextField(default="")
    due = models.DateField(null=True)  # the earliest of its own day, while it is open, and those of its requests
    loss_found = models.DecimalField(max_digits=15, decimal_places=2, null=True)
    loss_recovered = models.DecimalField(max_digits=15, decimal_places=2, null=True)
    referral = models.TextField(default="")
    signed_off_by = models.TextField(default="")

    results = models.TextField(default="")  # the publication that the fields below are from
    evidence = models.TextField(default="")
    has_changed = models.BooleanField(default=False)
    position = models.IntegerField(default=LAST)
    # These three stay empty in the random sample, so that no list, sort or export can give them away.
    rank = models.IntegerField(null=True)
    dollars = models.FloatField(null=True)
    reasons = models.JSONField(default=list)
    party = models.TextField(default="")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("domain", "entity_id", "period"), name="one_case_a_key"),)
        # Most hold all the columns of their queries, which then never read the wide rows.
        indexes = (
            models.Index(fields=("domain", "status", "-period", "position", "rank"), name="by_status"),
            models.Index(fields=("domain", "-period", "position", "rank"), name="in_order"),
            models.Index(
                fields=(
                    "domain",
                    "-period",
                    "position",
                    "rank",
                    "assignee",
                    "status",
                    "opened_at",
                    "dollars",
                    "is_open",
                ),
                condition=models.Q(is_open=True),
                name="open_in_order",
            ),
            models.Index(
                fields=("domain", "due", "period", "position", "rank", "assignee"),
                condition=models.Q(due__isnull=False),
                name="by_due",
            ),
            models.Index(fields=("domain", "outcome", "lane", "first_signals", "status"), name="for_hit_rates"),
            models.Index(
                fields=("domain", "status", "decided_at", "decision", "days_taken", "loss_found", "loss_recovered"),
                name="for_management",
            ),
            models.Index(fields=("domain", "signed_off_by", "status"), name="by_sign_off"),
            models.Index(fields=("domain", "results"), name="by_results"),
        )

    @property
    def key(self) -> Key:
        return self.entity_id, self.period or None


class Snapshot(models.Model):
    """What the author of an outcome or a request had before them."""

    rank = models.IntegerField(null=True)
    reasons = models.JSONField(default=list)
    signals = models.JSONField(default=list)
    model_version = models.TextField(default="")
    # These are null where the judged rows were gone by then, and in decision log 1.
    packed_rows = models.BinaryField(null=True)
    fingerprints = models.JSONField(null=True)  # columns, loose and digests

    @staticmethod
    def pack(tables: dict[str, Any]) -> bytes:
        return zlib.compress(json.dumps(tables, default=str, ensure_ascii=False).encode())

    @property
    def tables(self) -> dict[str, Any]:
        return json.loads(zlib.decompress(self.packed_rows)) if self.packed_rows else {}


class Event(models.Model):
    case = models.ForeignKey(Case, models.PROTECT, related_name="events", db_index=False)
    number = models.IntegerField()
    seen = models.IntegerField()  # the revision of the case that its author had before them
    at = models.DateTimeField(default=timezone.now)
    author = models.TextField()
    channel = models.TextField()
    kind = models.TextField()
    value = models.TextField(default="")
    text = models.TextField(default="")
    replaces = models.JSONField(null=True)
    evidence = models.TextField(default="")  # the fingerprint of the rows that its author saw
    is_outdated = models.BooleanField(default=False)  # they had changed before it was saved
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, db_index=False)
    origin = models.JSONField(null=True)  # the file that it came from

    class Meta:
        constraints = (models.UniqueConstraint(fields=("case", "number"), name="one_event_a_number"),)

    @property
    def signature(self) -> str:
        return f"{self.author} (in a file)" if self.channel == FILE else str(self.author)


class Attachment(models.Model):
    """In the database, so that it is saved, and backed up, together with its event."""

    sha256 = models.CharField(primary_key=True, max_length=64)
    content = models.BinaryField()


class AuditEntry(models.Model):
    at = models.DateTimeField(default=timezone.now)
    username = models.TextField()
    address = models.TextField(default="")
    domain = models.TextField(default="")
    action = models.TextField()
    subject = models.TextField(default="")

    class Meta:
        indexes = (
            models.Index(fields=("domain", "-id"), name="trail_of_domain"),
            models.Index(fields=("at",), condition=models.Q(domain=""), name="trail_of_accounts"),
        )


class MigratedLog(models.Model):
    """A file of decision log 1 whose decisions are events by now."""

    name = models.TextField(primary_key=True)
