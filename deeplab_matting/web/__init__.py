"""The HTTP service and its page. `app.py` shows the way that a request takes."""
