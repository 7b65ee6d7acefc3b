"""TLS for the stand-in, with certificates made for one test."""

import contextlib
import datetime
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def issue(folder, host):
    """A server's context with a certificate for `host`, and the file of the new authority that signed it."""
    folder.mkdir()
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    authority = _certificate("Test authority", authority_key, authority_key, x509.BasicConstraints(True, None))
    own = _certificate(host, key, authority_key, x509.SubjectAlternativeName([x509.DNSName(host)]))
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "authority.pem").write_bytes(authority)
    (folder / "server.pem").write_bytes(own + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # as far as TDS 7.4 goes
    context.load_cert_chain(folder / "server.pem")
    return context, folder / "authority.pem"


def _certificate(subject, key, signer, extension):
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    issuer, name = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("Test authority", subject))
    builder = x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
    return (
        builder.add_extension(extension, False).sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    )


class Tunnel:
    """Reads and writes like the files of a socket."""

    closed = False

    def __init__(self, context, connection):
        self.connection, self.incoming, self.outgoing = connection, ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.incoming, self.outgoing, server_side=True)

    def shake_hands(self):
        """Whether the handshake is done, and what to send."""
        with contextlib.suppress(ssl.SSLError):
            self.tls.do_handshake()
            return True, self.outgoing.read()
        return False, self.outgoing.read()

    def read(self, size):
        content = b""
        while len(content) < size:
            try:
                part = self.tls.read(size - len(content))
                content += part
            except ssl.SSLWantReadError:
                part = self.connection.recv(2**16)
                self.incoming.write(part)
            if not part:
                break
        return content

    def write(self, content):
        self.tls.write(content)
        self.connection.sendall(self.outgoing.read())

    def flush(self):
        pass

    close = flush
