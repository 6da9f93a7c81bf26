"""The rules of rubric 1, whose reports do not list them."""

_NAMES = """
    accepts-invalid-arguments accepts-unknown-tool api-rejects-schema bad-client-request bad-handshake
    broken-pagination broken-prompt broken-reference broken-resource changing-result
    coercive-description complex-schema confusable-tools connection-leak crash dangerous-capability
    deprecated-tool disguised-error duplicate-name fails-under-load flaky-tool hang heavy-tool
    heavy-toolset hidden-instructions idempotent-tool-repeats illegal-name impossible-schema
    instructions-in-result invalid-default invalid-schema invisible-characters large-enum
    long-description long-name malformed-reply malformed-result malformed-tool memory-leak
    misleading-annotations misleading-description missing-description no-tools output-mismatch
    outside-finding over-triggering oversized-result oversized-tool padded-description
    read-only-tool-writes repeated-definitions repeated-text secret-in-definition secret-in-result
    sensitive-parameter serialised-calls slow-call slow-start slow-tail stack-trace stale-description
    stdout-noise too-many-tools unclean-exit unclear-parameter undeclared-deletion undefined-required
    unhelpful-error unlisted-choices unstable-tool-list unusable-tool unused-definitions
    vague-description vague-name wrong-selection
"""
FIRST_RULES = frozenset(_NAMES.split())
