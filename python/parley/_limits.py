"""The limits that every transport keeps, as the protocol states them."""

from ._engine import rule

_limits = rule("limits", None)

MAX_FRAME_BYTES: int = _limits["max_frame_bytes"]
MAX_IN_FLIGHT_PER_CONNECTION: int = _limits["max_in_flight_per_connection"]
MAX_CONNECTIONS: int = _limits["max_connections"]
TRANSFER_SECONDS: float = _limits["transfer_seconds"]
IDLE_SECONDS: float = _limits["idle_seconds"]
API_CONNECT_SECONDS: float = _limits["api_connect_seconds"]
POST_SECONDS: float = _limits["post_seconds"]
NOTICE_POLL_SECONDS: float = _limits["notice_poll_seconds"]
RECORD_SECONDS: float = _limits["record_seconds"]
CLOSING_SECONDS: float = _limits["closing_seconds"]
TCP_PORT: int = _limits["tcp_port"]
TLS_PORT: int = _limits["tls_port"]
HTTP_PATH: str = _limits["http_path"]
