"""Where workers store the outcomes of steps, and runs wait for them."""

from typing import Any

from celery.backends.redis import RedisBackend

from fraud_assets.core.errors import UserError

SENT = "SENT"  # the state of a step without an outcome


class Outcomes(RedisBackend):
    """Celery would wait for ever for a step that Redis has lost. Here one fails if the note of its sending is gone."""

    def on_task_call(self, producer: Any, task_id: str) -> None:
        super().on_task_call(producer, task_id)
        self.client.set(self.get_key_for_task(task_id), self.encode({"status": SENT, "result": None}))

    def get_task_meta(self, task_id: str, cache: bool = True) -> dict[str, Any]:
        if not self.client.exists(self.get_key_for_task(task_id)):
            self.mark_as_failure(task_id, UserError("was lost by Redis, as when it restarts. Run again."))
        return super().get_task_meta(task_id, cache)
