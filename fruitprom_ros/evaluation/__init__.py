"""Metrics, agreement between label sets, plots and the HTML report."""
