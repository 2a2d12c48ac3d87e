"""Files on this machine or in an object store, found and opened in one way."""

import configparser
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

from pyarrow import ArrowException
from pyarrow.fs import FileSelector, FileSystem, FileType, FSSpecHandler, LocalFileSystem, PyFileSystem

from reportgen.errors import Problem, Refused

S3_SCHEMES = ("s3", "s3a")
GCS_SCHEMES = ("gs", "gcs")
AZURE_SCHEMES = ("az", "abfs", "abfss")
# A password before the host, or a signature among the options.
SECRET_IN_ADDRESS = r"^\w+://[^/@]*:.*@|\?[\w-]+="
SECRET_VARIABLE = r"(AWS|AZURE|GOOGLE)_.*(KEY|SECRET|TOKEN|PASSWORD|CONNECTION_STRING).*"
# Each read from an object store is a request of its own.
READ_BYTES = 2**23
# Such as _SUCCESS, .crc files and Excel's locks, but not a partition such as _day=1.
HIDDEN = re.compile(r"[._][^=]*|~\$.*")


class StorageError(Exception):
    """A location cannot be read. Neither the cause nor the fix holds a secret."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix


class NotFound(StorageError):
    """Nothing is at the location."""


@dataclass(frozen=True)
class Store:
    """A file system. For an object store, `prefix` is its scheme, such as s3://."""

    filesystem: Any
    prefix: str = ""

    def shown(self, path: str) -> str:
        """Gives a path within the file system, as the user would write it."""
        return self.prefix + path if self.prefix else path.removeprefix(f"{Path.cwd().as_posix()}/")

    def info(self, path: str) -> Any:
        return self.filesystem.get_file_info(path)

    def file(self, path: str) -> "StoredFile":
        """Gives the one file that is known to be at this path."""
        with _explained(self.shown(path)):
            info = self.info(path)
        return StoredFile(self, path, PurePosixPath(info.base_name), _stamp(info), is_alone=True)

    def files_under(self, folder: str) -> list[Any]:
        """Lists the files at any depth. A missing folder, such as an object store's unused prefix, gives none."""
        listed = self.filesystem.get_file_info(FileSelector(folder, allow_not_found=True, recursive=True))
        return [each for each in listed if each.is_file]

    def names_in(self, folder: str) -> list[str]:
        """Lists the names in a folder. One that is missing or closed to this user gives none."""
        try:
            with _explained(self.shown(folder)):
                return [each.base_name for each in self.filesystem.get_file_info(FileSelector(folder))]
        except StorageError:
            return []


