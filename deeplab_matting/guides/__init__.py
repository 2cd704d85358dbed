"""What the user says to keep, in whichever form, as one `Guide`."""
