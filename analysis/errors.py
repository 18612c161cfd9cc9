class AnalysisError(Exception):
    """The analysis cannot be done as asked. The message is for the user and names the cause."""
