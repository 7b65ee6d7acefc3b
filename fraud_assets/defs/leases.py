"""A worker's hold on a step, which lapses unless the worker keeps renewing it.

A lease is a Redis key that expires. Redis counts the time down by itself, so no two machines' clocks are compared.
"""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import uuid4

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

_TAKEN = "fraud_assets:taken"  # each lease's queue and message

# One script, so that no step is ever off its queue without a lease. It first puts back those whose lease has lapsed.
_TAKE = """
local taken, lease, seconds = unpack(ARGV)
local function losses(message) return 'fraud_assets:losses:' .. redis.sha1hex(message) end
for _, other in ipairs(redis.call('HKEYS', taken)) do
    if redis.call('EXISTS', other) == 0 then
        local queue, message = unpack(cjson.decode(redis.call('HGET', taken, other)))
        redis.call('RPUSH', queue, message)
        redis.call('INCR', losses(message))
        redis.call('EXPIRE', losses(message), 7 * 86400)
        redis.call('HDEL', taken, other)
    end
end
for _, queue in ipairs(KEYS) do
    local message = redis.call('RPOP', queue)
    if message then
        redis.call('HSET', taken, lease, cjson.encode({queue, message}))
        redis.call('SET', lease, 1, 'EX', seconds)
        return {message, redis.call('GET', losses(message)) or 0}
    end
end
"""


class Taken(NamedTuple):
    lease: str
    message: bytes
    losses: int  # how often a lease on this step has lapsed or been given back


class Leases:
    """Each method raises RedisError, within a fraction of the lease, if Redis does not answer."""

    def __init__(self, url: str, seconds: int) -> None:
        self.seconds, patience = seconds, seconds / 4
        self.redis = Redis.from_url(
            url, socket_timeout=patience, socket_connect_timeout=patience, retry=Retry(NoBackoff(), 0)
        )
        self._take = self.redis.register_script(_TAKE)

    def take(self, queues: Sequence[str]) -> Taken | None:
        """A new lease on the step that has waited longest in the first queue that has any."""
        lease = f"fraud_assets:lease:{uuid4().hex}"
        found = self._take(queues, [_TAKEN, lease, self.seconds])
        return Taken(lease, found[0], int(found[1])) if found else None

    def renew(self, lease: str) -> bool:
        """False if it has lapsed."""
        return bool(self.redis.expire(lease, self.seconds))

    def finish(self, lease: str) -> None:
        self.redis.hdel(_TAKEN, lease)  # the lease itself is left to expire

    def give_back(self, lease: str) -> None:
        self.redis.delete(lease)
