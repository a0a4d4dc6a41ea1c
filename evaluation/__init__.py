"""Evaluation runs, statistics, the run folder and its report."""
