"""What each entity did before a row. Only earlier rows count, and only labels that were known by then."""

from functools import partial

from fraud_assets.features.clock import Clock
from fraud_assets.features.plan import Plan
from fraud_assets.features.query import Query, exact
from fraud_assets.store.connection import quoted


def add_history(query: Query, plan: Plan) -> None:
    if not plan.clock:
        return
    for entity in plan.entities:
        history = _History(query, plan, plan.clock, entity)
        history.add_pace()
        history.add_amounts()
        history.add_partners()
        history.add_known_fraud()


class _History:
    def __init__(self, query: Query, plan: Plan, clock: Clock, entity: str) -> None:
        self.query, self.plan, self.clock, self.entity = query, plan, clock, entity
        self.this, self.over = f"This {plan.word(entity)}", query.over

    def add(self, name: str, sql: str, sentence: str | None, *origins: str, **note: object) -> str:
        """Rows without the entity have no history, rather than one that they all share."""
        return self.query.add(
            f"{self.entity}_{name}",
            f"CASE WHEN {quoted(self.entity)} IS NOT NULL THEN {sql} END",
            sentence=sentence,
            origins=(self.entity, *origins),
            is_past=True,
            **{"if_empty": f"It names no {self.plan.word(self.entity)}"} | note,  # type: ignore[arg-type]
        )

    def add_pace(self) -> None:
        clock, row, before = self.clock, self.plan.row, self.clock.earlier(self.entity)
        for window in (*clock.bursts, *clock.filled_windows):
            self.add(
                f"count_{window.name}",
                self.over("count(*)", clock.earlier(self.entity, within=window)),
                f"{self.this} had {{0:other {row}}} in the {window.words} before",
            )
        first, last = (self.over(f"{pick}({clock.moment})", before) for pick in ("min", "max"))
        self.add(
            "since_last",
            f"{clock.moment} - {last}",
            f"{self.this}'s previous {row} was {clock.gap} earlier",
            if_empty=f"{self.this} has no earlier {row}",
        )
        # An age that may grow without bound would only tell the date.
        age, window = f"{clock.moment} - coalesce({first}, {clock.moment})", clock.windows[1]
        self.add(
            "is_new",
            f"({age} < {window.length!r})::INTEGER",
            f"{self.this} was first seen {{0:more than|less than}} {window.words} before",
        )

    def add_amounts(self) -> None:
        if not (amount := self.plan.amount):
            return
        for window in self.clock.windows:
            recent = self.clock.earlier(self.entity, within=window)
            total = self.over(f"sum({exact(amount.sql)})", recent)
            if window in self.clock.filled_windows:
                self.add(
                    f"{amount.name}_sum_{window.name}",
                    f"coalesce({total}, 0)::DOUBLE",
                    f"{self.this}'s {self.plan.rows} had a total {amount.words} of {{0}} in the {window.words} before",
                    *amount.columns,
                )
            if window == self.clock.windows[1]:
                self.add(
                    f"{amount.name}_max_{window.name}",
                    self.over(f"max({amount.sql})", recent),
                    f"{self.this}'s largest {amount.words} in the {window.words} before was {{0}}",
                    *amount.columns,
                    if_empty=f"{self.this} has no {amount.words} in the {window.words} before",
                )
            if window != self.clock.windows[0]:
                count = self.over(f"count({amount.sql})", recent)
                self.add(
                    f"{amount.name}_to_mean_{window.name}",
                    f"{amount.sql} * {count} / nullif({total}, 0)::DOUBLE",
                    f"{amount.words} is {{1}}, or {{0}} times this {self.plan.word(self.entity)}'s mean "
                    f"in the {window.words} before",
                    *amount.columns,
                    cites=amount.columns,
                    if_empty=f"{self.this} has no {amount.words} in the {window.words} before to compare with",
                )

    def add_partners(self) -> None:
        """The cards of a user, and the users of a card. Further entities are paired with the suspect alone."""
        plan, clock, is_suspect = self.plan, self.clock, self.entity == self.plan.entities[0]
        for partner in plan.entities[1:] if is_suspect else plan.entities[:1]:
            for window in clock.filled_windows:
                self.add(
                    f"distinct_{partner}_{window.name}",
                    self.over(f"count(DISTINCT {quoted(partner)})", clock.earlier(self.entity, within=window)),
                    f"{self.this} was seen with {{0:{plan.word(partner)}}} in the {window.words} before",
                    partner,
                )
        for partner in (*plan.entities[1:], *plan.habits) if is_suspect else ():
            together, every = (self.over("count(*)", clock.earlier(self.entity, *keys)) for keys in ([partner], []))
            self.add(
                f"share_with_{partner}",
                f"CASE WHEN {quoted(partner)} IS NOT NULL THEN {together} / nullif({every}, 0) END",
                f"{{0:%}} of this {plan.word(self.entity)}'s earlier {plan.rows} had this {plan.word(partner)}",
                partner,
                if_empty=f"{self.this} has no earlier {plan.word(partner)} to compare with",
            )

    def add_known_fraud(self) -> None:
        if not self.plan.label:
            return
        clock, row, label = self.clock, self.plan.row, quoted(self.plan.label)
        add, word = partial(self.add, uses_labels=True), self.plan.word(self.entity)
        unknown = f"No outcome of this {word}'s recent {self.plan.rows} is known yet"
        for window in clock.windows:
            known = clock.known(self.entity, within=window)
            checked = add(f"outcomes_{window.name}", self.over(f"count({label})", known), None, role="context")
            frauds = f"coalesce({self.over(f'sum({label})', known)}, 0)::INTEGER"
            period = f"In the latest {window.words} with known outcomes, this {word} had"
            found = add(f"frauds_{window.name}", frauds, f"{period} {{0:fraud}} in {{1:{row}}}", cites=(checked,))
            add(
                f"fraud_share_{window.name}",
                f"{quoted(found)} / nullif({quoted(checked)}, 0)",
                f"{period} {{1:fraud}} in {{2:{row}}}",
                step=2,
                cites=(found, checked),
                if_empty=unknown,
            )
        known = clock.known(self.entity)
        if amount := self.plan.amount:
            honest = f"CASE WHEN {label} = 0 THEN {amount.sql} END"
            count, total = self.over(f"count({honest})", known), self.over(f"sum({exact(honest)})", known)
            add(
                f"{amount.name}_to_honest_mean",
                f"{amount.sql} * {count} / nullif({total}, 0)::DOUBLE",
                f"{amount.words} is {{1}}, or {{0}} times the mean of this {word}'s honest {self.plan.rows}",
                *amount.columns,
                cites=amount.columns,
                if_empty=f"{self.this} has no {row} known to be honest",
            )
        moments = {}
        for name, pick, value, which in (
            ("last_fraud", "max", 1, "latest known fraud"),
            ("first_fraud", "min", 1, "first known fraud"),
            ("last_honest", "max", 0, f"latest {row} known to be honest"),
        ):
            moment = self.over(f"{pick}(CASE WHEN {label} = {value} THEN {clock.moment} END)", known)
            moments[name] = add(
                f"since_{name}",
                f"{clock.moment} - {moment}",
                f"{self.this}'s {which} was {clock.gap} earlier",
                if_empty=f"{self.this} has no {which.partition(' ')[2]}",
            )
        fraud, honest = quoted(moments["last_fraud"]), quoted(moments["last_honest"])
        latest = add("since_last_outcome", f"least({fraud}, {honest})", None, step=2, role="context")
        add(
            "last_was_fraud",
            f"coalesce({fraud} <= {honest}, {fraud} IS NOT NULL)::INTEGER",
            f"{self.this}'s latest {row} with a known outcome was {{0:honest|fraud}}",
            step=2,
            cites=(latest,),
            if_empty=f"No outcome of this {word}'s earlier {self.plan.rows} is known yet",
        )
