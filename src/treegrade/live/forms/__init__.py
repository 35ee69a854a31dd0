"""Assignments that can be answered on a web page, which is made from the released notebook."""
