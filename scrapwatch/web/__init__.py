"""The monitor over HTTP: who may ask, the API, and the pages."""
