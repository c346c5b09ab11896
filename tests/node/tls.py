"""A throwaway certificate authority."""

import datetime
import ipaddress
import ssl
import tempfile
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


class Authority:
    """Writes its certificate to `ca_file`."""

    def __init__(self, ca_file):
        self.ca_file = Path(ca_file)
        self._key, self._name = ec.generate_private_key(ec.SECP256R1()), _name(self.ca_file.name)
        root = self._issue(self._name, self._key, x509.BasicConstraints(True, None), days=2)
        self.ca_file.write_bytes(root)

    def _issue(self, subject, key, extension, days):
        now = datetime.datetime.now(datetime.timezone.utc)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(days=7),
            not_valid_after=now + datetime.timedelta(days=days),
        )
        signed = builder.add_extension(extension, critical=True).sign(self._key, hashes.SHA256())
        return signed.public_bytes(PEM)

    def server(self, hosts=("127.0.0.1", "localhost"), expired=False):
        """A TLS context for an Endpoint, with a certificate for those hosts."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([_alternative_name(host) for host in hosts])
        certificate = self._issue(_name("test node"), key, names, days=-1 if expired else 2)
        form, unlocked = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile() as file:
            file.write(certificate + key.private_bytes(PEM, form, unlocked))
            file.flush()
            context.load_cert_chain(file.name)
        return context
