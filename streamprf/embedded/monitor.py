"""Older pickles name the class here."""

from streamprf.monitor.monitor import Monitor as Monitor
