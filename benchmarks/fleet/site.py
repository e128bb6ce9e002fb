"""A broker and an authority in a temporary folder."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edged import samples
from support.nodes import NodeFolder
from support.servers import Broker

NEURAL = '[detector]\nuse = "yunet"\n[matcher.sface]\n'
STOCK = "allow_anonymous true\nmax_queued_messages 1000\npersistence false\nsys_interval 1"


class Premises:
    def __init__(self, stack: ExitStack, office_tables: str) -> None:
        self.enter = stack.enter_context
        self._folder = Path(self.enter(tempfile.TemporaryDirectory()))
        self.broker = self.enter(Broker(self._folder, STOCK, embedded=False))
        self.office = self._site("office", office_tables)
        assert self.office("fleet", "init").status == 0

    def _site(self, name: str, tables: str) -> NodeFolder:
        site = NodeFolder(self._folder / name, samples)
        site.config.write_text(f'node = "{name}"\n[detector]\nuse = "haar"\n{self.broker.table}{tables}')
        return site

    def follower(self, name: str, tables: str) -> NodeFolder:
        site = self._site(name, tables)
        assert site("fleet", "join", "-", typed=self.office("fleet", "invite").out).status == 0
        return site


@contextmanager
def premises(office_tables: str = NEURAL) -> Iterator[Premises]:
    with ExitStack() as stack:
        yield Premises(stack, office_tables)
