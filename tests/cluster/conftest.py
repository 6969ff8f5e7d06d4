from tests.live_runs import _ray_of_the_session, launch, shared_ray
from tests.redis_servers import redis_server

__all__ = ["_ray_of_the_session", "launch", "redis_server", "shared_ray"]
