rules:
  unpinned-uses:
    config:
      policies:
        # The examples are for pasting, so they follow these two by their major version.
        actions/checkout: ref-pin
        org/mcpbr-action: ref-pin
        "*": hash-pin