@dataclass(frozen=True)
class StoredFile:
    """A file that was found. `relative` is its path below the searched folder, and `stamp` its size and time then."""

    store: Store
    path: str
    relative: PurePosixPath
    stamp: tuple[int, int]
    # Whether the location named this file itself, and not a folder or a pattern.
    is_alone: bool = False

    @property
    def name(self) -> str:
        return self.store.shown(self.path)

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Opens the file, or refuses if it has changed since it was found."""
        try:
            with _explained(self.name):
                if _stamp(self.store.info(self.path)) != self.stamp:
                    raise StorageError("the file changed while it was being read", "run again when it is complete")
                file = self.store.filesystem.open_input_file(self.path)
        except StorageError as error:
            raise self.refusal(error.cause, error.fix) from None
        with file:
            yield file

    def read(self, size: int | None = None) -> bytes:
        with self.open() as file:
            return bytes(file.read(size))

    def sha256(self) -> str:
        digest = hashlib.sha256()
        with self.open() as file:
            while chunk := file.read_buffer(READ_BYTES):
                digest.update(chunk)
        return digest.hexdigest()

    def refusal(self, cause: str, fix: str, line: int | None = None) -> Refused:
        return Refused(Problem(self.name, line, "", without_secrets(cause), fix))


def is_address(location: str) -> bool:
    return "://" in location


def find_files(location: str) -> list[StoredFile]:
    """Finds the file at a path or an address, or the files of a folder or a pattern, in order of name."""
    store, path = _open_store(location)
    with _explained(location):
        info = store.info(path)
        if info.is_file:
            return [StoredFile(store, path, PurePosixPath(info.base_name), _stamp(info), is_alone=True)]
        if info.type == FileType.Directory:
            root = path
            found = store.files_under(path)
        elif wildcard := re.search(r"[^/]*[*?]", path):
            root = path[: wildcard.start()]
            found = _matching(store, root, path[wildcard.start() :])
        else:
            raise _not_found(location)
    files = {each.path: StoredFile(store, each.path, _below(root, each.path), _stamp(each)) for each in found}
    return sorted(files.values(), key=lambda file: file.relative)


@contextmanager
def local_copy(location: str) -> Iterator[Path]:
    """Yields a local path to the file or folder, downloaded if need be, for a library that can open nothing else."""
    if not is_address(location):
        yield Path(location)
        return
    files = find_files(location)
    with TemporaryDirectory() as folder:
        copy = Path(folder, PurePosixPath(location).name)
        for file in files:
            if ".." in file.relative.parts:
                raise StorageError(f"{file.name} lies outside its folder", "remove it")
            target = copy if file.is_alone else copy / file.relative
            target.parent.mkdir(parents=True, exist_ok=True)
            with file.open() as source, target.open("wb") as saved, _explained(file.name):
                shutil.copyfileobj(source, saved, READ_BYTES)
        yield copy


def without_secrets(text: str) -> str:
    """Masks the credentials that a store's error may quote."""
    for variable, value in os.environ.items():
        if len(value) >= 8 and re.fullmatch(SECRET_VARIABLE, variable):
            text = text.replace(value, "***")
    return re.sub(r"(?i)\b(sig|signature|[\w-]*(?:token|key|credential))=[^&;\s]+", r"\1=***", text)


def _not_found(location: str) -> NotFound:
    fix = "check the address" if is_address(location) else "give the path of a file, relative to the spec"
    return NotFound(f"file not found: {location}", fix)


def _open_store(location: str) -> tuple[Store, str]:
    """Gives the store, and the location's path within it. No refusal shows an address that may hold a secret."""
    if not is_address(location):
        # Arrow would take a relative name such as 10:00.csv for an address.
        return Store(LocalFileSystem()), Path(location).absolute().as_posix()
    scheme, _, rest = location.partition("://")
    bucket, _, key = rest.rstrip("/").partition("/")
    if scheme not in (*S3_SCHEMES, *GCS_SCHEMES, *AZURE_SCHEMES):
        fix = "use s3://, gs:// or az://, download the file, or use `sql` and `url_env` for a database"
        raise StorageError("this kind of address is not read", fix)
    if re.search(SECRET_IN_ADDRESS, location):
        fix = "remove them, and put credentials in the store's environment variables: the report shows the spec"
        raise StorageError("the address holds credentials or options", fix)
    with _explained(location):
        if scheme in S3_SCHEMES:
            filesystem, _ = FileSystem.from_uri(_s3_address(bucket))
        elif scheme in GCS_SCHEMES:
            # Left to itself, Google's client tries again for a quarter of an hour, even with no credentials.
            filesystem, _ = FileSystem.from_uri(f"gs://{bucket}?retry_limit_seconds=20")
        else:
            filesystem = _azure(scheme, bucket)
    # Azure writes container@account.
    container = bucket.partition("@")[0]
    return Store(filesystem, f"{scheme}://"), f"{container}/{key}".rstrip("/")


def _s3_address(bucket: str) -> str:
    """Gives the bucket's address with the AWS profile's endpoint, which Arrow reads only from the environment."""
    is_in_environment = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    endpoint = None if is_in_environment else _profile_endpoint()
    return f"s3://{bucket}?{urlencode({'endpoint_override': endpoint})}" if endpoint else f"s3://{bucket}"


