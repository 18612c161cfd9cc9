"""Tells people of causes, tools and the monitor's own troubles: by mail, in Teams or Slack, or at a webhook."""
