"""Other makers' list prices, from the data that comes with genai-prices. Nothing is fetched."""

import contextlib
from collections.abc import Callable

import genai_prices

from mcpbr_action.record.messages import Usage


def listed_charge(model: str, url: str, *, by_name: bool) -> Callable[[Usage], float] | None:
    """What the seller at `url` charges. `by_name` allows its maker's price, as for a proxy."""
    for seller in (url, None) if by_name else (url,):
        with contextlib.suppress(LookupError):
            found = genai_prices.calc_price(_counts(Usage(output=1000)), model, provider_api_url=seller)
            # A router such as `openrouter/auto` is listed with no price, and is not free.
            if found.total_price or model.endswith(":free"):
                return lambda usage: float(found.model_price.calc_price(_counts(usage))["total_price"])
    return None


def _counts(usage: Usage) -> genai_prices.Usage:
    return genai_prices.Usage(
        input_tokens=usage.prompt,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write + usage.cache_write_1h,
        output_tokens=usage.output,
    )
