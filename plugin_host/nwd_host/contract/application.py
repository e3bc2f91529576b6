"""The host's own process."""

from nwd_host.contract.primitive import Write


class ExitApplication(Write[None]):
    """Close the main window after replying, as the user would. Refused while the document has unsaved changes."""

    needs_document = False
