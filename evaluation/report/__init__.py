"""A run as one HTML file that needs no network."""

from sparring.evaluation.report.page import write_report

__all__ = ["write_report"]
