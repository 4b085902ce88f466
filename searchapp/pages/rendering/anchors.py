"""Empty elements at which the lines start in rendered text, so that `#L12` still works there."""


class Anchors:
    """A line that shows nothing, such as a blank one, stands with the next that does."""

    def __init__(self) -> None:
        self._next = 1

    def up_to(self, line: int, last: int | None = None) -> str:
        """With `last`, the line starts a block that ends there, and shows its number."""
        spans = [f'<span id="L{number}"></span>' for number in range(self._next, line + 1)]
        if spans and last:
            spans[-1] = f'<span id="L{line}" data-line="{line}" data-last="{last}"></span>'
        self._next = max(self._next, line + 1)
        return "".join(spans)
