"""The program: command line, settings, service, metrics, web pages and demo."""
