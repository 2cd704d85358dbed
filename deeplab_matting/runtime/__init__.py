"""Running a stored model, without the code that built it."""
