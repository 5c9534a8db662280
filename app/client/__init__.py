"""What `graphtriage submit` needs to talk to a server. No Django, and no engine."""
