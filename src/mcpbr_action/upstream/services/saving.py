"""A service as its first start left it, saved as an image, so that it sets up its data only once."""

import shlex

from mcpbr_action.sandbox.interface import BUSYBOX, ImageDefaults, Sandbox
from mcpbr_action.util.errors import InfraError

_STOP_SECONDS = 20
_COPY_SECONDS = 600
# An image holds nothing of its container's volumes, so they are copied to here and back.
_KEPT = "/.mcpbr-volumes"

# The service is every process outside this script's session and that of the container's first process. The
# one that the engine started has no parent here, and is told first, so that it can end the others in order.
_STOP = f"""
others() {{
    for file in /proc/[0-9]*/stat; do
        read -r line <"$file" || continue
        set -- ${{line%% *}} ${{line##*) }}
        if [ "$2" = Z ] || [ "$5" = 1 ] || [ "$5" = "$own" ]; then continue; fi
        if [ "$3" = 0 ] || [ -n "$all" ]; then echo "$1"; fi
    done 2>/dev/null
}}
read -r line </proc/$$/stat; set -- ${{line##*) }}; own=$4
for all in "" yes; do
    for pid in $(others); do {BUSYBOX} kill "-$signal" "$pid"; done
    while [ -n "$(others)" ]; do {BUSYBOX} sleep 0.05; done
done
"""


async def save(container: Sandbox, defaults: ImageDefaults) -> str | None:
    """Stops the service. None if it would not stop, since its files may then be half written."""
    env = {"signal": defaults.stop_signal.removeprefix("SIG")}
    if (await container.run(_STOP, timeout=_STOP_SECONDS, env=env, user="0")).exit_code:
        return None
    await _copy(container, [(volume, _KEPT + volume) for volume in defaults.volumes])
    return await container.snapshot()


async def restore(container: Sandbox, defaults: ImageDefaults) -> None:
    await _copy(container, [(_KEPT + volume, volume) for volume in defaults.volumes])


async def _copy(container: Sandbox, folders: list[tuple[str, str]]) -> None:
    steps = [
        f"{BUSYBOX} mkdir -p {target}; {BUSYBOX} find {target} -xdev -mindepth 1 -delete || true\n"
        f"{BUSYBOX} cp -a {source}/. {target}\n"
        f'{BUSYBOX} chown "$({BUSYBOX} stat -c %u:%g {source})" {target}\n'
        f'{BUSYBOX} chmod "$({BUSYBOX} stat -c %a {source})" {target}'
        for source, target in (map(shlex.quote, pair) for pair in folders)
    ]
    if steps:
        result = await container.run(
            "\n".join(["set -e", *steps]), timeout=_COPY_SECONDS, user="0", brief=True
        )
        if result.exit_code:
            raise InfraError("Could not copy a service's data.", result.output)
