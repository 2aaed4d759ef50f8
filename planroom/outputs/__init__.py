"""Markdown, HTML, diagrams and exports: functions of a plan or a run."""
