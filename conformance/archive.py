"""A small archive on loopback that can be queried and retrieved from, by DIMSE and by DICOMweb."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from email import message_from_bytes
from fnmatch import fnmatchcase
from io import BytesIO
from pathlib import Path
from typing import Any, Self

from pydicom import Dataset, dcmread
from pydicom.uid import VLWholeSlideMicroscopyImageStorage
from pynetdicom import AE, build_context, evt
from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

from conformance.node_process import free_ports
from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import STUDY_ROOT_FIND, STUDY_ROOT_GET, STUDY_ROOT_MOVE, VERIFICATION

_UID_OF_LEVEL = {"STUDY": "StudyInstanceUID", "SERIES": "SeriesInstanceUID", "IMAGE": "SOPInstanceUID"}
_LEVEL_OF_PATH = {"studies": "STUDY", "series": "SERIES", "instances": "IMAGE"}
_PENDING, _OUT_OF_RESOURCES, _PROCESSING_FAILURE = 0xFF00, 0xA700, 0xC000


class _Quiet(WSGIRequestHandler):
    """A request handler that logs nothing."""

    def log(self, *_: Any) -> None:
        pass


class Archive:
    """An archive whose faults a test can set.

    `most_matches` cuts each search for studies short without a word, as some archives do, and `limits` does
    that for any level. With `refuses_more`, such a search is refused instead.
    """

    def __init__(self, most_matches: int | None = None) -> None:
        self.limits, self.instances = {"STUDY": most_matches}, list[Dataset]()
        self.refuses_more = False
        self.retrieved: list[str] = []  # SOP Instance UIDs, in order
        self.withholds: Callable[[Dataset], bool] = lambda instance: False
        self.move_ports: dict[str, int] = {}
        self.intercept: Callable[[Request], Response | None] = lambda request: None
        self._dicom_port, self._web_port = free_ports(2)
        self.address = f"ARCHIVE@127.0.0.1:{self._dicom_port}"
        self.url = f"http://127.0.0.1:{self._web_port}/dicom-web"
        self._open = ExitStack()

    def add(self, paths: Sequence[Path]) -> None:
        """Put these files into the archive."""
        self.instances += list(map(dcmread, paths))

    def __enter__(self) -> Self:
        entity = AE("ARCHIVE")
        for service in (VERIFICATION, STUDY_ROOT_FIND, STUDY_ROOT_GET, STUDY_ROOT_MOVE):
            entity.add_supported_context(service)
        entity.add_supported_context(VLWholeSlideMicroscopyImageStorage, [*READABLE_SYNTAXES], False, True)
        handlers = [(evt.EVT_C_FIND, self._find), (evt.EVT_C_GET, self._get), (evt.EVT_C_MOVE, self._move)]
        entity.start_server(("127.0.0.1", self._dicom_port), False, evt_handlers=handlers)  # type: ignore[arg-type]
        self._open.callback(entity.shutdown)
        app = Request.application(self._answer)
        server = make_server("127.0.0.1", self._web_port, app, threaded=True, request_handler=_Quiet)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self._open.callback(server.server_close)
        self._open.callback(server.shutdown)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @contextmanager
    def down(self) -> Iterator[None]:
        """Keep both ports closed for the length of the block."""
        self.__exit__()
        yield
        self.__enter__()

    def _matching(self, keys: Mapping[str, Any]) -> list[Dataset]:
        """Return the instances that match all keys, by range for dates and times and else by wildcard."""

        def matches(instance: Dataset, keyword: str, wanted: str) -> bool:
            if keyword in ("StudyDate", "StudyTime"):
                first, last, value = wanted.split("-")[0], wanted.split("-")[-1], instance.get(keyword)
                return bool(value and first <= value <= (last or value))
            return keyword not in instance or fnmatchcase(str(instance[keyword].value), wanted)

        return [
            instance
            for instance in self.instances
            if all(matches(instance, keyword, str(wanted)) for keyword, wanted in keys.items() if wanted)
        ]

    def _search(self, level: str, keys: Mapping[str, Any]) -> list[Dataset] | None:
        """Return the matches at a level, or None if they are too many and the search is refused."""
        answers, counts = {}, Counter(instance.StudyInstanceUID for instance in self.instances)
        for instance in self._matching(keys):
            answers[instance[_UID_OF_LEVEL[level]].value] = answer = Dataset()
            answer.SpecificCharacterSet = "ISO_IR 192"
            for keyword in keys.keys() & instance.dir():
                answer.add(deepcopy(instance[keyword]))
            if level == "STUDY":
                answer.NumberOfStudyRelatedInstances = counts[instance.StudyInstanceUID]
        listed = list(answers.values())[: self.limits.get(level)]
        return None if self.refuses_more and len(listed) < len(answers) else listed

    def _find(self, event: evt.Event) -> Iterator[tuple[int, Dataset | None]]:
        """Answer a C-FIND."""
        if (answers := self._search(event.identifier.QueryRetrieveLevel, _keys(event))) is None:
            yield _OUT_OF_RESOURCES, None
        for answer in answers or ():
            yield _PENDING, answer

    def _get(self, event: evt.Event) -> Iterator[Any]:
        """Answer a C-GET."""
        instances = self._matching(_keys(event))
        yield len(instances)
        for instance in instances:
            yield (_PENDING, instance) if self._gives(instance) else (_PROCESSING_FAILURE, None)

    def _move(self, event: evt.Event) -> Iterator[Any]:
        """Answer a C-MOVE to one of `move_ports`."""
        if not (port := self.move_ports.get(str(event.move_destination))):
            yield None, None
            return
        contexts = [build_context(VLWholeSlideMicroscopyImageStorage, syntax) for syntax in READABLE_SYNTAXES]
        yield "127.0.0.1", port, {"contexts": contexts}
        yield from self._get(event)

    def _gives(self, instance: Dataset) -> bool:
        """Tell whether an instance may be retrieved, and note it as retrieved if so."""
        if self.withholds(instance):
            return False
        self.retrieved.append(instance.SOPInstanceUID)
        return True

    def _answer(self, request: Request) -> Response:
        """Answer a request of STOW-RS, QIDO-RS or WADO-RS, unless `intercept` does."""
        body = request.get_data()
        if (response := self.intercept(request)) is not None:
            return response
        if request.method == "POST":
            message = message_from_bytes(f"Content-Type: {request.content_type}\r\n\r\n".encode() + body)
            parts = [part.get_payload(decode=True) for part in message.walk()][1:]
            self.instances += [dcmread(BytesIO(part)) for part in parts if isinstance(part, bytes)]
            return _json([])
        path = request.path.split("/")[2:]
        keys = {
            _UID_OF_LEVEL[_LEVEL_OF_PATH[name]]: uid for name, uid in zip(path[::2], path[1::2], strict=False)
        }
        if path[-1] in _LEVEL_OF_PATH:
            keys |= {name: value for name, value in request.args.items() if name[0].isupper()}
            keys = dict.fromkeys(request.args.getlist("includefield"), "") | keys
            answers = self._search(_LEVEL_OF_PATH[path[-1]], {"SOPInstanceUID": ""} | keys)
            if answers is None:
                return Response(status=413)
            return _json(answers[request.args.get("offset", 0, int) :][:2])  # a short page
        instances = self._matching(keys)
        if path[-1] == "metadata":
            return _json([instance[:0x7FE00000] for instance in instances])
        if not instances or not self._gives(instances[0]):
            return Response(status=500)
        instances[0].save_as(file := BytesIO())
        parts_body = b"--b\r\nContent-Type: application/dicom\r\n\r\n" + file.getvalue() + b"\r\n--b--"
        return Response(parts_body, content_type="multipart/related; type=application/dicom; boundary=b")


def _keys(event: evt.Event) -> dict[str, Any]:
    """Return the keys of a query by their keywords."""
    asked = (element for element in event.identifier if element.keyword != "SpecificCharacterSet")
    return {element.keyword: element.value for element in asked}


def _json(datasets: Sequence[Dataset]) -> Response:
    """Return an answer in DICOM JSON. With no match it is an empty 200, as some archives give."""
    body = f"[{','.join(dataset.to_json(2**30) for dataset in datasets)}]" if datasets else ""
    return Response(body, content_type="application/dicom+json")
