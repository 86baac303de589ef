"""The decision graph. Every file read imports `reminders` and `place`, so they import little."""
