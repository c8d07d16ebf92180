"""What a preflight found, and whether the move may go on."""

import contextlib
import sys
import textwrap
from typing import Iterable, Iterator, NamedTuple, Optional, Sequence

from migration.cluster import MigrationError, Object

SHOWN = 10
UNCHECKED = "unchecked"
TOPICS = ("checks", "defaults", "dra", "elastic", "fields", "gates", "invalid", "kinds", "metrics", "multikueue",
          "old-api", "pods", "pods-ready", "settings", "stateful-sets", "topology", UNCHECKED, "visibility", "webhooks")


class Difference(NamedTuple):
    topic: str
    text: str
    subjects: Sequence[str]


class Report:
    def __init__(self) -> None:
        self.flags: list[str] = []  # for cohortd, to match the settings of Kueue
        self.configuration: Optional[Object] = None  # Kueue's, with the gates of its command line
        self._differences: list[Difference] = []
        self._notes: list[str] = []

    def add(self, topic: str, text: str, subjects: Sequence[str] = ()) -> None:
        assert topic in TOPICS
        self._differences.append(Difference(topic, text, subjects))

    def add_if_any(self, topic: str, text: str, subjects: Iterable[str]) -> None:
        if found := sorted(set(subjects)):
            self.add(topic, text, found)

    def note(self, text: str) -> None:
        """Worth knowing, but no reason to stop."""
        self._notes.append(text)

    @contextlib.contextmanager
    def checking(self, what: str) -> Iterator[None]:
        """A check that fails is a finding, and the other checks go on."""
        try:
            yield
        except MigrationError as error:
            self.add(UNCHECKED, f"Could not check {what}, so this list may be incomplete: {error}")

    def show(self, *, in_full: bool) -> None:
        for topic, text, subjects in sorted(self._differences, key=lambda difference: difference.topic):
            _print(f"[{topic}] {text}")
            shown = subjects if in_full else subjects[:SHOWN]
            for subject in shown:
                print(f"    {_printable(subject)}")
            if len(shown) < len(subjects):
                print(f"    and {len(subjects) - len(shown)} more, which --list-all shows")
        for note in self._notes:
            _print(f"Note: {note}")
        if self.flags:
            print(_printable(f"Flags for cohortd that match Kueue's settings: {' '.join(self.flags)}"))
        if not self._differences:
            print("The preflight found nothing that would behave differently.")
        sys.stdout.flush()

    def require_accepted(self, accepted: Sequence[str]) -> None:
        if topics := sorted({difference.topic for difference in self._differences} - set(accepted)):
            raise MigrationError("nothing was changed, because of what is listed above. To move all the same, pass "
                                 f"--accept {','.join(topics)}, or --force")


def _printable(text: str) -> str:
    """Parts of it are users' text, on its way to a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _print(text: str) -> None:
    print(textwrap.fill(_printable(text), 120, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False))
