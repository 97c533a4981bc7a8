"""Pickles of release 1 name the class here."""

from streamprf.monitor.monitor import Monitor as Monitor
