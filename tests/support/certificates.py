"""A throwaway certificate authority."""

import subprocess
from pathlib import Path

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]


class Authority:
    def __init__(self, folder):
        self._folder = Path(folder)
        self._folder.mkdir(exist_ok=True)
        self.file, self._key = self._make("authority")

    def issue(self, name):
        """The paths of a certificate that is good for loopback, and of its key."""
        names = "subjectAltName=DNS:localhost,IP:127.0.0.1"
        leaf = ["-addext", names, "-addext", "basicConstraints=CA:FALSE"]
        return self._make(name, "-CA", self.file, "-CAkey", self._key, *leaf)

    def server_flags(self):
        return dict(zip(("tls_cert", "tls_key"), self.issue("server"), strict=True))

    def _make(self, name, *flags):
        certificate, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        files = ["-subj", f"/CN={name}", "-out", certificate, "-keyout", key]
        command = ["openssl", "req", "-x509", *NEW_KEY, *files, *flags]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key
