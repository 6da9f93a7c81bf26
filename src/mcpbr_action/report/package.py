"""What a report says of a package that no finding and no reservation speaks of."""

from mcpbr_action.record.package import Package

_SAID = {
    "works": "works when it is installed afresh",
    "unchanged": "holds what it did in the reference, where it worked",
    "skipped": "was not tried, because {reason}",
}


def package_sentence(package: Package | None) -> str:
    if package is None or package.outcome not in _SAID:
        return ""
    return f"The {package.registry} package {_SAID[package.outcome].format(reason=package.reason)}."
