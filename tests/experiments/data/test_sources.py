import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import kagglehub
import pandas as pd
import pytest

from auditfolio.errors import UserError
from auditfolio.experiments.data.readers.sources import locate, read_rdataset, sha256
from auditfolio.experiments.engine.cache.fingerprints import source_digests
from auditfolio.study import Source
from auditfolio.study_file import validate_study

TABLE = b"a,y\n1,0\n"
DIGEST = hashlib.sha256(TABLE).hexdigest()


def zipped():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("folder/table.csv", TABLE)
        archive.writestr("other.csv", b"no")
    return content.getvalue()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("AUDITFOLIO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    files = {"/table.csv": TABLE, "/all.zip": zipped()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            self.send_response(200 if self.path in files else 404)
            self.send_header("Content-Length", str(len(files.get(self.path, b""))))
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize("path", ["/table.csv", "/all.zip"])
def test_a_table_is_downloaded_once(server, tmp_path, path):
    source = Source(file="table.csv", url=server.url + path, sha256=DIGEST)
    assert [locate(source, tmp_path, None).read_bytes() for _ in range(2)] == [TABLE, TABLE]
    assert server.asked == [path]


@pytest.mark.parametrize(("path", "digest"), [("/gone.csv", None), ("/table.csv", "0" * 64)])
def test_a_failed_download_says_what_to_put_where_and_keeps_nothing(server, tmp_path, path, digest):
    with pytest.raises(UserError, match=r"Could not download table\.csv.*DATA=DIR"):
        locate(Source(file="table.csv", url=server.url + path, sha256=digest), tmp_path, None)
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]


def test_a_data_folder_is_never_swapped_for_a_download(server, tmp_path):
    source = Source(file="table.csv", also_named=["copy.csv"], url=server.url + "/table.csv")
    with pytest.raises(UserError, match=r"table\.csv is not in .* put it in"):
        locate(source, tmp_path, tmp_path)
    (tmp_path / "copy.csv").write_bytes(TABLE)
    assert locate(source, tmp_path, tmp_path).name == "copy.csv"
    assert not server.asked


def test_kaggle_may_send_a_zip_under_the_tables_name(server, tmp_path, monkeypatch):
    def download(handle, path, *, output_dir):
        assert handle == "someone/set"
        (tmp_path / path).write_bytes(zipped())
        return str(tmp_path / path)

    monkeypatch.setattr(kagglehub, "dataset_download", download)
    assert (
        locate(Source(file="table.csv", kaggle="someone/set"), tmp_path / "study", None).read_bytes() == TABLE
    )


@pytest.mark.parametrize("packed", [False, True])
def test_a_downloaded_workbook_is_unpacked_only_from_another_archive(server, tmp_path, monkeypatch, packed):
    pd.DataFrame({"a": [1]}).to_excel(book := io.BytesIO())

    def download(handle, path, *, output_dir):
        (tmp_path / path).write_bytes(book.getvalue())
        if packed:
            with zipfile.ZipFile(tmp_path / path, "w") as archive:
                archive.writestr(path, book.getvalue())
        return str(tmp_path / path)

    monkeypatch.setattr(kagglehub, "dataset_download", download)
    found = locate(Source(file="table.xlsm", kaggle="someone/set"), tmp_path / "study", None)
    assert found.read_bytes() == book.getvalue()


def test_a_folder_is_known_by_its_files_and_their_paths(tmp_path):
    folder = tmp_path / "parts"
    for name in ("b/part", "a", ".DS_Store", "__pycache__/code.pyc"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(TABLE)
    digest = hashlib.sha256(f"{DIGEST}  a\n{DIGEST}  b/part\n".encode()).hexdigest()
    assert sha256(folder) == digest
    assert locate(Source(file="parts", sha256=digest), tmp_path, None) == folder
    study = validate_study({"domains": {"d": {"data": "parts", "target": "y"}}}, tmp_path, "study")
    before = source_digests(study, "d", None, [])
    (folder / "b" / "part").write_bytes(TABLE * 2)
    assert source_digests(study, "d", None, []) != before


def test_rdatasets():
    assert read_rdataset("mosaicData/SaratogaHouses").shape == (1728, 16)
    with pytest.raises(UserError, match="no table AER/nothing"):
        read_rdataset("AER/nothing")