def _profile_endpoint() -> str | None:
    """Gives the profile's `endpoint_url` for S3, or else the one for all its services."""
    files = [
        os.environ.get("AWS_CONFIG_FILE", "~/.aws/config"),
        os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
    ]
    config = configparser.RawConfigParser(strict=False)
    try:
        config.read(map(os.path.expanduser, files), encoding="utf-8")
    except (configparser.Error, UnicodeError):
        # The parser's message would quote a line, which may hold a key.
        raise StorageError("the AWS profiles cannot be read", f"correct {' or '.join(files)}") from None
    name = os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE") or "default"
    sections = [section for section in (f"profile {name}", name) if section in config]
    profile = {key: value for section in sections for key, value in config[section].items()}
    is_ignored = os.environ.get("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS") or profile.get("ignore_configured_endpoint_urls")
    if str(is_ignored).lower() == "true":
        return None
    for_s3 = config.get(f"services {profile.get('services')}", "s3", fallback="")
    own = re.search(r"endpoint_url\s*=\s*(\S+)", for_s3)
    return own[1] if own else profile.get("endpoint_url")


def _azure(scheme: str, bucket: str) -> Any:
    """Opens Azure storage through adlfs, since Arrow's own client reads none of the AZURE_STORAGE variables."""
    import fsspec

    try:
        filesystem, _ = fsspec.url_to_fs(f"{scheme}://{bucket}", anon=False, use_listings_cache=False)
    except ImportError:
        raise StorageError("Azure storage needs adlfs", "run `pip install adlfs`") from None
    # adlfs prefers a connection string to the address, and ignores a host that is not in Azure's public cloud.
    host = bucket.partition("@")[2].lower()
    client = filesystem.service_client
    is_same_host = host.replace(".dfs.", ".blob.") == client.primary_hostname.lower()
    is_same_account = host.partition(".")[0] == client.account_name
    if host and not (is_same_host or (is_same_account and (filesystem.connection_string or "." not in host))):
        cause = f"the address names {host}, but the environment leads to {client.primary_hostname}"
        raise StorageError(cause, "set AZURE_STORAGE_CONNECTION_STRING to that of the address's account")
    return PyFileSystem(FSSpecHandler(filesystem))


def _matching(store: Store, root: str, pattern: str) -> list[Any]:
    """Gives the files that match, and those in the folders that match."""
    if not store.prefix:
        _open_searched_folders(Path(root), PurePosixPath(pattern).parts)
        matches = [store.info(path.as_posix()) for path in Path(root).glob(pattern)]
        in_folders = [store.files_under(each.path) for each in matches if each.type == FileType.Directory]
        return [each for each in chain(matches, *in_folders) if each.is_file]
    # An object store has no folders to walk, only names.
    from fsspec.utils import glob_translate

    matches_pattern = re.compile(glob_translate(pattern)).match
    found = []
    for file in store.files_under(root.rstrip("/")):
        relative = _below(root, file.path)
        if any(matches_pattern(str(path)) for path in (relative, *relative.parents[:-1])):
            found.append(file)
    return found


def _open_searched_folders(root: Path, pattern: tuple[str, ...]) -> None:
    """Raise `OSError` for a folder that the pattern searches and this user cannot, which `glob` passes over."""
    for depth in range(len(pattern)):
        folders = root.glob("/".join(pattern[:depth])) if depth else [root]
        for folder in folders:
            is_hidden = any(map(HIDDEN.fullmatch, folder.relative_to(root).parts))
            if not is_hidden and folder.is_dir():
                # The last dot makes it enter the folder as well as list it.
                os.scandir(f"{folder}/.").close()


def _below(root: str, path: str) -> PurePosixPath:
    return PurePosixPath(path).relative_to(root)


def _stamp(info: Any) -> tuple[int, int]:
    return info.size or 0, info.mtime_ns or 0


@contextmanager
def _explained(location: str) -> Iterator[None]:
    """Turns a client's error into a `StorageError`. Each store's client has its own, with no common base class."""
    expected = Exception if is_address(location) else (OSError, ValueError, ArrowException)
    try:
        yield
    except StorageError:
        raise
    except expected as error:
        said = " ".join(without_secrets(str(error)).split())[:300]
        fix = "check the address and the credentials" if is_address(location) else "check the path and its permissions"
        raise StorageError(f"cannot read {location}: {said}", fix) from None
