"""The errors and the warning that users see."""


class InputError(ValueError):
    """A mistake in the call or in the evidence. Its text is one line naming the file and cause."""


class WorkbookError(RuntimeError):
    """A workbook's own code failed."""


class EvidenceWarning(UserWarning):
    """A file was read, but not all of it, or only by assuming something."""
