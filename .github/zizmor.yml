rules:
  unpinned-uses:
    config:
      policies:
        # The examples are for pasting, so they follow these two by their major version.
        actions/checkout: ref-pin
        org/mcpbr-action: ref-pin
        # GitHub's own, by its major version.
        actions/attest: ref-pin
        "*": hash-pin
