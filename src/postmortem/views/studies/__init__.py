"""The questions of the case studies' workbooks."""
