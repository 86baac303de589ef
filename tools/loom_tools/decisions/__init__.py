"""The decision graph. Every file read imports `reminders` and `place`, so those two stay light."""
