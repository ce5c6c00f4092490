"""A package registry on loopback, for real package managers. Each package has only version 1.0.0."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from squad import ROOT

PACKAGE_MANAGERS = ROOT / "build-packages" / "bin"


def tarball(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def pom(name, more=""):
    return (f"<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>"
            f"<artifactId>{name}</artifactId><version>1.0.0</version>{more}</project>")


class Registry:
    def __init__(self):
        self.files = files = {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = files.get(urlsplit(self.path).path.rstrip("/"))
                body = body.encode() if isinstance(body, str) else body
                self.send_response(404 if body is None else 200)
                is_page = "/simple/" in self.path
                self.send_header("Content-Type", "text/html" if is_page else "application/json")
                self.send_header("Content-Length", str(len(body or b"")))
                self.send_header("Cache-Control", "max-age=3600")
                self.end_headers()
                self.wfile.write(body if body and self.command == "GET" else b"")

            do_HEAD = do_GET

            def do_CONNECT(self):
                """As a proxy, whose every tunnel leads back here."""
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                self.close_connection = False

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,)).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def withdraw_archives(self):
        """What was published can then come only from a cache."""
        endings = ".tgz", ".whl", ".zip", ".jar", "/download"
        for path in [path for path in self.files if path.endswith(endings)]:
            del self.files[path]

    def npm(self, name, version="1.0.0", program="cli.js"):
        facts = {"name": name, "version": version, "bin": {name: program}}
        data = tarball({"package/package.json": json.dumps(facts), "package/index.js": "",
                        f"package/{program}": f"#!/usr/bin/env node\nconsole.log('{name}')"})
        path = f"/{name}/-/{name}-{version}.tgz"
        facts["dist"] = {"tarball": self.url + path, "shasum": hashlib.sha1(data).hexdigest(),
                         "integrity": "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()}
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: facts},
                   "time": {version: "2020-01-01T00:00:00Z"}}
        self.files |= {path: data, f"/{name}": json.dumps(listing), f"/{name}/{version}": json.dumps(facts)}

    def crate(self, name):
        data = tarball({f"{name}-1.0.0/Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\n',
                        f"{name}-1.0.0/src/lib.rs": ""})
        facts = {"name": name, "vers": "1.0.0", "deps": [], "features": {},
                 "cksum": hashlib.sha256(data).hexdigest()}
        self.files |= {"/config.json": json.dumps({"dl": self.url}), f"/{name}/1.0.0/download": data,
                       f"/3/{name[0]}/{name}": json.dumps(facts)}

    def module(self, name):
        module = f"example.test/{name}"
        data = zipped({f"{module}@v1.0.0/go.mod": f"module {module}\n",
                       f"{module}@v1.0.0/a.go": f"package {name}\n"})
        self.files |= {f"/{module}/@v/v1.0.0.zip": data, f"/{module}/@v/v1.0.0.mod": f"module {module}\n",
                       f"/{module}/@v/v1.0.0.info": '{"Version": "v1.0.0"}', f"/{module}/@v/list": "v1.0.0\n"}

    def jar(self, name, group="test", version="1.0.0"):
        stem = f"/{group.replace('.', '/')}/{name}/{version}/{name}-{version}"
        self.files |= {f"{stem}.pom": pom(name), f"{stem}.jar": zipped({name: ""})}

    def wheel(self, name):
        about, file = f"{name}-1.0.0.dist-info", f"{name}-1.0.0-py3-none-any.whl"
        data = zipped({f"{name}.py": "", f"{about}/RECORD": f"{name}.py,,\n",
                       f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n",
                       f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"})
        link = f'<a href="/{file}#sha256={hashlib.sha256(data).hexdigest()}">{file}</a>'
        self.files |= {f"/{file}": data, f"/simple/{name}": f"<!DOCTYPE html>{link}"}
