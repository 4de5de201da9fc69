"""Read the server's own count of tokens out of a response. Providers write it in several ways."""

from typing import Any, NamedTuple

from agent import as_dict


class Usage(NamedTuple):
    sent: int
    cached: int | None  # how many of those sent; None if the server does not say
    output: int


def read_usage(response: Any) -> Usage | None:
    """Return None if there is no count. No request is empty, so an input of 0 means the same."""
    match as_dict(response):
        case {"usage": {"prompt_tokens": int(sent), "completion_tokens": int(output)} as usage}:
            # Some count the model's thinking only in the total. It is billed as output.
            if isinstance(usage.get("total_tokens"), int):
                output = max(output, usage["total_tokens"] - sent)
            cached = _cached(usage)
            if sent > 0 and 0 <= (cached or 0) <= sent:
                return Usage(sent, cached, output)
    return None


def _cached(usage: object) -> int | None:
    match usage:
        case (
            {"prompt_tokens_details": {"cached_tokens": int(cached)}}
            | {"prompt_cache_hit_tokens": int(cached)}  # DeepSeek
            | {"cached_tokens": int(cached)}
        ):
            return cached
    return None
