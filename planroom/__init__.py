"""The parts that main.py, orchestrator.py, agents.py and config.py are made of."""

__version__ = "0.1.0"
