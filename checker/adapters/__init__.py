"""The shapes of code that the checker takes. Each turns a student's code into a `Subject`."""
