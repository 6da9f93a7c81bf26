"""The CA of one run. Its key stays in this process."""

import ssl

import trustme

MOST_NAMES = 300

# Where TLS libraries look for the CAs to trust.
TRUST_VARIABLES = (
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "GIT_SSL_CAINFO",
    "DENO_CERT",
)


class Authority:
    def __init__(self) -> None:
        self._ca = trustme.CA(organization_name="mcpbr-action")
        self._by_name: dict[str, ssl.SSLContext] = {}
        self.context = self._issue("127.0.0.1", "localhost")
        """For a listener. It shows each client a certificate for the name that it asks for."""
        self.context.sni_callback = self._choose

    @property
    def certificate(self) -> bytes:
        return self._ca.cert_pem.bytes()

    def _choose(self, connection: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object) -> int | None:
        if name:
            if len(self._by_name) >= MOST_NAMES:
                self._by_name.clear()
            try:
                self._by_name[name] = connection.context = self._by_name.get(name) or self._issue(name)
            except ValueError:
                return ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
        return None

    def _issue(self, *names: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        self._ca.issue_cert(*names).configure_cert(context)
        return context
